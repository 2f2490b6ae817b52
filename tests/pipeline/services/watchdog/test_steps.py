"""What people are told about their feeds when the clock steps. Either time may be the wrong one."""

from datetime import datetime, timedelta

import pytest

from arrivals.services.watchdog.anomalies import likely_cause
from arrivals.shared.base.timestamps import rfc3339
from arrivals.shared.feeds.explaining import explained
from tests.harness import sample, stamp


@pytest.fixture
def feed(world):
    """It is two days on, so that the services' real clock is behind wherever a step leads."""
    feed = world.parts.add_feed("--every", "10m", "--grace", "10m")
    world.now += timedelta(days=2)
    world.deliver(feed, world.reading())
    world.after(seconds=5)
    return feed


def status(world, feed):
    async def read():
        async with world.pool.acquire() as opened:
            return await explained(opened, feed.feed, await world.observer.look(), now=world.now)

    return world.run(read())[0]


def is_only_told_stale(world, feed):
    return [title.partition(":")[0] for title in world.inbox.titles()] == [f"{feed.feed} is stale"]


def test_a_stale_feed_stays_so_with_its_cause_through_a_step_back_and_forth(world, feed):
    world.after(minutes=15)
    world.deliver(feed, [])
    world.after(minutes=6)
    before = status(world, feed)
    assert (before.state, before.cause) == ("stale", "only_empty")
    for step in ({"days": -1}, {"minutes": 1}, {"days": 1}, {"minutes": 1}):
        world.after(**step)
        now = status(world, feed)
        assert (now.state, now.cause) == ("stale", "only_empty")
        assert (now.received_at, now.fresh_at) == (before.received_at, before.fresh_at)
    assert now == before
    assert is_only_told_stale(world, feed)


def test_a_feed_that_dies_at_a_step_back_goes_stale_in_time_and_for_good(world, feed):
    newest = status(world, feed).last_committed_event_time
    world.after(days=-1)
    now = status(world, feed)
    assert (now.state, now.last_committed_event_time) == ("fresh", newest)
    world.after(minutes=21)
    assert "The clock has stepped back" in world.inbox.alerts[0]["message"]
    feed.do("rebuild")
    world.after(hours=23, minutes=38, seconds=40)  # the clock creeps up to the old marks
    for _ in range(3):
        world.after(seconds=15)
        assert status(world, feed).state == "stale"
    assert is_only_told_stale(world, feed)


def test_a_sender_that_follows_the_clock_stays_fresh(world, feed):
    for days in (-1, 1, 1, -1):
        world.now += timedelta(days=days)
        for _ in range(2):
            world.deliver(feed, world.reading())
            now = status(world, feed)
            assert now.state == "fresh"
            assert now.received_at == now.fresh_at == now.last_committed_event_time == world.now
            world.after(minutes=9)
    assert world.inbox.alerts == []


def test_a_sender_that_keeps_true_time_is_named_while_our_clock_is_behind(world, feed):
    world.after(days=-1)
    for _ in range(3):
        world.deliver(feed, sample(stamp(world.now, days=-1)))
        world.after(minutes=7)
    assert "Cause: only_future" in world.inbox.alerts[0]["message"]


def test_a_clock_that_is_put_right_does_not_revive_a_sender_that_stopped(world, feed):
    world.after(minutes=21)
    world.after(days=1)
    world.deliver(feed, sample(stamp(world.now, days=1)))
    contact = world.now
    world.after(days=-1, minutes=25)
    now = status(world, feed)
    assert (now.state, now.received_at) == ("stale", contact)
    assert not any(title.startswith("Recovered") for title in world.inbox.titles())


def test_deliveries_that_are_dated_ahead_do_not_hide_later_rejections(world):
    feed = world.parts.add_feed("--every", "1h")
    world.now += timedelta(days=1)
    for _ in range(12):
        world.now += timedelta(seconds=10)
        world.deliver(feed, world.reading())
    world.after(days=-1, minutes=-2)
    world.deliver(feed, [world.reading(), *[world.reading("?")] * 99])
    world.after(seconds=1, with_chores=True)
    assert f"{feed.feed}: many of its records are rejected" in world.inbox.titles()


def test_a_delivery_from_while_the_clock_was_behind_is_not_denied(world, feed):
    world.after(days=-1)
    world.deliver(feed, world.reading())
    contact = world.now
    world.after(days=1, minutes=21)
    assert f"The last delivery came at {rfc3339(contact)}" in world.inbox.alerts[0]["message"]


