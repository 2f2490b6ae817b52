"""The watchdog service. It starts without waiting for the broker, so it can say that is away.

One loop looks at the instance's health and never waits for the database. The others act on what it
last saw, so a query that hangs in one of them delays no alert.
"""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from time import monotonic

import msgspec
from nats.aio.client import Client
from nats.aio.msg import Msg

from arrivals.schemas.events import Refused
from arrivals.services.watchdog import chores, sweep, telling, vitals
from arrivals.services.watchdog.emergency import Emergency
from arrivals.services.watchdog.outbox import Outbox
from arrivals.shared.base.journal import journal
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import subjects
from arrivals.shared.broker.log import Log
from arrivals.shared.hosting.pools import hold_lease, open_pool
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.instance.observing import Observer
from arrivals.shared.model.health import STOPS, Health
from arrivals.shared.model.incidents import Transitions, alarm
from arrivals.shared.model.states import Condition, Kind
from arrivals.shared.store import incidents, watching
from arrivals.shared.store.database import Connection, Pool

_LOOK_SECONDS = 1.5
_CHORE_SECONDS = 10
_UNRECORDED_SECONDS = 3
_STALLED_SECONDS = 90
_STEP_SECONDS, _SUSPENDED_SECONDS = 5, 30
# Audits and the expiry of letters wait this long for a clock that has stepped to step back.
_SETTLING_SECONDS = 150


