"""arrivals mapping."""

from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from arrivals.schemas.log import Delivery, Parsing
from arrivals.services.cli.command import ZONE, Invocation, Parsed, inert, invoked, table
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import instant
from arrivals.shared.broker.timeline import NOW, Timeline
from arrivals.shared.corrections.sources import Source
from arrivals.shared.formats import Rejected
from arrivals.shared.formats.mapping import parse_mapping
from arrivals.shared.model.catalogue import CATALOGUE
from arrivals.shared.model.merge import is_deleted
from arrivals.shared.parsing.bodies import Opened, open_file
from arrivals.shared.parsing.parts import Layer, Part, parts
from arrivals.shared.store import corrections, feeds
from arrivals.shared.store.corrections import Selection


def _read_mapping(path: str) -> str:
    try:
        text = Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise WrongUse(f"cannot read {path}: {error}") from error
    parse_mapping(text)
    return text


MAPPING = Parsed("file", _read_mapping)


@click.group()
def mapping() -> None:
    """Mappings say where a webhook's JSON or CSV keeps each field."""


async def _bodies(
    invocation: Invocation, files: tuple[Path, ...], name: str | None
) -> AsyncIterator[tuple[Opened, Delivery]]:
    for path in files:
        with path.open("rb") as file:
            yield open_file(file), Delivery(DeliveryIds().next(), "", b"")
    if name:
        connection = await invocation.database()
        feed, source = (
            await feeds.read(connection, name),
            await Source.load(await invocation.log(), name),
        )
        ranges, _ = await corrections.select(connection, feed.id, Selection(dead_letters=True), NOW)
        async for page in corrections.accounts(connection, feed.id, ranges, NOW):
            async for _, delivery, opened in source.bodies(page):
                yield opened, replace(delivery, hints={})


@mapping.command("try")
@click.argument("text", metavar="MAPPING", type=MAPPING)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dead-letters", "name", metavar="FEED", help="Try the feed's rejected deliveries.")
@click.option("--zone", type=ZONE, help="For times without an offset.  [default: the feed's]")
@click.option("--limit", type=click.IntRange(0), default=20, help="Show this many of each kind.")
@invoked
async def try_(
    invocation: Invocation,
    text: str,
    files: tuple[Path, ...],
    name: str | None,
    zone: str | None,
    limit: int,
) -> int:
    """Show what a mapping makes of files or dead letters. Exits 1 if it rejects any."""
    if not files and not name:
        raise WrongUse("give files to read, or --dead-letters FEED")
    layer = Layer(Parsing(), CATALOGUE)
    with suppress(WrongUse, *OUTAGES):  # files can be tried without an instance
        layer = (await Timeline.of_feed(await invocation.log(), name)).layer(name or "")
    parsing = replace(layer.parsing, format="mapped", mapping=text, zone=zone or layer.parsing.zone)
    result: dict[str, Any] = {"accepted": 0, "rejected": 0, "ignored": 0}
    result |= {"observations": [], "rejections": []}
    async for opened, delivery in _bodies(invocation, files, name):
        if opened.problem:
            _take(result, Part(rejected=[Rejected.because(0, opened.problem)]), limit)
            continue
        for part in parts(opened.body, Layer(parsing, layer.metrics), delivery):
            _take(result, part, limit)
    keys = ("metric", "event_time_utc", "value", "lat", "lon", "source_record_id", "deleted")
    rows = [[each[key] for key in keys] for each in result["observations"]]
    lines = [table([key.upper() for key in keys], rows)] if rows else []
    lines += [f"record {each['record']}: {each['detail']}" for each in result["rejections"]]
    lines.append(
        "{accepted:,} accepted, {rejected:,} rejected, {ignored:,} ignored".format(**result)
    )
    invocation.report(result, "\n".join(lines))
    return int(result["rejected"] > 0)


def _take(result: dict[str, Any], part: Part, limit: int) -> None:
    result["accepted"] += len(part.observations)
    result["rejected"] += len(part.rejected)
    result["ignored"] += len(part.ignored)
    result["observations"] += [
        {
            "metric": each.metric or None,
            "event_time_utc": instant(each.time) if each.raw else None,
            "value": each.value,
            "lat": each.detail and each.detail.lat,
            "lon": each.detail and each.detail.lon,
            "source_record_id": each.source_id,
            "deleted": is_deleted(each),
        }
        for each in part.observations[: limit - len(result["observations"])]
    ]
    result["rejections"] += [
        {
            "record": each.record + 1,
            "reason": each.reason,
            "detail": inert(f"{each.field or ''} {each.message}".strip()),
        }
        for each in part.rejected[: limit - len(result["rejections"])]
    ]
