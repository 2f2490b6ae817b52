"""The `archive` and `snapshot` tables."""

from datetime import datetime

import msgspec
from asyncpg import Record
from msgspec import Struct

from arrivals.schemas.archives import ArchiveSettings, Manifest, Verdict
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.store.database import Connection

_ADD = "INSERT INTO archive VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING name"
_SET = "UPDATE archive SET shown = $2, sealed = $3, settings = $4 WHERE name = $1"
_ADD_SNAPSHOT = """
INSERT INTO snapshot (archive, verdict, ok, fault, detail, manifest)
VALUES ($1, $2, $3, $4, $5, $6::text::jsonb) RETURNING id
"""
_AUDITED = """
UPDATE archive SET audited_at = coalesce($2, audited_at), reference = coalesce($3, reference),
    advanced_at = coalesce($4, advanced_at)
WHERE name = $1
"""
_SNAPSHOTS = """
SELECT id, archive, verdict, ok, fault, detail, manifest::text FROM snapshot
WHERE archive = $1 AND ($2::bigint IS NULL OR id = $2) ORDER BY id DESC LIMIT $3
"""
_SEEN = (
    "SELECT true FROM snapshot WHERE archive = $1 AND ok AND manifest ->> 'canonical_digest' = $2"
)


class Archive(Struct):
    name: str
    shown: str
    sealed: str
    settings: ArchiveSettings
    created_at: datetime
    audited_at: datetime | None
    advanced_at: datetime | None
    reference: int | None


class Snapshot(Struct):
    id: int
    archive: str
    verdict: Verdict
    ok: bool
    fault: str | None
    detail: str
    manifest: Manifest

    def public(self) -> dict[str, object]:
        """The manifest's fields beside the verdict, and under `manifest` as in the sidecar."""
        found = msgspec.structs.asdict(self)
        return found | msgspec.structs.asdict(self.manifest)


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _archive(row: Record) -> Archive:
    return msgspec.convert(dict(row) | {"settings": msgspec.json.decode(row["settings"])}, Archive)


async def add(
    connection: Connection,
    name: str,
    shown: str,
    sealed: str,
    settings: ArchiveSettings,
    *,
    now: datetime,
) -> bool:
    return await connection.fetchval(_ADD, name, shown, sealed, _text(settings), now) is not None


async def change(
    connection: Connection, name: str, shown: str, sealed: str, settings: ArchiveSettings
) -> None:
    await connection.execute(_SET, name, shown, sealed, _text(settings))


async def remove(connection: Connection, name: str) -> None:
    await connection.execute("DELETE FROM archive WHERE name = $1", name)


async def listed(connection: Connection) -> list[Archive]:
    return [_archive(row) for row in await connection.fetch("SELECT * FROM archive ORDER BY name")]


async def read(connection: Connection, name: str) -> Archive:
    """Inside a transaction, this also locks the archive."""
    row = await connection.fetchrow("SELECT * FROM archive WHERE name = $1 FOR UPDATE", name)
    if row is None:
        raise WrongUse(f"there is no archive named {name}; see arrivals archive list")
    return _archive(row)


async def snapshots(
    connection: Connection, name: str, number: int | None = None, limit: int = 1
) -> list[Snapshot]:
    """Newest first."""
    return [
        msgspec.convert(dict(row) | {"manifest": msgspec.json.decode(row["manifest"])}, Snapshot)
        for row in await connection.fetch(_SNAPSHOTS, name, number, limit)
    ]


async def seen(connection: Connection, name: str, digest: str | None) -> bool:
    return bool(await connection.fetchval(_SEEN, name, digest))


async def add_snapshot(connection: Connection, each: Snapshot) -> int:
    values = (
        each.archive,
        each.verdict.value,
        each.ok,
        each.fault,
        each.detail,
        _text(each.manifest),
    )
    return int(await connection.fetchval(_ADD_SNAPSHOT, *values))


async def note(
    connection: Connection,
    name: str,
    *,
    audited_at: datetime | None = None,
    reference: int | None = None,
    advanced_at: datetime | None = None,
) -> None:
    await connection.execute(_AUDITED, name, audited_at, reference, advanced_at)
