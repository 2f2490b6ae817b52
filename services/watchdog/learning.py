"""Learning a cadence from when a feed's data has arrived."""

import math
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from statistics import median

from arrivals.schemas.log import Cadence, Watch
from arrivals.shared.model.accounting import SLOT_SECONDS, Day
from arrivals.shared.model.cadence import CONTINUOUS

LOOK_BACK = timedelta(days=63)
# A whole week shows the weekend.
_LEARN_AFTER = 7 * 86400
_HOUR, _DAY = 3600, 86400

# A gap's start in seconds of the local day, and its length.
Gap = tuple[float, float]


def arrivals(days: list[tuple[date, int]], zone: tzinfo) -> list[float]:
    """The Unix times of the slots that are set in each day's bits, in order."""
    times = []
    for day, slots in days:
        midnight = datetime.combine(day, time(), zone).timestamp()
        bits = f"{slots:b}"[::-1]
        times += [midnight + n * SLOT_SECONDS for n, bit in enumerate(bits) if bit == "1"]
    return times


def learn(times: list[float], lag: float, zone: tzinfo, *, now: datetime) -> Watch | None:
    """None while there is too little to go on. `lag` is how old the newest data usually is."""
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
    minutes = (
        None if quiet is None else (round(quiet[0] / 60) % 1440, round(sum(quiet) / 60) % 1440)
    )
    return Watch(Cadence(every=longest, grace=round((stale - longest) / 60) * 60), quiet=minutes)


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


def may_be_weekly(days: list[Day], occasions: list[float]) -> bool:
    """For a feed too new to learn from: it has come just once, or once in four days or more.

    `occasions` are event times. Two weeks of daily ones speak for a daily feed.
    """
    heard = [each.day for each in days if each.deliveries]
    apart = all((b - a).days >= 4 for a, b in pairwise(heard))
    # One sync may be several requests, but they come together.
    brief = all(
        each.slots.bit_length() - (each.slots & -each.slots).bit_length() < 3 for each in days
    )
    daily = len(occasions) > 14 and occasions[-1] - occasions[-15] < 21 * _DAY
    return apart and brief and not daily and any(e.new for e in days)
