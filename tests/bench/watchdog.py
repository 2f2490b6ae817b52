"""A sweep and `status` with 10,000 feeds, when all are fresh and when all are stale."""

import asyncio
import subprocess
import time
from datetime import timedelta

import uvloop

from arrivals.services.watchdog.sweep import sweep
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.model.health import Health
from arrivals.shared.model.states import Condition
from arrivals.shared.store import database, incidents
from tests.bench import sites
from tests.bench.workloads import Workload, requests
from tests.harness import ARRIVALS


async def timed_sweep(site, **later):
    now = utc_now() + timedelta(**later)
    async with database.connect(site.instance.database_url) as connection, connection.transaction():
        start = time.perf_counter()
        changes = await sweep(connection, Health(Condition.OK, [], True, True, None), None, now=now)
        await incidents.record(connection, changes, now=now)
        seconds = time.perf_counter() - start
        await connection.execute("DELETE FROM incident")
        return f"{seconds:.3f} s, {len(changes.opened):,} incidents"


def main(names, runs):
    workload = Workload(1_000_000, size=100, feeds=10_000)
    with sites.arrivals() as site:
        sites.add_feeds(site, workload.names)
        uvloop.run(sites.ingest(site, requests(workload.bodies()), 8))
        print("sweep, all fresh:", asyncio.run(timed_sweep(site)))
        print("sweep, all going stale at once:", asyncio.run(timed_sweep(site, hours=1)))
        for options in ([], ["--json"]):
            start = time.perf_counter()
            command = [*ARRIVALS, "status", *options]
            subprocess.run(command, env=site.environment, capture_output=True, check=True)
            print("status", *options, f"{time.perf_counter() - start:.2f} s")
