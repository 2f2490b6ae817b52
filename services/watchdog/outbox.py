"""Sending queued alerts at least once, and pinging dead man's switches."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from time import monotonic

from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.feeds import alerting
from arrivals.shared.model.health import Health, OfDatabase
from arrivals.shared.model.incidents import Alert, Route, RouteKind
from arrivals.shared.store import incidents
from arrivals.shared.store.database import Connection, Pool
from arrivals.shared.store.leases import Lease

_LONGEST_RETRY = 600
_SELF_PING_SECONDS = 60
_JUST_NOW = 60
# Healthchecks records at most five pings a minute for one check.
_PING_GAP_SECONDS = 15
# It answers 200 with these too, and then has not counted the ping.
_NOT_COUNTED = {"OK (not found)": "no such check", "OK (rate limited)": "too many pings"}


class Outbox:
    """Each route has a task of its own, so a slow one delays no other."""

    def __init__(
        self, pool: Pool, lease: Lease, sealer: Sealer, clock: Callable[[], datetime]
    ) -> None:
        self._pool, self._lease, self._sealer, self._clock = pool, lease, sealer, clock
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self._pinged: dict[int, float] = {}
        self._sent: dict[int, tuple[int, Alert] | None] = {}
        self._sent_at: dict[int, float] = {}

    def just_told(self, title: str) -> list[int]:
        """The routes whose last alert was this, though the database may not have noted it."""
        return [
            route
            for route, sent in self._sent.items()
            if sent and sent[1].title == title and monotonic() - self._sent_at[route] < _JUST_NOW
        ]

    async def start_due(self, connection: Connection, evidence: OfDatabase, health: Health) -> None:
        """A ping says that data is landing, and that we could tell if it were not."""
        if not (routes := evidence.routes):
            return
        alerts = await incidents.next_alerts(connection, None, now=self._clock())
        vouching = health.landing and health.heard and evidence.watchdog_runs
        fresh = {}
        if vouching and any(each.kind is RouteKind.PING and each.scope for each in routes):
            fresh = await incidents.feed_pings_due(connection, now=self._clock())
        for route in routes:
            rested = monotonic() - self._pinged.get(route.id, -math.inf)
            usual = _PING_GAP_SECONDS if route.id in evidence.failing else _SELF_PING_SECONDS
            if route.id in self.tasks:
                continue
            if route.id in alerts:
                self._start(route, self._send_all(route))
            elif route.id in fresh and rested >= _PING_GAP_SECONDS:
                self._start(route, self._ping(route, fresh[route.id]))
            elif (
                (route.kind, route.scope) == (RouteKind.PING, None) and vouching and rested >= usual
            ):
                self._start(route, self._ping(route, None))

    def _start(self, route: Route, job: Awaitable[None]) -> None:
        async def run() -> None:
            try:
                await job
            except Exception as error:
                journal.warning("route_failed", route=route.id, error=describe(error))
            finally:
                del self.tasks[route.id]

        self.tasks[route.id] = asyncio.create_task(run())

    async def _send_all(self, route: Route) -> None:
        while True:
            async with self._pool.acquire() as connection, self._lease.fenced(connection):
                due = await incidents.next_alerts(connection, route.id, now=self._clock())
            if not due:
                return
            number, attempts, alert = due[route.id]
            sent = False
            try:
                # A full database may fail to note a sent alert, again and again.
                sent = self._sent.get(route.id) == (number, alert) or await alerting.send(
                    self._sealer.open(route.sealed), alert
                )
                self._sent[route.id] = (number, alert) if sent else None
                self._sent_at[route.id] = monotonic()
            finally:
                # Not stamina: the next attempt is stored, so that any watchdog can make it.
                wait = timedelta(seconds=min(2 ** min(attempts, 10), _LONGEST_RETRY))
                async with self._pool.acquire() as connection, self._lease.fenced(connection):
                    now = self._clock()
                    await incidents.settle_alert(connection, number, None if sent else now + wait)
                    error = None if sent else alerting.NOT_TAKEN
                    await incidents.note_result(connection, route.id, error)
            journal.info("alert_sent" if sent else "alert_failed", route=route.id, feed=alert.feed)

    async def _ping(self, route: Route, fresh_at: datetime | None) -> None:
        import httpx

        self._pinged[route.id] = monotonic()
        try:
            async with httpx.AsyncClient(timeout=10) as client:
                answer = await client.get(self._sealer.open(route.sealed))
            said = (
                _NOT_COUNTED.get(answer.text.strip()) if answer.is_success else answer.status_code
            )
            error = said and f"it answered {said}"
        except httpx.HTTPError as failure:  # its text would show the URL
            error = f"it cannot be reached ({type(failure).__name__})"
        async with self._pool.acquire() as connection:
            await incidents.note_result(connection, route.id, error or None)
            if fresh_at and not error:
                await incidents.pinged(connection, route.id, fresh_at)
