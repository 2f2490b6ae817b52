"""Seeded inputs. Every system gets the same bytes."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from tests.bench import load
from tests.bench.sites import TOKEN


def plain(rng, number, moment):
    timestamp = moment.isoformat(timespec="seconds").replace("+00:00", "Z")
    return {
        "metric": "heart_rate",
        "timestamp": timestamp,
        "value": rng.randint(45, 190),
        "unit": "bpm",
    }


def one_percent_bad(rng, number, moment):
    return plain(rng, number, moment) | ({"value": "n/a"} if number % 100 == 37 else {})


def with_ids(rng, number, moment):
    return plain(rng, number, moment) | {"source_record_id": f"{rng.getrandbits(64):016x}"}


def location(rng, number, moment):
    place = {"lat": round(rng.uniform(52, 53), 6), "lon": round(rng.uniform(13, 14), 6)}
    return {"metric": "location", "timestamp": plain(rng, number, moment)["timestamp"], **place}


@dataclass(frozen=True)
class Workload:
    """Each feed has a sample a second up to now. With `again`, the second sending is timed."""

    records: int
    size: int = 500
    clients: int = 8
    feeds: int = 8
    record: Callable = plain
    shuffled: bool = False
    again: bool = False
    good_share: float = 1

    @property
    def names(self):
        return [f"p{number}.heart" for number in range(self.feeds)]

    def bodies(self, seed=1, ending=None):
        rng = random.Random(seed)
        each = self.records // self.feeds
        ending = ending or datetime.now(UTC)
        by_feed = []
        for name in self.names:
            seconds = rng.sample(range(72 * 3600), each) if self.shuffled else range(each, 0, -1)
            records = [
                self.record(rng, n, ending - timedelta(seconds=ago))
                for n, ago in enumerate(seconds)
            ]
            pieces = (records[n : n + self.size] for n in range(0, each, self.size))
            by_feed.append([(name, msgspec.json.encode(piece)) for piece in pieces])
        return [body for turn in zip(*by_feed, strict=True) for body in turn]


def requests(bodies):
    return [load.request(name, TOKEN, body) for name, body in bodies]


WORKLOADS = {
    "batches": Workload(1_000_000),
    "singles": Workload(60_000, size=1, clients=32, feeds=1000),
    "duplicates": Workload(400_000, again=True),
    "bad": Workload(400_000, record=one_percent_bad, good_share=0.99),
    "shuffled": Workload(400_000, shuffled=True),
    "ids": Workload(400_000, record=with_ids),
    "locations": Workload(400_000, record=location),
}
