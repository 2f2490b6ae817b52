"""What a mapping would make of files, or of a feed's dead letters. Nothing is written."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from arrivals.schemas.log import Delivery, Parsing
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import instant, utc_now
from arrivals.shared.broker.timeline import NOW, Timeline
from arrivals.shared.corrections.sources import Source
from arrivals.shared.feeds.changes import ParsingChange
from arrivals.shared.formats.containers import is_packed
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.model.accounting import as_parsed
from arrivals.shared.model.catalogue import CATALOGUE
from arrivals.shared.model.merge import is_deleted
from arrivals.shared.parsing.bodies import Opened, open_file
from arrivals.shared.parsing.chunks import chunks_of
from arrivals.shared.parsing.layers import Recipe
from arrivals.shared.parsing.parts import Layer
from arrivals.shared.store import corrections, feeds
from arrivals.shared.store.corrections import Selection


class Trial(Struct):
    """With the first few observations and rejections."""

    accepted: int = 0
    rejected: int = 0
    ignored: int = 0
    observations: list[dict[str, Any]] = []
    rejections: list[dict[str, Any]] = []


async def try_mapping(
    via: Connections, change: ParsingChange, files: Iterable[Path], feed: str | None, limit: int
) -> Trial:
    """A feed's deliveries are parsed just as a replay would after this change of its settings."""
    result, layer = Trial(), Layer(Parsing(), CATALOGUE)
    with suppress(WrongUse, *OUTAGES):  # files can be tried without an instance
        layer = (await Timeline.of_feed(await via.log(), feed)).layer(feed or "")
    layer = replace(layer, parsing=change.applied(layer.parsing))
    for path in files:
        with path.open("rb") as file:
            hints = {"format": "import"} if is_packed((opened := open_file(file)).body) else {}
            delivery = Delivery(DeliveryIds().next(), "", b"", hints=hints)
            _take(result, opened, layer, delivery, limit)
    if feed:
        connection, source = await via.database(), await Source.load(await via.log(), feed)
        feed_id, rejected = (await feeds.read(connection, feed)).id, Selection(dead_letters=True)
        ranges, _ = await corrections.select(connection, feed_id, rejected, NOW)
        given = {"mapping", "zone"} if change.zone and layer.parsing.zone else {"mapping"}
        async for page in corrections.accounts(connection, feed_id, ranges, NOW):
            async for account, delivery, opened in source.bodies(page):
                changed = source.settings.changed(feed, account.position, NOW)
                _take(result, opened, replace(layer, outranking=changed | given), delivery, limit)
    return result


def _take(result: Trial, opened: Opened, layer: Layer, delivery: Delivery, limit: int) -> None:
    for parsed in chunks_of(delivery, 0, opened, Recipe((layer,)), now=utc_now()):
        counts = as_parsed(parsed.chunk, len(parsed.part.observations))
        result.accepted += counts.duplicate
        result.rejected += counts.rejected
        result.ignored += counts.ignored
        result.observations += [
            {
                "metric": each.metric or None, "value": each.value,
                "event_time_utc": instant(each.time) if each.raw else None,
                "lat": each.detail and each.detail.lat, "lon": each.detail and each.detail.lon,
                "source_record_id": each.source_id, "deleted": is_deleted(each),
            }
            for each in parsed.part.observations[: limit - len(result.observations)]
        ]  # fmt: skip
        result.rejections += [
            {"record": e.record + 1, "reason": e.reason, "detail": e.detail}
            for e in parsed.part.rejected[: limit - len(result.rejections)]
        ]
