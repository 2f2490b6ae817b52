"""The second half of a correction: swap old rows for new in one transaction.

The feed's lock is taken only at the end, so live data goes on committing meanwhile. If some of
it touched the same rows, the swap is done again with the lock held throughout.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

import asyncpg

from arrivals.schemas.work import Chunk
from arrivals.shared.base.names import received_at
from arrivals.shared.base.spool import Spool
from arrivals.shared.base.timestamps import instant, utc_now, zone_or_utc
from arrivals.shared.broker import dead
from arrivals.shared.corrections.reparsing import Outcome, Piece, Reparsing
from arrivals.shared.corrections.report import MOST_EXAMPLES, Example, Report, Version
from arrivals.shared.corrections.sources import Source
from arrivals.shared.model import freshness
from arrivals.shared.model.accounting import Account, Days, add_to_day, inherit
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.store import (
    corrections,
    deliveries,
    feeds,
    letters,
    rewrites,
    rows,
    watermarks,
)
from arrivals.shared.store.database import Connection
from arrivals.shared.store.partitions import Partitions
from arrivals.shared.store.rows import Incoming

_GROUP_BYTES = 400_000
_GROUP_DELIVERIES = 2000

Group = list[tuple[Outcome, Piece]]


class _RollBack(Exception):
    pass


class _Overtaken(Exception):
    pass


@dataclass
class Rewrite:
    """`side` is for what must take effect outside the transaction. `finish` runs inside it."""

    connection: Connection
    side: Connection
    source: Source
    feed: FeedState
    through: int
    report: Report
    letter_life: timedelta
    now: datetime
    dry_run: bool = False
    everything: bool = False
    finish: Callable[[], Awaitable[None]] | None = None
    _change: int = -1
    _span: tuple[int, int] | None = None

    async def run(self, selected: AsyncIterator[list[Account]]) -> None:
        self._reparsing = Reparsing(self.source, self.report, self.feed.horizon, now=self.now)
        async for page in selected:
            await self._reparsing.selected(page, force=self.everything)
        if self._reparsing.any_changed and not self.dry_run:
            self._change = await corrections.reserve_change(self.side, self.feed.id)
        with suppress(_RollBack):
            try:
                await self._swap(locked=False)
            except (_Overtaken, asyncpg.UniqueViolationError, asyncpg.DeadlockDetectedError):
                await self._swap(locked=True)

    async def _swap(self, *, locked: bool) -> None:
        connection, name = self.connection, self.feed.name
        self._span, self._days, self._gained = None, Days(), 0
        self.report.written = self.report.disagreements = 0
        async with connection.transaction():
            if locked:
                await feeds.lock(connection, [name], now=self.now)
            await rewrites.begin(connection)
            neighbours, surroundings = await self._neighbours()
            self.feed = await feeds.read(connection, name)
            reparsing = self._reparsing
            await Partitions().ensure(self.side, reparsing.days, now=self.now)
            await feeds.add_series(
                self.side, {name: self.feed}, [(name, metric) for metric in reparsing.metrics]
            )
            spans = await rewrites.old_spans(connection)
            cleared = [rewrites.ALL_TIME] if self.everything else spans
            spared = await rewrites.clear(connection, self.feed, cleared)
            if neighbours.size:
                await rewrites.forget_receipts(connection, self.feed, cleared)
            await rewrites.plan_by_key(connection, True)
            await self._merge_neighbours(neighbours)
            outcomes = await self._merge_selected()
            await rewrites.plan_by_key(connection, False)
            written = self._span and (instant(self._span[0]), instant(self._span[1]))
            await self._compare(written or (self.now, self.now))
            if not self.dry_run:
                await self._count(outcomes)
                feed = (await feeds.lock(connection, [name], now=self.now))[name]
                if surroundings != await rewrites.surroundings(connection, feed, self.through):
                    raise _Overtaken
                await self._close(feed, [*spans, *([written] if written else [])])
            self.report.kept += spared
            if self.dry_run:
                raise _RollBack
            if self.finish:
                await self.finish()

    async def _neighbours(self) -> tuple[Spool[Chunk], int]:
        """The chunks of deliveries that are not rewritten but may have versions to restore."""
        reparsing = self._reparsing
        while True:
            changed = (each.rewritten for each in reparsing.outcomes if each.changed)
            await rewrites.list_rewritten(self.connection, changed)
            surroundings = await rewrites.surroundings(self.connection, self.feed, self.through)
            chunks, grew = Spool(Chunk), False
            async for page in rewrites.neighbours(self.connection, self.feed):
                grew |= await reparsing.neighbours(page, chunks)
            if not grew:
                return chunks, surroundings

    async def _merge(self, chunks: list[Chunk]) -> list[Incoming]:
        incoming = [Incoming(self.feed, chunk, self._change) for chunk in chunks]
        plan = await rows.plan(self.connection, incoming)
        await rewrites.write(self.connection, plan, self._change)
        if span := plan.spans.get(self.feed.id):
            first, last = self._span or span
            self._span = min(first, span[0]), max(last, span[1])
        return incoming

    async def _merge_neighbours(self, chunks: Spool[Chunk]) -> None:
        group, size = [], 0
        for chunk in chunks:
            group.append(chunk)
            if (size := size + len(chunk.observations) + 200) > _GROUP_BYTES:
                await self._merge(group)
                group, size = [], 0
        await self._merge(group)

    def _groups(self, outcomes: Spool[Outcome]) -> Iterator[tuple[Group, list[Outcome]]]:
        """Bounded groups of pieces, each with the outcomes that are complete after it."""
        pieces = iter(self._reparsing.pieces)
        group: Group = []
        complete: list[Outcome] = []
        size = 0
        for outcome in outcomes:
            for piece in islice(pieces, outcome.pieces):
                if size > _GROUP_BYTES:
                    yield group, complete
                    group, complete, size = [], [], 0
                group.append((outcome, piece))
                size += len(piece.chunk.observations) + sum(len(d.payload) for d in piece.dead)
            complete.append(outcome)
            if len(complete) >= _GROUP_DELIVERIES:
                yield group, complete
                group, complete, size = [], [], 0
        yield group, complete

    async def _merge_selected(self) -> Spool[Outcome]:
        done = Spool(Outcome)
        for group, complete in self._groups(self._reparsing.outcomes):
            changed = [(outcome, piece) for outcome, piece in group if outcome.changed]
            merged = await self._merge([piece.chunk for _, piece in changed])
            for (outcome, _), each in zip(changed, merged, strict=True):
                outcome.after.contested |= each.tally.contested
                outcome.merged.add(each.counts())
                self.report.disagreements += each.tally.disagreements
                self.report.written += len(each.observations)
            for outcome in complete:
                self._gained += outcome.before.new - outcome.counts(0).new
                done.append(outcome)
            await asyncio.sleep(0)
        return done

    async def _count(self, outcomes: Spool[Outcome]) -> None:
        gained = self._gained + self.report.added - self.report.withdrawn
        for group, complete in self._groups(outcomes):
            for outcome in complete:
                outcome.after.add(outcome.counts(gained))
                gained -= outcome.after.new - outcome.counts(0).new
                self._count_again(outcome.before, outcome.after)
            await self._keep_books(group, complete)
        heirs = await rewrites.heirs(self.connection) if gained > 0 else []
        for start in range(0, len(heirs), _GROUP_DELIVERIES):
            page = dict(heirs[start : start + _GROUP_DELIVERIES])
            accounts = await deliveries.load(self.connection, page)
            for name, rows_gained in page.items():
                before = copy(account := accounts[name])
                inherit(account, min(rows_gained, gained))
                gained -= account.new - before.new
                self._count_again(before, account)
            await deliveries.save(self.connection, accounts.values(), accounts)

    def _count_again(self, before: Account, after: Account) -> None:
        # It was counted on a day of the zone that the feed had then.
        zone = self.source.settings.layer(self.feed.name, before.position).parsing.zone
        day = self._days.at(self.feed.id, received_at(before.id), zone_or_utc(zone))
        add_to_day(day, after, backfill=before.backfill)
        add_to_day(day, before, backfill=before.backfill, sign=-1)

    async def _keep_books(self, group: Group, complete: list[Outcome]) -> None:
        fresh = []
        for outcome, piece in group:
            after = outcome.after
            if piece.dead:
                after.letters_expire_at = after.letters_expire_at or self.now + self.letter_life
                if after.letters_expire_at > self.now:
                    fresh += [
                        (after, *pair) for pair in zip(piece.chunk.letters, piece.dead, strict=True)
                    ]
        if fresh:
            held = await letters.held(self.connection, [letter.id for _, letter, _ in fresh])
            await dead.publish(
                self.source.log.js, [(e[1], e[2]) for e in fresh if e[1].id not in held]
            )
            await letters.save(self.connection, [(account, letter) for account, letter, _ in fresh])
        repaired = [each for each in complete if each.before.rejected]
        still_true = [name for each in repaired for name in each.letters]
        ids = [each.before.id for each in repaired]
        await letters.keep_only(self.connection, self.feed.id, ids, still_true)
        altered = [each.after for each in complete if each.after != each.before]
        await deliveries.save(self.connection, altered, [account.id for account in altered])

    async def _compare(self, span: rewrites.Span) -> None:
        report = self.report
        found = await rewrites.differences(
            self.connection, self.feed, span, self._change, MOST_EXAMPLES
        )
        report.examples = [each for each in report.examples if each.kind not in found]
        for kind, (count, examples) in found.items():
            setattr(report, kind, count)
            for metric, old_time, old_value, new_time, new_value in examples:
                before = old_time and Version(old_time, old_value)
                report.note(
                    Example(kind, metric, before, new_time and Version(new_time, new_value))
                )

    async def _close(self, feed: FeedState, spans: list[rewrites.Span]) -> None:
        """Watermarks, counters and the cursor, on the feed as it is now that we hold its lock."""
        await feeds.add_days(self.connection, self._days)
        if not self._reparsing.any_changed:
            return
        for metric, ours in self.feed.series.items():
            feed.series[metric].ceiling = max(feed.series[metric].ceiling, ours.ceiling)
        if not self.report.rejected:
            freshness.forget_rejections(feed)
        now = max(utc_now(), self.now)
        change = feeds.Change(feed.id, self._change, self.now, now)
        await feeds.add_changes(self.connection, [change])
        whole = (min(spans)[0], max(last for _, last in spans)) if spans else None
        await watermarks.rewritten(self.connection, feed, whole, now)
