"""Applying the corrections that LOG holds for a feed, in order and once each."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import msgspec

from arrivals.schemas.events import Committed
from arrivals.schemas.log import Correction
from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import subjects
from arrivals.shared.broker.log import Log
from arrivals.shared.corrections.report import Report
from arrivals.shared.corrections.rewrite import Rewrite
from arrivals.shared.corrections.sources import Source
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.store import corrections, database, feeds
from arrivals.shared.store.corrections import IdRange
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import as_json

_SETTINGS = {**database.may_stall(300), "work_mem": "128MB", "temp_buffers": "128MB"}
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Turn:
    """The sole right to correct one feed."""

    settings: Settings
    connection: Connection
    side: Connection
    feed: FeedState
    source: Source

    async def rewrite(
        self,
        source: Source,
        ranges: list[IdRange],
        through: int,
        report: Report,
        *,
        dry_run: bool = False,
        everything: bool = False,
        finish: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        life = timedelta(days=self.settings.dead_letter_days)
        await Rewrite(
            self.connection, self.side, source, self.feed, through, report, life, utc_now(),
            dry_run, everything, finish,
        ).run(corrections.accounts(self.connection, self.feed.id, ranges, through))  # fmt: skip
        if not dry_run:
            cursor = (await feeds.read(self.connection, self.feed.name)).changes
            event = msgspec.json.encode(Committed({self.feed.name: cursor}))
            await source.log.client.publish(subjects.COMMITTED, event)

    async def apply_due(self) -> None:
        done = await corrections.applied(self.connection, self.feed.id)
        for count, (correction, position) in enumerate(self.source.corrections, 1):
            if correction.id not in done:
                so_far = replace(self.source, corrections=self.source.corrections[:count])
                await self._apply(so_far, correction, position)

    async def _apply(self, source: Source, correction: Correction, position: int) -> None:
        report = Report(self.feed.name)

        async def note(connection: Connection, *, done: bool) -> None:
            text = as_json(report)
            await corrections.note(
                connection, correction.id, self.feed.id, position, text, done=done
            )

        async def show_progress() -> None:
            await asyncio.sleep(_PROGRESS_SECONDS)
            async with database.connect(home.database_url(self.settings)) as own:
                while True:
                    await note(own, done=False)
                    await asyncio.sleep(_PROGRESS_SECONDS)

        progress = asyncio.create_task(show_progress())
        try:
            finish = partial(note, self.connection, done=True)
            await self.rewrite(source, correction.ranges, correction.through, report, finish=finish)
        finally:
            progress.cancel()
            await asyncio.gather(progress, return_exceptions=True)


@asynccontextmanager
async def turn(settings: Settings, log: Log, name: str) -> AsyncIterator[Turn]:
    url = home.database_url(settings)
    async with database.connect(url, _SETTINGS) as connection, database.connect(url) as side:
        async with connection.transaction():
            feed = (await feeds.lock(connection, [name], now=utc_now()))[name]
        await corrections.take_turn(connection, feed.id)
        yield Turn(settings, connection, side, feed, await Source.load(log, name))
