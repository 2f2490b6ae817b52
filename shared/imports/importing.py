"""Putting files into the log as they are, or finding out what they would add."""

import asyncio
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from arrivals.schemas.api import DeliveryReport, DeliveryState
from arrivals.schemas.log import Delivery
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid, WrongUse
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import objects
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.feeds.changes import ParsingChange
from arrivals.shared.formats import Body, Context
from arrivals.shared.formats.containers import mapped
from arrivals.shared.formats.files.importing import members
from arrivals.shared.formats.interface import BY_CONTENT
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.imports import calendars
from arrivals.shared.imports.files import files_in, opened
from arrivals.shared.model.accounting import Counts
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.parsing.bodies import Opened, open_file
from arrivals.shared.parsing.chunks import chunks_of
from arrivals.shared.parsing.layers import Recipe
from arrivals.shared.parsing.parts import Layer
from arrivals.shared.store import deliveries, feeds, letters
from arrivals.shared.store.rehearsal import rehearse

_MOST_EXAMPLES = 3


class File(Counts):
    """What became of one file. `skipped` says why it was not read."""

    path: str
    format: str | None = None
    delivery: str | None = None
    skipped: str | None = None
    unread_columns: list[str] = msgspec.field(default_factory=list)
    rejections: list[str] = msgspec.field(default_factory=list)


class Imported(Counts):
    batch: str
    dry_run: bool
    files: list[File]


async def import_files(
    via: Connections,
    name: str,
    paths: Iterable[Path],
    own: ParsingChange,
    *,
    batch: str | None,
    dry_run: bool,
    now: datetime,
) -> Imported:
    """`own` has any zone and mapping that these files take in place of the feed's."""
    if batch is not None and not (0 < len(batch) <= limits.LABEL_LENGTH and batch.isprintable()):
        raise WrongUse(f"a batch's label is 1 to {limits.LABEL_LENGTH} printable characters")
    feed = await feeds.read(await via.database(), name)
    layer = (await Timeline.of_feed(await via.log(), name)).layer(name)
    hints = {key: value for key, value in asdict(own).items() if value and value != "none"}
    hints |= BY_CONTENT | {"format": "import"}
    batch = batch or f"import-{now:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"
    result = Imported(batch, dry_run, [File(str(e)) for path in paths for e in files_in(path)])
    job, ids = _Job(via, feed, layer), DeliveryIds()
    async with via.showing(lambda: job.line):
        for file in result.files:
            delivery = Delivery(ids.next(), name, b"", batch=batch, backfill=True, hints=hints)
            with opened(Path(file.path)) as source:
                _recognise(file, mapped(source), layer.context(delivery))
                if file.format:
                    take = job.try_out if dry_run else job.send
                    await take(file, delivery, open_file(source, as_it_is=True))
        for file in result.files:
            if file.delivery:
                await job.follow(file)
            result.add(file)
    return result


def _recognise(file: File, body: Body, context: Context) -> None:
    file.skipped = "is empty"
    try:
        for kind, _, parser in members(body, context) if len(body) else ():
            if not isinstance(parser, Invalid):
                file.format, file.skipped, file.unread_columns = kind, None, context.unread
                return
            file.skipped = parser.message
    except Invalid as error:
        file.skipped = error.message


@dataclass(slots=True)
class _Job:
    via: Connections
    feed: FeedState
    layer: Layer
    line: str = "waiting for validation"

    async def try_out(self, file: File, delivery: Delivery, whole: Opened) -> None:
        for parsed in chunks_of(delivery, 0, whole, Recipe((self.layer,)), now=utc_now()):
            file.add(await rehearse(await self.via.database(), self.feed, parsed.chunk))
            file.rejections += [letter.detail for letter in parsed.chunk.letters]
            del file.rejections[_MOST_EXAMPLES:]
            self.line = f"{file.path}: {file.records:,} records read"

    async def send(self, file: File, delivery: Delivery, whole: Opened) -> None:
        """An import that was interrupted goes on in the services, and is then only followed."""
        connection, log = await self.via.database(), await self.via.log()
        under_way = await deliveries.unfinished(connection, self.feed.id, whole.sha256)
        file.delivery = (under_way or delivery.id).hex()
        if under_way:
            return

        def progress(size: int) -> None:
            self.line = f"{file.path}: {size / len(whole.body):.0%} stored"

        await objects.store(log, delivery, whole.body, progress)
        if file.format == "icalendar":
            await self._committed(file.path, delivery.id)
            if extra := await calendars.withdraw(
                connection, log, self.feed, self.layer, delivery, whole.body, complete=False
            ):
                await self._committed(file.path, extra)

    async def _committed(self, path: str, delivery: bytes) -> DeliveryReport:
        pause = 0.005
        while True:
            if found := await deliveries.report(await self.via.database(), delivery):
                self.line = f"{path}: {found.records:,} records committed"
                if found.state is not DeliveryState.COMMITTING:
                    return found
            await asyncio.sleep(pause := min(pause * 1.5, 0.2))

    async def follow(self, file: File) -> None:
        found = await self._committed(file.path, bytes.fromhex(file.delivery or ""))
        file.add(msgspec.convert(found, Counts, from_attributes=True))
        for name in found.dead_letters[:_MOST_EXAMPLES]:
            with suppress(WrongUse):  # it was repaired just now
                file.rejections += [(await letters.find(await self.via.database(), name))["detail"]]
