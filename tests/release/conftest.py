from contextlib import contextmanager

import pytest

from tests.providers import Provider
from tests.release.fixture import RELEASES
from tests.release.homes import home_of
from tests.release.third_parties import third_parties
from tests.targets import Inbox

pytest.register_assert_rewrite("tests.release.comparing")


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def stopped(release, tmp_path_factory):
    """Makes a copy of the release's home, with the `provider` and `inbox` that it talks to."""

    @contextmanager
    def copy(then=""):
        provider, inbox = Provider(), Inbox()
        provider.refresh = release.expected["grant"]["refresh_token"]
        # Whether a poll is due depends on the date, so one that no test asked for stores nothing.
        provider.data = lambda _: (503, b"")
        folder = tmp_path_factory.mktemp("release")
        with third_parties(provider, inbox) as address, home_of(release, folder) as site:
            site.provider, site.inbox = provider, inbox
            site.unpack()
            site.load_database(address, then)
            yield site

    return copy


@pytest.fixture(scope="module")
def opened(stopped):
    """The release's home under today's `arrivals up`, with the waiting messages drained."""
    with stopped() as site, site.up():
        site.wait()
        yield site


@pytest.fixture
def empty(release, tmp_path):
    with home_of(release, tmp_path) as site:
        yield site
