"""The board under load: 1,000 live streams, and every page over 10 million rows."""

import asyncio
import re
import statistics
import time
from datetime import UTC, datetime

import msgspec
import uvloop

from arrivals.services.cli.demo_data import trail_run
from arrivals.shared.broker import connection
from arrivals.shared.broker.access import Access, Reader
from tests.bench import load, sites
from tests.bench.workloads import Workload, requests

_SENT = re.compile(rb'"value":(\d+)')


def _operator(site):
    async def add():
        async with connection.connect(site.instance.nats_url) as client:
            return await Access(client).add_reader(Reader(None))

    return asyncio.run(add())


class _Watcher(asyncio.Protocol):
    """Each sample's value is the millisecond of the run at which its request was due."""

    def __init__(self, arrivals):
        self._arrivals, self._rest, self.ready = arrivals, b"", asyncio.Event()

    def data_received(self, data):
        whole, _, self._rest = (self._rest + data).rpartition(b"\n")
        self._arrivals.append((time.perf_counter(), _SENT.findall(whole)))
        self.ready.set()


async def _watch(site, token, names, size, seconds=20, clients=1000, rate=5000):
    loop, arrivals = asyncio.get_running_loop(), []
    for number in range(clients):
        transport, watcher = await loop.create_connection(
            lambda: _Watcher(arrivals), "127.0.0.1", site.board_port
        )
        path = f"/v1/feeds/{names[number % len(names)]}/stream?token={token}"
        transport.write(f"GET {path} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
        await watcher.ready.wait()
    now, bodies = time.time(), []
    for first in range(0, rate * seconds, size):
        records = [
            {"metric": "heart_rate", "timestamp": now + n / rate, "value": first * 1000 // rate}
            for n in range(first, first + size)
        ]
        bodies.append((names[len(bodies) % len(names)], msgspec.json.encode(records)))
    latencies = await load.open_loop(site.port, requests(bodies), rate / size)
    wanted = rate * seconds * clients // len(names)
    async with asyncio.timeout(60):
        while sum(len(values) for _, values in arrivals) < wanted:
            await asyncio.sleep(0.2)
    return [at - latencies.start - int(each) / 1000 for at, values in arrivals for each in values]


def streams():
    for feeds, size in ((1000, 5), (100, 50)):
        with sites.arrivals() as site:
            names = Workload(0, feeds=feeds).names
            sites.add_feeds(site, names)
            lags = uvloop.run(_watch(site, _operator(site), names, size))
            print(
                f"1,000 clients on {feeds:,} feeds, {size} a request:",
                load.percentiles(lags, 50, 95, 99),
                flush=True,
            )


def pages():
    with sites.arrivals() as site:
        many, few = Workload(1_000_000, size=100, feeds=10_000), Workload(1_000_000, feeds=40)
        sites.add_feeds(site, many.names)
        uvloop.run(sites.ingest(site, requests(many.bodies()), 8))
        sites.fill(site, few.names, 9_000_000)
        run = [
            each for moment in trail_run(datetime(2025, 6, 1, tzinfo=UTC), "run") for each in moment
        ]
        site.add_feed(name="p0.watch").send([*run, {"metric": "unheard_of"}])
        site.wait()
        site.sql("ANALYZE")
        token, feed = _operator(site), "/v1/feeds/p0.heart"
        print(f"{site.sql('SELECT count(*) FROM observation')[0]['count']:,} rows")
        for path in (
            "/", "/?q=p77", "/?skip=9000", "/feeds/p0.heart", "/dead-letters",
            "/feeds/p0.watch/dead-letters", "/sources", "/workouts", "/workouts/run?person=p0",
            "/v1/feeds", f"{feed}/observations", f"{feed}/series?metric=heart_rate",
            f"{feed}/series?metric=heart_rate&bucket=hour", f"{feed}/health", "/v1/incidents",
            "/v1/workouts", "/v1/workouts/run?person=p0",
        ):  # fmt: skip
            seconds = [
                site.read(path, token).raise_for_status().elapsed.total_seconds() for _ in range(7)
            ]
            print(
                f"{path:55} {statistics.median(seconds) * 1000:5.0f} ms, worst {max(seconds) * 1000:.0f}"
            )


def workouts(athletes=100):
    """Each is an hour into a run, and all send one more sample at once."""
    run = list(trail_run(datetime(2025, 6, 1, tzinfo=UTC), "run"))
    so_far = [each for moment in run[: len(run) * 60 // 115] for each in moment]
    with sites.arrivals() as site:
        names = Workload(0, feeds=athletes).names
        sites.add_feeds(site, names)
        for records in (so_far, run[len(run) * 60 // 115]):
            bodies = [(name, msgspec.json.encode(records)) for name in names]
            uvloop.run(sites.ingest(site, requests(bodies), 8))
            start = time.perf_counter()
            while site.sql("SELECT FROM workout_part WHERE changes > derived LIMIT 1"):
                time.sleep(0.5)
        print(
            f"{athletes} workouts of {len(so_far):,} samples: all derived again in "
            f"{time.perf_counter() - start:.1f} s"
        )


def main(names, runs):
    for each in (streams, pages, workouts):
        if each.__name__ in names or not names:
            each()
