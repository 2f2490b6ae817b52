from datetime import UTC, datetime, timedelta
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from arrivals.services.watchdog import telling
from arrivals.shared.feeds import rejections
from arrivals.shared.model import rhythm
from arrivals.shared.model.health import Evidence, Held, OfBroker, OfDatabase, judge
from arrivals.shared.model.incidents import Incident
from arrivals.shared.model.rhythm import DAY
from arrivals.shared.store.watching import Outcomes
from tests.simulation import KINDS, Score, simulate

NOW = datetime(2026, 6, 1, tzinfo=UTC)


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_watch_misses_nothing_and_seldom_cries_wolf(kind):
    score = Score()
    for seed in range(3):
        simulate(kind, seed, score)
    assert score.outages >= 3 and score.missed == score.deaths_missed == 0
    # Months of daily data and then silence cannot be told from a sender that ran only once.
    unavoidable = score.feeds * (kind == "the same, with history")
    assert score.false_alarms - unavoidable < score.feeds / 2
    if kind == "phone, watch and scale":
        assert median(score.death_delays) < 3 * DAY


def days(numbers):
    return [n * DAY + n * 7919 % 3000 for n in numbers]


def test_a_feed_that_was_off_as_a_whole_blames_no_metric_when_it_returns():
    occasions = {"sleep": days(range(30)), "steps": days([*range(30), 44])}
    assert rhythm.stopped(occasions, began=0) == {}
    assert list(rhythm.stopped(occasions, began=44 * DAY)) == ["sleep"]
    occasions["steps"] += days(range(45, 49))
    assert list(rhythm.stopped(occasions, began=0)) == ["sleep"]


def test_metrics_that_stop_together_are_named_together_even_if_one_is_more_patient():
    occasions = {name: days(range(30)) for name in ("sleep", "weight")} | {"steps": days(range(34))}
    assert set(rhythm.stopped(occasions, 0)) == {"sleep", "weight"}
    del occasions["sleep"]
    assert rhythm.stopped(occasions, 0) == {}


@given(st.sets(st.integers(0, 80)), st.integers(0, 80), st.integers(-(10**9), 10**9))
def test_a_verdict_needs_other_data_and_does_not_depend_on_the_date(nights, last, shift):
    occasions = {"sleep": days(sorted(nights)), "steps": days(range(last))}
    found = rhythm.stopped(occasions, 0)
    moved = {name: [each + shift for each in times] for name, times in occasions.items()}
    assert rhythm.stopped(moved, shift).keys() == found.keys()
    assert rhythm.stopped({"sleep": occasions["sleep"]}, 0) == {}
    assert "sleep" not in found or last - max(nights) > 2


@pytest.mark.parametrize(
    ("latest", "cause"),
    [
        ([(1, 99)] + [(100, 0)] * 100, "many_rejected"),
        ([(100, 0), (0, 50)] * 20, "many_rejected"),
        ([(0, 1)] * 20, "all_rejected"),
        ([(0, 19)], None),
        ([(90, 10)] * 100, None),
        ([(1, 0)] * 10 + [(1, 99)] * 30, None),
    ],
)
def test_a_large_share_of_the_latest_records(latest, cause):
    hourly = [Outcomes(NOW - timedelta(hours=n), *each) for n, each in enumerate(latest)]
    found = rejections.finding("ana.watch", hourly, muted=False)
    assert (found and found.cause) == cause


def test_an_outage_keeps_its_cause_through_the_backlog_that_it_leaves():
    def changes(evidence, open_now):
        return telling.changes(judge(evidence, 60, 10, 85, now=NOW), open_now, calm=True, now=NOW)

    waiting = OfBroker(Held("commit", NOW - timedelta(minutes=1), 2))
    [found] = changes(Evidence(waiting, OfDatabase(read_only=True)), []).opened
    incident = Incident(*astuple(found)[:-1], 1, NOW, None, None)
    assert incident.cause == "database_read_only"
    assert not changes(Evidence(waiting, OfDatabase()), [incident])
    draining = OfBroker(Held("commit", NOW - timedelta(seconds=9), 2))
    assert not changes(Evidence(draining, OfDatabase()), [incident])
    assert changes(Evidence(OfBroker(), OfDatabase()), [incident]).closed == [incident]
