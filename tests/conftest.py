import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Parts, Site
from tests.providers import Provider
from tests.targets import Inbox, serving

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("ARRIVALS_")]:
    del os.environ[name]


def pytest_collection_modifyitems(items):
    """Each of three workers begins with one of the longest tests, so that none is left for last."""
    longest = [each for each in items if "test_every_lasting_fault" in each.name]
    count, items[:] = len(items), [each for each in items if each not in longest]
    for share, each in enumerate(longest):
        items.insert(share * count // len(longest), each)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One `arrivals up` that tests share. Each uses feeds of its own."""
    site = Site(tmp_path_factory.mktemp("shared") / "home")
    with site.up():
        yield site
    shutil.rmtree(site.home)


@pytest.fixture
def feed(site):
    return site.add_feed()


@pytest.fixture
def parts(tmp_path):
    with Parts(tmp_path / "home") as parts:
        yield parts
    shutil.rmtree(parts.home)


@pytest.fixture
def inbox():
    inbox = Inbox()
    with serving(inbox.answer) as inbox.url:
        yield inbox


@pytest.fixture
def provider():
    provider = Provider()
    with serving(provider.answer) as provider.url:
        yield provider


@pytest.fixture
def routed(site, inbox):
    """Adds feeds to the shared site whose alerts go to `inbox`, and takes the routes away after."""
    routes = []

    def add():
        feed = site.add_feed()
        routes.append(site.json("alert", "add", inbox.route, "--feed", feed.feed)["id"])
        return feed

    # Or what is said of the instance, such as a backlog from another test, would go there too.
    with serving(Inbox().answer) as url:
        routes.append(site.json("alert", "add", url.replace("http", "json"))["id"])
        yield add
        for each in routes:
            site.run("alert", "remove", each)
