"""The backup-audit service. Each audit reads its files in a child process."""

import asyncio
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import uvloop

from arrivals.schemas.archives import ArchiveSettings, Manifest, Verdict
from arrivals.schemas.settings import Settings
from arrivals.services.backup_audit import audit
from arrivals.services.backup_audit.audit import Examined
from arrivals.services.backup_audit.locating import Location, StillWritten, is_own_backup
from arrivals.shared.base.errors import ArrivalsError
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.hosting.pools import hold_lease, open_pool
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.store import archives, leases
from arrivals.shared.store.archives import Archive
from arrivals.shared.store.database import Pool
from arrivals.shared.store.leases import Lease

_LONGEST_WRITE = timedelta(hours=6)
_OURS = "arrivals-????-??-??T??????Z"


def _take_backup(settings: Settings, folder: Path, keep: int, now: datetime) -> None:
    """Older backups go only after the new one is complete, and only ones that we named."""
    from arrivals.shared.backups.copying import back_up

    target = folder / f"arrivals-{now:%Y-%m-%dT%H%M%SZ}"
    try:
        uvloop.run(back_up(settings, target, now=now))
    except BaseException:
        shutil.rmtree(target, ignore_errors=True)
        raise
    ours = sorted(folder.glob(_OURS))
    kept = list(filter(is_own_backup, ours))[-keep:]
    for each in set(ours) - set(kept):
        shutil.rmtree(each)
        each.with_name(each.name + ".manifest.json").unlink(missing_ok=True)


def _examine(
    instance: Settings, location: Location, settings: ArchiveSettings, now: datetime
) -> Examined:
    try:
        if settings.keep:
            _take_backup(instance, Path(location.path), settings.keep, now)
    except (ArrivalsError, *OUTAGES) as error:  # type: ignore[misc]
        return _failed(Verdict.MISSING, f"The backup failed: {describe(error)}", now)
    return audit.examine(location, settings, now)


def _failed(verdict: Verdict, why: str, now: datetime) -> Examined:
    return Examined(Manifest(now), (verdict, why, why))


async def _in_child(settings: Settings, archive: Archive, now: datetime) -> Examined:
    location = Sealer(settings).open_as(Location, archive.sealed)
    child = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    try:
        return await asyncio.get_running_loop().run_in_executor(
            child, _examine, settings, location, archive.settings, now
        )
    finally:
        for process in child._processes.values():
            process.kill()
        child.shutdown(wait=False)


async def audit_due(settings: Settings, pool: Pool, lease: Lease, *, now: datetime) -> None:
    fence = lease.fence
    async with pool.acquire() as connection:
        found = await archives.listed(connection)
    for archive in found:
        due = leases.next_run(archive.settings.schedule, archive.audited_at or archive.created_at)
        if due > now:
            continue
        try:
            examined = await _in_child(settings, archive, now)
        except StillWritten:
            if now - due < _LONGEST_WRITE:
                continue
            examined = _failed(Verdict.UNREADABLE, "It is still being written after 6 hours.", now)
        except Exception as error:  # one archive must not stop the others
            examined = _failed(Verdict.UNREADABLE, f"The audit failed: {describe(error)}", now)
        async with pool.acquire() as connection, lease.fenced(connection, fence):
            snapshot = await audit.record(connection, archive.name, examined, now=now)
        audit.write_sidecar(examined, snapshot, settings.home)
        journal.info("archive_audited", archive=archive.name, verdict=snapshot.verdict)


async def start(runtime: Runtime) -> None:
    pool = await open_pool(runtime, 2)
    lease = hold_lease(runtime, pool, "backup-audit")

    async def one_pass() -> None:
        if lease.fence:
            await audit_due(runtime.settings, pool, lease, now=utc_now())

    runtime.every("archives", 5, one_pass)
