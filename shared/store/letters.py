"""The `dead_letter` table. It commits with the counts, so each letter is listed exactly once."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec.structs import asdict

from arrivals.schemas.work import Letter
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.model.accounting import Account
from arrivals.shared.store.database import Connection

# List letters. One that is there already keeps its expiry, and stays dismissed if it was.
_SAVE = """
INSERT INTO dead_letter AS l SELECT DISTINCT ON (id) * FROM unnest($1::dead_letter[])
ON CONFLICT (id) DO UPDATE SET reason = excluded.reason, detail = excluded.detail,
    field = excluded.field, count = excluded.count, shape = excluded.shape,
    position = coalesce(excluded.position, l.position)
"""
# A letter with what its delivery says of it.
_SELECT = """
SELECT l.id, f.name AS feed, l.reason, l.detail, receipt(l.delivery) AS received_at,
    d.parser_version, encode(d.sha256, 'hex') AS sha256, l.expires_at, l.record, l.field, l.count,
    encode(l.delivery, 'hex') AS delivery, d.position AS log_position, l.position, l.shape
FROM dead_letter l JOIN feed f ON f.id = l.feed_id JOIN delivery d ON d.id = l.delivery
"""
# Some feeds' pending letters, newest first.
_LIST = f"""{_SELECT}
WHERE NOT l.dismissed AND l.expires_at > $2 AND ($1::text[] IS NULL OR f.name = ANY($1))
ORDER BY l.delivery DESC, l.record DESC LIMIT $3
"""
# One letter, pending or not.
_ONE = f"{_SELECT} WHERE l.id = $1"
# Take letters off the list.
_DISMISS = "UPDATE dead_letter SET dismissed = true WHERE id = ANY($1)"
# Those of these letters whose payload DEAD has already.
_HELD = "SELECT id FROM dead_letter WHERE id = ANY($1) AND position IS NOT NULL"
# Remove these deliveries' other letters, which are repaired.
_KEEP_ONLY = """
DELETE FROM dead_letter WHERE id IN (
    SELECT id FROM dead_letter WHERE feed_id = $1 AND delivery = ANY($2)
    EXCEPT SELECT unnest($3::text[]))
"""
# Remove the expired ones.
_EXPIRE = "DELETE FROM dead_letter WHERE expires_at <= $1"


async def save(connection: Connection, letters: Iterable[tuple[Account, Letter]]) -> None:
    rows = [
        asdict(letter)
        | {"feed_id": it.feed_id, "delivery": it.id}
        | {"expires_at": it.letters_expire_at, "dismissed": False}
        for it, letter in letters
    ]
    if rows:
        await connection.execute(_SAVE, rows)


async def pending(
    connection: Connection, feeds: list[str] | None, limit: int | None = None, *, now: datetime
) -> list[dict[str, Any]]:
    """The latest, oldest first."""
    return [dict(row) for row in reversed(await connection.fetch(_LIST, feeds, now, limit))]


async def find(connection: Connection, letter_id: str) -> dict[str, Any]:
    if row := await connection.fetchrow(_ONE, letter_id):
        return dict(row)
    raise WrongUse(f"there is no dead letter {letter_id}; it may have been repaired or expired")


async def dismiss(connection: Connection, letter_ids: Iterable[str]) -> None:
    """All of them, or none if one is unknown."""
    await connection.execute(_DISMISS, [(await find(connection, e))["id"] for e in letter_ids])


async def expire(connection: Connection, *, now: datetime) -> None:
    await connection.execute(_EXPIRE, now)


async def held(connection: Connection, ids: list[str]) -> set[str]:
    return {row[0] for row in await connection.fetch(_HELD, ids)}


async def keep_only(
    connection: Connection, feed_id: int, deliveries: list[bytes], ids: list[str]
) -> None:
    if deliveries:
        await connection.execute(_KEEP_ONLY, feed_id, deliveries, ids)


def public(letter: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in letter.items() if key not in ("position", "shape")}
