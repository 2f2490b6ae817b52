"""One audit: look at the newest snapshot, then record its verdict and any incident together."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from arrivals.schemas.archives import ArchiveSettings, Manifest, Verdict
from arrivals.services.backup_audit import content, locating, verdicts
from arrivals.services.backup_audit.locating import Location, Missing
from arrivals.shared.backups import files as backup_files
from arrivals.shared.base.errors import BadData, Invalid
from arrivals.shared.base.home import write_private
from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import archives, feeds, incidents
from arrivals.shared.store.archives import Archive, Snapshot
from arrivals.shared.store.database import Connection


@dataclass(slots=True)
class Examined:
    """`failure` is a verdict that needs no comparison, with its reason as a code and in full."""

    manifest: Manifest
    failure: tuple[Verdict, str, str] | None = None
    beside: Path | None = None


def examine(location: Location, settings: ArchiveSettings, now: datetime) -> Examined:
    """Raises `StillWritten` instead of judging a file that is."""
    found = Examined(Manifest(now))
    try:
        with locating.snapshot(location, settings.all_files) as paths:
            if not location.is_url:
                found.manifest.files, found.beside = [str(each) for each in paths], paths[-1]
            if locating.is_own_backup(paths[0]):
                _describe_backup(paths[0], found.manifest)
            else:
                content.describe(paths, settings.layout, found.manifest)
    except Missing as error:
        found.failure = Verdict.MISSING, str(error), str(error)
    except Invalid as error:
        detail = f"Cannot be read: {error.field or ''} {error.message}".replace(":  ", ": ")
        shown = ascii(detail)[1:-1].replace("\\'", "'")
        found.failure = Verdict.UNREADABLE, f"Reason: {error.reason}.", shown
    except (OSError, BadData) as error:
        found.failure = Verdict.UNREADABLE, str(error), str(error)
    return found


def _describe_backup(folder: Path, manifest: Manifest) -> None:
    backup = backup_files.verify(folder)
    manifest.byte_count = sum(each.byte_count for each in backup.files.values())
    manifest.sha256 = hashlib.sha256((folder / backup_files.MANIFEST).read_bytes()).hexdigest()
    manifest.export_generated_at = backup.started_at
    manifest.record_count = backup.log_messages
    manifest.max_event_timestamp = backup.newest_event_time
    manifest.canonical_digest = f"{backup.log_position:016x}{backup.log_messages:016x}"


async def record(connection: Connection, name: str, found: Examined, *, now: datetime) -> Snapshot:
    """The caller holds the transaction. A bad snapshot never becomes the reference."""
    archive, manifest = await archives.read(connection, name), found.manifest
    settings = archive.settings
    if found.failure:
        verdict, evidence, detail = found.failure
    else:
        held = await archives.snapshots(connection, name, archive.reference or 0)
        verdict, evidence = verdicts.judge(
            manifest,
            held[0].manifest if held else None,
            rolling=settings.rolling,
            seen_before=await archives.seen(connection, name, manifest.canonical_digest),
        )
        detail = evidence
    ok = verdict in verdicts.GOOD
    if verdict is Verdict.FROZEN or (verdict is Verdict.MISSING and archive.reference is None):
        since = archive.advanced_at or archive.created_at
        ok = not verdicts.is_due(settings, since, advanced=archive.advanced_at is not None, now=now)
    fault = None
    if feed := (await feeds.read_many(connection, [settings.feed or ""])).get(settings.feed or ""):
        fault = verdicts.fault(
            verdict, manifest.max_event_timestamp, feed.last_committed_event_time
        )
    blame = f" {verdicts.FAULTS[fault]}" if fault else ""
    snapshot = Snapshot(0, name, verdict, ok, fault, detail + blame, manifest)
    snapshot.id = await archives.add_snapshot(connection, snapshot)
    await archives.note(
        connection,
        name,
        audited_at=now,
        reference=snapshot.id if verdict in verdicts.GOOD else None,
        advanced_at=now if verdict in (Verdict.ADVANCED, Verdict.CHANGED) else None,
    )
    finding = None if ok else _finding(archive, verdict, evidence + blame, now)
    await incidents.report(connection, Kind.ARCHIVE, name, finding, now=now)
    return snapshot


def _finding(archive: Archive, verdict: Verdict, evidence: str, now: datetime) -> Finding:
    name = archive.name
    summary, command = f"Archive {name} is {verdict}", f"arrivals archive show {name}"
    return Finding(
        Kind.ARCHIVE, name, archive.settings.feed, Cause(verdict), summary, evidence, command, now
    )


def write_sidecar(found: Examined, snapshot: Snapshot, home: Path) -> Path | None:
    """Beside the file, or in the home when there is no such place or it is read-only."""
    places = [home / "manifests" / f"{snapshot.archive}{locating.SIDECAR}"] if home.is_dir() else []
    if found.beside:
        places.insert(0, found.beside.with_name(found.beside.name + locating.SIDECAR))
    fields = msgspec.to_builtins(snapshot.manifest) | {"verdict": snapshot.verdict}
    for place in places:
        with suppress(OSError):
            place.parent.mkdir(exist_ok=True)
            write_private(place, msgspec.json.format(msgspec.json.encode(fields)) + b"\n")
            return place
    return None
