"""Checking an installation, and saying how to mend what is wrong."""

from collections.abc import AsyncIterator, Iterator
from datetime import datetime, timedelta

import ciso8601
from msgspec import Struct
from nats.js.errors import NotFoundError

from arrivals.services.watchdog import pressure
from arrivals.shared.base.errors import WrongUse, reason_of
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import connection as broker
from arrivals.shared.broker import streams, subjects
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.observing import disks, health_of
from arrivals.shared.model.health import Health, Room
from arrivals.shared.model.incidents import by_scope, routed
from arrivals.shared.model.pairing import MISMATCHES
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import database, incidents, status, vitals

_SKEW = timedelta(seconds=2)
_NAMES = {Kind.STORAGE: "disk", Kind.ALERTING: "alerts"}
_HIDE_RECEIPTS_STATE = {Cause.BROKER_UNREACHABLE, Cause.DISK_FULL, *MISMATCHES}
_FIXES = {
    Cause.BROKER_UNREACHABLE: "start it, or read its journal",
    Cause.DATABASE_UNREACHABLE: "start it, or read its journal",
    Cause.DATABASE_READ_ONLY: "turn default_transaction_read_only off, or point to the primary",
    Cause.RECEIPT_UNREACHABLE: "arrivals run receipt",
    Cause.NOT_STORING: "make room in the log or on its disk, and then restart the broker",
    Cause.BACKLOG: "read that service's journal, or add copies",
    Cause.UNPROVEN: "start receipt, validation and commit, or read their journals",
    Cause.WRONG_STORE: "check ARRIVALS_NATS_URL and ARRIVALS_DATABASE_URL",
    Cause.ALERTS_FAILING: "mend or remove the route, and then run arrivals alert test",
}


class Check(Struct):
    name: str
    ok: bool
    found: str
    fix: str | None = None


def _check(name: str, problem: object, found: str, fix: str) -> Check:
    return Check(name, not problem, found, fix if problem else None)


def clock(name: str, theirs: datetime, asked: datetime, answered: datetime) -> Check:
    skew = max(theirs - answered, asked - theirs, timedelta())
    found = f"{skew.total_seconds():.1f} s from this machine's"
    return _check(f"{name} clock", skew > _SKEW, found, "run NTP on every host")


async def _broker(via: Connections, health: Health) -> AsyncIterator[Check]:
    log = await via.log()
    client, asked = log.client, utc_now()
    servers = [e["server"] for e in await broker.ask_servers(client, subjects.SERVER_JETSTREAM, {})]
    for server in servers:
        yield clock("broker", ciso8601.parse_rfc3339(server["time"]), asked, utc_now())
    await broker.check_durable(client)
    versions = ", ".join(server["ver"] for server in servers)
    yield Check("broker", True, f"nats-server {versions}, which acknowledges after fsync")
    for config in streams.configs(via.settings):
        info = await log.js.stream_info(config.name or "")
        streams.check(info.config)
        if behind := [r.name for r in (info.cluster and info.cluster.replicas) or () if r.offline]:
            yield Check(f"stream {config.name}", False, f"offline: {behind}", "start those brokers")
    for service, consumer in (("validation", streams.VALIDATION), ("commit", streams.COMMIT)):
        try:
            state = await log.js.consumer_info(consumer.stream, consumer.name)
        except NotFoundError:
            yield Check(service, False, "its consumer is missing", "arrivals migrate")
            return
        absent = not (state.num_waiting or state.num_ack_pending)
        queued = (state.num_pending or 0) + (state.num_ack_pending or 0)
        if absent:
            yield Check(service, False, "no copy is asking for work", f"arrivals run {service}")
        else:
            found = f"running, with {queued:,} in its queue"
            yield _check(service, queued and health.failure, found, "see the cause above")
    for person in await log.unfinished_erasures():
        yield Check("erasure", False, "one was interrupted", f"arrivals erase {person} --yes")


async def _database(via: Connections) -> AsyncIterator[Check]:
    connection = await via.database()
    await database.check_durable(connection)
    version = connection.get_server_version().major
    yield Check("database", True, f"PostgreSQL {version}, which acknowledges after fsync")
    yield clock(
        "database", asked=utc_now(), theirs=await vitals.clock(connection), answered=utc_now()
    )
    failing = any(each["error"] for each in (await incidents.unsent(connection)).values())
    scopes = by_scope(await incidents.routes(connection))
    silent = [name for name in await status.feed_ids(connection) if not routed(scopes, name)]
    found = f"{len(silent):,} feeds have no route" + "".join(f", such as {n}" for n in silent[:1])
    if silent or not failing:
        yield _check("alerts", silent, found, "arrivals alert add URL")
    signals = pressure.kernel() | await vitals.wal(connection)
    shown = (f"{k} {'unavailable' if v is None else f'{v:,.0f}'}" for k, v in signals.items())
    yield Check("pressure", True, ", ".join(shown))


def _health(health: Health, disks: list[Room]) -> Iterator[Check]:
    """A line for each finding, and for each thing that was looked at and found in order."""
    state = f"{health.state}: {health.cause}" if health.cause else "ok: a write has just landed"
    yield _check("health", health.cause, state, "see below")
    for each in health.findings:
        found = f"{each.summary.removeprefix('Arrivals: ')} ({each.cause}). {each.evidence}"
        yield Check(
            _NAMES.get(each.kind, each.subject),
            False,
            found,
            _FIXES.get(each.cause, each.next_command),
        )
    failed = {_NAMES.get(each.kind, each.subject) for each in health.findings}
    room = " ".join(f"{e.name.capitalize()} has {e.free / 2**30:,.1f} GB free." for e in disks)
    in_order = {
        "disk": room or "none is watched from here; see ARRIVALS_DISKS",
        "receipt": "stores what it is sent",
        "watchdog": "running",
    }
    if {each.cause for each in health.findings} & _HIDE_RECEIPTS_STATE:
        failed.add("receipt")
    yield from (Check(name, True, text) for name, text in in_order.items() if name not in failed)


async def check_all(via: Connections) -> tuple[list[Check], bool]:
    """Also says whether a server could not be reached."""
    via.careful = False
    health = await health_of(via)
    checks, away = list(_health(health, disks(via.settings))), False
    for name, part in (("broker", _broker(via, health)), ("database", _database(via))):
        try:
            async for check in part:
                checks.append(check)
        except WrongUse as error:
            found, _, fix = str(error).partition("; ")
            checks.append(Check(name, False, found, fix or "upgrade it"))
        except OUTAGES as error:
            fix = "start it or read its journal; if it is new, run arrivals migrate"
            checks.append(Check(name, False, reason_of(error), fix))
            away = True
    return checks, away
