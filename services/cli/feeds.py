"""arrivals feed: settings go to LOG and token hashes to the bucket, so PostgreSQL may be down."""

import asyncio
import io
import textwrap
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import click
from msgspec.structs import replace

from arrivals.schemas.log import FeedConfigured, Parsing, Pause, Watch
from arrivals.schemas.settings import Settings
from arrivals.services.cli.cadence_options import CadenceChange, cadence_options
from arrivals.services.cli.command import (
    FUTURE,
    ZONE,
    Invocation,
    invoked,
    listing,
    options,
    table,
    tell,
)
from arrivals.services.cli.mappings import MAPPING
from arrivals.shared import alerting, app_setup, home
from arrivals.shared.broker import settings_history, subjects
from arrivals.shared.broker.access import Access, FeedAccess, hashed, new_token
from arrivals.shared.broker.connection import disconnect_collectors
from arrivals.shared.broker.settings_history import SettingsHistory
from arrivals.shared.cadence import watch_in_words
from arrivals.shared.errors import WrongUse
from arrivals.shared.formats.registry import find_format, parser_version
from arrivals.shared.incidents import by_scope, routed
from arrivals.shared.names import check_feed
from arrivals.shared.outages import OUTAGES
from arrivals.shared.store import feeds, status
from arrivals.shared.timestamps import utc_now


@click.group()
def feed() -> None:
    """A feed is one source for one person, named person.name."""


_settings_options = options(
    click.argument("name", metavar="FEED"),
    click.option("--format", "format_name", help="native by default."),
    click.option("--mapping", type=MAPPING, help="A TOML file; implies mapped."),
    click.option("--zone", type=ZONE, help="For times without an offset, or none."),
    cadence_options,
)


def no_such_feed(name: str) -> WrongUse:
    return WrongUse(f"there is no feed named {name}; see arrivals feed list")


def changed_parsing(
    before: Parsing, format_name: str | None, zone: str | None, mapping: str | None
) -> Parsing:
    name = find_format(format_name or "mapped").name if format_name or mapping else before.format
    if mapping and name != "mapped":
        raise WrongUse("--mapping goes with --format mapped")
    zone = None if zone == "none" else zone or before.zone
    after = replace(before, format=name, zone=zone, mapping=mapping or before.mapping)
    return before if after == before else replace(after, revision=before.revision + 1)


async def _changed_watch(
    invocation: Invocation, cadence: dict[str, Any]
) -> Callable[[Watch], Watch]:
    change = CadenceChange(**cadence)
    if change.metric:
        history = await SettingsHistory.of_feed(await invocation.log(), None)
        if change.metric not in history.layer("").metrics:
            raise WrongUse(f"{change.metric!r} is not in the catalogue; see arrivals metric list")
    return lambda watch: change.applied(watch, now=utc_now())


async def _configure(
    invocation: Invocation, name: str, change: Callable[[FeedConfigured | None], FeedConfigured]
) -> FeedConfigured:
    event = await settings_history.configure(await invocation.log(), check_feed(name), change)
    # Commit does this too, but status should know the feed even when commit is not running.
    with suppress(WrongUse, *OUTAGES):
        async with asyncio.timeout(1):
            await feeds.configure(await invocation.database(), [event])
    return event


async def change_settings(
    invocation: Invocation, name: str, **changes: Callable[[Any], Any]
) -> FeedConfigured:
    def change(before: FeedConfigured | None) -> FeedConfigured:
        if before is None:
            raise no_such_feed(name)
        fields = {field: update(getattr(before, field)) for field, update in changes.items()}
        return replace(before, revision=before.revision + 1, **fields)

    event = await _configure(invocation, name, change)
    await Access(await invocation.client()).update_feed(
        name, lambda entry: entry and replace(entry, format=event.parsing.format)
    )
    return event


async def _change(invocation: Invocation, name: str, **changes: Callable[[Any], Any]) -> None:
    event = await change_settings(invocation, name, **changes)
    summary = {
        "feed": name,
        "format": event.parsing.format,
        "parser_version": parser_version(event.parsing),
        "zone": event.parsing.zone,
        "cadence": watch_in_words(event.watch, None),
        "pauses": list(event.watch.pauses),
    }
    pauses = ", ".join(f"{p.start:%F %R} to {p.end or 'resume'}" for p in event.watch.pauses)
    invocation.report(summary, listing(summary | {"pauses": pauses or None}))


def credentials(settings: Settings, name: str, token: str) -> dict[str, str]:
    base = settings.public_url or f"http://{home.reachable(settings.host)}:{settings.port}"
    broker = urlsplit(settings.public_nats_url or home.nats_url(settings).split(",")[0])
    host = broker.hostname or ""
    if not settings.public_nats_url and settings.public_url and settings.host != "127.0.0.1":
        host = urlsplit(settings.public_url).hostname or host
    address = f"{home.reachable(host)}:{broker.port or 4222}"
    return {
        "feed": name,
        "url": f"{base.rstrip('/')}/v1/ingest/{name}",
        "token": token,
        "subject": subjects.DIRECT + name,
        "nats_url": f"{broker.scheme}://{name}:{token}@{address}",
        "inbox_prefix": subjects.inbox_prefix(name),
    }


