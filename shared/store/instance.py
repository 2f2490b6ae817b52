"""The `instance` row, and the tables by which the two stores keep copies for each other."""

from collections.abc import Collection

from asyncpg import Record
from msgspec import Struct
from msgspec.structs import asdict

from arrivals.shared.model.pairing import Mark
from arrivals.shared.model.states import Cause
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import fetch

# The row, and whether this database has ever been used.
_READ = "SELECT *, EXISTS (SELECT FROM feed) AS has_feeds FROM instance"
# Write it back. With $8, work has just travelled the pipeline.
_SAVE = """
UPDATE instance SET id = $1, beat = $2, mismatch = $3, catching_up = $4, missing = $5,
    copied_log = $6, copied_access = $7,
    proven_at = CASE WHEN $8 THEN clock_timestamp() ELSE proven_at END
"""
# Keep a copy of one of the broker's messages.
_COPY = """
INSERT INTO broker_copy VALUES ($1, $2, $3)
ON CONFLICT (subject, position) DO UPDATE SET data = excluded.data
"""
# Take some of the changes that the broker has no copy of yet.
_TAKE_UNCOPIED = """
DELETE FROM uncopied WHERE id = ANY(ARRAY(SELECT id FROM uncopied ORDER BY id LIMIT $1))
RETURNING kind, name
"""
# Have every route, connector and archive copied again.
_ALL_UNCOPIED = """
INSERT INTO uncopied (kind, name)
VALUES ('route', '') UNION ALL SELECT 'connector', feed FROM connector
UNION ALL SELECT 'archive', name FROM archive
"""
# Make the routes these, with their ids. Alerts from before the copy was taken were sent long ago.
_RESTORE_ROUTES = """
WITH given AS (SELECT * FROM unnest($1::route[])),
gone AS (DELETE FROM route WHERE id <> ALL(SELECT id FROM given)),
sent AS (DELETE FROM alert),
numbered AS (SELECT setval(pg_get_serial_sequence('route', 'id'), max(id)) FROM given)
INSERT INTO route (id, kind, scope, shown, sealed) OVERRIDING SYSTEM VALUE
SELECT id, kind, scope, shown, sealed FROM given, numbered
ON CONFLICT (id) DO UPDATE SET (kind, scope, shown, sealed) =
    (excluded.kind, excluded.scope, excluded.shown, excluded.sealed)
"""
# Make the connectors these, each due at once.
_RESTORE_CONNECTORS = """
WITH given AS (SELECT * FROM unnest($1::connector[])),
gone AS (DELETE FROM connector WHERE feed <> ALL(SELECT feed FROM given))
INSERT INTO connector (feed, shown, sealed, created_at, state, poll_at, probe_at)
SELECT feed, shown, sealed, created_at, 'unprobed', now(), now() FROM given
ON CONFLICT (feed) DO UPDATE SET (shown, sealed, state, poll_at, probe_at, sync_token) =
    (excluded.shown, excluded.sealed, 'unprobed', now(), now(), NULL)
"""
# Make the archives these.
_RESTORE_ARCHIVES = """
WITH given AS (SELECT * FROM unnest($1::archive[])),
gone AS (DELETE FROM archive WHERE name <> ALL(SELECT name FROM given))
INSERT INTO archive (name, shown, sealed, settings, created_at)
SELECT name, shown, sealed, settings, created_at FROM given
ON CONFLICT (name) DO UPDATE SET (shown, sealed, settings) =
    (excluded.shown, excluded.sealed, excluded.settings)
"""
_RESTORE = {
    "route": _RESTORE_ROUTES,
    "connector": _RESTORE_CONNECTORS,
    "archive": _RESTORE_ARCHIVES,
}


class Instance(Struct):
    """`missing` says what a catch-up could not restore. The two cursors are the broker's."""

    id: str
    beat: int
    mismatch: Cause | None
    catching_up: bool
    missing: str | None
    copied_log: int
    copied_access: int
    has_feeds: bool

    @property
    def mark(self) -> Mark:
        return Mark(self.id, self.beat, self.mismatch)


async def read(connection: Connection, *, lock: bool = False) -> Instance:
    """With `lock`, no one else compares the stores until the transaction ends."""
    return (await fetch(connection, Instance, _READ + " FOR UPDATE" * lock))[0]


async def save(connection: Connection, it: Instance, *, proven: bool = False) -> None:
    state = it.id, it.beat, it.mismatch, it.catching_up, it.missing
    await connection.execute(_SAVE, *state, it.copied_log, it.copied_access, proven)


async def copy(connection: Connection, subject: str, position: int, data: bytes) -> None:
    """An empty message removes its copy."""
    if data:
        await connection.execute(_COPY, subject, position, data)
    else:
        await connection.execute("DELETE FROM broker_copy WHERE subject = $1", subject)


async def copies(connection: Connection) -> list[Record]:
    """Every copy of a broker's message, in the order of the log."""
    return await connection.fetch("SELECT * FROM broker_copy ORDER BY position")


async def forget_copies(connection: Connection) -> None:
    """For when the broker's positions have changed."""
    await connection.execute("DELETE FROM broker_copy")


async def take_uncopied(connection: Connection, limit: int) -> set[tuple[str, str]]:
    return {(row["kind"], row["name"]) for row in await connection.fetch(_TAKE_UNCOPIED, limit)}


async def mark_all_uncopied(connection: Connection) -> None:
    await connection.execute(_ALL_UNCOPIED)


async def row_of(connection: Connection, table: str, key: str, name: str) -> Record | None:
    """A connector's or an archive's row."""
    return await connection.fetchrow(f"SELECT * FROM {table} WHERE {key} = $1", name)


async def restore(connection: Connection, table: str, rows: Collection[Struct]) -> None:
    await connection.execute(_RESTORE[table], list(map(asdict, rows)))


async def take_turn(connection: Connection) -> None:
    """One catch-up or recovery at a time. The turn ends with the connection."""
    await connection.execute("SELECT pg_advisory_lock(hashtext('arrivals.catch_up'))")
