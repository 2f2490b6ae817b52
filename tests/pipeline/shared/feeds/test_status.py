from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import sample, stamp, until


def state_in(feed, **later):
    feed.site.wait()
    now = datetime.now(UTC) + timedelta(**later)
    [row] = feed.site.sql(
        "SELECT * FROM feed_status_at($1, NULL, NULL) WHERE feed = $2", now, feed.feed
    )
    return row["state"], row["cause"]


@pytest.fixture
def feed(site):
    return site.add_feed("--every", "5m", "--grace", "25m")


def test_a_feed_goes_from_waiting_through_fresh_and_late_to_stale(feed):
    assert state_in(feed) == ("waiting", "nothing_received")
    assert state_in(feed, minutes=31) == ("stale", "nothing_received")
    feed.send(sample())
    assert state_in(feed, minutes=4) == ("fresh", None)
    assert state_in(feed, minutes=6) == ("late", "nothing_received")
    assert state_in(feed, minutes=31) == ("stale", "nothing_received")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda first: first, "only_duplicates"),
        (lambda first: [], "only_empty"),
        (lambda first: b"", "only_empty"),
        (lambda first: sample(stamp(minutes=-6)), "only_future"),
        (lambda first: sample(stamp(days=3)), "only_old"),
        (lambda first: sample(value=True), "all_rejected"),
    ],
)
def test_only_new_committed_data_keeps_a_feed_fresh(feed, body, cause):
    first = sample()
    feed.send(first)
    feed.site.wait()
    before = feed.status()
    feed.send(body(first))
    feed.send(body(first))
    feed.site.wait()
    after = feed.status()
    assert after["last_received_at"] > before["last_received_at"]
    for key in ("stale_at", "last_committed_event_time"):
        assert after[key] == before[key]
    assert state_in(feed, minutes=31) == ("stale", cause)


def test_status_exits_1_once_a_feed_is_stale(site):
    feed = site.add_feed("--every", "500ms", "--grace", "500ms")
    record = sample()

    def stale():
        feed.send([record, sample(stamp(days=-400))])
        feed.send([])
        return site.run("status", feed.feed, status=None).exit_code == 1

    until(stale)
    assert feed.status()["state"] == "stale"
    feed.do("feed pause")
    assert site.json("status", feed.feed)[0]["state"] == "paused"
    feed.do("feed resume")
    site.run("status", feed.feed, status=1)
    site.run("status", "no.such", status=2)


def test_a_night_counts_from_its_end_and_a_growing_total_is_new(feed):
    night = sample(stamp(hours=8), 27000, "sleep", end=stamp(minutes=10))
    feed.send(night)
    assert state_in(feed) == ("fresh", None)
    first = feed.status()["fresh_at"]
    feed.send(night | {"value": 27600, "end": stamp()})
    feed.site.wait()
    assert feed.status()["fresh_at"] > first


def test_an_old_newest_row_counts_only_under_a_cadence_that_allows_it(feed):
    feed.send(sample(stamp(hours=2)))
    assert state_in(feed) == ("waiting", "only_old")
    feed.do("feed set", "--cadence", "daily")
    assert state_in(feed, hours=23) == ("fresh", None)


def test_live_steps_cannot_hide_dead_sleep(feed):
    feed.do("feed set", "--metric", "sleep", "--every", "10m", "--grace", "1m")
    feed.send(sample(metric="steps"))
    assert state_in(feed, minutes=12)[0] == "stale"
    assert feed.status()["metric"] == "sleep"


def test_a_calendar_goes_by_its_last_change(feed):
    feed.send(sample(stamp(days=-30), None, "calendar_event", source_record_id="dentist"))
    assert state_in(feed) == ("fresh", None)
