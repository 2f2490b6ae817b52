"""The systems under measurement, each on servers of its own with the same settings."""

import asyncio
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from arrivals.schemas.log import FeedConfigured, Parsing, Watch
from arrivals.services.cli.local.instance import is_free
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import connection, streams, subjects
from arrivals.shared.broker.access import Access, FeedAccess, hashed
from arrivals.shared.broker.log import Log
from arrivals.shared.model.cadence import CONTINUOUS
from arrivals.shared.store import database
from tests.bench import baseline, bridge, load
from tests.harness import Parts, Site, ready, sample, stop, until

TOKEN = "arv_for_benchmarks_on_loopback"


@contextmanager
def arrivals(*options):
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "home")
        with site.up(*options) as site.process:
            yield site


def add_feeds(site, names, **parsing):
    """Much quicker than a command for each, and they share one token."""

    async def add():
        async with connection.connect(site.instance.nats_url) as client:
            entry = FeedAccess(Parsing(**parsing).format, (hashed(TOKEN),))
            for name in names:
                event = FeedConfigured(name, 1, utc_now(), Parsing(**parsing), Watch(CONTINUOUS))
                await Log(client).append(subjects.FEED_SETTINGS + name, event)
                await Access(client).update_feed(name, lambda _: entry)
            await streams.drain(client.jetstream())

    asyncio.run(add())


async def ingest(site, requests, clients):
    """Seconds from the first request to the last committed row."""
    async with connection.connect(site.instance.nats_url) as client:
        start = time.perf_counter()
        await load.closed_loop(site.port, requests, clients)
        await streams.drain(client.jetstream())
        return time.perf_counter() - start


def fill(site, names, count):
    """Send a history of one sample every 10 seconds, which ends four days ago."""
    each, end = count // len(names), int(time.time()) - 4 * 86400
    record = b'{"metric":"heart_rate","timestamp":"%s","value":%d}'
    for first in range(0, each, 25_000):
        seconds = range(end - 10 * (each - first), end - 10 * max(each - first - 25_000, 0), 10)
        records = [
            record % (time.strftime("%FT%TZ", time.gmtime(at)).encode(), 50 + at % 97)
            for at in seconds
        ]
        bodies = [b"[%s]" % b",".join(records[n : n + 500]) for n in range(0, len(records), 500)]
        asyncio.run(
            ingest(site, [load.request(name, TOKEN, body) for body in bodies for name in names], 8)
        )


@contextmanager
def servers_only():
    with tempfile.TemporaryDirectory() as folder, Parts(Path(folder) / "home") as parts:
        yield parts


@contextmanager
def direct_to_postgres():
    with servers_only() as parts:
        parts.stop_server(parts.nats)
        parts.sql(baseline.TABLE)
        command = [sys.executable, "-m", "uvicorn", "tests.bench.baseline:app", "--workers", "2"]
        command += ["--port", str(parts.port), "--no-access-log", "--log-level", "warning"]
        environment = os.environ | {"BASELINE_DATABASE_URL": parts.instance.database_url}
        process = subprocess.Popen(command, env=environment)
        try:
            both_pools = (
                "SELECT FROM pg_stat_activity WHERE usename IS NOT NULL HAVING count(*) > 20"
            )
            until(lambda: ready(parts.port) and parts.sql(both_pools))
            yield parts
        finally:
            stop(process)


@contextmanager
def bridged():
    with servers_only() as parts:
        parts.sql(bridge.TABLE)
        urls = parts.instance.nats_url, parts.instance.database_url
        process = subprocess.Popen(
            [sys.executable, "-m", "tests.bench.bridge", str(parts.port), *urls]
        )
        try:
            until(lambda: not is_free("127.0.0.1", parts.port))
            yield parts
        finally:
            stop(process)


def family(process):
    """The process and its descendants, without PostgreSQL."""
    parent = psutil.Process(process.pid)
    return [parent, *(each for each in parent.children() if each.name() != "postgres")]


@contextmanager
def in_background(one_round, pause):
    """Yields the list of what `one_round` returns, as it is called over and over."""
    results, finished = [], threading.Event()

    def loop():
        while not finished.wait(pause):
            results.append(one_round())

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield results
    finally:
        finished.set()
        thread.join()


def memory_watch(processes):
    """Samples of the largest resident size among these processes, in MB."""

    def largest():
        sizes = [0]
        for each in processes:
            try:
                sizes.append(each.memory_info().rss / 2**20)
            except psutil.NoSuchProcess:
                continue
        return max(sizes)

    return in_background(largest, 0.1)


@contextmanager
def live_feed(site, feed):
    """Samples of the seconds from a request to its row being readable."""
    with asyncio.Runner() as runner:
        connecting = database.connect(site.instance.database_url)
        opened = runner.run(connecting.__aenter__())

        async def committed(delivery):
            while not await opened.fetchval("SELECT true FROM delivery WHERE id = $1", delivery):
                await asyncio.sleep(0.002)

        def one():
            start = time.perf_counter()
            runner.get_loop().run_until_complete(committed(bytes.fromhex(feed.send(sample()))))
            return time.perf_counter() - start

        with in_background(one, 0.05) as seconds:
            yield seconds
        runner.run(connecting.__aexit__(None, None, None))
