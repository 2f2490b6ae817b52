"""One commit: rows, counts, dead letters and watermarks of many chunks in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import attrgetter

from arrivals.schemas.work import Chunk
from arrivals.shared.base import telemetry
from arrivals.shared.base.names import received_at
from arrivals.shared.base.timestamps import instant
from arrivals.shared.model import accounting, freshness, stepping
from arrivals.shared.model.accounting import Account, Counts, Days
from arrivals.shared.model.freshness import FeedState, Series
from arrivals.shared.model.merge import is_deleted
from arrivals.shared.model.states import Cause
from arrivals.shared.store import deliveries, feeds, letters, rows, watermarks
from arrivals.shared.store.database import Connection
from arrivals.shared.store.partitions import Partitions
from arrivals.shared.store.rows import Incoming


@dataclass(slots=True)
class Committer:
    letter_life: timedelta
    partitions: Partitions = field(default_factory=Partitions)

    async def commit(
        self,
        connection: Connection,
        chunks: Sequence[Chunk],
        *,
        now: datetime,
        on_merged: Callable[[], None] = lambda: None,
    ) -> dict[str, int]:
        """Commit the chunks that are not committed yet. Returns each changed feed's cursor."""
        days = [day for chunk in chunks if chunk.extent for day in chunk.extent.days]
        await self.partitions.ensure(connection, days, now=now)
        async with connection.transaction():
            locked = await feeds.lock(connection, {chunk.feed for chunk in chunks}, now=now)
            accounts = await deliveries.load(connection, {chunk.delivery for chunk in chunks})
            known = set(accounts)
            incoming = []
            for chunk in sorted(chunks, key=attrgetter("delivery", "number")):
                feed = locked[chunk.feed]
                if chunk.delivery not in accounts:
                    accounts[chunk.delivery] = Account.opened(chunk, feed.id, now=now)
                account = accounts[chunk.delivery]
                if not account.complete and chunk.number not in account.chunks_done:
                    account.describe(chunk)
                    incoming.append(Incoming(feed, chunk, feed.changes + 1))
            if not incoming:
                return {}
            touched = {
                (each.feed.name, metric)
                for each in incoming
                if each.chunk.extent
                for metric in each.chunk.extent.metrics
            }
            await feeds.add_series(connection, locked, touched)
            plan = await rows.plan(connection, incoming)
            on_merged()
            await rows.write(connection, plan)

            # Receipt's clock may be ahead of ours.
            latest = max(now, received_at(incoming[-1].chunk.delivery))
            books = _Books(self.letter_life, now, latest, latest + stepping.SLACK)
            for each in incoming:
                books.enter(each, accounts[each.chunk.delivery])
            for series in books.lost_newest.values():
                feed = books.entered[series.feed_id]
                await watermarks.recompute(connection, feed, [series], now=books.latest)
            changes = books.close(plan.spans)
            written = {each.chunk.delivery for each in incoming}
            await deliveries.save(connection, map(accounts.__getitem__, written), written & known)
            dead = ((accounts[e.chunk.delivery], it) for e in incoming for it in e.chunk.letters)
            await letters.save(connection, dead)
            await feeds.add_changes(connection, changes)
            await feeds.add_days(connection, books.days)
            moved = [locked[name].series[metric] for name, metric in touched | books.edited]
            await feeds.save(connection, books.entered.values(), moved)
        for outcome in Counts.__struct_fields__:
            total = sum(map(attrgetter(outcome), books.days.values()))
            telemetry.RECORDS.labels(outcome).inc(total)
        return {feed.name: feed.changes for feed in books.entered.values() if feed.id in plan.spans}


@dataclass(slots=True)
class _Books:
    """The bookkeeping of one commit, without any I/O. A mark after `ahead` is another clock's."""

    letter_life: timedelta
    now: datetime
    latest: datetime
    ahead: datetime
    entered: dict[int, FeedState] = field(default_factory=dict)
    days: Days = field(default_factory=Days)
    contacts: dict[int, list[tuple[Cause, datetime]]] = field(default_factory=dict)
    edited: set[tuple[str, str]] = field(default_factory=set)
    lost_newest: dict[int, Series] = field(default_factory=dict)

    def enter(self, incoming: Incoming, account: Account) -> None:
        feed, chunk, tally = incoming.feed, incoming.chunk, incoming.tally
        received, zone = received_at(chunk.delivery), feed.schedule.zone
        self.entered[feed.id] = feed
        day = self.days.at(feed.id, received, zone)
        account.add(counts := incoming.counts())
        account.contested |= tally.contested
        day.deliveries += chunk.number == 0
        accounting.add_to_day(day, counts, backfill=chunk.backfill)
        accounting.count_odd_times(day, chunk, tally)
        account.committed_at = feed.committed_at = max(self.now, chunk.validated_at)
        if chunk.letters and account.letters_expire_at is None:
            account.letters_expire_at = chunk.validated_at + self.letter_life

        for before, after in tally.edits:
            series = feed.series[before.metric]
            self.edited.add((feed.name, before.metric))
            if is_deleted(after) or (after.metric, after.time) != (before.metric, before.time):
                self.lost_newest[series.id] = series
        stepped = feed.received_at is not None and feed.received_at > self.ahead
        if stepped:
            feed.ahead_until = stepping.latest_mark(feed)
        doubted = feed.ahead_until or feed.counts_from
        if doubted and stepping.brings_fresh_data(feed, tally, received):
            for series in stepping.give_way(feed, now=self.latest):
                self.lost_newest[series.id] = series
            self.edited |= {(feed.name, metric) for metric in feed.series}
        reached, fresh = freshness.advance(feed, chunk, tally, received)
        if reached and not chunk.backfill:
            accounting.mark_advance(day, received, reached, zone)
        if not fresh and chunk.last:
            kind = freshness.contact_kind(chunk, tally)
            self.contacts.setdefault(feed.id, []).append((kind, received))

        if stepped or feed.validated_at is None or chunk.validated_at > feed.validated_at:
            feed.validated_at = chunk.validated_at
        if stepped or feed.received_at is None or received >= feed.received_at:
            feed.received_at = received
            feed.source_event_time = account.last_event or feed.source_event_time
        if account.new or account.updated:
            feed.shortfall = None
        elif account.declared and account.complete:
            feed.shortfall = account.id

    def close(self, spans: dict[int, tuple[int, int]]) -> list[feeds.Change]:
        changes: list[feeds.Change] = []
        for feed in self.entered.values():
            freshness.settle(feed, self.contacts.get(feed.id, []))
            if feed.id in spans:
                assert feed.validated_at and feed.committed_at
                feed.changes += 1
                first, last = map(instant, spans[feed.id])
                times = feed.validated_at, feed.committed_at, first, last
                changes.append(feeds.Change(feed.id, feed.changes, *times))
        return changes
