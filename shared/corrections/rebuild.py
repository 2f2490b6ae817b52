"""Making the database agree with LOG, whatever state it is in."""

from dataclasses import dataclass
from datetime import timedelta

from arrivals.schemas.log import Delivery, FeedConfigured, Metric
from arrivals.schemas.work import Chunk
from arrivals.shared.base import limits
from arrivals.shared.base.errors import BadData
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import streams
from arrivals.shared.broker.objects import Objects
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.corrections.applying import turn
from arrivals.shared.corrections.report import Report
from arrivals.shared.feeds.choosing import matching
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.pairing import pair
from arrivals.shared.parsing.chunks import chunks_of
from arrivals.shared.store import feeds, inventory, removal, status
from arrivals.shared.store.commit import Committer
from arrivals.shared.store.corrections import ALL_IDS
from arrivals.shared.store.migrate import migrate

_GROUP_BYTES = 4 * limits.MB
_GROUP_DELIVERIES = 2000


@dataclass(slots=True)
class Reconciled:
    """`lost` counts, by feed, deliveries that have rows but are not in the log."""

    through: int
    recovered: int
    lost: dict[str, int]


async def reconcile(via: Connections) -> Reconciled:
    """Read all of LOG once, and commit every setting and delivery that the database lacks."""
    log, connection = await via.log(), await via.database()
    await removal.hold_off(connection)
    await inventory.begin(connection, await log.trimmed_through())
    state = (await log.js.stream_info(streams.LOG)).state
    timeline = Timeline(log)
    await timeline.catch_up(state.last_seq)
    committer = Committer(timedelta(days=via.settings.dead_letter_days))
    result = Reconciled(state.last_seq, 0, {})

    async def recover(group: list[tuple[Delivery, int]]) -> None:
        lacking = await inventory.check_off(connection, [(d.id, position) for d, position in group])
        chunks: list[Chunk] = []
        size = 0
        for delivery, position in group:
            if delivery.id in lacking and (opened := await Objects(log).open(delivery)):
                result.recovered += 1
                recipe = timeline.recipe(delivery.feed, position)
                for parsed in chunks_of(delivery, position, opened, recipe, now=utc_now()):
                    chunks.append(parsed.chunk)
                    if (size := size + len(parsed.chunk.observations)) > limits.MB:
                        await committer.commit(connection, chunks, now=utc_now())
                        chunks, size = [], 0
        if chunks:
            await committer.commit(connection, chunks, now=utc_now())

    group: list[tuple[Delivery, int]] = []
    size = position = 0
    async with via.showing(lambda: f"reading the log: {position:,} of {state.last_seq:,}"):
        async for entry in log.between(state.first_seq or 1, state.last_seq):
            if isinstance(event := entry.event(), FeedConfigured | Metric):
                await feeds.configure(connection, [event])
            group += [(delivery, entry.origin) for delivery in entry.deliveries()]
            if (size := size + len(entry.data)) > _GROUP_BYTES or len(group) > _GROUP_DELIVERIES:
                await recover(group)
                group, size, position = [], 0, entry.position
        await recover(group)
    result.lost = await inventory.unchecked(connection)
    return result


async def rebuild(via: Connections, pattern: str, *, keep_lost: bool) -> tuple[list[Report], int]:
    """Replace the rows of every delivery that the log holds. Others' rows are left alone.

    Returns each feed's report, and how many deliveries only the log had.
    """
    log, connection = await via.log(), await via.database()
    await migrate(connection)
    await pair(via)
    for person in await log.unfinished_erasures():
        raise BadData(f"an erasure was interrupted; finish it with arrivals erase {person} --yes")
    found = await reconcile(via)
    names = list(await status.feed_ids(connection))
    names = matching(pattern, names) if names or pattern != ">" else []
    if not keep_lost and (lost := [f"{n} ({found.lost[n]})" for n in names if n in found.lost]):
        raise BadData(
            f"the log no longer holds deliveries that have rows, in {', '.join(lost)}; no row was "
            "dropped. Restore the log, or pass --keep-lost to rebuild around them"
        )
    if await log.trimmed_through():
        via.tell("The log was trimmed, so older rows are kept as they are, and not recreated.")
    reports = [Report(name) for name in names]
    for report in reports:
        async with via.showing(report.progress), turn(via.settings, log, report.feed) as held:
            await held.apply_due()
            await held.rewrite(held.source, [ALL_IDS], found.through, report, everything=True)
    return reports, found.recovered
