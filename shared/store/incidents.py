"""Incidents, and the outbox of alerts that commits with them."""

from collections.abc import Collection, Iterable
from datetime import datetime

from msgspec import convert
from msgspec.structs import asdict, replace

from arrivals.shared.model import incidents
from arrivals.shared.model.incidents import (
    Alert,
    Finding,
    Incident,
    Route,
    RouteKind,
    Transitions,
    Trouble,
)
from arrivals.shared.model.states import Kind
from arrivals.shared.store.database import Connection
from arrivals.shared.store.leases import Lease
from arrivals.shared.store.structs import fetch

# The open incidents of some kinds, and of some subjects if any are given.
_OPEN = """
SELECT * FROM incident
WHERE closed_at IS NULL AND kind = ANY($1) AND ($2::text[] IS NULL OR subject = ANY($2))
"""
_TROUBLE = ", ".join(Trouble.__struct_fields__)
# Open incidents, unless another copy has just done so.
_ADD = f"""
INSERT INTO incident ({_TROUBLE}, alerted_at) SELECT {_TROUBLE}, $2 FROM unnest($1::incident[])
ON CONFLICT DO NOTHING RETURNING kind, subject, id
"""
# Give an incident its present cause, and note a reminder.
_REVISE = """
UPDATE incident SET cause = $2, summary = $3, evidence = $4, next_command = $5,
    alerted_at = coalesce($6, alerted_at)
WHERE id = $1
"""
# Close incidents, and say which were still open.
_CLOSE = "UPDATE incident SET closed_at = $2 WHERE id = ANY($1) AND closed_at IS NULL RETURNING id"
# Put alerts in the outbox.
_QUEUE = """
INSERT INTO alert (route_id, feed, level, title, body)
SELECT route_id, feed, level, title, body FROM unnest($1::alert[])
"""
# Incidents, newest first: all, a person's or a feed's.
_LIST = """
SELECT * FROM incident
WHERE ($1 OR closed_at IS NULL) AND ($2::text IS NULL OR feed = $2 OR starts_with(feed, $2 || '.'))
ORDER BY id DESC LIMIT $3
"""
# Hold back an open incident's reminders.
_SNOOZE = "UPDATE incident SET snoozed_until = $2 WHERE id = $1 AND closed_at IS NULL RETURNING id"
# When senders could last reach us again.
_LAST_OUTAGE_END = """
SELECT max(closed_at) FROM incident
WHERE feed IS NULL AND kind IN ('outage', 'mismatch') AND subject IN ('broker', 'receipt', 'disk')
"""
# Every route.
_ROUTES = "SELECT id, kind, scope, shown, sealed FROM route ORDER BY id"
# Add a route.
_ADD_ROUTE = "INSERT INTO route (kind, scope, shown, sealed) VALUES ($1, $2, $3, $4) RETURNING *"
# Remove a route with its unsent alerts.
_REMOVE_ROUTE = "DELETE FROM route WHERE id = $1 RETURNING id"
# Each route's first alert, if due. They go in order, so a recovery never overtakes its alarm.
_NEXT_ALERTS = """
SELECT r.id AS route_id, a.* FROM route r, LATERAL (
    SELECT id, feed, level, title, body, attempts, not_before FROM alert
    WHERE route_id = r.id ORDER BY id LIMIT 1
) a
WHERE (a.not_before IS NULL OR a.not_before <= $1) AND ($2::int IS NULL OR r.id = $2)
"""
# Take a sent alert out of the outbox.
_SENT = "DELETE FROM alert WHERE id = $1"
# Take an alert about the instance out of some routes' outboxes, where it is the last in line.
_UNQUEUE = """
DELETE FROM alert WHERE title = $2 AND id IN (
    SELECT max(id) FROM alert WHERE route_id = ANY($1) AND feed IS NULL GROUP BY route_id
)
"""
# Try a failed alert again later.
_POSTPONE = "UPDATE alert SET attempts = attempts + 1, not_before = $2 WHERE id = $1"
# By route, the alerts that wait, the failed attempts at the first, and the last error.
_UNSENT = """
SELECT r.id, count(a.id) AS unsent, coalesce(max(a.attempts), 0) AS failures, r.failure AS error
FROM route r LEFT JOIN alert a ON a.route_id = r.id GROUP BY r.id
"""
# Note how a route's last attempt went. One that works again takes what waits for it at once.
_ROUTE_RESULT = """
WITH woken AS (UPDATE alert SET not_before = NULL WHERE route_id = $1 AND $2::text IS NULL
    AND not_before IS NOT NULL)
UPDATE route SET failure = $2,
    failing_since = CASE WHEN $2 IS NOT NULL THEN coalesce(failing_since, now()) END
WHERE id = $1 AND failure IS DISTINCT FROM $2
"""
# The pings of feeds that have had fresh data since their last.
_FEED_PINGS_DUE = """
SELECT r.id, f.fresh_at FROM route r JOIN feed_status_at($1, NULL, NULL) f ON f.feed = r.scope
WHERE r.kind = 'ping' AND f.fresh_at > coalesce(r.pinged_for, '-infinity')
    AND f.fresh_at < $1::timestamptz + '1 minute'
    AND f.state <> 'stale' AND $1 <= f.stale_at IS NOT FALSE
"""
# Note which fresh data a ping was for.
_PINGED = "UPDATE route SET pinged_for = $2 WHERE id = $1"


