"""What every command shares: connections, --json, output and exit status."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial, reduce
from pathlib import Path
from typing import Any, NoReturn

import click
import msgspec
import pydantic
import uvloop

from arrivals.schemas.settings import Settings
from arrivals.shared.base import timestamps
from arrivals.shared.base.durations import parse_duration
from arrivals.shared.base.errors import BadData, Invalid, WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.hosting.connections import Connections

_TOLD: tuple[type[Exception], ...] = (BadData, WrongUse, *OUTAGES)


class Invocation(Connections):
    """One run of a command, with a terminal or a program to report to."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        secrets = os.getenv("ARRIVALS_SECRETS") or None
        try:
            super().__init__(Settings(_secrets_dir=secrets))  # type: ignore[call-arg]
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise WrongUse(f"ARRIVALS_{str(first['loc'][0]).upper()}: {first['msg']}") from error

    def report(self, value: object, text: Callable[[], str] | str) -> None:
        if self.as_json:
            click.echo(msgspec.json.encode(value))
        elif shown := text if isinstance(text, str) else text():
            click.echo(shown)

    def report_rows(self, rows: Sequence[Any], *keys: str, empty: str = "") -> None:
        """As a table of these keys, or of all."""
        self.report(rows, lambda: table(rows, *keys) or empty)

    def tell(self, message: str) -> None:
        click.echo(message, err=True)

    @asynccontextmanager
    async def showing(self, line: Callable[[], str]) -> AsyncIterator[None]:
        """On standard error: in place on a terminal, else a line every few seconds."""

        async def keep_telling() -> None:
            while True:
                await asyncio.sleep(3)
                self.tell(inert(line()))

        with ExitStack() as stack:
            if sys.stderr.isatty():
                from rich import console, live, text  # 50 ms that most commands need not spend

                shown = live.Live(
                    get_renderable=lambda: text.Text(inert(line())), transient=True,
                    console=console.Console(stderr=True), redirect_stdout=False,
                )  # fmt: skip
                stack.enter_context(shown)
            else:
                stack.callback(asyncio.create_task(keep_telling()).cancel)
            yield


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several of click's decorators as one, in the order given."""
    return lambda command: reduce(lambda c, each: each(c), reversed(decorators), command)


class Command(click.Command):
    """Its function is a coroutine that takes an `Invocation` and may return an exit status."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(click.Option(["--json"], is_flag=True, help="Report as JSON."))

    async def _run(self, json: bool, **arguments: Any) -> int | None:
        assert self.callback is not None
        async with Invocation(json) as invocation:
            return await self.callback(invocation, **arguments)  # type: ignore[no-any-return]

    def invoke(self, ctx: click.Context) -> NoReturn:
        try:
            status = uvloop.run(self._run(**ctx.params))
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = 0
        except (KeyboardInterrupt, asyncio.CancelledError):
            status = 130
        except _TOLD as error:
            message = str(error) or "the broker or the database did not answer in time"
            click.echo(f"arrivals: {message}", err=True)
            status = 1 if isinstance(error, BadData) else 2
        sys.exit(status or 0)


class Group(click.Group):
    command_class = Command


command = partial(click.command, cls=Command)
group = click.group(cls=Group)
FEED = click.argument("name", metavar="FEED")


def _fields(row: Any) -> dict[str, Any]:
    return row if isinstance(row, dict) else msgspec.structs.asdict(row)


def table(rows: Iterable[Any], *keys: str) -> str:
    """Of dicts or structs. Rich takes 3 s over 10,000 feeds, and wraps what scripts would cut."""
    found = list(map(_fields, rows))
    keys = keys or tuple(found[0] if found else ())
    cells = [[key.upper().replace("_", " ") for key in keys]] if found else []
    cells += [[_cell(row[key]) for key in keys] for row in found]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def listing(row: Any) -> str:
    width = max(map(len, values := _fields(row)))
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


def read_text(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise WrongUse(f"cannot read {path}: {error}") from error


DURATION = Parsed("duration", parse_duration)
PAST = Parsed("time", lambda text: _moment(text, -1))
FUTURE = Parsed("time", lambda text: _moment(text, 1))
ZONE = Parsed("zone", _zone)
