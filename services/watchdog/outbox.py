"""Sending queued alerts at least once, and pinging dead man's switches."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from time import monotonic

from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.feeds import alerting
from arrivals.shared.model.incidents import Route, RouteKind
from arrivals.shared.store import incidents
from arrivals.shared.store.database import Connection, Pool
from arrivals.shared.store.leases import Lease

_LONGEST_RETRY = 600
_SELF_PING_SECONDS = 60
# Healthchecks records at most five pings a minute for one check.
_PING_GAP_SECONDS = 15


class Outbox:
    """Each route has a task of its own, so a slow one delays no other."""

    def __init__(
        self, pool: Pool, lease: Lease, sealer: Sealer, clock: Callable[[], datetime]
    ) -> None:
        self._pool, self._lease, self._sealer, self._clock = pool, lease, sealer, clock
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self._pinged: dict[int, float] = {}

    async def start_due(
        self, connection: Connection, routes: list[Route], *, healthy: bool
    ) -> None:
        """Call after each sweep. Only a `healthy` watchdog pings for itself."""
        if not routes:
            return
        alerts = await incidents.next_alerts(connection, None, now=self._clock())
        fresh = await incidents.feed_pings_due(connection, now=self._clock())
        for route in routes:
            rested = monotonic() - self._pinged.get(route.id, -_SELF_PING_SECONDS)
            if route.id in self.tasks:
                continue
            if route.id in alerts:
                self._start(route, self._send_all(route))
            elif route.id in fresh and rested >= _PING_GAP_SECONDS:
                self._start(route, self._ping(route, fresh[route.id]))
            elif (
                (route.kind, route.scope) == (RouteKind.PING, None)
                and healthy
                and rested >= _SELF_PING_SECONDS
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
                sent = await alerting.send(self._sealer.open(route.sealed), alert)
            finally:
                # Not stamina: the next attempt is stored, so that any watchdog can make it.
                wait = timedelta(seconds=min(2 ** min(attempts, 10), _LONGEST_RETRY))
                async with self._pool.acquire() as connection, self._lease.fenced(connection):
                    await incidents.settle_alert(
                        connection, number, None if sent else self._clock() + wait
                    )
            journal.info("alert_sent" if sent else "alert_failed", route=route.id, feed=alert.feed)

    async def _ping(self, route: Route, fresh_at: datetime | None) -> None:
        import httpx

        self._pinged[route.id] = monotonic()
        async with httpx.AsyncClient(timeout=10) as client:
            (await client.get(self._sealer.open(route.sealed))).raise_for_status()
        if fresh_at:
            async with self._pool.acquire() as connection:
                await incidents.pinged(connection, route.id, fresh_at)