def _report_credentials(invocation: Invocation, name: str, token: str, format_name: str) -> None:
    values = credentials(invocation.settings, name, token)
    apps = app_setup.apps(format_name, name, values["url"], token)
    blocks = [listing(values)]
    for app in apps:
        blocks.append(f"{app.name}:\n" + textwrap.indent(listing(app.settings), "  "))
        if app.link and not invocation.as_json:
            import segno

            code = io.StringIO()
            segno.make(app.link, error="l").terminal(code, compact=True, border=2)
            blocks.append(f"Or scan this with the phone:\n{code.getvalue()}{app.link}")
    invocation.report(
        values | {"apps": apps}, "\n\n".join([*blocks, "The token is not shown again."])
    )
    if apps and (warning := app_setup.reach_warning(values["url"])):
        tell(warning)


@feed.command()
@_settings_options
@invoked
async def add(
    invocation: Invocation,
    name: str,
    format_name: str | None,
    zone: str | None,
    mapping: str | None,
    **cadence: Any,
) -> None:
    """Add a feed, and print where and how to send its data."""
    access, token = Access(await invocation.client()), new_token()
    exists = WrongUse(f"{name} exists already; see feed set and feed rotate-token")
    if await access.feed(check_feed(name)):
        raise exists
    parsing = replace(changed_parsing(Parsing(), format_name, zone, mapping), revision=1)
    watch = (await _changed_watch(invocation, cadence))(Watch())

    def first_settings(left_over: FeedConfigured | None) -> FeedConfigured:
        revision = left_over.revision + 1 if left_over else 1
        return FeedConfigured(name, revision, utc_now(), parsing, watch)

    def first_token(entry: FeedAccess | None) -> FeedAccess:
        if entry:
            raise exists
        return FeedAccess(parsing.format, (hashed(token),))

    # Settings first: no delivery may come before them.
    await _configure(invocation, name, first_settings)
    await access.update_feed(name, first_token)
    _report_credentials(invocation, name, token, parsing.format)
    if not routed(by_scope(await alerting.mirrored(await invocation.client())), name):
        tell(alerting.NO_ROUTE)


@feed.command("set")
@_settings_options
@invoked
async def set_(
    invocation: Invocation,
    name: str,
    format_name: str | None,
    zone: str | None,
    mapping: str | None,
    **cadence: Any,
) -> None:
    """Change a feed. Earlier deliveries keep their rows until you replay them."""
    await _change(
        invocation,
        name,
        parsing=lambda before: changed_parsing(before, format_name, zone, mapping),
        watch=await _changed_watch(invocation, cadence),
    )


@feed.command("list")
@invoked
async def list_(invocation: Invocation) -> None:
    """List feeds with their settings."""
    found = await status.described(await invocation.database())
    rows = [(e.feed, e.format, e.zone, watch_in_words(e.watch, e.learned)) for e in found]
    invocation.report(found, lambda: table(("FEED", "FORMAT", "ZONE", "CADENCE"), rows))


@feed.command()
@click.argument("name", metavar="FEED")
@click.option("--from", "start", type=FUTURE, help="Plan the pause for later.")
@click.option("--until", "end", type=FUTURE, help="A time or a duration. Else until resumed.")
@invoked
async def pause(
    invocation: Invocation, name: str, start: datetime | None, end: datetime | None
) -> None:
    """Silence a feed's alerts. Its data is still accepted."""
    now = utc_now()
    planned = Pause(start or now, end)
    if end and end <= max(planned.start, now):
        raise WrongUse("--until must be in the future, and after --from")

    def paused(watch: Watch) -> Watch:
        others = [each for each in watch.pauses if each.end is None or each.end > now]
        return replace(watch, pauses=(*(e for e in others if start or e.start > now), planned))

    await _change(invocation, name, watch=paused)


@feed.command()
@click.argument("name", metavar="FEED")
@click.option("--planned", is_flag=True, help="Also cancel pauses that have not begun.")
@invoked
async def resume(invocation: Invocation, name: str, planned: bool) -> None:
    """End a pause."""

    def resumed(watch: Watch) -> Watch:
        later = () if planned else tuple(e for e in watch.pauses if e.start > utc_now())
        return replace(watch, pauses=later)

    await _change(invocation, name, watch=resumed)


@feed.command("rotate-token")
@click.argument("name", metavar="FEED")
@click.option("--now", "at_once", is_flag=True, help="Revoke the old token at once.")
@invoked
async def rotate_token(invocation: Invocation, name: str, at_once: bool) -> None:
    """Make a new token. The old one works until the new one is first used."""
    client, token = await invocation.client(), new_token()

    def rotated(entry: FeedAccess | None) -> FeedAccess:
        if entry is None:
            raise no_such_feed(name)
        return entry.with_token(token, alone=at_once)

    await Access(client).update_feed(check_feed(name), rotated)
    if at_once:
        await disconnect_collectors(client, name)
    entry = await Access(client).feed(name)
    _report_credentials(invocation, name, token, entry.format if entry else "")
