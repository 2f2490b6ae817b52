"""The `archive` and `snapshot` tables."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from arrivals.schemas.archives import ArchiveSettings, Fault, Manifest, Verdict
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import as_json, fetch

# Add an archive, or with $6 change the one of that name.
_SAVE = """
INSERT INTO archive (name, shown, sealed, settings, created_at) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (name) DO UPDATE SET shown = $2, sealed = $3, settings = $4 WHERE $6 RETURNING true
"""
# Keep an audit's result.
_ADD_SNAPSHOT = """
INSERT INTO snapshot (archive, verdict, ok, fault, detail, manifest)
VALUES ($1, $2, $3, $4, $5, $6::text::jsonb) RETURNING id
"""
# Move whichever of an archive's marks are given.
_NOTE = """
UPDATE archive SET audited_at = coalesce($2, audited_at), reference = coalesce($3, reference),
    advanced_at = coalesce($4, advanced_at)
WHERE name = $1
"""
# An archive's snapshots, newest first, or the one with a given id.
_SNAPSHOTS = """
SELECT * FROM snapshot WHERE archive = $1 AND coalesce(id = $2, true) ORDER BY id DESC LIMIT $3
"""


class Archive(Struct):
    name: str
    shown: str
    sealed: str
    settings: ArchiveSettings
    created_at: datetime
    audited_at: datetime | None = None
    advanced_at: datetime | None = None
    reference: int | None = None


class Snapshot(Struct):
    id: int
    archive: str
    verdict: Verdict
    ok: bool
    fault: Fault | None
    detail: str
    manifest: Manifest

    def public(self) -> dict[str, object]:
        """The manifest's fields beside the verdict, and under `manifest` as in the sidecar."""
        return asdict(self) | asdict(self.manifest)


async def save(connection: Connection, it: Archive, *, replace: bool) -> bool:
    values = it.name, it.shown, it.sealed, as_json(it.settings), it.created_at
    return bool(await connection.fetchval(_SAVE, *values, replace))


async def remove(connection: Connection, name: str) -> None:
    """Forget an archive and its snapshots."""
    await connection.execute("DELETE FROM archive WHERE name = $1", name)


async def listed(connection: Connection) -> list[Archive]:
    """Every archive."""
    query = "SELECT * FROM archive ORDER BY name"
    return await fetch(connection, Archive, query, json=["settings"])


async def read(connection: Connection, name: str) -> Archive:
    """Inside a transaction, this also locks the archive."""
    query = "SELECT * FROM archive WHERE name = $1 FOR UPDATE"
    for found in await fetch(connection, Archive, query, name, json=["settings"]):
        return found
    raise WrongUse(f"there is no archive named {name}; see arrivals archive list")


async def snapshots(
    connection: Connection, name: str, number: int | None = None, limit: int = 1
) -> list[Snapshot]:
    return await fetch(connection, Snapshot, _SNAPSHOTS, name, number, limit, json=["manifest"])


async def seen(connection: Connection, name: str, digest: str | None) -> bool:
    """Whether a good snapshot has had this digest."""
    query = "SELECT ok FROM snapshot WHERE archive = $1 AND ok AND manifest ->> $2 = $3"
    return bool(await connection.fetchval(query, name, "canonical_digest", digest))


async def add_snapshot(connection: Connection, it: Snapshot) -> int:
    values = it.archive, it.verdict, it.ok, it.fault, it.detail, as_json(it.manifest)
    return int(await connection.fetchval(_ADD_SNAPSHOT, *values))


async def note(
    connection: Connection,
    name: str,
    *,
    audited_at: datetime | None = None,
    reference: int | None = None,
    advanced_at: datetime | None = None,
) -> None:
    await connection.execute(_NOTE, name, audited_at, reference, advanced_at)
