"""A whole instance whose clock steps, by libfaketime. The broker, written in Go, does not notice."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.harness import Site, sample, stable, stamp, until

LIBRARIES = [
    str(each)
    for folder in ("lib/*", "lib*")
    for each in Path("/usr").glob(f"{folder}/faketime/*MT.so.1")
]
pytestmark = pytest.mark.skipif(not LIBRARIES, reason="libfaketime is not installed")
DAY = 86400


class Clock:
    def __init__(self, path):
        self._path = path
        self.set(0)

    def set(self, seconds):
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{seconds:+}")
        draft.chmod(0o644)
        draft.replace(self._path)
        self.offset = seconds

    def stamp(self):
        return stamp(seconds=-self.offset)


@pytest.fixture
def readable_folder():
    """Under root, PostgreSQL runs as another user."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def stepping(tmp_path_factory, readable_folder):
    clock = Clock(readable_folder / "clock")
    site = Site(
        tmp_path_factory.mktemp("clock") / "home",
        LD_PRELOAD=LIBRARIES[0],
        FAKETIME_TIMESTAMP_FILE=str(readable_folder / "clock"),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
        FAKETIME_DISABLE_SHM="1",
        FAKETIME_FORCE_MONOTONIC_FIX="0",  # with which a thread that waits for the GIL spins
    )
    return site, clock


def weighed(value):
    return sample("2026-01-01T08:00:00Z", value, "weight")


def is_recent(text):
    return abs(datetime.fromisoformat(text) - datetime.now(UTC)) < timedelta(minutes=2)


@pytest.mark.parametrize("step", [DAY, -DAY], ids=["ahead", "back"])
def test_a_step_there_and_back_has_no_lasting_effect(stepping, inbox, step):
    site, clock = stepping
    with site.up():
        site.run("alert", "add", inbox.route)
        dead, live = (site.add_feed("--every", "5s", "--grace", "5s") for _ in range(2))
        hourly, scale = site.add_feed("--every", "1h"), site.add_feed()
        for feed in (dead, live, hourly):
            feed.send(sample())
        scale.send(weighed(70))
        site.wait()

        clock.set(step)
        for feed in (dead, live):
            feed.send(sample(clock.stamp()))
        scale.send(weighed(71))
        assert scale.values() == [71]
        if step < 0:  # long enough for the watchdog to believe it
            until(lambda: site.sql("SELECT FROM feed WHERE counts_from IS NOT NULL"))
        clock.set(0)

        scale.send(weighed(72))
        assert scale.values() == [72]
        assert is_recent(scale.status()["last_received_at"])
        until(lambda: live.send(sample()) and live.status()["state"] == "fresh")
        assert is_recent(live.status()["last_committed_event_time"])
        until(
            lambda: (
                live.send(sample())
                and live.status()
                and f"{dead.feed} is stale" in str(inbox.titles())
            )
        )
        assert [each.status()["state"] for each in (dead, hourly)] == ["stale", "fresh"]
        assert hourly.feed not in str(inbox.titles()) and "Arrivals:" not in str(inbox.titles())
        for feed in (dead, live):
            feed.do("rebuild")
        assert dead.status()["state"] == "stale"
        assert is_recent(live.status()["last_committed_event_time"])
    with site.up():
        scale.send(weighed(73))
        site.broker(
            lambda js: js.publish(
                scale.subject, b'{"metric":"weight","timestamp":"2026-01-01T08:00:00Z","value":74}'
            )
        )
        rows = stable(scale.rows())
        assert [each["value"] for each in rows] == [74]
        scale.do("rebuild")
        assert stable(scale.rows()) == rows
        versions = site.json("provenance", scale.feed, rows[0]["id"])["versions"]
        assert [each["value"] for each in versions] == [70, 71, 72, 73, 74]


def test_a_step_back_while_stopped_and_a_long_sleep(stepping, inbox):
    site, clock = stepping
    clock.set(DAY)
    with site.up():
        site.run("alert", "add", inbox.route)
        scale = site.add_feed("--every", "2d")
        scale.send([weighed(70), sample(clock.stamp())])
        site.wait()
    clock.set(0)
    with site.up():
        scale.send(weighed(71))
        assert scale.values()[0] == 71
        until(lambda: scale.send(sample()) and scale.status()["state"] == "fresh")

        clock.set(3 * DAY)  # a host that wakes, whose senders then send what they have held
        until(lambda: site.read(f"/v1/feeds/{scale.feed}/health", scale.read_token).is_error)
        scale.send(sample(clock.stamp()))
        until(lambda: site.read(f"/v1/feeds/{scale.feed}/health", scale.read_token).is_success)
        assert site.sql("SELECT summary FROM incident") == []
    assert "no write has travelled" not in site.output.read_text()
