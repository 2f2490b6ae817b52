"""Which of a feed's metrics have stopped, judged by their event times alone.

An *occasion* is an event at least 18 hours before the next one, so a night counts once however many
samples it has, and anything quicker than daily looks daily.
"""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

DAY = 86400
STRIDE, MOST_OCCASIONS = 0.75 * DAY, 100
# No metric is called stopped sooner, so the others need no look.
LEAST_SILENCE = 2.5 * DAY
# One that ended this long before its feed began is history.
HISTORY = 30 * DAY
_TOGETHER = 1.5 * DAY
# Someone has to take these, and does not on a holiday of up to two weeks.
_BY_HAND = frozenset({
    "weight", "body_fat", "height", "blood_pressure_systolic", "blood_pressure_diastolic",
    "body_temperature", "hydration", "workout", "workout_distance", "cadence", "power", "speed",
    "elevation", "vo2_max", "trip",
})  # fmt: skip
_HOLIDAY = 14 * DAY
_OF_A_NIGHT = frozenset({"sleep", "sleep_stage", "in_bed"})


@dataclass(frozen=True, slots=True)
class Rhythm:
    """In seconds. A metric has stopped when its feed has gone on for `patience` without it."""

    beat: float
    patience: float


def rhythm_of(metric: str, occasions: list[float]) -> Rhythm | None:
    """None for a metric that is irregular, slower than weekly, or too new to tell."""
    gaps = sorted(b - a for a, b in pairwise(occasions))
    beat = max(median(gaps or [0]), DAY)
    daily = beat < 1.5 * DAY
    if len(gaps) < (9 if daily else 5) or beat > 8 * DAY:
        return None
    on_beat = [each for each in gaps if (0 if daily else 0.7 * beat) < each < 1.5 * beat]
    if len(on_beat) < (0.7 if daily else 0.8) * len(gaps):
        return None
    # One that has never missed a beat may miss one. Another may miss two, and a bit.
    missed = len(gaps) - len(on_beat)
    patience = (3 if missed or len(gaps) < 20 else 2) * beat + 0.6 * DAY
    # A gap that has come three times is a habit. Rarer ones may have been outages.
    patience = max(patience, min(gaps[-3] + 1.25 * DAY, beat + _HOLIDAY))
    clockwork = gaps[-1] - gaps[0] < 0.01 * DAY
    if metric in _BY_HAND and not clockwork:
        patience = max(patience, _HOLIDAY + 2 * beat + DAY)
    return Rhythm(beat, patience)


def _gone_on(activity: list[float], since: float, began: float) -> float:
    """For how long the feed has gone on since then. A gap that we saw it take does not count."""
    usual = max(median([b - a for a, b in pairwise(activity)] or [0]), DAY)
    later = [since, *activity[bisect_right(activity, since) :]]
    off = [b - max(a + usual / 2, began) for a, b in pairwise(later) if b - a > 1.5 * usual]
    return later[-1] - since - sum(max(each, 0) for each in off)


def stopped(occasions: Mapping[str, list[float]], began: float) -> dict[str, Rhythm]:
    """Of a feed's metrics, each with its occasions in order. `began` is when it was added.

    With one that has run out of patience come those that fell silent with it, for a single alert.
    """
    activity = sorted(time for times in occasions.values() for time in times)
    silent = {}
    for metric, times in occasions.items():
        if times and (rhythm := rhythm_of(metric, times)):
            silent[metric] = rhythm, _gone_on(activity, times[-1], began)
    ends = [occasions[name][-1] for name, (it, gone) in silent.items() if gone > it.patience]
    return {
        metric: rhythm
        for metric, (rhythm, gone) in silent.items()
        if gone > 1.5 * rhythm.beat
        and any(together(occasions[metric][-1], end, rhythm.beat) for end in ends)
    }


def together(last: float, other: float, beat: float) -> bool:
    """Whether a metric that last came at `last` may have stopped when another did."""
    return other - beat - _TOGETHER / 3 <= last <= other + _TOGETHER


def least_patience(metrics: Collection[str]) -> float:
    """For a whole feed that comes once a day or less, and so is silent when its person skips."""
    if metrics and _BY_HAND.issuperset(metrics):
        return _HOLIDAY + 3 * DAY
    return 3.75 * DAY if _OF_A_NIGHT.intersection(metrics) else 0
