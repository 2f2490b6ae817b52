"""What a service runs in: its broker connection, its loops, and the order in which they stop."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TypeVar

import nats.errors
from faststream.nats import NatsBroker
from nats.aio.client import Client

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home, limits
from arrivals.shared.base.errors import Unavailable, WrongUse
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.retries import retries
from arrivals.shared.broker import headers, streams
from arrivals.shared.broker.connection import TIMEOUT, check_durable

T = TypeVar("T")
DRAIN_SECONDS = 10


class Runtime:
    """One for each process. `intakes` each stop a server from taking more work.

    If the process runs receipt, `storing` says why that cannot store.
    """

    client: Client

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stopping = asyncio.Event()
        self.stack = AsyncExitStack()
        self.problems: dict[str, str] = {"startup": "starting"}
        self.fatal: Exception | None = None
        self.intakes: list[Callable[[], Awaitable[None]]] = []
        self.storing: Callable[[], dict[str, str]] | None = None
        self._loops: list[asyncio.Task[None]] = []
        self._last_error = ""
        self.broker = NatsBroker(
            home.nats_url(settings).split(","),
            name="arrivals",
            max_reconnect_attempts=-1,
            reconnect_time_wait=0.25,  # type: ignore[arg-type]
            ping_interval=5,
            pending_size=16 * limits.MB,
            error_cb=self._broker_error,
            closed_cb=self._broker_closed,
            graceful_timeout=DRAIN_SECONDS,
            logger=None,
            apply_types=False,
            serializer=None,
        )

    async def _broker_error(self, error: Exception) -> None:
        if describe(error) != self._last_error:
            self._last_error = describe(error)
            journal.warning("broker_error", error=self._last_error)

    async def _broker_closed(self) -> None:
        # On a closed connection FastStream's pull loop spins without ever yielding again.
        if not self.stopping.is_set():
            journal.error("broker_connection_closed")
            os._exit(2)

    async def connect(self) -> None:
        """Wait for the broker, and refuse one that would lose data."""
        try:
            self.client = await self.broker.connect()
        except nats.errors.Error as error:
            raise WrongUse(f"the broker refuses ARRIVALS_NATS_URL: {error}") from error
        headers.shield(self.client)
        self.js = self.client.jetstream(timeout=TIMEOUT)
        await self.retrying("startup", lambda: check_durable(self.client))
        await self.retrying("startup", lambda: streams.ensure(self.js, self.settings))
        self.problems["startup"] = "starting"

    async def start(self) -> None:
        await self.broker.start()
        del self.problems["startup"]

    async def stop(self) -> None:
        """Stop taking work, finish what is in hand, and only then let go of the broker."""
        self.stopping.set()
        await asyncio.gather(
            *(stop() for stop in self.intakes),
            *(subscriber.stop() for subscriber in self.broker.subscribers),
            return_exceptions=True,
        )
        for task in self._loops:
            task.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        for closing, seconds in ((self.stack.aclose, DRAIN_SECONDS), (self.broker.stop, 3)):
            with suppress(nats.errors.Error, OSError):
                await asyncio.wait_for(closing(), seconds)

    def connected(self) -> Client | None:
        return self.client if hasattr(self, "client") and self.client.is_connected else None

    def unready(self, *names: str) -> dict[str, str]:
        """Why data cannot flow, through the named parts or else through any."""
        problems = {
            name: problem
            for name, problem in self.problems.items()
            if not names or name in (*names, "startup")
        }
        if self.stopping.is_set():
            problems["process"] = "stopping"
        if not self.connected():
            problems["broker"] = "not connected"
        return problems

    async def retrying(self, name: str, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try until it works or the process stops. An outage is no reason to give up on data."""

        def goes_on(error: BaseException) -> bool:
            if isinstance(error, WrongUse):
                self.fatal = error
                self.stopping.set()
            elif isinstance(error, Exception):  # and not a cancellation
                self._note(name, error)
                return not self.stopping.is_set()
            return False

        async for each in retries(goes_on):
            if each.num > 1 and self.stopping.is_set():
                raise Unavailable("the process is stopping")
            with each:
                result = await attempt()
        self._note(name, None)
        return result

    def _note(self, name: str, error: Exception | None) -> None:
        if error is None:
            if self.problems.pop(name, "starting") != "starting":
                journal.info("recovered", part=name)
        elif self.problems.get(name) != describe(error):
            self.problems[name] = describe(error)
            journal.warning("retrying", part=name, error=self.problems[name])

    async def sleep(self, seconds: float) -> bool:
        """True if the process is stopping."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.stopping.wait()
        return self.stopping.is_set()

    def every(self, name: str, seconds: float, one_pass: Callable[[], Awaitable[object]]) -> None:
        async def loop() -> None:
            while True:
                await self.retrying(name, one_pass)
                if await self.sleep(seconds):
                    return

        self._loops.append(asyncio.create_task(loop()))


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Runtime]:
    runtime = Runtime(settings)
    try:
        yield runtime
    finally:
        await runtime.stop()
