"""Putting a file into the log as it is, and finding out what it would add."""

import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from arrivals.schemas.log import Delivery
from arrivals.shared.base import limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.broker.log import Log
from arrivals.shared.broker.objects import Objects
from arrivals.shared.formats import Body
from arrivals.shared.formats.files.apple_health import ROUTES, is_left_out, is_route
from arrivals.shared.formats.files.xml_elements import root_of
from arrivals.shared.imports import calendars
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.parsing.background import stepped
from arrivals.shared.parsing.parts import Layer, parts
from arrivals.shared.store.database import Connection


def _is_apple_export(path: Path) -> bool:
    if path.suffix.lower() != ".xml" or not path.is_file():
        return False
    with path.open("rb") as file:
        return (root_of(file.read(256 * limits.KB)) or [""])[0] == "HealthData"


def files_in(path: Path) -> Iterator[Path]:
    """In order of name. An unzipped Apple export stands for the files that came with it."""
    if not path.is_dir():
        yield path
        return
    inside = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    has_export = any(map(_is_apple_export, inside))
    for each in inside:
        if each.is_file() or (each.is_dir() and not each.is_symlink()):
            for file in files_in(each):
                within = file.relative_to(path)
                if not (has_export and (is_route(within) or is_left_out(within))):
                    yield file


def opened(path: Path) -> IO[bytes]:
    """The file, or for an unzipped Apple export, a zip of it with its routes."""
    routes = sorted((path.parent / ROUTES).glob("*.gpx")) if _is_apple_export(path) else []
    if path.stat().st_size > limits.FILE_BYTES:
        raise WrongUse(f"{path} is over {limits.FILE_BYTES // limits.GB} GB")
    if not routes:
        return path.open("rb")
    packed = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(
        packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for each in (path, *routes):
            archive.write(each, each.relative_to(path.parent))
    return packed


async def store(
    log: Log, delivery: Delivery, body: Body, progress: Callable[[int], None] = lambda _: None
) -> None:
    """Large bodies go in parts named by their content, so an interrupted upload resumes."""
    if len(body) <= limits.INLINE_BYTES:
        delivery.body = body[:]
    else:
        delivery.objects = await Objects(log).write(delivery.feed, body, progress)
    await log.append_deliveries([delivery])


async def withdraw(
    connection: Connection,
    log: Log,
    feed: FeedState,
    layer: Layer,
    calendar: Delivery,
    body: Body,
    *,
    complete: bool,
) -> bytes | None:
    """Delete the occurrences that this committed calendar lacks. Returns that delivery's id."""
    read = [part async for part in stepped(parts(body, layer, calendar), body)]
    if any(part.rejected for part in read):
        return None  # what could not be read is not gone
    present = [each for part in read for each in part.observations]
    gone = await calendars.withdrawals(connection, feed.id, present, complete=complete)
    if gone is None:
        return None
    deletions = Delivery(
        DeliveryIds().next(), feed.name, b"", batch=calendar.batch, hints={"format": "native"}
    )
    await store(log, deletions, gone)
    return deletions.id
