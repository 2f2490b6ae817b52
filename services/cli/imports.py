"""arrivals import."""

import asyncio
import secrets
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from arrivals.schemas.api import DeliveryState
from arrivals.schemas.log import Delivery
from arrivals.services.cli.command import ZONE, Invocation, inert, invoked, showing
from arrivals.services.cli.mappings import MAPPING
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid, WrongUse
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.formats import Body
from arrivals.shared.formats.containers import mapped
from arrivals.shared.formats.files import importing as formats
from arrivals.shared.formats.interface import BY_CONTENT
from arrivals.shared.imports import importing
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.parsing.bodies import Opened, open_file
from arrivals.shared.parsing.chunks import chunks_of
from arrivals.shared.parsing.layers import Recipe
from arrivals.shared.parsing.parts import Layer
from arrivals.shared.store import deliveries, feeds, letters
from arrivals.shared.store.rehearsal import rehearse

_COUNTS = ("new", "updated", "duplicate", "rejected", "ignored")
_MOST_EXAMPLES = 3


@dataclass(slots=True)
class _File:
    path: Path
    format: str | None = None
    delivery: str | None = None
    skipped: str | None = None
    unread_columns: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    rejections: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Import:
    invocation: Invocation
    feed: FeedState
    layer: Layer
    batch: str
    hints: dict[str, str]
    ids: DeliveryIds = field(default_factory=DeliveryIds)
    line: str = ""

    def _delivery(self) -> Delivery:
        return Delivery(
            self.ids.next(),
            self.feed.name,
            b"",
            batch=self.batch,
            backfill=True,
            hints=self.hints,
        )

    def recognise(self, file: _File, body: Body) -> None:
        problem, context = (
            Invalid("unknown_format", None, "is empty"),
            self.layer.context(self._delivery()),
        )
        try:
            for kind, _, parser in formats.members(body, context) if len(body) else ():
                if not isinstance(parser, Invalid):
                    file.format, file.unread_columns = kind, context.unread
                    return
                problem = parser
        except Invalid as error:
            problem = error
        file.skipped = problem.message

    async def try_out(self, file: _File, opened: Opened) -> None:
        for parsed in chunks_of(self._delivery(), 0, opened, Recipe((self.layer,)), now=utc_now()):
            counts = await rehearse(await self.invocation.database(), self.feed, parsed.chunk)
            file.counts.update(counts.outcomes())
            file.rejections += [letter.detail for letter in parsed.chunk.letters]
            self.line = f"{file.path.name}: {file.counts.total():,} records read"

    async def send(self, file: _File, opened: Opened) -> None:
        """An import that was interrupted goes on in the services, and is then only followed."""
        connection, log = await self.invocation.database(), await self.invocation.log()
        if under_way := await deliveries.unfinished(connection, self.feed.id, opened.sha256):
            file.delivery = under_way.hex()
            return

        def progress(size: int) -> None:
            self.line = f"{file.path.name}: {size / len(opened.body):.0%} stored"

        delivery = self._delivery()
        await importing.store(log, delivery, opened.body, progress)
        file.delivery = delivery.id.hex()
        if file.format == "icalendar":
            await self.follow(file)
            if extra := await importing.withdraw(
                connection, log, self.feed, self.layer, delivery, opened.body, complete=False
            ):
                await self.follow(_File(file.path, delivery=extra.hex()))

    async def follow(self, file: _File) -> None:
        connection, pause = await self.invocation.database(), 0.005
        while True:
            if found := await deliveries.report(connection, bytes.fromhex(file.delivery or "")):
                self.line = f"{file.path.name}: {found.records:,} records committed"
                if found.state is not DeliveryState.COMMITTING:
                    break
            await asyncio.sleep(pause := min(pause * 1.5, 0.2))
        file.counts = Counter({name: getattr(found, name) for name in _COUNTS})
        examples = [
            await letters.find(connection, name) for name in found.dead_letters[:_MOST_EXAMPLES]
        ]
        file.rejections = [each["detail"] for each in examples if each]


@click.command("import")
@click.argument("name", metavar="FEED")
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option("--batch", help="A label for replay and undo.  [default: import-TIME-RANDOM]")
@click.option("--zone", type=ZONE, help="For times without an offset.  [default: the feed's]")
@click.option("--mapping", type=MAPPING, help="Read CSV or JSON through this TOML file.")
@click.option("--dry-run", is_flag=True, help="Count, and store nothing.")
@invoked
async def import_(
    invocation: Invocation,
    name: str,
    paths: tuple[Path, ...],
    batch: str | None,
    dry_run: bool,
    **hints: str | None,
) -> int:
    """Import files, folders, gzip and zip, recognised by content. Exits 1 on a rejection."""
    if batch is not None and not (0 < len(batch) <= limits.LABEL_LENGTH and batch.isprintable()):
        raise WrongUse(f"a batch's label is 1 to {limits.LABEL_LENGTH} printable characters")
    feed = await feeds.read(await invocation.database(), name)
    layer = (await Timeline.of_feed(await invocation.log(), name)).layer(name)
    given = {key: value for key, value in hints.items() if value and value != "none"}
    job = _Import(
        invocation,
        feed,
        layer,
        batch or f"import-{utc_now():%Y%m%dT%H%M%S}-{secrets.token_hex(3)}",
        given | BY_CONTENT | {"format": "import"},
    )
    files = [_File(each) for path in paths for each in importing.files_in(path)]
    async with showing(lambda: job.line or "waiting for validation"):
        for file in files:
            with importing.opened(file.path) as source:
                job.recognise(file, mapped(source))
                if file.format:
                    await (job.try_out if dry_run else job.send)(
                        file, open_file(source, as_it_is=True)
                    )
        for file in files:
            if file.delivery:
                await job.follow(file)
    _summarise(invocation, job.batch, files, dry_run)
    named_and_unread = any(file.skipped and file.path in paths for file in files)
    failed = named_and_unread or all(file.skipped for file in files)
    return int(failed or any(file.counts["rejected"] for file in files))


def _summarise(invocation: Invocation, batch: str, files: list[_File], dry_run: bool) -> None:
    def in_words(counts: Counter[str]) -> str:
        return ", ".join(f"{counts[name]:,} {name}" for name in _COUNTS)

    total = sum((file.counts for file in files), Counter[str]())
    lines, described = [], []
    for file in files:
        shown = inert(str(file.path))
        lines.append(
            f"{shown} {file.skipped}"
            if file.skipped
            else f"{shown} ({file.format}): {in_words(file.counts)}"
        )
        lines += [f"  {inert(each)}" for each in file.rejections[:_MOST_EXAMPLES]]
        if file.unread_columns:
            lines.append(
                f"  Not read, for want of a mapping: {inert(', '.join(file.unread_columns))}"
            )
        about: dict[str, Any] = {
            key: getattr(file, key) for key in ("format", "delivery", "skipped", "unread_columns")
        }
        about |= {name: file.counts[name] for name in _COUNTS}
        described.append({"path": shown, **about, "rejections": file.rejections[:_MOST_EXAMPLES]})
    lines.append(f"{'Dry run' if dry_run else f'Batch {batch}'}: {in_words(total)}")
    totals = {name: total[name] for name in _COUNTS}
    invocation.report(
        {"batch": batch, "dry_run": dry_run, **totals, "files": described}, "\n".join(lines)
    )
