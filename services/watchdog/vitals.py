"""Sampling the pipeline's vital signs, for Prometheus and to notice a slowdown."""

from collections import deque
from datetime import datetime, timedelta

from arrivals.services.watchdog import pressure
from arrivals.shared.base import telemetry
from arrivals.shared.model.health import Health, OfBroker
from arrivals.shared.model.states import Kind, State
from arrivals.shared.store import incidents, vitals
from arrivals.shared.store.database import Connection
from arrivals.shared.store.leases import Lease


def show(health: Health, broker: OfBroker | None) -> None:
    telemetry.HEALTH.clear()
    telemetry.HEALTH.labels(health.state, health.cause or "").set(1)
    for stage, seconds in broker.waits.items() if broker else ():
        telemetry.BACKLOG.labels(stage).set(seconds)
    if health.failure:  # the database may be away, and its last word must not stay green
        telemetry.FEEDS.labels(State.FRESH).set(0)


class Vitals:
    def __init__(self) -> None:
        self._minutes: deque[pressure.Minute] = deque(maxlen=pressure.MINUTES)
        self._sampled_at: datetime | None = None

    async def take(
        self, connection: Connection, lease: Lease, health: Health, *, now: datetime
    ) -> None:
        signals = pressure.kernel() | await vitals.wal(connection)
        telemetry.show_pressure(signals)
        counts = await vitals.states(connection, health, now=now)
        for state in State:
            telemetry.FEEDS.labels(state).set(counts.get(state, 0))
        if self._sampled_at and now - self._sampled_at < timedelta(minutes=1):
            return
        self._sampled_at = now
        rate, latency = await vitals.last_minute(connection, now=now)
        self._minutes.append(pressure.Minute(rate, latency, signals))
        found = pressure.slowdown(self._minutes, now=now)
        if lease.fence:
            await incidents.report_fenced(connection, lease, [Kind.SLOWDOWN], found, now=now)
