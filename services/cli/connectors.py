"""arrivals connector and arrivals key."""

import asyncio
import tomllib
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import click
import httpx

from arrivals.services.cli.command import FEED, Invocation, Parsed, group, listing, read_text, table
from arrivals.services.connectors import polling
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.connectors import health, managing
from arrivals.shared.connectors.config import parse_config
from arrivals.shared.connectors.link import Link
from arrivals.shared.feeds import keys
from arrivals.shared.model.states import Reach
from arrivals.shared.store import connectors
from arrivals.shared.store.connectors import Probe


def _read_toml(path: str) -> dict[str, Any]:
    parse_config(given := tomllib.loads(read_text(path)))
    return given


def _report_probe(invocation: Invocation, found: Probe) -> int:
    invocation.report(found, listing(found))
    return int(found.state is not Reach.OK)


@group
def connector() -> None:
    """A connector pulls a feed's data from an API."""


@connector.command()
@FEED
@click.option(
    "--config", "given", required=True, type=Parsed("file", _read_toml), help="A TOML file."
)
async def add(invocation: Invocation, name: str, given: dict[str, Any]) -> None:
    """Add a feed's connector, or replace its configuration. The file is not needed afterwards."""
    added = await managing.add(invocation, name, given, now=utc_now())
    then = f"arrivals connector {'probe' if added.state is Reach.UNPROBED else 'authorize'} {name}"
    values = {"feed": name, "provider": added.shown, "next_command": then}
    invocation.report(values, f"Added. Next: {then}")


@connector.command()
@FEED
async def probe(invocation: Invocation, name: str) -> int:
    """Make one small, real read. Exits 1 unless the state is ok."""
    return _report_probe(invocation, await health.probe(await managing.linked(invocation, name)))


async def _await_redirect(link: Link, redirect_uri: str, listening: Callable[[], None]) -> str:
    address, came = urlsplit(redirect_uri), asyncio.Queue[str]()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            target = (await reader.readuntil(b"\r\n\r\n")).split(b" ")[1].decode(errors="replace")
        except (EOFError, OSError, IndexError):  # browsers open connections that they never use
            return writer.close()
        if expected := link.expects(httpx.QueryParams(target.partition("?")[2])):
            came.put_nowait(target)
        status = b"200 OK" if expected else b"400 Bad Request"
        writer.write(b"HTTP/1.1 %s\r\nConnection: close\r\n\r\nReturn to the terminal.\n" % status)
        return writer.close()

    try:
        server = await asyncio.start_server(answer, "127.0.0.1", address.port or 80)
    except OSError as error:
        raise WrongUse(f"cannot listen at {redirect_uri}; use --no-wait") from error
    listening()
    try:
        return await asyncio.wait_for(came.get(), 600)
    except TimeoutError:
        raise WrongUse("no browser came back within ten minutes") from None
    finally:
        server.close()


@connector.command()
@FEED
@click.option(
    "--redirected", metavar="URL", help="Finish with the address that the browser ended at."
)
@click.option("--no-wait", is_flag=True, help="Only print where to go.")
async def authorize(
    invocation: Invocation, name: str, redirected: str | None, no_wait: bool
) -> int:
    """Get tokens by letting the person agree in a browser."""
    link = await managing.linked(invocation, name)
    if not redirected:
        url = await link.begin_authorization()
        back = link.config.oauth.redirect_uri if link.config.oauth else ""
        prompt = f"Open {url}\nOr finish with: arrivals connector authorize {name} --redirected URL"
        if no_wait or not back.startswith(("http://127.0.0.1", "http://localhost")):
            invocation.report({"url": url}, prompt)
            return 0
        redirected = await _await_redirect(link, back, lambda: invocation.tell(prompt))
    return _report_probe(invocation, await managing.finish_authorizing(link, redirected))


@connector.command()
@FEED
async def run(invocation: Invocation, name: str) -> int:
    """Poll now. Exits 1 if the source fails, or reports new items and none is stored."""
    found = await polling.poll_now(invocation, name)
    invocation.report(found, listing(found))
    return int(found.outcome is not Reach.OK)


@connector.command()
@FEED
async def show(invocation: Invocation, name: str) -> None:
    """Show the latest probes and runs."""
    connection = await invocation.database()
    state = (await connectors.read(connection, name)).state
    probes = await connectors.probes(connection, name, 10)
    runs = await connectors.runs(connection, name, 10)
    text = "\n\n".join(filter(None, (state, table(probes), table(runs))))
    invocation.report({"state": state, "probes": probes, "runs": runs}, text)


@connector.command("list")
@click.option("--reauthorize", is_flag=True, help="Only those that wait for a person.")
async def list_(invocation: Invocation, reauthorize: bool) -> None:
    """List connectors with the state of their last real read."""
    found = [
        {"feed": e.feed, "provider": e.shown, "state": e.state, "read_until": e.read_until}
        for e in await connectors.listed(await invocation.database())
        if not reauthorize or e.state is Reach.REAUTHORIZE
    ]
    invocation.report_rows(found, empty="No connectors.")


@connector.command()
@FEED
async def remove(invocation: Invocation, name: str) -> None:
    """Remove a connector and its tokens. The feed and its data stay."""
    await managing.remove(invocation, name, now=utc_now())
    invocation.report({"removed": name}, f"Removed the connector of {name}.")


@group
def key() -> None:
    """The keys that seal tokens, alert routes and archives' URLs in the database."""


@key.command()
async def new(invocation: Invocation) -> None:
    """Print a new key, to put first in ARRIVALS_KEYS."""
    made = home.new_key()
    invocation.report({"key": made}, made)


@key.command()
async def rotate(invocation: Invocation) -> None:
    """Seal every secret with the newest key. A home makes one, and then drops the old."""
    count = await keys.rotate_key(invocation)
    invocation.report({"resealed": count}, f"Sealed {count} secrets with the newest key.")
