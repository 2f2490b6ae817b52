"""What a service runs in. FastStream's unsafe defaults are replaced here, once."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from time import monotonic
from typing import Any, TypeVar

import nats.errors
import uvicorn
from faststream import AckPolicy
from faststream.message import StreamMessage
from faststream.nats import JStream, NatsBroker, PullSub
from nats.aio.client import Client
from nats.aio.msg import Msg

from arrivals.schemas.settings import Settings
from arrivals.shared import home, limits
from arrivals.shared.batcher import Batcher
from arrivals.shared.broker import headers, streams
from arrivals.shared.broker.connection import TIMEOUT, check_durable
from arrivals.shared.broker.streams import Consumer
from arrivals.shared.errors import Unavailable, WrongUse
from arrivals.shared.logs import describe, log

T = TypeVar("T")
DRAIN_SECONDS = 10


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the runtime handles signals for all of its services


async def _raw(message: StreamMessage[Msg]) -> Any:
    """The default decoder parses JSON first, and one bad body would end its message for good."""
    return message.raw_message


class Runtime:
    """One process's broker connection, subscribers, loops and HTTP servers."""

    client: Client

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stopping = asyncio.Event()
        self.stack = AsyncExitStack()
        self.problems: dict[str, str] = {"startup": "starting"}
        self.fatal: Exception | None = None
        self._consumers: list[Consumer] = []
        self._servers: list[tuple[_Server, asyncio.Task[None]]] = []
        self._loops: list[asyncio.Task[None]] = []
        self._last_error = ""
        self._broker = NatsBroker(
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
            log.warning("broker_error", error=self._last_error)

    async def _broker_closed(self) -> None:
        # On a closed connection FastStream's pull loop spins without ever yielding again.
        if not self.stopping.is_set():
            log.error("broker_connection_closed")
            os._exit(2)

    async def connect(self) -> None:
        """Wait for the broker, and refuse one that would lose data."""
        try:
            self.client = await self._broker.connect()
        except nats.errors.Error as error:
            raise WrongUse(f"the broker refuses ARRIVALS_NATS_URL: {error}") from error
        headers.shield(self.client)
        self.js = self.client.jetstream(timeout=TIMEOUT)
        await self.retrying("startup", lambda: check_durable(self.client))
        await self.retrying("startup", lambda: streams.ensure(self.js, self.settings))
        self.problems["startup"] = "starting"

    async def start(self) -> None:
        await self._broker.start()
        if self._consumers:
            self.every("consumers", 3, self._check_consumers)
        del self.problems["startup"]

    async def stop(self) -> None:
        """Stop taking work, finish what is in hand, and only then let go of the broker."""
        self.stopping.set()
        for server, _ in self._servers:
            server.should_exit = True
        await asyncio.gather(
            *(task for _, task in self._servers),
            *(subscriber.stop() for subscriber in self._broker.subscribers),
            return_exceptions=True,
        )
        for task in self._loops:
            task.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        for closing, seconds in ((self.stack.aclose, DRAIN_SECONDS), (self._broker.stop, 3)):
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
        """Try until it works. An outage is never a reason to give up on data."""
        pause = 0.05
        while True:
            try:
                result = await attempt()
            except WrongUse as error:
                self.fatal = error
                self.stopping.set()
                raise
            except Exception as error:
                self._note(name, error)
                if await self.sleep(pause):
                    raise
                pause = min(pause * 2, 1)
            else:
                self._note(name, None)
                return result

    def _note(self, name: str, error: Exception | None) -> None:
        if error is None:
            if self.problems.pop(name, "starting") != "starting":
                log.info("recovered", part=name)
        elif self.problems.get(name) != describe(error):
            self.problems[name] = describe(error)
            log.warning("retrying", part=name, error=self.problems[name])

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

    async def _check_consumers(self) -> None:
        # FastStream neither reports nor recreates a deleted consumer.
        for consumer in self._consumers:
            if not await streams.ensure_consumer(self.js, consumer):
                raise Unavailable(f"consumer {consumer.name} was lost and has been made again")

    def consume(
        self,
        consumer: Consumer,
        handle: Callable[[list[Msg]], Awaitable[None]],
        most_bytes: int = limits.MB,
        most_rest: float = 0,
    ) -> None:
        """Hand fetched messages over in groups, and acknowledge each group once it is handled.

        A stream of small groups costs more than their records do. So after one that is neither a
        lone message nor a backlog, rest for up to `most_rest` seconds and let the next one grow.
        """
        held: dict[int, Msg] = {}

        async def flush(messages: list[Msg]) -> None:
            started = monotonic()
            try:
                await self.retrying(consumer.name, lambda: handle(messages))
            except Exception:
                await asyncio.gather(*(message.nak() for message in messages))
                raise
            for message in messages:
                await message.ack()
            small = sum(len(each.data) for each in held.values()) < most_bytes // 2
            if small and 1 < len(messages) == len(held) < consumer.batch:
                await asyncio.sleep(min(2 * (monotonic() - started), most_rest))

        batcher = Batcher(flush, most_bytes)

        # Not batch=True, which waits for a full batch. These run concurrently for one fetch.
        @self._broker.subscriber(
            consumer.subject,
            stream=JStream(consumer.stream, declare=False),
            durable=consumer.name,
            pull_sub=PullSub(consumer.batch, timeout=2),
            ack_policy=AckPolicy.MANUAL,
            decoder=_raw,
            no_reply=True,
        )
        async def receive(message: Any) -> None:
            held[id(message)] = message
            try:
                await batcher.add(message, len(message.data))
            finally:
                del held[id(message)]

        async def keep_holding() -> None:
            for message in list(held.values()):
                await message.in_progress()

        self.every(f"{consumer.name} hold", streams.ACK_WAIT / 4, keep_holding)
        self._consumers.append(consumer)

    def serve(self, app: Any, port: int, unread_seconds: float = 0) -> None:
        """With `unread_seconds`, the kernel ends a connection that is not read for so long."""
        host = self.settings.host
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            raise WrongUse(f"cannot listen on {host}:{port}: {error.strerror}") from error
        if unread_seconds and hasattr(socket, "TCP_USER_TIMEOUT"):
            milliseconds = int(unread_seconds * 1000)
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        # The access log would show tokens in URLs.
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            access_log=False,
            log_level="critical",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        server = _Server(config)
        self._servers.append((server, asyncio.create_task(server.serve([listener]))))


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Runtime]:
    runtime = Runtime(settings)
    try:
        yield runtime
    finally:
        await runtime.stop()
