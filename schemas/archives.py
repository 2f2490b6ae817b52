"""Archives and the manifests of their snapshots, as JSON in the database and in sidecars."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from arrivals.schemas.log import Cadence


class Verdict(StrEnum):
    FIRST = "first"
    ADVANCED = "advanced"
    CHANGED = "changed"
    FROZEN = "frozen"
    SHRUNK = "shrunk"
    REGRESSED = "regressed"
    EMPTY = "empty"
    UNREADABLE = "unreadable"
    MISSING = "missing"


class Fault(StrEnum):
    """Whose fault it is that an export and its feed have stalled."""

    EXPORT_STUCK = "export_stuck"
    PARSER_STUCK = "parser_stuck"
    SOURCE_QUIET = "source_quiet"


class Layout(Struct, frozen=True, omit_defaults=True):
    """What the operator has said about a file's records, where that is not plain."""

    time_column: str | None = None
    id_column: str | None = None
    records: str | None = None
    time_format: str | None = None
    zone: str | None = None
    ignore: tuple[str, ...] = ()


class ArchiveSettings(Struct, frozen=True, omit_defaults=True, tag="archive.1"):
    """With no `cadence`, every snapshot should differ. With `keep`, it holds our own backups."""

    schedule: str = "0 2 * * *"
    feed: str | None = None
    layout: Layout = Layout()
    cadence: Cadence | None = None
    rolling: bool = False
    all_files: bool = False
    keep: int | None = None


class Manifest(Struct, tag="manifest.1"):
    """`identity_digest` covers only ids, or times. `distinct_count` is null for a large file."""

    downloaded_at: datetime
    files: list[str] = []
    byte_count: int | None = None
    sha256: str | None = None
    export_generated_at: datetime | None = None
    record_count: int | None = None
    distinct_count: int | None = None
    max_event_timestamp: datetime | None = None
    canonical_digest: str | None = None
    identity_digest: str | None = None
    time_column: str | None = None
    id_column: str | None = None
    assumed_zone: str | None = None


class BackupFile(Struct):
    byte_count: int
    sha256: str


class BackupManifest(Struct, tag="backup.1", omit_defaults=True):
    """`requires` names the secrets that a restore needs and that the backup does not hold."""

    started_at: datetime
    migration: int
    log_messages: int
    log_position: int
    newest_event_time: datetime | None
    requires: list[str]
    files: dict[str, BackupFile]
    instance: str | None = None
