"""arrivals connector and arrivals key."""

import asyncio
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import httpx
import msgspec

from arrivals.services.cli.command import Invocation, Parsed, invoked, listing, table, tell
from arrivals.services.cli.feeds import change_settings, changed_parsing
from arrivals.services.connectors import polling
from arrivals.shared.base import home
from arrivals.shared.base.errors import BadData, WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.connectors import health
from arrivals.shared.connectors.config import parse_config
from arrivals.shared.connectors.link import Link, Resources
from arrivals.shared.connectors.oauth import Secrets, configured
from arrivals.shared.feeds import alerting
from arrivals.shared.model.states import Kind, Reach
from arrivals.shared.store import connectors, database, feeds, incidents

_FEED = click.argument("name", metavar="FEED")


def _read_toml(path: str) -> dict[str, Any]:
    try:
        given = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise WrongUse(f"cannot read {path}: {error}") from error
    parse_config(given)
    return given


@click.group()
def connector() -> None:
    """A connector pulls a feed's data from an API."""


async def _link(invocation: Invocation, name: str) -> Link:
    settings = invocation.settings
    pool = await database.pool(home.database_url(settings), 2)
    invocation.stack.callback(pool.terminate)
    resources = Resources.of(settings, pool)
    invocation.stack.push_async_callback(resources.finish)
    return await Link.load(resources, name)


@connector.command()
@_FEED
@click.option(
    "--config", "given", required=True, type=Parsed("file", _read_toml), help="A TOML file."
)
@invoked
async def add(invocation: Invocation, name: str, given: dict[str, Any]) -> None:
    """Add a feed's connector, or replace its configuration. The file is not needed afterwards."""
    connection, config, sealer = (
        await invocation.database(),
        parse_config(given),
        Sealer(invocation.settings),
    )
    await feeds.read(connection, name)
    if config.mapping:
        await change_settings(
            invocation, name, parsing=lambda old: changed_parsing(old, None, None, config.mapping)
        )
    await connectors.lock_tokens(connection, name)
    old = None
    with suppress(WrongUse, BadData):  # there is none yet, or its key is lost
        sealed = (await connectors.read(connection, name)).sealed
        old = msgspec.json.decode(sealer.open(sealed), type=Secrets)
    held = configured(given, old)
    sealed = sealer.seal(msgspec.json.encode(held).decode())
    needs_tokens = config.oauth and not (held.access_token or held.refresh_token)
    asked = ("provider", "url", "params", "window")
    rewind = old is None or any(old.given.get(each) != given.get(each) for each in asked)
    async with connection.transaction():
        await connectors.put(connection, name, config.shown, sealed, rewind=rewind, now=utc_now())
        if needs_tokens:
            await connectors.set_state(connection, name, Reach.REAUTHORIZE, 0, None, None)
    then = f"arrivals connector {'authorize' if needs_tokens else 'probe'} {name}"
    invocation.report(
        {"feed": name, "provider": config.shown, "next_command": then}, f"Added. Next: {then}"
    )


async def _report_probe(invocation: Invocation, link: Link) -> int:
    found = await health.probe(link)
    invocation.report(found, listing(msgspec.structs.asdict(found)))
    return int(found.state is not Reach.OK)


@connector.command()
@_FEED
@invoked
async def probe(invocation: Invocation, name: str) -> int:
    """Make one small, real read. Exits 1 unless the state is ok."""
    return await _report_probe(invocation, await _link(invocation, name))


async def _await_redirect(link: Link, redirect_uri: str, prompt: str) -> httpx.QueryParams:
    address, came = urlsplit(redirect_uri), asyncio.Queue[httpx.QueryParams]()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            target = (await reader.readuntil(b"\r\n\r\n")).split(b" ")[1].decode(errors="replace")
        except (EOFError, OSError, IndexError):  # browsers open connections that they never use
            return writer.close()
        returned = httpx.QueryParams(target.partition("?")[2])
        if link.expects(returned):
            came.put_nowait(returned)
        status = b"200 OK" if link.expects(returned) else b"400 Bad Request"
        writer.write(b"HTTP/1.1 %s\r\nConnection: close\r\n\r\nReturn to the terminal.\n" % status)
        return writer.close()

    try:
        server = await asyncio.start_server(answer, "127.0.0.1", address.port or 80)
    except OSError as error:
        raise WrongUse(f"cannot listen at {redirect_uri}; use --no-wait") from error
    tell(prompt)
    try:
        return await asyncio.wait_for(came.get(), 600)
    except TimeoutError:
        raise WrongUse("no browser came back within ten minutes") from None
    finally:
        server.close()


