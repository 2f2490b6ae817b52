"""Observations a second, from the first request to the last committed row."""

import statistics
import time

import uvloop

from tests.bench import load, sites
from tests.bench.workloads import WORKLOADS, requests


def _count(site, table):
    return site.sql(f"SELECT count(*) FROM {table}")[0]["count"]


def arrivals(workload, bodies):
    with sites.arrivals() as site:
        sites.add_feeds(site, workload.names)
        for _ in range(1 + workload.again):
            seconds = uvloop.run(sites.ingest(site, requests(bodies), workload.clients))
        return seconds, _count(site, "observation")


def baseline(workload, bodies):
    with sites.direct_to_postgres() as site:
        for _ in range(1 + workload.again):
            sending = load.closed_loop(site.port, requests(bodies), workload.clients)
            start = time.perf_counter()
            uvloop.run(sending)
            seconds = time.perf_counter() - start
        return seconds, _count(site, "public.baseline")


def main(names, runs):
    for name in names or ("batches", "singles"):
        workload = WORKLOADS[name]
        rates = {baseline: [], arrivals: []}
        for seed in range(runs):
            bodies = workload.bodies(seed)
            for system, results in rates.items():
                seconds, rows = system(workload, bodies)
                assert rows == workload.records * workload.good_share, (system.__name__, rows)
                results.append(workload.records / seconds)
        base = statistics.median(rates[baseline])
        for system, results in rates.items():
            median = statistics.median(results)
            print(
                f"{name:11} {system.__name__:9} {median:9,.0f}/s  {median / base:4.2f}x baseline"
                f"  ({min(results):,.0f} to {max(results):,.0f})",
                flush=True,
            )
