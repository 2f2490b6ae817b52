"""Gathering the evidence of the instance's health, or asking the watchdog for its view of it."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from time import monotonic

import asyncpg
import msgspec
from nats.aio.client import Client

from arrivals.schemas.settings import Settings
from arrivals.shared.base.errors import ArrivalsError, WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import subjects
from arrivals.shared.broker.access import MARK, Access
from arrivals.shared.broker.backlog import queues
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.model.health import (
    Evidence,
    Health,
    OfBroker,
    OfDatabase,
    Refusing,
    Room,
    judge,
)
from arrivals.shared.model.pairing import Mark
from arrivals.shared.model.states import Cause
from arrivals.shared.store import database, vitals
from arrivals.shared.store.database import Connection

_ANSWER_SECONDS = 3
_REMEMBER_SECONDS = 1
# How long a canary that is on its way is waited for, as just after a start.
_LANDING_SECONDS = 2.5
_NO_ANSWER: tuple[type[Exception], ...] = (*OUTAGES, asyncpg.PostgresError, WrongUse)


def disks(settings: Settings) -> list[Room]:
    """Those of a home's two stores and of ARRIVALS_DISKS, each once. Sizes are as df gives them."""
    places = {
        f"the disk of {each}": Path(each) for each in (settings.disks or "").split(",") if each
    }
    if (settings.home / "nats.conf").exists():
        broker, postgres = settings.home / "nats", settings.home / "postgres"
        places |= {"the broker's disk": broker, "the database's disk": postgres}
    found: dict[int, Room] = {}
    for name, path in places.items():
        with suppress(OSError):
            device, usage = path.stat().st_dev, shutil.disk_usage(path)
            found[device] = Room("the disk" if device in found else name, usage.used, usage.free)
    return list(found.values())


class Observer:
    """It has a connection of its own, since a pool waits for a server that hangs."""

    def __init__(self, settings: Settings, client: Callable[[], Client | None]) -> None:
        self._settings, self._client = settings, client
        self._stack = AsyncExitStack()
        self._connection: Connection | None = None
        self._sealer: Sealer | None = None
        self._opened: set[str] = set()
        self._since: float | None = None
        self._unproven = False
        self._looking: asyncio.Task[Health] | None = None
        self._asking: asyncio.Task[Health] | None = None
        self._answered_at = 0.0
        self.evidence = Evidence(None, None)
        self.at_work: bool | None = None  # the watchdog's own word, if this is its observer

    async def aclose(self) -> None:
        self._connection = None
        await self._stack.aclose()

    async def ask(self) -> Health:
        """The watchdog's view if it answers, since it sees the disks and how long trouble lasts."""
        if self._asking is None or (
            self._asking.done() and monotonic() - self._answered_at > _REMEMBER_SECONDS
        ):
            self._asking = asyncio.create_task(self._ask())
        return await asyncio.shield(self._asking)

    async def _ask(self) -> Health:
        try:
            if client := self._client():
                with suppress(*OUTAGES):
                    answer = await client.request(subjects.HEALTH, timeout=2 * _ANSWER_SECONDS)
                    return msgspec.json.decode(answer.data, type=Health)
            return await self.look()
        finally:
            self._answered_at = monotonic()

    async def look(self) -> Health:
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look())
        return await asyncio.shield(self._looking)

    async def _look(self) -> Health:
        began, settings = monotonic(), self._settings
        while True:
            # The broker first, so that what it no longer holds is in the database.
            broker = await self._broker()
            self.evidence = Evidence(broker, await self._database(), disks(settings))
            # A suspended host must not count as a long outage.
            since = self._since or max(began, monotonic() - _ANSWER_SECONDS)
            patience, percent = settings.outage_seconds, settings.disk_alert_percent
            if broker is None and self.at_work is None:
                patience = 0  # only the watchdog knows for how long, and it cannot be asked
            health = judge(self.evidence, monotonic() - since, patience, percent, now=utc_now())
            just_begun = not self._unproven and monotonic() - began < _LANDING_SECONDS
            if not (health.cause is Cause.UNPROVEN and just_begun):
                self._since = None if health.landing else since
                self._unproven = health.cause is Cause.UNPROVEN
                return health
            await asyncio.sleep(0.1)

    async def _broker(self) -> OfBroker | None:
        if (client := self._client()) is None:
            return None
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                found = await queues(client, now=utc_now())
                mark = await Access(client).read(MARK, Mark)
        except OUTAGES:
            return None
        found.mismatch = mark.mismatch if mark else None
        try:
            answer = await client.request(subjects.RECEIPT_PING, timeout=_ANSWER_SECONDS)
            found.refusing = msgspec.json.decode(answer.data or b"null", type=Refusing | None)
        except OUTAGES:
            found.receipt_answers = False
        return found

    async def _database(self) -> OfDatabase | None:
        """A process that is given no database, such as validation, goes by the broker alone."""
        if (url := self._settings.database_url) is None:
            return OfDatabase()
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                if self._connection is None or self._connection.is_closed():
                    await self.aclose()
                    self._connection = await self._stack.enter_async_context(database.connect(url))
                found = await vitals.evidence(self._connection)
        except _NO_ANSWER:
            await self.aclose()
            return None
        if found.read_only:  # a session can stay so when the database no longer is
            await self.aclose()
        found.watchdog_runs = found.lease_held if self.at_work is None else self.at_work
        self._try_seals(found)
        return found

    def _try_seals(self, found: OfDatabase) -> None:
        """A route that cannot be opened is failing before anything is sent to it."""
        for route in found.routes:
            try:
                if route.sealed not in self._opened:
                    self._sealer = self._sealer or Sealer(self._settings)
                    self._sealer.open(route.sealed)
            except ArrivalsError as error:
                found.failing[route.id] = 0, str(error)
        self._opened = {each.sealed for each in found.routes if each.id not in found.failing}


async def health_of(via: Connections) -> Health:
    """For a command, which asks once."""
    client = None
    with suppress(WrongUse, *OUTAGES):
        client = await via.client()
    observer = Observer(via.settings, lambda: client)
    try:
        return await observer.ask()
    finally:
        await observer.aclose()
