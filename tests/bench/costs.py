"""Latency, and what an instance takes in memory, processor time and disk."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from timeit import timeit

import uvloop

from arrivals.shared.base.tracing import stage
from tests.bench import load, sites
from tests.bench.workloads import WORKLOADS, requests


def _rate(site, workload):
    return workload.records / uvloop.run(
        sites.ingest(site, requests(workload.bodies()), workload.clients)
    )


def _sizes(site, count):
    tables = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relnamespace = 'arrivals'::regnamespace AND relkind = 'r'"
    log = sum(each.stat().st_size for each in site.home.glob("nats/jetstream/*/streams/LOG/msgs/*"))
    return f"{site.sql(tables)[0]['sum'] / count:.0f} bytes a row in PostgreSQL, {log / count:.0f} in the log"


def idle():
    with sites.arrivals() as site:
        feed, family = site.add_feed(), sites.family(site.process)
        time.sleep(3)
        before = sum(sum(each.cpu_times()[:2]) for each in family)
        time.sleep(20)
        share = (sum(sum(each.cpu_times()[:2]) for each in family) - before) / 20
        memory = [each.memory_full_info() for each in family]
        print(
            f"idle: {share:.1%} of a core; {sum(m.pss for m in memory) / 2**20:.0f} MB proportional, {sum(m.rss for m in memory) / 2**20:.0f} MB resident"
        )
        with sites.live_feed(site, feed) as seconds:
            time.sleep(10)
        print("request to committed row at light load:", load.percentiles(seconds, 50, 95))


def latency():
    for name, records in (("batches", 500_000), ("singles", 30_000)):
        workload = replace(WORKLOADS[name], records=records)
        with sites.arrivals() as site:
            sites.add_feeds(site, workload.names)
            rate = _rate(site, workload) / 2
            print(f"{name}:", _sizes(site, records))
            later = requests(
                [
                    (n, b.replace(b"heart_rate", b"cadence").replace(b"bpm", b"spm"))
                    for n, b in workload.bodies()
                ]
            )
            seconds = uvloop.run(load.open_loop(site.port, later, rate / workload.size))
            print(
                f"{name}: acknowledgement at {rate:,.0f}/s:",
                load.percentiles(seconds, 50, 95, 99),
                flush=True,
            )


def large():
    workload = WORKLOADS["batches"]
    with sites.arrivals() as site:
        sites.add_feeds(site, workload.names)
        empty = _rate(site, workload)
        sites.fill(site, workload.names, 19_000_000)
        site.sql("CHECKPOINT")
        each = workload.records // workload.feeds
        ahead = requests(workload.bodies(ending=datetime.now(UTC) + timedelta(seconds=each)))
        full = workload.records / uvloop.run(sites.ingest(site, ahead, workload.clients))
        print(f"empty {empty:,.0f}/s; with 20 million rows {full:,.0f}/s, {full / empty:.0%}")
        print(_sizes(site, 21_000_000))
        for process in sites.family(site.process):
            print(
                process.cmdline()[5:] or process.name(),
                f"{process.memory_info().rss / 2**20:.0f} MB",
            )


def erase():
    workload = replace(WORKLOADS["singles"], records=20_000, feeds=100)
    with sites.arrivals() as site:
        sites.add_feeds(site, workload.names)
        _rate(site, workload)
        start = time.perf_counter()
        erased = site.json("erase", "p7", "--yes")["deliveries"]
        print(
            f"erase: {erased} deliveries among {workload.records:,} in {time.perf_counter() - start:.1f} s"
        )


def telemetry():
    """A difference of a percent is lost in the noise between runs, so the calls are timed alone."""

    def one_batch():
        with stage("receipt", []):
            pass

    print(f"telemetry: {timeit(one_batch, number=10_000) * 100:.1f} microseconds a batch and stage")


def main(names, runs):
    for each in (idle, latency, erase, telemetry, large):
        if each.__name__ in names or not names:
            each()
