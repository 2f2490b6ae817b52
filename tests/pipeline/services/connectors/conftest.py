import pytest

from tests.harness import Parts


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """No connectors service runs here, so each request to a provider is one that a test asked for."""
    with Parts(tmp_path_factory.mktemp("connectors") / "home") as parts:
        parts.start("receipt", "validation", "commit")
        yield parts


@pytest.fixture
def connect(feed, tmp_path):
    def add(text, to=feed):
        (tmp_path / "connector.toml").write_text(text)
        to.do("connector add", "--config", tmp_path / "connector.toml")
        return to

    return add
