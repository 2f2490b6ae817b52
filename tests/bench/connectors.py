"""1,000 connectors in one process, each due every 30 s, with 50 more on a provider that hangs."""

import asyncio
import threading
import time
from collections import defaultdict
from datetime import timedelta
from itertools import pairwise

import msgspec
import psutil

from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.connectors.oauth import Secrets
from arrivals.shared.store import connectors, database
from tests.bench import load, sites
from tests.harness import sample
from tests.targets import serving

EVERY, COUNT, SLOW = 30, 1000, 50


async def add(site, urls):
    sealer = Sealer(site.settings)
    async with database.connect(site.instance.database_url) as connection:
        for number, (name, url) in enumerate(urls.items()):
            secrets = msgspec.json.encode(Secrets({"url": url, "every": f"{EVERY}s"})).decode()
            first = utc_now() + timedelta(seconds=3 + EVERY * number / COUNT % EVERY)
            await connectors.put(connection, name, "bench", sealer.seal(secrets), now=first)


def main(names, runs):
    polls, over = defaultdict(list), threading.Event()

    def quick(request):
        polls[request.path].append(time.monotonic())
        return 200, [sample()]

    with (
        sites.servers_only() as site,
        serving(quick) as fast,
        serving(lambda _: over.wait(100) and (200, [])) as slow,
    ):
        site.start("validation", "commit")
        urls = {f"p{n}.ring": f"{fast if n < COUNT else slow}/{n}" for n in range(COUNT + SLOW)}
        sites.add_feeds(site, urls)
        asyncio.run(add(site, urls))
        service = psutil.Process(site.start("connectors").pid)
        service.cpu_percent()
        time.sleep(2 * EVERY + 6)
        lateness = [max(b - a - EVERY, 0) for each in polls.values() for a, b in pairwise(each)]
        print(
            f"{sum(len(each) >= 2 for each in polls.values())} of {COUNT} polled twice; late by "
            f"{load.percentiles(lateness, 50, 99)}; {service.cpu_percent():.0f}% of a core, "
            f"{service.memory_info().rss / 2**20:.0f} MB"
        )
        over.set()
