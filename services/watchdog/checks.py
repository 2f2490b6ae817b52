"""Checking an installation, and saying how to mend what is wrong."""

from collections.abc import AsyncIterator
from datetime import datetime, timedelta

import ciso8601
from msgspec import Struct
from nats.errors import NoRespondersError
from nats.js.errors import NotFoundError

from arrivals.services.watchdog import audits, pressure
from arrivals.shared.base.durations import spoken
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import connection as broker
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.backlog import oldest_waiting
from arrivals.shared.feeds.explaining import NOTICEABLE_WAIT
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.model.incidents import by_scope, routed
from arrivals.shared.store import database, incidents, leases, status, vitals

_SKEW = timedelta(seconds=2)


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


async def _broker(via: Connections) -> AsyncIterator[Check]:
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
    full = await audits.storage(log, now=utc_now())
    for each in full:
        yield Check("disk", False, f"{each.summary}. {each.evidence}", each.next_command)
    if not full:
        yield Check("disk", True, "the log and the broker's disk have room")
    try:
        await client.request(subjects.RECEIPT_PING, timeout=2)
        yield Check("receipt", True, "answers")
    except (NoRespondersError, TimeoutError):
        yield Check("receipt", False, "does not answer", "arrivals run receipt")
    for service, consumer in (("validation", streams.VALIDATION), ("commit", streams.COMMIT)):
        try:
            state = await log.js.consumer_info(consumer.stream, consumer.name)
        except NotFoundError:
            yield Check(service, False, "its consumer is missing", "arrivals migrate")
            return
        absent = not (state.num_waiting or state.num_ack_pending)
        found = "no copy is asking for work" if absent else f"{state.num_pending:,} messages wait"
        yield _check(service, absent, found, f"arrivals run {service}")
    if (held := await oldest_waiting(client)) and utc_now() - held.since > NOTICEABLE_WAIT:
        found = f"data has waited {spoken(utc_now() - held.since)} for {held.service}"
        yield Check("backlog", False, found, f"read {held.service}'s journal, or add copies")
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
    absent = not await leases.is_held(connection, "watchdog")
    yield _check(
        "watchdog", absent, "not running" if absent else "running", "arrivals run watchdog"
    )
    scopes = by_scope(await incidents.routes(connection))
    silent = [name for name in await status.feed_ids(connection) if not routed(scopes, name)]
    found = f"{len(silent):,} feeds have no route" + "".join(f", such as {n}" for n in silent[:1])
    yield _check("alerts", silent, found, "arrivals alert add URL")
    signals = pressure.kernel() | await vitals.wal(connection)
    shown = (f"{k} {'unavailable' if v is None else f'{v:,.0f}'}" for k, v in signals.items())
    yield Check("pressure", True, ", ".join(shown))


async def check_all(via: Connections) -> tuple[list[Check], bool]:
    """Also says whether a server could not be reached."""
    checks, away = [], False
    via.settings  # noqa: B018  (no instance at all is wrong use, not a finding)
    for name, part in (("broker", _broker), ("database", _database)):
        try:
            async for check in part(via):
                checks.append(check)
        except WrongUse as error:
            found, _, fix = str(error).partition("; ")
            checks.append(Check(name, False, found, fix or "upgrade it"))
        except OUTAGES as error:
            fix = "start it or read its journal; if it is new, run arrivals migrate"
            checks.append(Check(name, False, str(error) or "no answer in time", fix))
            away = True
    return checks, away
