"""Replaying 2 million observations beside a live feed, against first ingesting them."""

import time

import uvloop

from tests.bench import load, sites
from tests.bench.workloads import Workload, plain, requests


def wall_clock(rng, number, moment):
    record = plain(rng, number, moment)
    return record | {"timestamp": record["timestamp"][:-1]}


def main(names, runs):
    workload = Workload(2_000_000, record=wall_clock, feeds=1)
    [name] = workload.names
    with sites.arrivals() as site:
        sites.add_feeds(site, workload.names, zone="Europe/Berlin")
        live, small = site.add_feed(), site.add_feed()
        small.send([])

        def timed(label, action):
            with (
                sites.live_feed(site, live) as lags,
                sites.memory_watch(sites.family(site.process)) as sizes,
            ):
                start = time.perf_counter()
                result = action()
                seconds = time.perf_counter() - start
            print(
                f"{label:24} {workload.records / seconds:9,.0f}/s  largest process "
                f"{max(sizes):.0f} MB  live feed {load.percentiles(lags, 50, 95)}",
                flush=True,
            )
            return result

        bodies = requests(workload.bodies())
        timed("first ingestion", lambda: uvloop.run(sites.ingest(site, bodies, 8)))
        assert timed("replay, no row changes", lambda: site.json("replay", name))["changed"] == 0
        site.run("feed", "set", name, "--zone", "Asia/Tokyo")
        report = timed("replay, every row moves", lambda: site.json("replay", name))
        assert report["changed"] == workload.records
        start = time.perf_counter()
        assert small.do("replay")["deliveries"] == 1
        print(f"replay of a small feed in that log: {time.perf_counter() - start:.2f} s")