@connector.command()
@_FEED
@click.option(
    "--redirected", metavar="URL", help="Finish with the address that the browser ended at."
)
@click.option("--no-wait", is_flag=True, help="Only print where to go.")
@invoked
async def authorize(
    invocation: Invocation, name: str, redirected: str | None, no_wait: bool
) -> int:
    """Get tokens by letting the person agree in a browser."""
    link = await _link(invocation, name)
    if redirected:
        returned = httpx.QueryParams(urlsplit(redirected).query)
    else:
        url = await link.begin_authorization()
        back = link.config.oauth.redirect_uri if link.config.oauth else ""
        then = f"Or finish with: arrivals connector authorize {name} --redirected URL"
        if no_wait or not back.startswith(("http://127.0.0.1", "http://localhost")):
            invocation.report({"url": url}, f"Open {url}\n{then}")
            return 0
        returned = await _await_redirect(link, back, f"Open {url}\n{then}")
    await link.finish_authorization(returned)
    return await _report_probe(invocation, link)


@connector.command()
@_FEED
@invoked
async def run(invocation: Invocation, name: str) -> int:
    """Poll now. Exits 1 if the source fails, or reports new items and none is stored."""
    resources = (await _link(invocation, name)).resources
    while True:
        async with polling.leased(resources.pool, name) as lease:
            if lease:
                link = await Link.load(resources, name)
                found = await polling.Poll(link, await invocation.log(), lease).run()
                invocation.report(found, listing(msgspec.structs.asdict(found)))
                return int(found.outcome is not Reach.OK)
        await asyncio.sleep(0.2)


@connector.command()
@_FEED
@invoked
async def show(invocation: Invocation, name: str) -> None:
    """Show the latest probes and runs."""
    connection = await invocation.database()
    state = (await connectors.read(connection, name)).state
    probes, runs = (
        await connectors.probes(connection, name, 10),
        await connectors.runs(connection, name, 10),
    )
    tables = [
        table(
            [field.upper() for field in rows[0].__struct_fields__],
            map(msgspec.structs.astuple, rows),
        )
        for rows in (probes, runs)
        if rows
    ]
    invocation.report(
        {"state": state, "probes": probes, "runs": runs}, "\n\n".join([state, *tables])
    )


@connector.command("list")
@click.option("--reauthorize", is_flag=True, help="Only those that wait for a person.")
@invoked
async def list_(invocation: Invocation, reauthorize: bool) -> None:
    """List connectors with the state of their last real read."""
    found = [
        {
            "feed": each.feed,
            "provider": each.shown,
            "state": each.state,
            "read_until": each.read_until,
        }
        for each in await connectors.listed(await invocation.database())
        if not reauthorize or each.state is Reach.REAUTHORIZE
    ]
    invocation.report(
        found, table(("FEED", "PROVIDER", "STATE", "READ UNTIL"), (list(e.values()) for e in found))
    )


@connector.command()
@_FEED
@invoked
async def remove(invocation: Invocation, name: str) -> None:
    """Remove a connector and its tokens. The feed and its data stay."""
    connection = await invocation.database()
    async with connection.transaction():
        await connectors.remove(connection, (await connectors.read(connection, name)).feed)
        for kind in (Kind.CONNECTOR, Kind.CONNECTOR_RUN, Kind.CONNECTOR_RETIRING):
            await incidents.report(connection, kind, name, None, now=utc_now())
    invocation.report({"removed": name}, f"Removed the connector of {name}.")


@click.group()
def key() -> None:
    """The keys that seal tokens, alert routes and archives' URLs in the database."""


@key.command()
@invoked
async def new(invocation: Invocation) -> None:
    """Print a new key, to put first in ARRIVALS_KEYS."""
    made = home.new_key()
    invocation.report({"key": made}, made)


@key.command()
@invoked
async def rotate(invocation: Invocation) -> None:
    """Seal every secret with the newest key. A home makes one, and then drops the old."""
    settings, connection = invocation.settings, await invocation.database()
    instance = home.own_instance(settings) if not settings.keys else None
    if instance:
        instance.keys.insert(0, home.new_key())
        home.write_instance(settings.home, instance)
    sealer = Sealer(settings)
    for _ in range(2):  # the second pass catches what was being sealed as the key changed
        count = await connectors.reseal(connection, lambda sealed: sealer.seal(sealer.open(sealed)))
    with suppress(*OUTAGES):
        await alerting.mirror(await invocation.client(), await incidents.routes(connection))
    if instance:
        del instance.keys[1:]
        home.write_instance(settings.home, instance)
    invocation.report({"resealed": count}, f"Sealed {count} secrets with the newest key.")
