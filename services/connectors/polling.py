"""One run: read pages, put each in the log, and only then move the cursor."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta

from arrivals.schemas.log import Delivery
from arrivals.shared.base.errors import Unavailable
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import objects
from arrivals.shared.broker.log import Log
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.connectors import health, managing
from arrivals.shared.connectors.answers import Answer, at
from arrivals.shared.connectors.config import Config, filled, followed, length
from arrivals.shared.connectors.link import Link
from arrivals.shared.formats.files.ical import is_calendar
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.imports import calendars
from arrivals.shared.model.accounting import Account
from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind, Reach
from arrivals.shared.store import connectors, deliveries, feeds, incidents
from arrivals.shared.store.connectors import Run
from arrivals.shared.store.database import Pool
from arrivals.shared.store.leases import Lease

LEASE_SECONDS = 15
_MOST_PAGES = 10_000
_COMMIT_SECONDS = 120
# A short Retry-After is waited out, so that a long catch-up is not begun again each time.
_WORTH_WAITING = timedelta(seconds=60)
_TICK = timedelta(microseconds=1)
_ids = DeliveryIds()


class _Stopped(Exception):
    def __init__(self, answer: Answer) -> None:
        self.answer = answer


def windows(
    config: Config, cursor: datetime, *, now: datetime
) -> Iterator[tuple[datetime, datetime]]:
    since = cursor - length(config.window.overlap)
    span = length(config.window.span) if config.window.span and config.has_window else now - since
    while True:
        yield since, min(since + span, now)
        if (since := since + span) >= now:
            return


def failed_to_store(run: Run, rejected_before: int) -> bool:
    """The overlap gives old items again, good and bad, so only more rejections mean new items."""
    known = rejected_before if run.duplicate else 0
    return run.stored == 0 and (run.reported_new > 0 or run.rejected > known)


@asynccontextmanager
async def leased(pool: Pool, feed: str) -> AsyncIterator[Lease | None]:
    """None while another process is running this connector."""
    lease = Lease(f"connector {feed}", LEASE_SECONDS)
    async with pool.acquire() as connection:
        held = await lease.renew(connection)

    async def keep() -> None:
        fence = lease.fence
        while lease.fence == fence:
            await asyncio.sleep(lease.seconds / 3)
            with suppress(*OUTAGES):
                async with pool.acquire() as connection:
                    await lease.renew(connection)

    keeper = asyncio.create_task(keep()) if held else None
    try:
        yield lease if held else None
    finally:
        if keeper:
            keeper.cancel()
            with suppress(*OUTAGES):
                async with pool.acquire() as connection:
                    await lease.release(connection)


class Poll:
    def __init__(self, link: Link, log: Log, lease: Lease) -> None:
        self._link, self._log, self._lease, self._fence = link, log, lease, lease.fence
        self._config, self._pool = link.config, link.resources.pool
        self._clock = link.resources.transport.clock
        self._sync = link.connector.sync_token
        self._last = Answer(Reach.OK)

    async def run(self) -> Run:
        link, started = self._link, self._clock()
        async with self._pool.acquire() as connection:
            self._feed = await feeds.read(connection, link.feed)
            self._run = run = await connectors.start_run(connection, link.feed, now=started)
            rejected_before = await connectors.last_rejected(connection, link.feed)
            # The earlier of what was last read and what the database really has.
            first = link.connector.created_at - length(self._config.window.first)
            read_until, newest = link.connector.read_until, self._feed.last_committed_event_time
            cursor = min(read_until or first, newest or first)
            if read_until and cursor < read_until and self._config.has_window:
                # A newest-first source that failed after one page would hide the rest of the gap.
                await connectors.move_cursor(connection, link.feed, cursor, self._sync)
        try:
            for since, until in windows(self._config, cursor, now=started):
                await self._window(since, until)
                await self._move_cursor(until)
            failed = failed_to_store(run, rejected_before)
            run.outcome = Reach.NOTHING_STORED if failed else Reach.OK
        except _Stopped as stop:
            self._last, run.outcome = stop.answer, stop.answer.meaning
        run.reported = run.reported or run.stored + run.duplicate + run.rejected
        run.finished_at = now = self._clock()
        async with self._pool.acquire() as connection, self._lease.fenced(connection, self._fence):
            await connectors.save_run(connection, run)
            # From the start of a good run, so that the schedule does not drift.
            polled_at = started if self._last.meaning is Reach.OK else now
            await health.note(connection, link, self._last, polled_at=polled_at, now=now)
            if run.outcome is Reach.NOTHING_STORED or run.stored:
                finding = _nothing_stored(run, now) if run.outcome is Reach.NOTHING_STORED else None
                await incidents.report(connection, Kind.CONNECTOR_RUN, link.feed, finding, now=now)
        return run

    async def _move_cursor(self, to: datetime) -> None:
        async with self._pool.acquire() as connection, self._lease.fenced(connection, self._fence):
            await connectors.save_run(connection, self._run)
            await connectors.move_cursor(connection, self._run.feed, to, self._sync)

    async def _window(self, since: datetime, until: datetime) -> None:
        """A capped, oldest-first source is asked again from where its answer ended."""
        before = 0
        while True:
            sent = []
            try:
                async for each in self._pages(since, until):
                    sent.append(each)
            except _Stopped:
                with suppress(Unavailable):
                    await self._committed(sent)
                raise
            accounts = await self._committed(sent)
            reached = max((each.last_event for each in accounts if each.last_event), default=since)
            records = sum(each.records for each in accounts)
            if not self._config.is_capped or not since < reached < until:
                return
            if since < reached - _TICK:  # the cap may have cut between two records of one time
                since = reached - _TICK
            elif records >= before:  # a full answer that got no further
                since = reached
            else:
                return
            before = records
            await self._move_cursor(reached)  # or a quota would restart a catch-up for ever

    async def _pages(self, since: datetime, until: datetime) -> AsyncIterator[bytes]:
        paging = self._config.paging
        url = filled(self._config.url, since, until)
        base = {name: filled(each, since, until) for name, each in self._config.params.items()}
        params = base | (
            {paging.sync_param: self._sync} if paging.sync_param and self._sync else {}
        )
        seen = set()
        while True:
            answer = await self._read(url, params)
            if answer.meaning is Reach.RESYNC and self._sync:
                self._sync, params = None, base
                continue
            if answer.meaning is not Reach.OK:
                answer.meaning = Reach.RETIRED if answer.meaning is Reach.RESYNC else answer.meaning
                raise _Stopped(answer)
            self._last = answer
            if answer.status == 204:
                return
            yield await self._store(answer)
            following = at(paging.next, answer.json) if paging.next else answer.link
            if following in (None, "", False) or (paging.more and not at(paging.more, answer.json)):
                self._sync = str(at(paging.sync, answer.json) or "") or None
                return
            if str(following) in seen or self._run.pages >= _MOST_PAGES:
                raise _Stopped(Answer(Reach.UNAVAILABLE, answer.status, "paging_never_ends"))
            seen.add(str(following))
            if paging.param:
                params = params | {paging.param: str(following)}
            elif target := followed(url, str(following)):
                url, params = target, {}
            else:
                raise _Stopped(Answer(Reach.MISCONFIGURED, answer.status, "unusable_link"))

    async def _read(self, url: str, params: dict[str, str]) -> Answer:
        for _ in range(5):
            answer, now = await self._link.read(url, params), self._clock()
            limited = answer.meaning is Reach.RATE_LIMITED
            if not limited or not answer.retry_at or answer.retry_at - now > _WORTH_WAITING:
                break
            await asyncio.sleep((answer.retry_at - now).total_seconds())
        return answer

    async def _store(self, answer: Answer) -> bytes:
        config, run = self._config, self._run
        items, declared = at(config.items or "@", answer.json), at(config.new_items, answer.json)
        run.pages += 1
        run.reported += len(items) if isinstance(items, list) else 0
        run.reported_new += declared if type(declared) is int and 0 < declared < 10**6 else 0
        async with self._pool.acquire() as connection:
            await connectors.save_run(connection, run)  # a run that is no longer open stops here
        body = self._link.hidden(answer.body)
        hints = {"format": "import"} if config.calendar else {}
        delivery = Delivery(_ids.next(), run.feed, b"", batch=f"run-{run.id}", hints=hints)
        # The first read of a source is history, and should raise no audit.
        delivery.backfill = self._link.connector.read_until is None
        await objects.store(self._log, delivery, body)
        if config.calendar and is_calendar(body):
            await self._committed([delivery.id], count=False)
            layer = (await Timeline.of_feed(self._log, run.feed)).layer(run.feed)
            async with self._pool.acquire() as connection:
                extra = await calendars.withdraw(
                    connection, self._log, self._feed, layer, delivery, body, complete=True
                )
            await self._committed([extra] if extra else [])
        return delivery.id

    async def _committed(self, ids: list[bytes], *, count: bool = True) -> list[Account]:
        pause, waited = 0.02, 0.0
        while True:
            await asyncio.sleep(pause)
            async with self._pool.acquire() as connection:
                accounts = list((await deliveries.load(connection, ids)).values())
            if len(accounts) == len(ids) and all(each.complete for each in accounts):
                break
            if (waited := waited + pause) > _COMMIT_SECONDS:
                raise Unavailable("the pages are in the log, but validation or commit is behind")
            pause = min(2 * pause, 1)
        for each in accounts if count else ():
            self._run.stored += each.new + each.updated
            self._run.duplicate += each.duplicate
            self._run.rejected += each.rejected
        return accounts


def _nothing_stored(run: Run, now: datetime) -> Finding:
    evidence = (
        f"It gave {run.reported} items, {run.reported_new} as new; {run.rejected} were rejected."
    )
    summary = f"{run.feed}: its source reports new items, and none was stored"
    command = f"arrivals dead-letters drift {run.feed}"
    feed, cause = run.feed, Cause.NOTHING_STORED
    return Finding(Kind.CONNECTOR_RUN, feed, feed, cause, summary, evidence, command, now)


async def poll_now(via: Connections, feed: str) -> Run:
    """One run, as soon as no other process is at it."""
    resources = (await managing.linked(via, feed)).resources
    while True:
        async with leased(resources.pool, feed) as lease:
            if lease:
                return await Poll(await Link.load(resources, feed), await via.log(), lease).run()
        await asyncio.sleep(0.2)