class Watchdog:
    def __init__(self, runtime: Runtime, pool: Pool) -> None:
        settings = runtime.settings
        self._runtime, self._pool = runtime, pool
        self._lease = hold_lease(runtime, pool, "watchdog")
        self._outbox = Outbox(pool, self._lease, Sealer(settings), utc_now)
        self._emergency = Emergency(settings, self._answering_broker)
        self._observer = Observer(settings, runtime.connected)
        self._observer.at_work = True
        runtime.stack.push_async_callback(self._observer.aclose)
        self._vitals = vitals.Vitals()
        self._health = Health(Condition.DEGRADED, [], False, False, None)  # until the first look
        self._looked = asyncio.Condition()
        self._looked_at, self._ticked = utc_now(), monotonic()
        self._started = self._swept = self._judged = monotonic()
        self._unrecorded: float | None = None  # since when a look has waited for `tell`
        self._recordable: float | None = None  # since when some copy could record one
        self._disturbed: float | None = None
        self._told = False
        self._refusals: dict[str, datetime] = {}

    def _answering_broker(self) -> Client | None:
        """No alert should wait for one that hangs."""
        return self._runtime.connected() if self._observer.evidence.broker else None

    @property
    def _can_record(self) -> bool:
        found = self._observer.evidence.database
        return bool(found and not found.read_only and (self._lease.fence or found.lease_held))

    @property
    def _calm(self) -> bool:
        since = self._disturbed or self._started
        return monotonic() - since >= self._runtime.settings.outage_seconds

    async def look(self) -> None:
        now, ticked = utc_now(), monotonic()
        passed = ticked - self._ticked
        step = (now - self._looked_at).total_seconds() - passed
        if abs(step) > _STEP_SECONDS or passed > _SUSPENDED_SECONDS:
            self._disturbed = self._swept = self._judged = ticked
            self._unrecorded = None
        oldest = min(self._unrecorded or ticked, self._swept, self._judged)
        self._observer.at_work = ticked - oldest < _STALLED_SECONDS
        health = await self._observer.look()
        self._health, self._looked_at, self._ticked = health, now, ticked
        vitals.show(health, self._observer.evidence.broker)
        self._unrecorded = self._unrecorded or monotonic()
        # A database that is just back gets its chance, or the copy that records would tell it too.
        self._recordable = (self._recordable or monotonic()) if self._can_record else None
        waited = monotonic() - max(self._unrecorded, self._recordable or 0)
        async with self._looked:
            self._looked.notify_all()
        if health.landing:
            self._told &= not self._observer.at_work
        else:  # these are not stalled just because a store is away
            self._swept = self._judged = ticked
        if not self._told and waited > _UNRECORDED_SECONDS:
            stalled = [e for e in health.findings if e.kind is Kind.WATCHDOG]
            due = telling.outage(health, calm=self._calm)
            if finding := due or (None if self._observer.at_work else next(iter(stalled), None)):
                told = self._outbox.just_told(alarm(finding, None).title)
                await self._emergency.speak_up(finding, told, now=now)

    async def listen(self) -> None:
        async def refused(message: Msg) -> None:
            event = msgspec.json.decode(message.data, type=Refused)
            self._refusals[event.feed] = event.at

        async def answer(message: Msg) -> None:
            await message.respond(msgspec.json.encode(await self._observer.look()))

        while (client := self._runtime.connected()) is None:
            await asyncio.sleep(0.05)
        await client.subscribe(subjects.REFUSED, cb=refused)
        await client.subscribe(subjects.HEALTH, queue="watchdog", cb=answer)
        await self._runtime.stopping.wait()

    def after_each_look(self, work: Callable[[], Awaitable[None]]) -> Callable[[], Awaitable[None]]:
        async def one_pass() -> None:
            async with self._looked:
                await self._looked.wait()
            await work()

        return one_pass

    async def tell(self) -> None:
        health, found, now = self._health, self._observer.evidence.database, utc_now()
        if found is None or not self._can_record:
            return
        if found.paired:  # or these may be no routes at all, or an older database's
            self._emergency.remember(found.routes)
        if self._lease.fence and found.paired:
            async with self._pool.acquire() as connection:
                self._told |= await self._emergency.stand_down(connection, now=now)
                open_now = await incidents.open_now(connection, telling.KINDS)
                changes = telling.changes(health, open_now, calm=self._calm, now=now)
                await self._record(connection, changes)
                self._told &= not any(each.kind in STOPS for each in changes.closed)
                await self._outbox.start_due(connection, found, health)
                if any(each.kind is Kind.OUTAGE for each in open_now) and not health.landing:
                    self._told |= not self._outbox.tasks and health.heard
        elif health.landing:
            await self._emergency.withdraw()
        self._unrecorded = None

    async def _record(self, connection: Connection, changes: Transitions) -> None:
        if changes:
            async with self._lease.fenced(connection):
                await incidents.record(connection, changes, now=utc_now())
        for finding in changes.opened:
            journal.warning("incident_opened", subject=finding.subject, cause=finding.cause)
        for incident in changes.closed:
            journal.info("incident_closed", subject=incident.subject)

    async def sweep(self) -> None:
        health, now = self._health, self._looked_at
        if self._lease.fence and self._observer.evidence.database:
            started_at, disturbed_at = now - timedelta(seconds=self._ticked - self._started), None
            if self._disturbed is not None:
                disturbed_at = now - timedelta(seconds=self._ticked - self._disturbed)
            async with self._pool.acquire() as connection:
                while self._refusals:
                    await watching.note_refusal(connection, *self._refusals.popitem())
                changes = await sweep.sweep(connection, health, disturbed_at, started_at, now=now)
                await self._record(connection, changes)
        self._swept = monotonic()

    async def judge(self) -> None:
        if self._lease.fence and self._health.landing:
            async with self._pool.acquire() as connection:
                await chores.judge_feeds(connection, self._lease, now=utc_now())
        self._judged = monotonic()

    async def vitals(self) -> None:
        async with self._pool.acquire() as connection:
            await self._vitals.take(connection, self._lease, self._health, now=utc_now())

    async def chores(self) -> None:
        settled = self._disturbed is None or monotonic() - self._disturbed > _SETTLING_SECONDS
        client, settings = self._runtime.connected(), self._runtime.settings
        if self._lease.fence and client and settled and self._health.landing:
            async with self._pool.acquire() as connection:
                log, health = Log(client), self._health
                await chores.do_due(connection, log, self._lease, settings, health, now=utc_now())


async def start_early(runtime: Runtime) -> None:
    watchdog = Watchdog(runtime, await open_pool(runtime, 6))
    runtime.every("listening", 0, watchdog.listen)
    runtime.every("telling", 0, watchdog.after_each_look(watchdog.tell))
    runtime.every("sweep", 0, watchdog.after_each_look(watchdog.sweep))
    runtime.every("look", _LOOK_SECONDS, watchdog.look)
    runtime.every("judging", _CHORE_SECONDS, watchdog.judge)
    runtime.every("chores", _CHORE_SECONDS, watchdog.chores)
    runtime.every("vitals", _CHORE_SECONDS, watchdog.after_each_look(watchdog.vitals))
