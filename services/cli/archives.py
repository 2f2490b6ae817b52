"""arrivals archive."""

import gc
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from arrivals.schemas.archives import ArchiveSettings
from arrivals.services.backup_audit import managing
from arrivals.services.backup_audit.locating import Location, StillWritten
from arrivals.services.cli.cadence_options import CRON
from arrivals.services.cli.command import (
    DURATION,
    FUTURE,
    ZONE,
    Invocation,
    group,
    listing,
    options,
)
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.feeds.changes import CadenceChange
from arrivals.shared.store import archives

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


@group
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


def _settings(
    before: ArchiveSettings, every: float | None, expected_by: datetime | None, **given: Any
) -> ArchiveSettings:
    given = {key: value for key, value in given.items() if value is not None and value != ()}
    layout = {key: given.pop(key) for key in before.layout.__struct_fields__ if key in given}
    change = CadenceChange(every=every, expected_by=expected_by, grace=0 if expected_by else None)
    cadence = change.cadence(before.cadence, now=utc_now())
    return replace(before, layout=replace(before.layout, **layout), cadence=cadence, **given)


def _described(name: str, path: str, settings: ArchiveSettings) -> dict[str, object]:
    return {"archive": name, "path": path, "schedule": settings.schedule, "feed": settings.feed}


async def save(
    invocation: Invocation, name: str, location: Location, settings: ArchiveSettings, *, new: bool
) -> None:
    await managing.watch(invocation, name, location, settings, new=new)
    invocation.report(shown := _described(name, location.shown, settings), listing(shown))


@archive.command()
@_OPTIONS
async def add(
    invocation: Invocation, name: str, path: str | None, headers: tuple[str, ...], **given: Any
) -> None:
    """Watch an export. By default it should have something new every time."""
    settings = _settings(ArchiveSettings(), **given)
    await save(invocation, name, _location(None, path, headers), settings, new=True)


@archive.command("set")
@_OPTIONS
async def set_(
    invocation: Invocation, name: str, path: str | None, headers: tuple[str, ...], **given: Any
) -> None:
    """Change an archive's settings."""
    location, before = await managing.stored(invocation, name)
    settings = _settings(before, **given)
    await save(invocation, name, _location(location, path, headers), settings, new=False)


@archive.command()
@click.argument("name")
async def audit(invocation: Invocation, name: str) -> int:
    """Judge the newest snapshot now. Exits 1 on a bad verdict."""
    gc.set_threshold(100_000)  # rows are short-lived and hold no cycles
    try:
        snapshot, sidecar = await managing.audit_now(invocation, name, now=utc_now())
    except StillWritten:
        detail = "The file is still being written, so it was not judged."
        invocation.report({"archive": name, "verdict": None, "detail": detail}, detail)
        return 0
    values = snapshot.public() | {"sidecar": sidecar and str(sidecar)}
    shown = {key: value for key, value in values.items() if value and key not in ("manifest", "ok")}
    files = ", ".join(snapshot.manifest.files) or None
    invocation.report(values, listing(shown | {"files": files}))
    return int(not snapshot.ok)


@archive.command()
@click.argument("name")
async def accept(invocation: Invocation, name: str) -> None:
    """Make the latest snapshot the reference, whatever its verdict, and close the incident."""
    id_ = await managing.accept(invocation, name, now=utc_now())
    invocation.report({"archive": name, "reference": id_}, f"Snapshot {id_} is the reference.")


@archive.command()
@click.argument("name")
async def show(invocation: Invocation, name: str) -> None:
    """Show the last 30 audits."""
    connection = await invocation.database()
    await archives.read(connection, name)
    found = [each.public() for each in await archives.snapshots(connection, name, limit=30)]
    invocation.report_rows(found, "id", "downloaded_at", "verdict", "max_event_timestamp", "detail")


@archive.command("list")
async def list_(invocation: Invocation) -> None:
    """List archives with their latest verdicts."""
    connection, found = await invocation.database(), []
    for each in await archives.listed(connection):
        latest = await archives.snapshots(connection, each.name)
        last = {"audited_at": each.audited_at, "verdict": latest[0].verdict if latest else None}
        found.append(_described(each.name, each.shown, each.settings) | last)
    invocation.report_rows(found, empty="No archives.")


@archive.command()
@click.argument("name")
async def remove(invocation: Invocation, name: str) -> None:
    """Stop watching an archive. Its files are left alone."""
    await managing.remove(invocation, name, now=utc_now())
    invocation.report({"removed": name}, f"Removed {name}.")
