"""A workout's figures from its samples, by event time alone, so arrival order cannot matter."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from statistics import median

from arrivals.schemas.workouts import Figures, Trace
from arrivals.shared.base.timestamps import SECOND, instant
from arrivals.shared.store.workouts import Sample

Series = list[tuple[float, float]]
_EARTH_RADIUS = 6_371_008.8
_CLIMB_NOISE = 3.0
_GRADE_STRETCH = 50.0
_STEEPEST = 0.45
_TRENDS_FROM = 20 * 60
_POINTS = 300


def _by_metric(samples: list[Sample]) -> dict[str, list[Sample]]:
    """For each metric, the one device with the most samples. Two devices are never added up."""
    sources: dict[str, Counter[str]] = defaultdict(Counter)
    for each in samples:
        sources[each.metric][each.source] += 1
    best = {metric: max(sorted(seen), key=seen.__getitem__) for metric, seen in sources.items()}
    found: dict[str, list[Sample]] = defaultdict(list)
    for each in samples:
        if each.source == best[each.metric]:
            found[each.metric].append(each)
    return found


def _metres(a: Sample, b: Sample) -> float:
    lat_a, lat_b = math.radians(a.lat or 0), math.radians(b.lat or 0)
    across = math.sin(math.radians((b.lon or 0) - (a.lon or 0)) / 2) ** 2
    chord = math.sin((lat_b - lat_a) / 2) ** 2 + math.cos(lat_a) * math.cos(lat_b) * across
    return 2 * _EARTH_RADIUS * math.asin(min(math.sqrt(chord), 1))


def _weighted(series: Series) -> list[tuple[float, float]]:
    """Each value with the seconds until the next sample. A dropout counts as one usual step."""
    steps = [b[0] - a[0] for a, b in pairwise(series)]
    usual = median(steps) if steps else 0
    longest = max(30, 3 * usual)
    return [
        (value, step if step <= longest else usual)
        for (_, value), step in zip(series, steps, strict=False)
    ]


def _mean(series: Series, start: float = -math.inf, end: float = math.inf) -> float | None:
    within = [each for each in series if start <= each[0] <= end and each[1] > 0]
    weighted = _weighted(within)
    if seconds := sum(step for _, step in weighted):
        return sum(value * step for value, step in weighted) / seconds
    return within[0][1] if within else None


def _at(series: Series, time: float) -> float:
    index = min(max(bisect_left(series, (time,)), 1), len(series) - 1)
    (t0, v0), (t1, v1) = series[index - 1], series[index]
    return v0 if t1 <= t0 else v0 + (v1 - v0) * min(max((time - t0) / (t1 - t0), 0), 1)


def _progress(series: dict[str, Series], fixes: list[Sample], start: int) -> Series:
    """Metres covered by each time: the device's count, else GPS, distance samples or speed."""
    if len(series["workout_distance"]) > 1:
        return series["workout_distance"]
    if len(fixes) > 1:
        times, steps = (
            [(e.time - start) / SECOND for e in fixes],
            [_metres(*pair) for pair in pairwise(fixes)],
        )
    elif series["distance"]:
        times, steps = [0, *(t for t, _ in series["distance"])], [v for _, v in series["distance"]]
    else:
        times, steps = (
            [t for t, _ in series["speed"]],
            [v * s for v, s in _weighted(series["speed"])],
        )
    return list(zip(times, accumulate(steps, initial=0), strict=False))


def elevation_gain(heights: list[float]) -> float:
    """Each climb from a low to a high, once it is more than noise."""
    gain, low, high = 0.0, heights[0], heights[0]
    for height in heights:
        if high - low >= _CLIMB_NOISE and high - height >= _CLIMB_NOISE:
            gain, low, high = gain + high - low, height, height
        elif height < low:
            low = high = height
        high = max(high, height)
    return gain + (high - low if high - low >= _CLIMB_NOISE else 0)


def running_cost(grade: float) -> float:
    """Joules a kilogram and metre, after Minetti and others, J Appl Physiol 93 (2002) 1039."""
    i = min(max(grade, -_STEEPEST), _STEEPEST)
    return 155.4 * i**5 - 30.4 * i**4 - 43.3 * i**3 + 46.3 * i**2 + 19.5 * i + 3.6


