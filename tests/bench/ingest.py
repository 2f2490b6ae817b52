"""Observations a second, from the first request to the last committed row."""

import asyncio
import statistics
import time

import grpc
import nats
import uvloop

from arrivals.schemas.ingest_pb2 import Batch
from arrivals.schemas.work import Observation
from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.timestamps import DAY, instant, micros, rfc3339, utc_now
from arrivals.shared.broker import connection, streams, subjects
from arrivals.shared.model.freshness import Series
from arrivals.shared.model.merge import Row
from arrivals.shared.store import copy_format, database, rows
from arrivals.shared.store.partitions import Partitions
from tests import rpc
from tests.bench import bridge, load, sites
from tests.bench.workloads import WORKLOADS, requests
from tests.harness import own_port


def _count(site, table):
    return site.sql(f"SELECT count(*) FROM {table}")[0]["count"]


def arrivals(workload, bodies):
    with sites.arrivals() as site:
        sites.add_feeds(site, workload.names)
        for _ in range(1 + workload.again):
            seconds = uvloop.run(sites.ingest(site, requests(bodies), workload.clients))
        return seconds, _count(site, "observation")


def _by_feed(workload, bodies, send_all, *options):
    """One client a feed, each with one batch in flight, as over HTTP."""

    async def timed(site):
        async with connection.connect(site.instance.nats_url) as client:
            start = time.perf_counter()
            await asyncio.gather(
                *(
                    send_all(site, name, [b for n, b in bodies if n == name])
                    for name in workload.names
                )
            )
            await streams.drain(client.jetstream())
            return time.perf_counter() - start

    with sites.arrivals(*options) as site:
        sites.add_feeds(site, workload.names)
        return uvloop.run(timed(site)), _count(site, "observation")


def over_nats(workload, bodies):
    async def send_all(site, name, its):
        url = f"nats://{name}:{sites.TOKEN}@127.0.0.1:{site.instance.nats_port}"
        client = await nats.connect(url, inbox_prefix=subjects.inbox_prefix(name))
        for body in its:
            await client.jetstream().publish(subjects.DIRECT + name, body)
        await client.close()

    return _by_feed(workload, bodies, send_all)


def over_grpc(workload, bodies):
    port = own_port()

    async def send_all(site, name, its):
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            async for _ in rpc.stream(
                channel, sites.TOKEN, [Batch(feed=name, body=b) for b in its]
            ):
                pass

    return _by_feed(workload, bodies, send_all, "--grpc-port", port)


def baseline(workload, bodies):
    with sites.direct_to_postgres() as site:
        for _ in range(1 + workload.again):
            sending = load.closed_loop(site.port, requests(bodies), workload.clients)
            start = time.perf_counter()
            uvloop.run(sending)
            seconds = time.perf_counter() - start
        return seconds, _count(site, "public.baseline")


def mq_bridge(workload, bodies):
    async def timed(site, prepared):
        async with connection.connect(site.instance.nats_url) as client:
            js, start = client.jetstream(), time.perf_counter()
            await load.closed_loop(site.port, prepared, workload.clients)
            while any(
                each.num_pending or each.num_ack_pending
                for each in await js.consumers_info("BRIDGE")
            ):
                await asyncio.sleep(0.02)
            return time.perf_counter() - start

    with sites.bridged() as site:
        return uvloop.run(timed(site, requests(bridge.wrapped(bodies)))), _count(
            site, "public.bridged"
        )


def copy_alone(workload, bodies):
    """The limit: rows that are already encoded, 5,000 a statement, over one connection."""
    now, plans = micros(utc_now()), []
    for first in range(0, workload.records, 5000):
        times = range(now + first * 10**5, now + (first + 5000) * 10**5, 10**5)
        some = [
            Row(
                Observation("m", at, rfc3339(instant(at))[:20], 0, 60.0, 0),
                delivery_id(now, bytes(8)),
                now,
                1,
            )
            for at in times
        ]
        plans.append(rows.Plan())
        copy_format.encode(some, {"m": Series(1, 1, "m")}, plans[-1].copy)

    async def timed(site):
        async with database.connect(site.instance.database_url) as opened:
            await Partitions().ensure(
                opened, range(now // DAY, times.stop // DAY + 1), now=utc_now()
            )
            start = time.perf_counter()
            for plan in plans:
                await rows.write(opened, plan)
            return time.perf_counter() - start

    with sites.servers_only() as site:
        return uvloop.run(timed(site)), _count(site, "observation")


PEERS = {"batches": (over_nats, over_grpc, mq_bridge, copy_alone), "singles": (mq_bridge,)}


def main(names, runs):
    for name in names or WORKLOADS:
        workload = WORKLOADS[name]
        rates = {system: [] for system in (baseline, arrivals, *PEERS.get(name, ()))}
        for seed in range(runs):
            bodies = workload.bodies(seed)
            for system, results in rates.items():
                seconds, count = system(workload, bodies)
                assert count == workload.records * workload.good_share, (system.__name__, count)
                results.append(workload.records / seconds)
        base = statistics.median(rates[baseline])
        for system, results in rates.items():
            median = statistics.median(results)
            print(
                f"{name:11} {system.__name__:10} {median:9,.0f}/s  {median / base:4.2f}x baseline"
                f"  ({min(results):,.0f} to {max(results):,.0f})",
                flush=True,
            )
