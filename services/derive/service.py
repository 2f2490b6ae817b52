"""The derive service. It waits while raw data is behind, and catches up afterwards."""

import asyncio
from datetime import datetime, timedelta
from time import monotonic

from arrivals.services.derive.figures import derive
from arrivals.shared.base.durations import spoken
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.timestamps import instant, utc_now
from arrivals.shared.broker.backlog import queues
from arrivals.shared.hosting.pools import hold_lease, open_pool
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.model.health import Held
from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import incidents, workouts
from arrivals.shared.store.database import Connection
from arrivals.shared.store.leases import Lease
from arrivals.shared.store.workouts import Sample

_BEHIND = timedelta(seconds=1)
_LIVE_WITHIN = timedelta(minutes=2)
_SILENT_AFTER = timedelta(minutes=2)
_OVER_AFTER = timedelta(hours=6)
_PASS_SECONDS = 2


def heard_live(samples: list[Sample]) -> datetime | None:
    """When its newest sample came, if samples have been coming in as they were taken."""
    prompt = {
        each.received
        for each in samples[-2000:]
        if abs(instant(each.received) - instant(each.time)) < _LIVE_WITHIN
    }
    return instant(max(prompt)) if len(prompt) > 1 else None


async def one_pass(
    connection: Connection, lease: Lease, held: Held | None, *, now: datetime
) -> None:
    if held and now - held.since > _BEHIND:
        return
    stop_at = monotonic() + _PASS_SECONDS
    for person, name in await workouts.due(connection, now=now):
        parts = await workouts.parts(connection, person, name)
        samples = await workouts.samples(connection, parts)
        async with lease.fenced(connection):
            try:
                figures, trace = derive(samples) if samples else (None, None)
            except (ArithmeticError, ValueError) as error:  # one absurd workout blocks no other
                journal.warning("derive_failed", feed=parts[0].feed, error=describe(error))
                figures = trace = None
            heard = None if figures is None or figures.ended else heard_live(samples)
            await workouts.save(connection, person, name, parts, figures, trace, heard)
        await asyncio.sleep(0)
        if monotonic() > stop_at:
            break
    silent = await workouts.heard_between(connection, now - _OVER_AFTER, now - _SILENT_AFTER)
    findings = [
        Finding(
            Kind.WORKOUT_SILENT, f"{feed} {started:%F %T}", feed, Cause.WORKOUT_SILENT,
            f"{feed}: a live workout has gone silent",
            f"Nothing has come for {spoken(now - heard)}, and it was not ended.",
            f"arrivals deliveries {feed}", heard + _SILENT_AFTER,
        )
        for feed, started, heard in silent
    ]  # fmt: skip
    await incidents.report_fenced(connection, lease, [Kind.WORKOUT_SILENT], findings, now=now)


async def start(runtime: Runtime) -> None:
    pool = await open_pool(runtime, 2)
    lease = hold_lease(runtime, pool, "derive")

    async def attempt() -> None:
        if lease.fence:
            async with pool.acquire() as connection:
                at_work = await workouts.any_at_work(connection, utc_now() - _OVER_AFTER)
                held = (await queues(runtime.client, now=utc_now())).held if at_work else None
                await one_pass(connection, lease, held, now=utc_now())

    runtime.every("derive", 1.5, attempt)
