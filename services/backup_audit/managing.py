"""Watching, auditing and accepting archives, as an operator asks."""

import re
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from arrivals.schemas.archives import ArchiveSettings, Verdict
from arrivals.services.backup_audit import audit
from arrivals.services.backup_audit.locating import Location
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.pairing import copied
from arrivals.shared.model.states import Kind
from arrivals.shared.store import archives, feeds, incidents
from arrivals.shared.store.archives import Snapshot
from arrivals.shared.store.structs import as_json


async def stored(via: Connections, name: str) -> tuple[Location, ArchiveSettings]:
    held = await archives.read(await via.database(), name)
    return Sealer(via.settings).open_as(Location, held.sealed), held.settings


async def watch(
    via: Connections, name: str, location: Location, settings: ArchiveSettings, *, new: bool
) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", name, re.ASCII):
        raise WrongUse("an archive's name is up to 100 letters, digits, dots, _ and -")
    connection = await via.database()
    # Taken only once, since another zone would move the times of an unchanged file.
    if settings.feed and (new or settings.feed != (await stored(via, name))[1].feed):
        feed, layout = await feeds.read(connection, settings.feed), settings.layout
        settings = replace(settings, layout=replace(layout, zone=layout.zone or feed.zone))
    sealed = Sealer(via.settings).seal(as_json(location))
    wanted = archives.Archive(name, location.shown, sealed, settings, utc_now())
    async with copied(via):
        if not await archives.save(connection, wanted, replace=not new):
            raise WrongUse(f"{name} exists already; see arrivals archive set")


async def audit_now(via: Connections, name: str, *, now: datetime) -> tuple[Snapshot, Path | None]:
    """The verdict, and where its sidecar went. Raises `StillWritten`."""
    found = audit.examine(*await stored(via, name), now)
    connection = await via.database()
    async with connection.transaction():
        snapshot = await audit.record(connection, name, found, now=now)
    return snapshot, audit.write_sidecar(found, snapshot, via.settings.home)


async def accept(via: Connections, name: str, *, now: datetime) -> int:
    """Make the latest snapshot the reference, and return its id."""
    connection = await via.database()
    async with connection.transaction():
        latest = await archives.snapshots(connection, (await archives.read(connection, name)).name)
        if not latest or latest[0].verdict in (Verdict.MISSING, Verdict.UNREADABLE):
            raise WrongUse("the latest audit read nothing that could be a reference")
        await archives.note(connection, name, reference=latest[0].id, advanced_at=now)
        await incidents.report(connection, Kind.ARCHIVE, name, None, now=now)
    return latest[0].id


async def remove(via: Connections, name: str, *, now: datetime) -> None:
    connection = await via.database()
    async with copied(via), connection.transaction():
        await archives.remove(connection, (await archives.read(connection, name)).name)
        await incidents.report(connection, Kind.ARCHIVE, name, None, now=now)
