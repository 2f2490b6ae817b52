"""arrivals feed."""

import io
import textwrap
from datetime import datetime
from typing import Any

import click
from msgspec.structs import asdict

from arrivals.schemas.log import FeedConfigured, Pause
from arrivals.services.cli.cadence_options import cadence_options
from arrivals.services.cli.command import (
    FEED,
    FUTURE,
    ZONE,
    Invocation,
    group,
    listing,
    options,
    table,
)
from arrivals.services.cli.mappings import MAPPING
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.feeds import alerting, settings, tokens
from arrivals.shared.feeds.app_setup import Credentials, reach_warning
from arrivals.shared.feeds.changes import CadenceChange, ParsingChange
from arrivals.shared.formats.registry import parser_version
from arrivals.shared.instance import copies
from arrivals.shared.model.cadence import watch_in_words
from arrivals.shared.model.incidents import by_scope, routed
from arrivals.shared.store import status


@group
def feed() -> None:
    """A feed is one source for one person, named person.name."""


_settings_options = options(
    FEED,
    click.option("--format", help="native by default."),
    click.option("--mapping", type=MAPPING, help="A TOML file; implies mapped."),
    click.option("--zone", type=ZONE, help="For times without an offset, or none."),
    cadence_options,
)


def _changes(given: dict[str, Any]) -> tuple[ParsingChange, CadenceChange]:
    return ParsingChange(*map(given.pop, ("format", "zone", "mapping"))), CadenceChange(**given)


def _report_settings(invocation: Invocation, event: FeedConfigured) -> None:
    summary = {
        "feed": event.feed,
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


def _report_credentials(invocation: Invocation, given: Credentials) -> None:
    blocks = [listing({key: value for key, value in asdict(given).items() if key != "apps"})]
    for app in given.apps:
        blocks.append(f"{app.name}:\n" + textwrap.indent(listing(app.settings), "  "))
        if app.link and not invocation.as_json:
            import segno

            code = io.StringIO()
            segno.make(app.link, error="l").terminal(code, compact=True, border=2)
            blocks.append(f"Or scan this with the phone:\n{code.getvalue()}{app.link}")
    invocation.report(given, "\n\n".join([*blocks, "The token is not shown again."]))
    if given.apps and (warning := reach_warning(given.url)):
        invocation.tell(warning)


@feed.command()
@_settings_options
async def add(invocation: Invocation, name: str, **given: Any) -> None:
    """Add a feed, and print where and how to send its data."""
    added = await settings.add_feed(invocation, name, *_changes(given), now=utc_now())
    _report_credentials(invocation, added)
    if not routed(by_scope(await copies.routes(await invocation.client())), name):
        invocation.tell(alerting.NO_ROUTE)


@feed.command("set")
@_settings_options
async def set_(invocation: Invocation, name: str, **given: Any) -> None:
    """Change a feed. Earlier deliveries keep their rows until you replay them."""
    event = await settings.set_feed(invocation, name, *_changes(given), now=utc_now())
    _report_settings(invocation, event)


@feed.command("list")
async def list_(invocation: Invocation) -> None:
    """List feeds with their settings."""
    found = await status.described(await invocation.database())
    rows = (asdict(each) | {"cadence": watch_in_words(each.watch, each.learned)} for each in found)
    invocation.report(found, lambda: table(rows, "feed", "format", "zone", "cadence") or "None.")


@feed.command()
@FEED
@click.option("--from", "start", type=FUTURE, help="Plan the pause for later.")
@click.option("--until", "end", type=FUTURE, help="A time or a duration. Else until resumed.")
async def pause(
    invocation: Invocation, name: str, start: datetime | None, end: datetime | None
) -> None:
    """Silence a feed's alerts. Its data is still accepted."""
    now = utc_now()
    event = await settings.pause(invocation, name, Pause(start or now, end), now=now)
    _report_settings(invocation, event)


@feed.command()
@FEED
@click.option("--planned", is_flag=True, help="Also cancel pauses that have not begun.")
async def resume(invocation: Invocation, name: str, planned: bool) -> None:
    """End a pause."""
    event = await settings.resume(invocation, name, planned=planned, now=utc_now())
    _report_settings(invocation, event)


@feed.command("end-metric")
@FEED
@click.argument("metrics", metavar="METRIC...", nargs=-1, required=True)
async def end_metric(invocation: Invocation, name: str, metrics: tuple[str, ...]) -> None:
    """Say that a feed will not send these metrics any more. Their rows stay."""
    _report_settings(
        invocation, await settings.end_metrics(invocation, name, metrics, now=utc_now())
    )


@feed.command("rotate-token")
@FEED
@click.option("--now", "at_once", is_flag=True, help="Revoke the old token at once.")
async def rotate_token(invocation: Invocation, name: str, at_once: bool) -> None:
    """Make a new token. The old one works until the new one is first used."""
    _report_credentials(invocation, await tokens.rotate_token(invocation, name, at_once=at_once))
