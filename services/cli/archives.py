"""arrivals archive."""

import gc
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from arrivals.schemas.archives import ArchiveSettings, Verdict
from arrivals.services.backup_audit import audit as auditing
from arrivals.services.backup_audit.locating import Location, StillWritten
from arrivals.services.cli.cadence_options import CRON, CadenceChange
from arrivals.services.cli.command import (
    DURATION,
    FUTURE,
    ZONE,
    Invocation,
    invoked,
    listing,
    options,
    table,
)
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.model.states import Kind
from arrivals.shared.store import archives, feeds, incidents

_OPTIONS: Callable[[Any], Any] = options(
    click.argument("name"),
    click.option(
        "--path", help="A file, folder, glob or URL. Of several files, the newest counts."
    ),
    click.option("--header", "headers", multiple=True, help="'Name: value', sent with a URL."),
    click.option("--schedule", type=CRON, help="In UTC.  [default: 0 2 * * *]"),
    click.option("--feed", help="The feed that it mirrors, to tell whose fault a stall is."),
    click.option("--every", type=DURATION, help="It need only change this often."),
    click.option("--expected-by", type=FUTURE, help="It need only change by this date."),
    click.option(
        "--rolling/--growing", default=None, help="It holds only a window of recent days."
    ),
    click.option(
        "--all-files/--newest-file", default=None, help="The files together are the export."
    ),
    click.option("--time-column", help="A column or dotted path, or none."),
    click.option("--id-column"),
    click.option("--records", help="The JSON list or SQLite table that holds the records."),
    click.option("--time-format", help="A strptime pattern."),
    click.option(
        "--zone", type=ZONE, help="For times with no offset.  [default: the feed's, or UTC]"
    ),
    click.option("--ignore", multiple=True, help="A column that changes with every download."),
)


@click.group()
def archive() -> None:
    """An archive is a recurring export or backup, judged by its content."""


def _location(before: Location | None, path: str | None, headers: tuple[str, ...]) -> Location:
    if path is None and before is None:
        raise WrongUse("give --path")
    location = replace(before, path=path or before.path) if before else Location(path or "")
    if not location.is_url:
        location = replace(location, path=str(Path(location.path).expanduser().absolute()))
    if not all(re.fullmatch(r"[\w-]+:[ -~]+", each, re.ASCII) for each in headers):
        raise WrongUse("give each header as 'Name: value'")
    sent = {name: value.strip() for name, _, value in (each.partition(":") for each in headers)}
    return replace(location, headers=sent or location.headers)


async def _settings(
    invocation: Invocation,
    before: ArchiveSettings,
    every: float | None,
    expected_by: datetime | None,
    **given: Any,
) -> ArchiveSettings:
    given = {key: value for key, value in given.items() if value is not None and value != ()}
    if "feed" in given:
        feed = await feeds.read(await invocation.database(), given["feed"])
        given = {"zone": before.layout.zone or feed.zone} | given
    layout = {key: given.pop(key) for key in before.layout.__struct_fields__ if key in given}
    change = CadenceChange(every=every, expected_by=expected_by, grace=0 if expected_by else None)
    cadence = change.cadence(before.cadence, now=utc_now())
    return replace(before, layout=replace(before.layout, **layout), cadence=cadence, **given)


async def save(
    invocation: Invocation, name: str, location: Location, settings: ArchiveSettings, *, new: bool
) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", name, re.ASCII):
        raise WrongUse("an archive's name is up to 100 letters, digits, dots, _ and -")
    connection = await invocation.database()
    sealed = Sealer(invocation.settings).seal(msgspec.json.encode(location).decode())
    wanted = archives.Archive(name, location.shown, sealed, settings, utc_now())
    if not await archives.save(connection, wanted, replace=not new):
        raise WrongUse(f"{name} exists already; see arrivals archive set")
    shown = {
        "archive": name,
        "path": location.shown,
        "schedule": settings.schedule,
        "feed": settings.feed,
    }
    invocation.report(shown, listing(shown))


async def _stored(invocation: Invocation, name: str) -> tuple[Location, ArchiveSettings]:
    held = await archives.read(await invocation.database(), name)
    opened = Sealer(invocation.settings).open(held.sealed)
    return msgspec.json.decode(opened, type=Location), held.settings


