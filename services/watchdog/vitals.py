"""Sampling the pipeline's vital signs, for Prometheus and to notice a slowdown."""

from collections import deque
from datetime import datetime, timedelta

from arrivals.services.watchdog import pressure
from arrivals.shared.base import telemetry
from arrivals.shared.broker.backlog import Held
from arrivals.shared.model.states import Kind, State
from arrivals.shared.store import incidents, vitals
from arrivals.shared.store.database import Connection
from arrivals.shared.store.leases import Lease


class Vitals:
    def __init__(self) -> None:
        self._minutes: deque[pressure.Minute] = deque(maxlen=pressure.MINUTES)
        self._sampled_at: datetime | None = None

    async def take(
        self, connection: Connection, lease: Lease, held: Held | None, *, now: datetime
    ) -> None:
        signals = pressure.kernel() | await vitals.wal(connection)
        telemetry.show_pressure(signals)
        counts = await vitals.states(connection, now=now)
        for state in State:
            telemetry.FEEDS.labels(state).set(counts.get(state, 0))
        for stage in ("validation", "commit"):
            waited = now - held.since if held and held.service == stage else timedelta()
            telemetry.BACKLOG.labels(stage).set(waited.total_seconds())
        if self._sampled_at and now - self._sampled_at < timedelta(minutes=1):
            return
        self._sampled_at = now
        rate, latency = await vitals.last_minute(connection, now=now)
        self._minutes.append(pressure.Minute(rate, latency, signals))
        found = pressure.slowdown(self._minutes, now=now)
        if lease.fence:
            await incidents.report_fenced(connection, lease, [Kind.SLOWDOWN], found, now=now)