def test_times_that_are_a_whole_day_ahead_are_not_blamed_on_an_offset():
    assert likely_cause([86400] * 3).startswith("a wrong date")


@pytest.mark.parametrize("edited_again", [False, True])
def test_an_edit_while_the_clock_is_behind_takes_no_freshness_away(world, feed, edited_again):
    record = world.reading(source_record_id="a")
    world.deliver(feed, record)
    fresh_at = world.now
    world.after(days=-1)
    world.deliver(feed, record | {"value": 62})
    world.now += timedelta(days=1, seconds=5)
    if edited_again:  # before the watchdog has seen the step
        world.deliver(feed, record | {"value": 63})
        fresh_at = world.now
    world.after(seconds=1)
    assert (status(world, feed).state, status(world, feed).fresh_at) == ("fresh", fresh_at)


def test_the_latest_delivery_is_shown_as_such_after_a_step_back(world, feed):
    world.after(days=-1)
    world.deliver(feed, world.reading())
    for days in (1, -1):
        world.now += timedelta(days=days, minutes=15)
        world.deliver(feed, [])
    assert f"2 only_empty (last at {rfc3339(world.now)})" in status(world, feed).evidence
    listed = feed.deliveries()
    assert len(listed) == 4
    assert datetime.fromisoformat(listed[-1]["received_at"]) == world.now


@pytest.mark.parametrize("seen_first", [True, False])
def test_an_incident_from_while_the_clock_was_behind_lasts_as_it_did(world, feed, seen_first):
    world.after(days=-1)
    world.after(minutes=21)
    world.now += timedelta(days=1)
    if seen_first:
        world.after()
    world.deliver(feed, world.reading())
    world.after(seconds=1)
    assert [each["type"] for each in world.inbox.alerts] == ["failure", "success"]
    assert world.inbox.alerts[1]["message"].startswith("It lasted 1m")


def test_a_stopped_metric_is_not_back_just_because_the_clock_is(world):
    feed = world.parts.add_feed("--every", "1h")
    world.now += timedelta(days=2)
    nights = [sample(stamp(world.now, days=3.4 + n), 27000, "sleep") for n in range(30)]
    steps = [sample(stamp(world.now, hours=3 * n), 100, "steps") for n in range(240)]
    world.deliver(feed, [*nights, *steps])
    for step in ({"seconds": 1}, {"seconds": 25}):
        world.after(**step, with_chores=True)
    for step in ({"days": -1}, {"minutes": 1}, {"days": 1}, {"minutes": 1}):
        world.after(**step)
        assert status(world, feed).cause == "metric_stopped"
        world.deliver(feed, world.reading(metric="steps"))
        world.after(with_chores=True)
        assert status(world, feed).cause == "metric_stopped"
    told = [title for title in world.inbox.titles() if "sleep" in title or "Recovered" in title]
    assert [each for each in told if not each.startswith("Still")] == [
        f"{feed.feed}: sleep stopped while the feed goes on"
    ]


def test_one_clean_delivery_after_a_step_back_does_not_end_a_run_of_rejections(world):
    feed = world.parts.add_feed("--every", "1h")
    world.deliver(feed, [world.reading(), *[world.reading("?")] * 99])
    world.after(seconds=1, with_chores=True)
    world.after(hours=-1)
    world.parts.sql("UPDATE feed SET received_at = $1", world.now)  # commit has the real clock
    world.deliver(feed, world.reading())
    world.after(seconds=1, with_chores=True)
    assert world.inbox.titles() == [f"{feed.feed}: many of its records are rejected"]


def test_rejections_that_ended_while_the_clock_was_behind_are_not_told_again(world):
    feed = world.parts.add_feed("--every", "1h")
    world.now += timedelta(minutes=30)
    world.deliver(feed, [world.reading(), *[world.reading("?")] * 99])
    world.parts.sql("UPDATE feed SET committed_at = $1", world.now)  # commit has the real clock
    world.after(seconds=1, with_chores=True)
    world.after(minutes=-30)
    for _ in range(12):
        world.now += timedelta(seconds=5)
        world.deliver(feed, world.reading())
    world.after(with_chores=True)
    world.now += timedelta(minutes=30)
    world.deliver(feed, world.reading())
    world.parts.sql("UPDATE feed SET committed_at = $1", world.now)
    world.after(seconds=1, with_chores=True)
    assert [each["type"] for each in world.inbox.alerts] == ["failure", "success"]