@archive.command()
@_OPTIONS
@invoked
async def add(
    invocation: Invocation, name: str, path: str | None, headers: tuple[str, ...], **given: Any
) -> None:
    """Watch an export. By default it should have something new every time."""
    settings = await _settings(invocation, ArchiveSettings(), **given)
    await save(invocation, name, _location(None, path, headers), settings, new=True)


@archive.command("set")
@_OPTIONS
@invoked
async def set_(
    invocation: Invocation, name: str, path: str | None, headers: tuple[str, ...], **given: Any
) -> None:
    """Change an archive's settings."""
    location, before = await _stored(invocation, name)
    settings = await _settings(invocation, before, **given)
    await save(invocation, name, _location(location, path, headers), settings, new=False)


@archive.command()
@click.argument("name")
@invoked
async def audit(invocation: Invocation, name: str) -> int:
    """Judge the newest snapshot now. Exits 1 on a bad verdict."""
    location, settings = await _stored(invocation, name)
    gc.set_threshold(100_000)  # rows are short-lived and hold no cycles
    try:
        found = auditing.examine(location, settings, utc_now())
    except StillWritten:
        detail = "The file is still being written, so it was not judged."
        invocation.report({"archive": name, "verdict": None, "detail": detail}, detail)
        return 0
    connection = await invocation.database()
    async with connection.transaction():
        snapshot = await auditing.record(connection, name, found, now=utc_now())
    sidecar = auditing.write_sidecar(found, snapshot, invocation.settings.home)
    values = snapshot.public() | {"sidecar": sidecar and str(sidecar)}
    shown = {key: value for key, value in values.items() if value and key not in ("manifest", "ok")}
    invocation.report(
        values, listing(shown | {"files": ", ".join(snapshot.manifest.files) or None})
    )
    return int(not snapshot.ok)


@archive.command()
@click.argument("name")
@invoked
async def accept(invocation: Invocation, name: str) -> None:
    """Make the latest snapshot the reference, whatever its verdict, and close the incident."""
    connection, now = await invocation.database(), utc_now()
    async with connection.transaction():
        await archives.read(connection, name)
        latest = await archives.snapshots(connection, name)
        if not latest or latest[0].verdict in (Verdict.MISSING, Verdict.UNREADABLE):
            raise WrongUse("the latest audit read nothing that could be a reference")
        await archives.note(connection, name, reference=latest[0].id, advanced_at=now)
        await incidents.report(connection, Kind.ARCHIVE, name, None, now=now)
    invocation.report(
        {"archive": name, "reference": latest[0].id}, f"Snapshot {latest[0].id} is the reference."
    )


@archive.command()
@click.argument("name")
@invoked
async def show(invocation: Invocation, name: str) -> None:
    """Show the last 30 audits."""
    connection = await invocation.database()
    found = await archives.snapshots(
        connection, (await archives.read(connection, name)).name, limit=30
    )
    rows = (
        (e.id, e.manifest.downloaded_at, e.verdict, e.manifest.max_event_timestamp, e.detail)
        for e in found
    )
    invocation.report(
        [e.public() for e in found], table(("ID", "AUDITED", "VERDICT", "NEWEST", "DETAIL"), rows)
    )


@archive.command("list")
@invoked
async def list_(invocation: Invocation) -> None:
    """List archives with their latest verdicts."""
    connection, found = await invocation.database(), []
    for each in await archives.listed(connection):
        latest = await archives.snapshots(connection, each.name)
        found.append({
            "archive": each.name, "path": each.shown, "schedule": each.settings.schedule,
            "feed": each.settings.feed, "audited_at": each.audited_at,
            "verdict": latest[0].verdict if latest else None,
        })  # fmt: skip
    headings = ("ARCHIVE", "PATH", "SCHEDULE", "FEED", "AUDITED", "VERDICT")
    invocation.report(found, table(headings, (list(each.values()) for each in found)))


@archive.command()
@click.argument("name")
@invoked
async def remove(invocation: Invocation, name: str) -> None:
    """Stop watching an archive. Its files are left alone."""
    connection = await invocation.database()
    async with connection.transaction():
        await archives.remove(connection, (await archives.read(connection, name)).name)
        await incidents.report(connection, Kind.ARCHIVE, name, None, now=utc_now())
    invocation.report({"removed": name}, f"Removed {name}.")
