"""Geometry for the pages' SVG. Templates draw it, so no markup is made here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from arrivals.shared.model.accounting import Day

DAYS = 30
Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Bars:
    """Paths in a box of 150 by 30. Days with nothing get a mark of their own."""

    filled: str
    empty: str
    most: int
    total: int
    empty_days: int


def bars(days: list[Day], today: date) -> Bars:
    by_day = {each.day: each.new - each.backfilled for each in days}
    counts = [max(by_day.get(today - timedelta(back), 0), 0) for back in reversed(range(DAYS))]
    most = max(counts)
    filled = "".join(
        f"M{5 * n} 30v-{max(30 * count / most, 1.5):.1f}h4V30z"
        for n, count in enumerate(counts)
        if count
    )
    empty = "".join(f"M{5 * n + 1} 30v-1h2v1z" for n, count in enumerate(counts) if not count)
    return Bars(filled, empty, most, sum(counts), counts.count(0))


@dataclass(frozen=True, slots=True)
class Line:
    """A path in a box of 1000 by 100, broken at `gaps`, which are each a left edge and a width."""

    path: str
    gaps: list[Point]
    low: float
    high: float


def line(
    points: Sequence[Point],
    start: float,
    end: float,
    is_gap: Callable[[float, float], bool] = lambda *_: False,
) -> Line:
    low, high = min(y for _, y in points), max(y for _, y in points)

    def across(time: float) -> float:
        return round(1000 * (time - start) / ((end - start) or 1), 1)

    pieces, gaps, previous = [], [], None
    for time, value in points:
        broken = previous is not None and is_gap(previous, time)
        if broken and previous is not None:
            gaps.append((across(previous), across(time) - across(previous)))
        height = 50 if high == low else 95 - 90 * (value - low) / (high - low)
        place = f"{across(time)} {height:.1f}"
        pieces.append(f"M{place}h0" if broken or previous is None else f"L{place}")
        previous = time
    if previous is not None and is_gap(previous, end):
        gaps.append((across(previous), 1000 - across(previous)))
    return Line("".join(pieces), gaps, low, high)


def route(places: Sequence[Point]) -> list[Point]:
    """To scale and north up, in a box of 100 by 100."""
    squeeze, west = math.cos(math.radians(places[0][0])), places[0][1]
    flat = [(((lon - west + 180) % 360 - 180) * squeeze, -lat) for lat, lon in places]
    middles = [(min(axis) + max(axis)) / 2 for axis in zip(*flat, strict=True)]
    size = max(max(axis) - min(axis) for axis in zip(*flat, strict=True)) or 1
    return [
        (round(50 + 88 * (x - middles[0]) / size, 2), round(50 + 88 * (y - middles[1]) / size, 2))
        for x, y in flat
    ]
