"""Learning a cadence from when a feed's data has arrived."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from statistics import median

from arrivals.schemas.log import Cadence, Watch
from arrivals.shared.model import rhythm
from arrivals.shared.model.accounting import SLOT_SECONDS, Day
from arrivals.shared.model.cadence import CONTINUOUS, is_guess

LOOK_BACK = timedelta(days=63)
# A whole week shows the weekend.
_LEARN_AFTER = 7 * 86400
_HOUR, _DAY = 3600, 86400
# The least patience with a sender that syncs when it can, and with one that does so once a day.
_WHEN_IT_CAN, _ONCE_A_DAY = 30 * _HOUR, 46 * _HOUR

# A gap's start in seconds of the local day, and its length.
Gap = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Past:
    """What is known of a feed. `occasions` are its latest event times, about one a day at most."""

    days: list[Day]
    zone: tzinfo
    metrics: Collection[str] = ()
    occasions: Sequence[float] = ()
    refused: bool = False


def cadence_of(past: Past, before: Watch | None, *, now: datetime) -> Watch | None:
    """What can be learned, or else what was learned before, or else a guess, or else None."""
    times = arrivals([(each.day, each.slots) for each in past.days], past.zone)
    times = [each for each in times if each <= now.timestamp()]  # the clock was once ahead
    lag = median([each.lag for each in past.days if each.slots] or [0])
    least = rhythm.least_patience(past.metrics)
    if found := learn(times, lag, least, past.zone, now=now):
        return found
    if not is_guess(before):
        return before
    # One sync may be several requests, but they come together.
    spread = [
        each.slots.bit_length() - (each.slots & -each.slots).bit_length() for each in past.days
    ]
    if past.refused or max(spread, default=0) > 2 or not any(each.new for each in past.days):
        return None
    stale = max(least, 8.5 * _DAY if _may_be_weekly(past) else _ONCE_A_DAY)
    return Watch(Cadence(every=_DAY, grace=stale - _DAY))


def _may_be_weekly(past: Past) -> bool:
    """It has come just once, or days apart. Two weeks of daily history speak for a daily feed."""
    heard, occasions = [each.day for each in past.days if each.deliveries], past.occasions
    daily = len(occasions) > 14 and occasions[-1] - occasions[-15] < 21 * _DAY
    return not daily and all((b - a).days >= 4 for a, b in pairwise(heard))


def arrivals(days: list[tuple[date, int]], zone: tzinfo) -> list[float]:
    """The Unix times of the slots that are set in each day's bits, in order."""
    times = []
    for day, slots in days:
        midnight = datetime.combine(day, time(), zone).timestamp()
        bits = f"{slots:b}"[::-1]
        times += [midnight + n * SLOT_SECONDS for n, bit in enumerate(bits) if bit == "1"]
    return times


def learn(
    times: list[float], lag: float, least: float, zone: tzinfo, *, now: datetime
) -> Watch | None:
    """None while there is too little to go on.

    `lag` is how old the newest data usually is, and `least` the patience that its metrics need.
    """
    if len(times) < 2 or now.timestamp() - times[0] < _LEARN_AFTER:
        return None
    steps = _without_missed_beats([(a, b - a) for a, b in pairwise(times)])
    usual = median(length for _, length in steps)
    gaps = [(_of_day(start, zone), length) for start, length in steps if length > usual]
    days = (times[-1] - times[0]) / _DAY
    quiet = _nightly(gaps, usual, days)
    lengths = sorted((_awake(gap, quiet) for gap in gaps), reverse=True)
    # The gap that comes about once a week is normal. Anything rarer is taken for an outage.
    rank = min(math.ceil(days / 7 * 0.75), math.ceil(len(steps) / 3))
    longest = max([usual, *lengths[rank - 1 : rank]]) + SLOT_SECONDS
    stale = min(3 * longest, 2 * longest + _HOUR, 1.25 * longest + 4 * _HOUR)
    stale = max(stale, 1.5 * lag, (CONTINUOUS.every or 0) + CONTINUOUS.grace)
    if usual > 3 * SLOT_SECONDS and not _is_clockwork(steps):
        # A phone decides for itself when to sync, and is sometimes most of a day late.
        patience = max(least, _ONCE_A_DAY) if usual > _DAY / 2 else _WHEN_IT_CAN
        stale = max(
            stale,
            patience * (1 - (quiet[1] if quiet else 0) / _DAY),
            usual + _DAY * (usual > 4 * _DAY),
        )
    minutes = (
        None if quiet is None else (round(quiet[0] / 60) % 1440, round(sum(quiet) / 60) % 1440)
    )
    return Watch(Cadence(every=longest, grace=round((stale - longest) / 60) * 60), quiet=minutes)


def _is_clockwork(steps: list[Gap]) -> bool:
    """Whether it comes on a timer, which is exact to a slot."""
    usual = median(length for _, length in steps)
    return sum(abs(length - usual) <= SLOT_SECONDS for _, length in steps) >= 0.75 * len(steps)


def _without_missed_beats(steps: list[Gap]) -> list[Gap]:
    """A weekly feed has too few gaps to outvote an outage, but one is a whole number of beats."""
    beat = sorted(length for _, length in steps)[len(steps) // 4]
    if beat < 4 * _DAY:
        return steps
    beats = [length / beat for _, length in steps]
    return [s for s, n in zip(steps, beats, strict=True) if n < 1.5 or abs(n / round(n) - 1) > 0.12]


def _of_day(moment: float, zone: tzinfo) -> float:
    local = datetime.fromtimestamp(moment, zone)
    return local.hour * _HOUR + local.minute * 60


def _nightly(gaps: list[Gap], usual: float, days: float) -> Gap | None:
    """The hours of a long gap that comes on most days, wide enough for early and late nights."""
    long = [gap for gap in gaps if max(2 * _HOUR, 4 * usual) <= gap[1] <= 20 * _HOUR]
    covering = [
        [(into, length) for start, length in long if (into := (hour - start) % _DAY) < length]
        for hour in range(0, _DAY, _HOUR)
    ]
    hour = max(range(24), key=lambda each: len(covering[each]))
    nights = covering[hour]
    if len(nights) < max(4, 0.6 * days):
        return None
    before = _far([into for into, _ in nights])
    after = _far([length - into for into, length in nights])
    length = before + after
    return ((hour * _HOUR - before) % _DAY, length) if length <= 20 * _HOUR else None


def _far(lengths: list[float]) -> float:
    """Nearly the longest, plus a margin. The very longest may be an outage."""
    ordered = sorted(lengths)
    margin = _HOUR if len(ordered) < 21 else _HOUR / 2
    return ordered[-1 - math.ceil(len(ordered) / 12)] + margin


def _awake(gap: Gap, quiet: Gap | None) -> float:
    start, length = gap
    if quiet is None:
        return length
    nights = (quiet[0] + day * _DAY for day in range(-1, math.ceil(length / _DAY) + 1))
    return length - sum(
        max(0, min(start + length, at + quiet[1]) - max(start, at)) for at in nights
    )
