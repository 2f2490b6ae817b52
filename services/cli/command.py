"""What every command shares: connections, --json, output and exit status."""

import asyncio
import functools
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

import click
import msgspec
import pydantic
import uvloop
from nats.aio.client import Client

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home, timestamps
from arrivals.shared.base.durations import parse_duration
from arrivals.shared.base.errors import BadData, Invalid, Unavailable, WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import connection as broker
from arrivals.shared.broker.log import Log
from arrivals.shared.store import database
from arrivals.shared.store.database import Connection

_CANNOT: tuple[type[Exception], ...] = (WrongUse, *OUTAGES)


class Invocation:
    """One run of a command. It connects only to what the command asks for."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.stack = AsyncExitStack()
        self._client: Client | None = None
        self._connection: Connection | None = None
        secrets = os.getenv("ARRIVALS_SECRETS") or None
        try:
            self.environment = Settings(_secrets_dir=secrets)  # type: ignore[call-arg]
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise WrongUse(f"ARRIVALS_{str(first['loc'][0]).upper()}: {first['msg']}") from error

    @functools.cached_property
    def settings(self) -> Settings:
        return home.locate(self.environment)

    async def client(self) -> Client:
        if self._client is None:
            connecting = broker.connect(home.nats_url(self.settings))
            self._client = await self.stack.enter_async_context(connecting)
        return self._client

    async def log(self) -> Log:
        return Log(await self.client())

    async def database(self) -> Connection:
        if self._connection is None:
            connecting = database.connect(home.database_url(self.settings), database.UNHURRIED)
            try:
                self._connection = await self.stack.enter_async_context(connecting)
            except OUTAGES as error:
                raise Unavailable(f"cannot reach PostgreSQL: {error or 'timed out'}") from error
        return self._connection

    def report(self, value: object, text: Callable[[], str] | str) -> None:
        if self.as_json:
            sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
            sys.stdout.buffer.flush()
        elif shown := text if isinstance(text, str) else text():
            click.echo(shown)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several of click's decorators as one, in the order given."""
    return lambda command: functools.reduce(lambda c, each: each(c), reversed(decorators), command)


def tell(message: str) -> None:
    """For the person, not for a program reading the output."""
    click.echo(message, err=True)


@asynccontextmanager
async def showing(line: Callable[[], str]) -> AsyncIterator[None]:
    """Progress on standard error: in place on a terminal, else a line every few seconds."""
    terminal = sys.stderr.isatty()

    async def show() -> None:
        while True:
            await asyncio.sleep(0.5 if terminal else 3)
            click.echo(f"\r\x1b[K{line()}" if terminal else line(), nl=not terminal, err=True)

    task = asyncio.create_task(show())
    try:
        yield
    finally:
        task.cancel()
        if terminal:
            click.echo("\r\x1b[K", nl=False, err=True)


def _fail(status: int, message: str) -> NoReturn:
    tell(f"arrivals: {message}")
    sys.exit(status)


def invoked(body: Callable[..., Awaitable[int | None]]) -> Callable[..., None]:
    """Make a click callback of a coroutine that takes an `Invocation` and may return a status."""

    async def run(as_json: bool, arguments: dict[str, Any]) -> int | None:
        invocation = Invocation(as_json)
        async with invocation.stack:
            return await body(invocation, **arguments)

    @click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
    @functools.wraps(body)
    def callback(as_json: bool, **arguments: Any) -> None:
        try:
            status = uvloop.run(run(as_json, arguments))
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = 0
        except (KeyboardInterrupt, asyncio.CancelledError):
            status = 130
        except BadData as error:
            _fail(1, str(error))
        except _CANNOT as error:
            _fail(2, str(error) or "the broker or the database did not answer in time")
        sys.exit(status or 0)

    return callback


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(headings), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def listing(values: dict[str, Any]) -> str:
    width = max(map(len, values))
    return "\n".join(f"{name:{width}}  {_cell(value)}" for name, value in values.items())


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, datetime):
        return timestamps.rfc3339(value)
    return inert(str(value))


def inert(text: str) -> str:
    """A sender's text with nothing left in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


class Parsed(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """An option's value, read by one of our own parsers."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except (WrongUse, Invalid, ValueError) as error:
            self.fail(str(error), param, ctx)


def _moment(text: str, direction: int) -> datetime:
    """A timestamp, in UTC unless it says otherwise, or a duration counted from now."""
    if text[-1:].isalpha() and ":" not in text and "-" not in text:
        return timestamps.utc_now() + direction * timedelta(seconds=parse_duration(text))
    parsed = timestamps.parse(text, "time")
    if isinstance(parsed, datetime):
        parsed = timestamps.micros(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))
    return timestamps.instant(timestamps.plausible(parsed, "time"))


def _zone(text: str) -> str:
    found = timestamps.find_zone(text)
    if found is None and text != "none":
        raise WrongUse(f"{text!r} is not an IANA zone such as Europe/Berlin, nor an offset")
    return found[0] if found else text


DURATION = Parsed("duration", parse_duration)
PAST = Parsed("time", lambda text: _moment(text, -1))
FUTURE = Parsed("time", lambda text: _moment(text, 1))
ZONE = Parsed("zone", _zone)
