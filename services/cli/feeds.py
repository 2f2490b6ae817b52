"""arrivals feed: settings go to LOG and token hashes to the bucket, so PostgreSQL may be down."""

import asyncio
import io
import textwrap
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import click
from msgspec.structs import replace

from arrivals.schemas.log import FeedConfigured, Parsing, Pause, Watch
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
from arrivals.shared.base.errors import WrongUse, no_such_feed
from arrivals.shared.base.names import check_feed
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.broker.access import Access, FeedAccess, hashed, new_token
from arrivals.shared.broker.connection import disconnect_collectors
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.feeds import alerting, app_setup
from arrivals.shared.feeds import settings as feed_settings
from arrivals.shared.formats.registry import find_format, parser_version
from arrivals.shared.model.cadence import watch_in_words, with_pause
from arrivals.shared.model.incidents import by_scope, routed
from arrivals.shared.store import status
from arrivals.shared.store.database import Connection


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
        timeline = await Timeline.of_feed(await invocation.log(), None)
        if change.metric not in timeline.layer("").metrics:
            raise WrongUse(f"{change.metric!r} is not in the catalogue; see arrivals metric list")
    return lambda watch: change.applied(watch, now=utc_now())


async def _database(invocation: Invocation) -> Connection | None:
    with suppress(WrongUse, *OUTAGES):
        return await asyncio.wait_for(invocation.database(), 1)
    return None


async def change_settings(
    invocation: Invocation, name: str, **changes: Callable[[Any], Any]
) -> FeedConfigured:
    return await feed_settings.change(
        await invocation.log(), await _database(invocation), check_feed(name), **changes
    )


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
    pauses = ", ".join(
        f"{rfc3339(p.start)} to {rfc3339(p.end) if p.end else 'resume'}" for p in event.watch.pauses
    )
    invocation.report(summary, listing(summary | {"pauses": pauses or None}))


def _report_credentials(invocation: Invocation, name: str, token: str, format_name: str) -> None:
    values = app_setup.credentials(invocation.settings, name, token)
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
    await feed_settings.configure(
        await invocation.log(), name, first_settings, await _database(invocation)
    )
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
    await _change(invocation, name, watch=lambda watch: with_pause(watch, planned, now=now))


@feed.command()
@click.argument("name", metavar="FEED")
@click.option("--planned", is_flag=True, help="Also cancel pauses that have not begun.")
@invoked
async def resume(invocation: Invocation, name: str, planned: bool) -> None:
    """End a pause."""
    await _change(
        invocation,
        name,
        watch=lambda watch: (
            replace(watch, pauses=()) if planned else with_pause(watch, None, now=utc_now())
        ),
    )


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
