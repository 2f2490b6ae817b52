"""Metrics that stop, and records that are rejected, under the default settings."""

import random
from datetime import UTC, datetime, timedelta

from tests.faults.surfaces import Surfaces
from tests.harness import sample, samples, stamp, until

NOW = datetime.now(UTC)


def nights(first, last, metric="sleep"):
    """So many days ago."""
    starts = (NOW - timedelta(days=n, hours=8, minutes=n * 37 % 90) for n in range(last, first + 1))
    return [sample(stamp(at), 27000, metric, end=stamp(at, hours=-7.5)) for at in starts]


def steps(days):
    return [sample(stamp(NOW, hours=3 * n), 100, "steps") for n in range(days * 8)] + [
        sample(metric="steps")
    ]


def weighings():
    rng = random.Random(1)
    return [
        sample(stamp(days=n + rng.random() / 4), 70, "weight")
        for n in rng.sample(range(25, 120), 20)
    ]


def test_dead_sleep_beside_live_steps_is_named_and_nothing_else_is(site, inbox, routed):
    quiet = {
        "irregular": [*weighings(), *steps(120)],
        "history": [*nights(60, 32), *steps(60)],
        "two nights off": [*nights(40, 25), *nights(23, 2), *steps(40)],
        "all of it ended": [*nights(40, 12), *steps(40)[96:-1]],
    }
    quiet = {name: (routed(), body) for name, body in quiet.items()}
    for feed, body in quiet.values():
        feed.send(body)
    alone, together, back = routed(), routed(), routed()
    alone.send(nights(25, 5))
    alone.send(sample(metric="steps") | {"timestamp": stamp()})
    together.send([*nights(25, 5), *nights(25, 5, "in_bed"), *steps(25), *weighings()])
    back.send([*nights(25, 5), *steps(25)])

    until(lambda: len(inbox.alerts) >= 3)
    assert sorted(inbox.titles()) == sorted(
        f"{feed.feed}: {names} stopped while the feed goes on"
        for feed, names in ((alone, "sleep"), (together, "in_bed, sleep"), (back, "sleep"))
    )
    assert [feed.status()["state"] for feed, _ in quiet.values()] == [*["fresh"] * 3, "waiting"]
    shown = alone.status()
    assert (shown["state"], shown["cause"], shown["metric"]) == ("stale", "metric_stopped", "sleep")
    assert None not in Surfaces(alone).of_feed().values()

    [alert] = [each for each in inbox.alerts if together.feed in each["title"]]
    site.run(*alert["message"].partition("say so with: arrivals ")[2].splitlines()[0].split())
    back.send(nights(0, 0))
    site.wait()
    assert together.status()["state"] == back.status()["state"] == "fresh"
    until(lambda: sum(title.startswith("Recovered") for title in inbox.titles()) == 2)
    assert "no metric 'slep'" in site.run("feed", "end-metric", alone.feed, "slep", status=2).stderr


def test_a_large_share_of_rejections_is_told_though_some_records_land(site, inbox, routed):
    most, few = routed(), routed()
    for n in range(30):
        bad = [each | {"value": "?"} for each in samples(99, start=100 * n)]
        most.send([sample(), *bad])
        few.send([sample(), *samples(95, start=100 * n), *bad[95:]])
    [alert] = until(lambda: inbox.alerts)
    assert alert["title"] == f"{most.feed}: many of its records are rejected"
    assert [(each["state"], each["cause"]) for each in (most.status(), few.status())] == [
        ("stale", "many_rejected"),
        ("fresh", None),
    ]
    site.run("dead-letters", "dismiss", *(each["id"] for each in most.letters()))
    until(lambda: inbox.titles()[1:] == [f"Recovered: {most.feed}"])
    assert most.status()["state"] == "fresh"
