"""The watchdog's passes on an injected clock, over deliveries that took the real pipeline."""

from datetime import timedelta

import pytest

from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.store.leases import Lease, LeaseLost
from tests.harness import sample, stamp


def continuous(world, *options):
    feed = world.parts.add_feed("--cadence", "continuous", *options)
    world.now = utc_now()
    return feed


SCENARIOS = {
    "a job that succeeds every minute with no data": ("only_empty", lambda world, first: []),
    "a suspended phone": ("nothing_received", None),
    "schema drift": ("all_rejected", lambda world, first: world.reading(None, val=61.25)),
    "a retry storm": ("only_duplicates", lambda world, first: [first] * 500),
    "a clock that is a day behind": ("only_old", lambda world, _: sample(stamp(world.now, days=1))),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_one_alert_with_the_right_cause(world, name):
    cause, body = SCENARIOS[name]
    feed = continuous(world)
    world.deliver(feed, first := world.reading())
    for minute in range(1, 40):
        world.after(minutes=1)
        assert len(world.inbox.alerts) == (minute > 30)
        if body:
            world.deliver(feed, body(world, first))
    world.expect_one_alert_then_a_recovery(
        feed.feed, cause, lambda: world.deliver(feed, world.reading())
    )


def test_the_same_page_for_nine_days_is_one_incident_with_reminders_until_snoozed(world):
    feed = world.parts.add_feed("--cadence", "daily")
    world.deliver(feed, page := [world.reading()])
    for day in range(9):
        world.after(days=1)
        world.deliver(feed, page)
        if day == 3:
            [incident] = world.parts.json("incidents", "list")
            world.parts.run("incidents", "snooze", incident["id"], "--for", "30d")
    reminders = [each for each in world.inbox.alerts if each["title"].startswith("Still: ")]
    assert len(reminders) == 2
    world.inbox.alerts[:] = [each for each in world.inbox.alerts if each not in reminders]
    world.expect_one_alert_then_a_recovery(
        feed.feed, "only_duplicates", lambda: world.deliver(feed, world.reading())
    )


def test_a_single_row_dated_next_year_hides_nothing(world):
    feed = continuous(world)
    world.deliver(feed, world.reading())
    world.after(minutes=5)
    world.deliver(feed, sample(stamp(world.now, days=-365)))
    world.after(minutes=26)
    world.expect_one_alert_then_a_recovery(
        feed.feed, "only_future", lambda: world.deliver(feed, world.reading())
    )


def test_a_stationary_phone_is_alive_with_nothing_new(world):
    feed = continuous(world, "--format", "owntracks")

    def fix():
        return {"_type": "location", "lat": 61.25, "lon": 1, "tst": int(world.now.timestamp())}

    world.deliver(feed, first := fix())
    for battery in range(3):
        world.after(minutes=15)
        world.deliver(feed, first | {"t": "p", "batt": battery, "created_at": fix()["tst"]})
    # On a background refresh, the iOS app marks a new fix as a ping too.
    world.expect_one_alert_then_a_recovery(
        feed.feed, "nothing_new", lambda: world.deliver(feed, fix() | {"t": "p"})
    )


def test_declared_items_that_are_not_stored_are_an_incident(world):
    feed = continuous(world)
    for _ in range(2):  # the second is a retry
        world.deliver(feed, [world.reading()], declared=1)
        world.after(seconds=0)
    assert world.inbox.alerts == []
    world.after(minutes=1)
    world.deliver(feed, [], declared=3)
    world.after(seconds=1)
    world.after(minutes=45)
    world.expect_one_alert_then_a_recovery(
        feed.feed, "declared_but_not_stored", lambda: world.deliver(feed, world.reading())
    )


def test_a_planned_pause_is_silent_and_ends_with_grace(world):
    feed = continuous(world)
    world.deliver(feed, world.reading())
    feed.do("feed pause", "--from", "10m", "--until", "2d")
    world.after(days=1)
    world.after(days=1, minutes=20)
    assert world.inbox.alerts == []
    world.after(minutes=10)
    assert len(world.inbox.alerts) == 1


def test_alerts_are_routed_by_person_and_retried_in_order(world):
    ours, theirs = continuous(world), continuous(world)
    world.parts.run("alert", "remove", world.parts.json("alert", "list")[0]["id"])
    world.parts.run("alert", "add", world.inbox.route, "--person", ours.feed.split(".")[0])
    assert theirs.feed in world.parts.run("status").stderr
    world.inbox.broken = True
    world.after(minutes=31)
    world.deliver(ours, world.reading())
    world.after(seconds=5)
    assert (world.inbox.refused, world.parts.json("alert", "list")[0]["unsent"]) == (2, 2)
    world.inbox.broken = False
    world.after(seconds=5)
    assert world.inbox.titles() == [
        f"{ours.feed} is stale: nothing is being received",
        f"Recovered: {ours.feed}",
    ]
    assert "secret-path" not in str(world.parts.sql("SELECT * FROM route"))


def test_a_feed_is_pinged_only_after_fresh_data(world):
    feed = continuous(world)
    world.parts.run("alert", "ping", world.inbox.url + "/feed", "--feed", feed.feed)
    world.parts.run("alert", "ping", world.inbox.url + "/self")
    world.deliver(feed, [])
    world.after(seconds=1)
    assert world.inbox.pings == ["/self"]
    world.deliver(feed, world.reading())
    world.after(seconds=1)
    assert world.inbox.pings == ["/self", "/feed"]


def test_a_copy_that_lost_its_lease_cannot_write(world):
    async def attempt():
        sleeper, other = Lease("x", 0), Lease("x")
        async with world.pool.acquire() as opened:
            assert await sleeper.renew(opened)
            assert await other.renew(opened)
            with pytest.raises(LeaseLost):
                async with sleeper.fenced(opened):
                    await opened.execute("INSERT INTO job VALUES ('woken', now())")
            assert not await sleeper.renew(opened)

    world.run(attempt())
    assert world.parts.sql("SELECT FROM job") == []


def test_a_cadence_is_learned_and_shown(world):
    feed = world.parts.add_feed()
    for _ in range(8 * 6):
        world.deliver(feed, world.reading())
        world.now += timedelta(hours=4)
    world.deliver(feed, world.reading())
    world.after(with_chores=True)
    assert "every 4h 5m, grace 5h 1m (learned)" in world.parts.run("status", feed.feed).stdout
    world.after(hours=9)
    assert world.inbox.alerts == []
    world.after(hours=1)
    assert len(world.inbox.alerts) == 1


def audited(world):
    """The causes that the scheduled audits find a week from their first sight of the site."""
    world.parts.sql("INSERT INTO job SELECT unnest($1::text[]), $2 ON CONFLICT (name) DO UPDATE SET ran_at = $2",
                    ["daily audit", "weekly audit"], world.now - timedelta(days=8))  # fmt: skip
    world.after(with_chores=True)
    return {each["cause"]: each["evidence"] for each in world.parts.json("incidents", "list")}


@pytest.mark.parametrize(("count", "cause"), [(61, "spike"), (60, None), (2, "collapse")])
def test_the_volume_audit(world, count, cause):
    feed = world.parts.add_feed("--every", "2d")
    for size in [20] * 10 + [count]:
        world.now += timedelta(days=1)
        world.deliver(feed, [sample(stamp(world.now, seconds=n)) for n in range(size)])
    world.deliver(
        feed, [sample(stamp(world.now, days=99, seconds=n)) for n in range(99)], backfill=True
    )
    world.now += timedelta(days=1)
    assert list(audited(world)) == [cause] * bool(cause)


def test_audits_of_shared_times_holes_offsets_and_letters(world):
    feed = continuous(world)
    world.deliver(feed, world.reading(None))
    world.now += timedelta(days=13)
    world.deliver(feed, [world.reading(origin="a"), world.reading(origin="b")])
    world.now += timedelta(hours=2)
    world.deliver(feed, [world.reading(source_record_id=name) for name in "ab"])
    world.deliver(feed, sample(stamp(world.now, hours=-9, seconds=20)))
    found = audited(world)
    assert found.keys() == {"shared_times", "holes", "future_records", "letters_expiring"}
    assert "1 groups of rows" in found["shared_times"]
    assert "1 more groups are explained" in found["shared_times"]
    assert "The longest is 2h" in found["holes"]
    assert "UTC offset, since times are 9h ahead" in found["future_records"]


def test_the_log_and_the_database_are_compared(world):
    feed = continuous(world)
    for _ in range(3):
        world.deliver(feed, [])
    assert world.parts.json("audit") == []
    [row] = world.parts.sql(
        "DELETE FROM delivery WHERE id = (SELECT id FROM delivery LIMIT 1) RETURNING position"
    )
    assert [each["cause"] for each in world.parts.json("audit", status=1)] == [
        "database_lacks_deliveries"
    ]
    world.parts.run("rebuild")
    world.parts.broker(lambda js: js.delete_msg("LOG", row["position"]))
    assert list(audited(world)) == ["log_lacks_deliveries"]


def test_the_digest_comes_once_a_day(world):
    feed = world.parts.add_feed("--every", "5d")
    world.digest = "0 8 * * *"
    world.now = world.now.replace(hour=12) + timedelta(days=1)
    world.deliver(feed, world.reading())
    for _ in range(5):
        world.after(hours=6, with_chores=True)
    world.after()
    assert world.inbox.titles() == ["Arrivals: 1 new records yesterday, 0 open incidents"]


def test_a_weekly_feed_raises_no_alarm_until_it_misses_a_week(world):
    feed = world.parts.add_feed()
    for _ in range(3):
        world.deliver(feed, world.reading())
        for _ in range(7):
            world.after(days=1, minutes=10, with_chores=True)
    assert world.inbox.alerts == []
    world.after(days=3, with_chores=True)
    assert world.inbox.titles() == [f"{feed.feed} is stale: nothing is being received"]


def test_a_new_feed_that_came_all_morning_is_stale_after_a_day(world):
    feed = world.parts.add_feed()
    for _ in range(3):
        world.deliver(feed, world.reading())
        world.now += timedelta(hours=1)
    world.after(hours=25, minutes=1, with_chores=True)
    assert len(world.inbox.alerts) == 1


def test_a_feed_that_a_correction_makes_stale_is_so_from_then(world):
    feed = world.parts.add_feed("--every", "1h")
    world.deliver(feed, world.reading(), batch="only")
    world.parts.sql("UPDATE feed SET created_at = created_at - interval '30 days'")
    began = utc_now()
    feed.do("undo", "--batch", "only")
    world.after(minutes=1)
    [incident] = world.parts.sql("SELECT since FROM incident")
    assert began < incident["since"] < world.now


def test_after_a_restart_senders_get_time_to_retry(world):
    back, dead = (continuous(world) for _ in range(2))
    for feed in (back, dead):
        world.deliver(feed, world.reading())
    world.started_at = world.now = world.now + timedelta(hours=1)
    world.after(seconds=140)
    world.deliver(back, world.reading())
    assert world.inbox.alerts == []
    world.after(seconds=20)
    assert world.inbox.titles() == [f"{dead.feed} is stale: nothing is being received"]


def test_a_run_of_rejections_is_dated_from_its_first_rejection(world):
    feed = world.parts.add_feed("--every", "1h")
    for _ in range(5):
        world.now += timedelta(seconds=2)
        world.deliver(feed, world.reading())
    world.now += timedelta(seconds=2)
    world.deliver(feed, [world.reading(), *[world.reading("?")] * 99])
    began = world.now
    world.after(seconds=1, with_chores=True)
    assert world.parts.sql("SELECT since FROM incident") == [{"since": began}]
    assert "When this was noticed: 99 of" in feed.status()["evidence"]