def _level_metres(progress: Series, heights: Series) -> float:
    marks = progress[:1]
    for each in progress[1:]:
        if each[1] - marks[-1][1] >= _GRADE_STRETCH or each is progress[-1]:
            marks.append(each)
    legs = (
        (d1 - d0, _at(heights, t1) - _at(heights, t0)) for (t0, d0), (t1, d1) in pairwise(marks)
    )
    return sum(far * running_cost(up / far) / running_cost(0) for far, up in legs if far > 0)


def _drift(progress: Series, heart: Series, duration: float) -> float | None:
    halves = [
        (_at(progress, end) - _at(progress, start)) / (_mean(heart, start, end) or math.nan)
        for start, end in pairwise((0, duration / 2, duration))
    ]
    return 100 * (1 - halves[1] / halves[0]) if halves[0] > 0 and halves[1] >= 0 else None


def _fatigue(heart: Series, cadence: Series, duration: float) -> bool | None:
    early, late = (duration / 6, duration / 2), (duration * 2 / 3, duration)
    means = [_mean(series, *part) or 0 for series in (heart, cadence) for part in (early, late)]
    return (means[1] >= 1.03 * means[0] and means[3] <= 0.98 * means[2]) if all(means) else None


def _thinned(points: Series) -> Series:
    step = len(points) // _POINTS + 1
    return [*points[:-1:step], *points[-1:]]


def derive(samples: list[Sample]) -> tuple[Figures, Trace]:
    """`samples` are in order of event time, and there is at least one."""
    summary = next((each for each in samples if each.metric == "workout"), None)
    if summary and summary.end:  # a strap may record before the start and after the stop
        within = [
            each for each in samples if summary.time - SECOND <= each.time <= summary.end + SECOND
        ]
        samples = within if len(within) > 1 else samples
    start, last = samples[0].time, max(each.end or each.time for each in samples)
    by_metric = _by_metric(samples)
    series: dict[str, Series] = defaultdict(list)
    for metric, its in by_metric.items():
        series[metric] = [((e.time - start) / SECOND, e.value) for e in its if e.value is not None]
    fixes, heart, cadence = by_metric["location"], series["heart_rate"], series["cadence"]
    heights = series["elevation"] or [
        ((e.time - start) / SECOND, e.altitude) for e in fixes if e.altitude is not None
    ]
    progress = _progress(series, fixes, start)

    duration = (last - start) / SECOND or (summary and summary.value) or 0
    sport, ended = (summary and summary.sport) or None, bool(summary and summary.end)
    it = Figures(instant(start), instant(last), duration, sport, ended)
    it.distance = progress[-1][1] if len(progress) > 1 else summary.distance if summary else None
    it.average_heart_rate, it.max_heart_rate = (
        _mean(heart),
        max((v for _, v in heart), default=None),
    )
    it.elevation_gain = elevation_gain([v for _, v in heights]) if len(heights) > 1 else None
    if it.distance and it.distance >= 1:
        it.pace = duration / it.distance * 1000
        if it.elevation_gain is not None and len(progress) > 1:
            it.climb_per_km = it.elevation_gain / it.distance * 1000
            it.normalised_pace = duration / max(_level_metres(progress, heights), 1) * 1000
    if (mean := _mean(cadence)) is not None:
        moving = [value for _, value in cadence if value > 0]
        it.average_cadence = mean
        it.cadence_variance = sum((value - mean) ** 2 for value in moving) / len(moving)
    if series["steps"]:
        it.steps = round(sum(value for _, value in series["steps"]))
    elif len(cadence) > 1 and "cycling" not in (it.sport or ""):
        it.steps = round(sum(value * step for value, step in _weighted(cadence)) / 60)
    if duration >= _TRENDS_FROM:
        it.heart_rate_drift = _drift(progress, heart, duration) if len(progress) > 1 else None
        it.fatigue = _fatigue(heart, cadence, duration)

    marks = _thinned(progress)[::2]
    pace = [
        (t1, (t1 - t0) / (d1 - d0) * 1000)
        for (t0, d0), (t1, d1) in pairwise(marks)
        if d1 - d0 > (t1 - t0) / 3
    ]
    drawn = {"heart_rate": heart, "pace": pace, "elevation": heights, "cadence": cadence}
    route = _thinned([(each.lat or 0, each.lon or 0) for each in fixes])
    return it, Trace({name: _thinned(each) for name, each in drawn.items() if len(each) > 1}, route)
