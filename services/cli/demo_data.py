"""Invented data for the demo. A value depends only on its time, so resending is harmless."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from typing import Any

from arrivals.shared.base.timestamps import rfc3339

Record = dict[str, Any]
RUN_SECONDS, RUN_METRES, RUN_CLIMB, RUN_CADENCE = 115 * 60, 21_100, 450, 166
RUN_STEP = 2
_METRES_A_DEGREE = 111_195.08


def _wave(moment: datetime, hours: float) -> float:
    return math.sin(moment.timestamp() / (hours * 3600) * 2 * math.pi)


def heart(moment: datetime) -> list[Record]:
    value = 66 + 9 * _wave(moment, 24) + 4 * _wave(moment, 3.7) + 2 * _wave(moment, 0.9)
    return [{"metric": "heart_rate", "timestamp": rfc3339(moment), "value": round(value)}]


def steps(moment: datetime) -> list[Record]:
    """More records on busy days, since a pedometer at rest reports nothing."""
    count = round(4 + 2 * _wave(moment, 168) + 1.4 * _wave(moment, 61))
    value = round(90 + 60 * _wave(moment, 24))
    times = (rfc3339(moment - timedelta(minutes=n)) for n in range(count))
    return [{"metric": "steps", "timestamp": each, "value": value} for each in times]


def night(moment: datetime) -> list[Record]:
    asleep = round(26_000 + 2_500 * _wave(moment, 79))
    start = moment - timedelta(seconds=asleep + 1800)
    return [
        {"metric": "sleep", "timestamp": rfc3339(start), "end": rfc3339(moment), "value": asleep}
    ]


def fix(moment: datetime) -> list[Record]:
    place = {
        "lat": round(46.5 + 0.01 * _wave(moment, 24), 6),
        "lon": round(8 + 0.02 * _wave(moment, 12), 6),
    }
    return [{"_type": "location", "tst": int(moment.timestamp()), "acc": 12, **place}]


def weighing(moment: datetime, key: str) -> list[Record]:
    return [{"time": rfc3339(moment), key: round(71 + 0.6 * _wave(moment, 260), 1)}]


def trail_run(start: datetime, workout: str) -> Iterator[list[Record]]:
    """The samples of each moment of a run of 21.1 km, 115 minutes and 450 m of climb at 166 spm."""
    shares = [n * RUN_STEP / RUN_SECONDS for n in range(RUN_SECONDS // RUN_STEP + 1)]
    # Three hills, taken more slowly on the way up.
    weights = [1 - 0.18 * math.sin(6 * math.pi * (a + b) / 2) for a, b in pairwise(shares)]
    scale = RUN_METRES / sum(weights)
    headings = [2 * math.pi * share + 0.9 * math.sin(10 * math.pi * share) for share in shares]
    north = accumulate(
        (scale * w * math.cos(h) for w, h in zip(weights, headings, strict=False)), initial=0.0
    )
    lat, lon = 46.5, 8.0
    for index, (share, metres) in enumerate(zip(shares, north, strict=True)):
        previous, lat = lat, 46.5 + metres / _METRES_A_DEGREE
        if index:
            east = scale * weights[index - 1] * math.sin(headings[index - 1])
            lon += east / (_METRES_A_DEGREE * math.cos(math.radians((previous + lat) / 2)))
        hill = 6 * math.pi * share
        common = {
            "timestamp": rfc3339(start + timedelta(seconds=index * RUN_STEP)),
            "workout": workout,
        }
        altitude = round(1200 + RUN_CLIMB / 6 * (1 - math.cos(hill)), 2)
        place = {"lat": round(lat, 7), "lon": round(lon, 7), "attributes": {"altitude": altitude}}
        jitter = 1.5 * math.sin(4.7 * hill) + math.sin(11.3 * hill)
        pulse = 146 + 12 * share + 9 * math.sin(hill) + jitter
        records = [
            common | {"metric": "location"} | place,
            common | {"metric": "heart_rate", "value": round(pulse, 1)},
            common | {"metric": "cadence", "value": round(RUN_CADENCE - 3 * math.sin(hill), 2)},
        ]
        if index == 0:
            records.append(common | {"metric": "workout", "attributes": {"sport": "trail running"}})
        yield records
