import asyncio
import random
from datetime import UTC, datetime, timedelta

import pytest

from arrivals.services.cli.demo_data import trail_run
from arrivals.services.derive import service
from arrivals.services.derive.figures import derive, elevation_gain
from arrivals.shared.broker.backlog import Held
from arrivals.shared.store import database
from arrivals.shared.store.leases import Lease
from arrivals.shared.store.workouts import Sample
from tests.harness import sample, stamp, until


def figures(feed, workout):
    feed.site.wait()
    due = "SELECT FROM workout_part p JOIN feed f ON f.id = feed_id WHERE name = $1 AND p.changes > derived"
    until(lambda: not feed.site.sql(due, feed.feed))
    return feed.read(f"/v1/workouts/{workout}").json().get("figures")


def test_a_trail_run_gives_the_same_figures_in_any_order(site):
    start = datetime(2025, 6, 1, 7, tzinfo=UTC)
    records = [record for moment in trail_run(start, "trail") for record in moment]
    jumbled = records + random.Random(1).sample(records, 3000)
    random.Random(2).shuffle(jumbled)
    results = []
    for sent in (records, jumbled):
        feed = site.add_feed()
        for first in range(0, len(sent), 4000):
            feed.send(sent[first : first + 4000])
            latest = figures(feed, "trail")
        results.append(latest)
    it = results[0]
    assert results[1] == it
    assert divmod(round(it["pace"]), 60) == (5, 27)
    assert (round(it["climb_per_km"], 1), it["steps"]) == (21.3, 19_090)
    assert (round(it["distance"]), it["duration"]) == (21_100, 115 * 60)
    assert it["normalised_pace"] < it["pace"]


def test_figures_follow_an_undo(feed):
    feed.send([sample(stamp(hours=2, seconds=n), 100, workout="w") for n in range(3)])
    wrong = feed.send(sample(stamp(hours=2, seconds=9), 250, workout="w"))
    assert figures(feed, "w")["max_heart_rate"] == 250
    feed.do("undo", "--delivery", wrong)
    assert figures(feed, "w")["max_heart_rate"] == 100


def hour(**metrics):
    return [
        Sample(metric, second * 10**6, value=value(second))
        for second in range(0, 3601, 5)
        for metric, value in metrics.items()
    ]


def test_drift_and_fatigue():
    def pulse(second):
        return 150 if second < 1800 else 165

    tired, _ = derive(hour(speed=lambda _: 3, heart_rate=pulse, cadence=lambda s: 170 - s / 400))
    assert tired.heart_rate_drift == pytest.approx(100 * (1 - 150 / 165))
    assert tired.fatigue is True
    steady, _ = derive(hour(speed=lambda _: 3, heart_rate=pulse, cadence=lambda _: 170))
    assert (steady.fatigue, steady.cadence_variance) == (False, 0)


def test_a_ten_percent_climb_counts_as_its_published_cost():
    it, _ = derive(hour(speed=lambda _: 2, elevation=lambda second: second * 0.2))
    assert it.pace / it.normalised_pace == pytest.approx(5.968 / 3.6, rel=1e-3)


def test_noise_is_no_climb():
    assert elevation_gain([100, 102, 100, 102, 100]) == 0
    assert elevation_gain([100, 110, 109, 120, 90, 95]) == 25


def test_derive_yields_to_a_backlog_and_alerts_on_silence(parts):
    parts.start("receipt", "validation", "commit")
    feed, lease, started = parts.add_feed(), Lease("derive", 600), stamp(seconds=5)

    def one_pass(held=None, **later):
        async def run():
            async with database.connect(parts.instance.database_url) as connection:
                await lease.renew(connection)
                await service.one_pass(
                    connection, lease, held, now=datetime.now(UTC) + timedelta(**later)
                )

        parts.wait()
        asyncio.run(run())
        return [each["cause"] for each in feed.do("incidents list")]

    for _ in range(2):
        feed.send(sample(workout="w"))
    one_pass(Held("commit", datetime.now(UTC) - timedelta(seconds=5), 9))
    assert not parts.sql("SELECT FROM workout")
    assert one_pass() == [] and parts.sql("SELECT FROM workout")
    assert one_pass(minutes=3) == ["workout_silent"]
    feed.send({"metric": "workout", "timestamp": started, "end": stamp(), "workout": "w"})
    assert one_pass(minutes=3) == []
