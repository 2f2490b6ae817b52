"""The watchdog service. It starts without waiting for the broker, so it can say that is away."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import NoRespondersError

from arrivals.schemas.events import Refused
from arrivals.services.watchdog import chores
from arrivals.services.watchdog.emergency import Emergency
from arrivals.services.watchdog.outbox import Outbox
from arrivals.services.watchdog.sweep import Pipeline, sweep
from arrivals.services.watchdog.vitals import Vitals
from arrivals.shared.base import home
from arrivals.shared.base.journal import journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import subjects
from arrivals.shared.broker.backlog import oldest_waiting
from arrivals.shared.broker.log import Log
from arrivals.shared.feeds import alerting
from arrivals.shared.hosting.pools import hold_lease, open_pool
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.store import incidents, watching
from arrivals.shared.store.database import Pool

_SWEEP_SECONDS = 1.5
_CHORE_SECONDS = 10


async def look_at(client: Client | None, before: Pipeline, *, now: datetime) -> Pipeline:
    held, down = None, "broker"
    with suppress(*OUTAGES):
        async with asyncio.timeout(2):
            if client:
                held, down = await oldest_waiting(client), "receipt"
                with suppress(NoRespondersError):
                    await client.request(subjects.RECEIPT_PING, timeout=2)
                    return Pipeline(held)
    return Pipeline(held, down, before.down_since if before.down == down else now)


class Watchdog:
    def __init__(self, runtime: Runtime, pool: Pool) -> None:
        settings = runtime.settings
        sealer = Sealer(settings)
        self._runtime, self._pool = runtime, pool
        self._lease = hold_lease(runtime, pool, "watchdog")
        self._outbox = Outbox(pool, self._lease, sealer, utc_now)
        self._emergency = Emergency(home.database_url(settings), sealer, runtime.connected)
        self._patience = timedelta(seconds=settings.outage_seconds)
        self._pipeline = Pipeline()
        self._vitals = Vitals()
        self._swept_at = utc_now()
        self._listening = False
        self._refusals: dict[str, datetime] = {}

    async def sweep(self) -> None:
        client = self._runtime.connected()
        if client and not self._listening:
            await client.subscribe(subjects.REFUSED, cb=self._refused)
            self._listening = True
        self._pipeline = await look_at(client, self._pipeline, now=utc_now())
        async with self._pool.acquire() as connection:
            routes = await incidents.routes(connection)
            if client and not self._pipeline.down and routes != self._emergency.routes:
                await alerting.mirror(client, routes)
            self._emergency.routes = routes
            if self._lease.fence:
                while self._refusals:
                    await watching.note_refusal(connection, *self._refusals.popitem())
                now = utc_now()
                await self._emergency.stand_down(connection, now=now)
                if changes := await sweep(connection, self._pipeline, self._patience, now=now):
                    async with self._lease.fenced(connection):
                        await incidents.record(connection, changes, now=now)
                for finding in changes.opened:
                    journal.warning("incident_opened", subject=finding.subject, cause=finding.cause)
                for incident in changes.closed:
                    journal.info("incident_closed", subject=incident.subject)
                await self._outbox.start_due(connection, routes, healthy=not self._pipeline.down)
        self._swept_at = utc_now()

    async def _refused(self, message: Msg) -> None:
        event = msgspec.json.decode(message.data, type=Refused)
        self._refusals[event.feed] = event.at

    async def watch_database(self) -> None:
        if utc_now() - self._swept_at > self._patience:
            await self._emergency.speak_up(self._swept_at, now=utc_now())

    async def vitals(self) -> None:
        async with self._pool.acquire() as connection:
            await self._vitals.take(connection, self._lease, self._pipeline.held, now=utc_now())

    async def chores(self) -> None:
        if self._lease.fence and (client := self._runtime.connected()):
            async with self._pool.acquire() as connection:
                settings = self._runtime.settings
                await chores.do_due(connection, Log(client), self._lease, settings, now=utc_now())


async def start_early(runtime: Runtime) -> None:
    watchdog = Watchdog(runtime, await open_pool(runtime, 4))
    runtime.every("sweep", _SWEEP_SECONDS, watchdog.sweep)
    runtime.every("emergency", _SWEEP_SECONDS, watchdog.watch_database)
    runtime.every("chores", _CHORE_SECONDS, watchdog.chores)
    runtime.every("vitals", _CHORE_SECONDS, watchdog.vitals)