async def decide(
    connection: Connection,
    kinds: Collection[Kind],
    findings: Iterable[Finding],
    *,
    now: datetime,
    subjects: Collection[str] | None = None,
) -> Transitions:
    """`findings` must be all there are of these kinds, and of these subjects if any are named."""
    held = await fetch(connection, Incident, _OPEN, list(kinds), subjects and list(subjects))
    return incidents.transitions(held, findings, now=now)


async def record(
    connection: Connection,
    changes: Transitions,
    *,
    now: datetime,
    already_told: Collection[int] = (),
) -> None:
    """Store transitions and their alerts. The caller holds the transaction."""
    alerts = []
    if changes.opened:
        opened = [{n: getattr(e, n) for n in Trouble.__struct_fields__} for e in changes.opened]
        rows = await connection.fetch(_ADD, opened, now)
        ids = {(row["kind"], row["subject"]): row["id"] for row in rows}
        alerts += [
            incidents.alarm(each, ids[each.kind, each.subject])
            for each in changes.opened
            if (each.kind, each.subject) in ids
        ]
    revisions = [
        (incident.id, finding.cause, finding.summary, finding.evidence, finding.next_command, at)
        for pairs, at in ((changes.revised, None), (changes.reminded, now))
        for incident, finding in pairs
    ]
    if revisions:
        await connection.executemany(_REVISE, revisions)
    alerts += [
        incidents.alarm(replace(f, since=each.since), each.id, reminder=True)
        for each, f in changes.reminded
    ]
    if changes.closed:
        rows = await connection.fetch(_CLOSE, [each.id for each in changes.closed], now)
        closed = {row[0] for row in rows}
        alerts += [incidents.recovery(e, now=now) for e in changes.closed if e.id in closed]
    if alerts:
        scopes = incidents.by_scope(await routes(connection))
        pairs = [(route, each) for each in alerts for route in incidents.routed(scopes, each.feed)]
        await queue(connection, [pair for pair in pairs if pair[0].id not in already_told])


async def report(
    connection: Connection, kind: Kind, subject: str, finding: Finding | None, *, now: datetime
) -> None:
    """Open, keep or close one subject's incident. The caller holds the transaction."""
    found = [finding] if finding else []
    changes = await decide(connection, [kind], found, now=now, subjects=[subject])
    await record(connection, changes, now=now)


async def report_fenced(
    connection: Connection,
    lease: Lease,
    kinds: Collection[Kind],
    findings: list[Finding],
    *,
    now: datetime,
    fence: int | None = None,
) -> None:
    """For a scheduled service. Nothing is written when nothing changed, or the lease has passed."""
    if changes := await decide(connection, kinds, findings, now=now):
        async with lease.fenced(connection, fence):
            await record(connection, changes, now=now)


async def queue(connection: Connection, alerts: list[tuple[Route, Alert]]) -> None:
    if alerts:
        await connection.execute(_QUEUE, [asdict(a) | {"route_id": to.id} for to, a in alerts])


async def unqueue(connection: Connection, routes: Collection[int], title: str) -> None:
    await connection.execute(_UNQUEUE, list(routes), title)


async def listed(
    connection: Connection, name: str | None, *, closed_too: bool = False, limit: int | None = None
) -> list[Incident]:
    return await fetch(connection, Incident, _LIST, closed_too, name, limit)


async def about_us(connection: Connection) -> list[Incident]:
    """The open incidents that are no one feed's."""
    query = "SELECT * FROM incident WHERE feed IS NULL AND closed_at IS NULL ORDER BY id LIMIT 20"
    return await fetch(connection, Incident, query)


async def snooze(connection: Connection, incident: int, until: datetime) -> bool:
    return await connection.fetchval(_SNOOZE, incident, until) is not None


async def open_now(connection: Connection, kinds: Collection[Kind]) -> list[Incident]:
    return await fetch(connection, Incident, _OPEN, list(kinds), None)


async def last_outage_end(connection: Connection) -> datetime | None:
    return await connection.fetchval(_LAST_OUTAGE_END)  # type: ignore[no-any-return]


async def routes(connection: Connection) -> list[Route]:
    return await fetch(connection, Route, _ROUTES)


async def add_route(
    connection: Connection, kind: RouteKind, scope: str | None, shown: str, sealed: str
) -> Route:
    return (await fetch(connection, Route, _ADD_ROUTE, kind, scope, shown, sealed))[0]


async def remove_route(connection: Connection, route: int) -> bool:
    return await connection.fetchval(_REMOVE_ROUTE, route) is not None


async def next_alerts(
    connection: Connection, route: int | None, *, now: datetime
) -> dict[int, tuple[int, int, Alert]]:
    """By route, the id and failed attempts of the alert that is due next."""
    return {
        row["route_id"]: (row["id"], row["attempts"], convert(dict(row), Alert))
        for row in await connection.fetch(_NEXT_ALERTS, now, route)
    }


async def settle_alert(connection: Connection, alert: int, retry_at: datetime | None) -> None:
    if retry_at:
        await connection.execute(_POSTPONE, alert, retry_at)
    else:
        await connection.execute(_SENT, alert)


async def unsent(connection: Connection) -> dict[int, dict[str, object]]:
    return {row["id"]: dict(row) for row in await connection.fetch(_UNSENT)}


async def note_result(connection: Connection, route: int, failure: str | None) -> None:
    await connection.execute(_ROUTE_RESULT, route, failure)


async def feed_pings_due(connection: Connection, *, now: datetime) -> dict[int, datetime]:
    return {row[0]: row[1] for row in await connection.fetch(_FEED_PINGS_DUE, now)}


async def pinged(connection: Connection, route: int, fresh_at: datetime) -> None:
    await connection.execute(_PINGED, route, fresh_at)
