"""The connectors service. Each due connector is a task, under a lease of its own."""

import asyncio
from datetime import timedelta

from arrivals.shared.base.errors import BadData
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.log import Log
from arrivals.shared.hosting.pools import open_pool
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.instance import pairing
from arrivals.shared.model.states import Reach
from arrivals.shared.store import connectors
from arrivals.shared.store.leases import LeaseLost

_AFTER_A_FAULT = timedelta(seconds=30)


async def start(runtime: Runtime) -> None:
    pool = await open_pool(runtime, 6)
    tasks: dict[str, asyncio.Task[None]] = {}
    resources = None

    async def attend(feed: str) -> None:
        # These bring in an HTTP client, which an instance with no connector never needs.
        from arrivals.services.connectors import polling
        from arrivals.shared.connectors import health
        from arrivals.shared.connectors.link import Link, Resources

        nonlocal resources
        resources = resources or Resources.of(runtime.settings, pool)
        try:
            async with polling.leased(pool, feed) as lease:
                try:
                    link = await Link.load(resources, feed)
                except BadData as error:
                    async with pool.acquire() as connection:
                        await health.note_lost_key(connection, feed, str(error), now=utc_now())
                    raise
                if lease is None or link.connector.state is Reach.REAUTHORIZE:
                    return
                if link.connector.poll_at <= utc_now():
                    await polling.Poll(link, Log(runtime.client), lease).run()
                elif link.connector.probe_at <= utc_now():
                    await health.probe(link)
        except LeaseLost:
            journal.info("connector_run_superseded", feed=feed)
        except Exception as error:
            journal.warning("connector_failed", feed=feed, error=describe(error))
            await asyncio.sleep(_AFTER_A_FAULT.total_seconds())
        finally:
            del tasks[feed]

    async def start_due() -> None:
        async with pool.acquire() as connection:
            due = [e for e in await connectors.due(connection, now=utc_now()) if e not in tasks]
            # An older database may hold the connector of a person who has been erased.
            if due and await pairing.is_even(connection, runtime.client):
                tasks.update({feed: asyncio.create_task(attend(feed)) for feed in due})

    async def stop() -> None:
        """A refresh under way is shielded, and gets a moment to save its token."""
        running = list(tasks.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        if resources:
            await resources.finish()

    runtime.stack.push_async_callback(stop)
    runtime.every("connectors", 1, start_due)
