"""Making the database agree with LOG, whatever state it is in."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from arrivals.schemas.log import Delivery, FeedConfigured, Metric
from arrivals.schemas.settings import Settings
from arrivals.schemas.work import Chunk
from arrivals.shared.base import limits
from arrivals.shared.base.errors import BadData
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import streams
from arrivals.shared.broker.log import Entry, Log
from arrivals.shared.broker.objects import Objects
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.corrections.applying import turn
from arrivals.shared.corrections.report import Report
from arrivals.shared.parsing.chunks import chunks_of
from arrivals.shared.parsing.layers import Recipe
from arrivals.shared.store import corrections, feeds, inventory, removal
from arrivals.shared.store.commit import Committer
from arrivals.shared.store.database import Connection

_GROUP_BYTES = 4 * limits.MB
_GROUP_DELIVERIES = 2000


@dataclass(slots=True)
class Reconciled:
    """`lost` counts, by feed, deliveries that have rows but are not in the log."""

    through: int
    recovered: int
    lost: dict[str, int]


async def reconcile(
    settings: Settings, log: Log, connection: Connection, progress: Callable[[int, int], None]
) -> Reconciled:
    """Read all of LOG once, and commit every setting and delivery that the database lacks."""
    await removal.hold_off(connection)
    for person in await log.unfinished_erasures():
        raise BadData(f"an erasure was interrupted; finish it with arrivals erase {person} --yes")
    await inventory.begin(connection, await log.trimmed_through())
    state = (await log.js.stream_info(streams.LOG)).state
    timeline = Timeline(log)
    await timeline.catch_up(state.last_seq)
    committer = Committer(timedelta(days=settings.dead_letter_days))
    result = Reconciled(state.last_seq, 0, {})

    async def recover(group: list[tuple[Delivery, int]]) -> None:
        lacking = await inventory.check_off(connection, [(d.id, position) for d, position in group])
        chunks: list[Chunk] = []
        size = 0
        for delivery, position in group:
            if delivery.id in lacking and (opened := await Objects(log).open(delivery)):
                result.recovered += 1
                recipe = Recipe((timeline.layer(delivery.feed, position),))
                for parsed in chunks_of(delivery, position, opened, recipe, now=utc_now()):
                    chunks.append(parsed.chunk)
                    if (size := size + len(parsed.chunk.observations)) > limits.MB:
                        await committer.commit(connection, chunks, now=utc_now())
                        chunks, size = [], 0
        if chunks:
            await committer.commit(connection, chunks, now=utc_now())

    group: list[tuple[Delivery, int]] = []
    size = 0
    async for entry in log.each(range(max(state.first_seq, 1), state.last_seq + 1), moved=False):
        await _configure(connection, entry)
        group += [(delivery, entry.origin) for delivery in entry.deliveries()]
        if (size := size + len(entry.data)) > _GROUP_BYTES or len(group) > _GROUP_DELIVERIES:
            await recover(group)
            progress(entry.position, state.last_seq)
            group, size = [], 0
    await recover(group)
    result.lost = await inventory.unchecked(connection)
    return result


async def _configure(connection: Connection, entry: Entry) -> None:
    if isinstance(event := entry.event(), FeedConfigured | Metric):
        await feeds.configure(connection, [event])


async def rebuild_feed(settings: Settings, log: Log, through: int, report: Report) -> None:
    """Replace the rows of every delivery that the log holds. Others' rows are left alone."""
    async with turn(settings, log, report.feed) as held:
        await held.apply_due()
        await held.rewrite(held.source, [corrections.ALL_IDS], through, report, everything=True)
