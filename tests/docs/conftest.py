import shutil

import pytest

from tests.docs.reader import Reader
from tests.harness import Site


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    """The pages use fixed names and commands that touch every feed, so they get their own home."""
    site = Site(tmp_path_factory.mktemp("docs") / "home")
    with site.up():
        yield site
    shutil.rmtree(site.home)


@pytest.fixture
def site(running):
    """Each test finds no feeds, alert routes or archives."""
    yield running
    for route in running.json("alert", "list"):
        running.run("alert", "remove", route["id"])
    for archive in running.json("archive", "list"):
        running.run("archive", "remove", archive["archive"])
    for person in {each["feed"].partition(".")[0] for each in running.json("feed", "list")}:
        running.run("erase", person, "--yes")


@pytest.fixture
def reader(site, tmp_path):
    reader = Reader(tmp_path, site.environment)
    reader.stand_ins = {"/mnt": tmp_path / "mnt", "/srv": tmp_path / "srv"}
    return reader


@pytest.fixture
def other_site(tmp_path):
    """An empty home at the pages' /srv/new, for an example that starts or restores an instance."""
    (tmp_path / "srv").mkdir()
    site = Site(tmp_path / "srv/new")
    yield site
    shutil.rmtree(site.home, ignore_errors=True)


@pytest.fixture
def tunnel(reader, other_site):
    """A second loopback address stands for the tunnel's. Gives receipt's URL there."""
    url = f"http://127.0.0.2:{other_site.port}"
    ports = {
        "ARRIVALS_PORT": str(other_site.port),
        "ARRIVALS_BOARD_PORT": str(other_site.board_port),
    }
    reader.environment |= other_site.environment | ports
    reader.stand_ins |= {"10.8.0.1": "127.0.0.2", "http://10.8.0.1:8470": url}
    return url
