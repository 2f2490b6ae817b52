"""arrivals alert and arrivals incidents."""

from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlsplit

import click

from arrivals.services.cli.command import DURATION, Invocation, invoked, table, tell
from arrivals.shared.base.durations import ago
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import check_person
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.feeds import alerting
from arrivals.shared.model.incidents import Alert, RouteKind
from arrivals.shared.store import feeds
from arrivals.shared.store import incidents as store


@click.group()
def alert() -> None:
    """Routes say who is told. URLs are Apprise's: ntfy, email, Slack, webhooks and more."""


async def _mirror(invocation: Invocation) -> None:
    with suppress(*OUTAGES):  # the watchdog does this too
        routes = await store.routes(await invocation.database())
        await alerting.mirror(await invocation.client(), routes)


async def _add(
    invocation: Invocation, kind: RouteKind, scope: str | None, shown: str, url: str
) -> None:
    connection, sealer = await invocation.database(), Sealer(invocation.settings)
    same = [
        each.id
        for each in await store.routes(connection)
        if (each.kind, each.scope) == (kind, scope) and sealer.open(each.sealed) == url
    ]
    number = (
        same[0] if same else await store.add_route(connection, kind, scope, shown, sealer.seal(url))
    )
    await _mirror(invocation)
    then = f" Try it with: arrivals alert test {number}" if kind == RouteKind.ALERT else ""
    invocation.report(
        {"id": number, "kind": kind, "scope": scope, "target": shown},
        f"Route {number} goes to {shown}.{then}",
    )


@alert.command()
@click.argument("url")
@click.option("--person", help="Only this person's feeds.")
@click.option("--feed", "name", help="Only this feed.")
@invoked
async def add(invocation: Invocation, url: str, person: str | None, name: str | None) -> None:
    """Send alerts to an Apprise URL, such as ntfys://ntfy.sh/TOPIC."""
    if person and name:
        raise WrongUse("give --person or --feed, not both")
    scope = (
        (await feeds.read(await invocation.database(), name)).name
        if name
        else person and check_person(person)
    )
    await _add(invocation, RouteKind.ALERT, scope, alerting.service_name(url), url)


@alert.command()
@click.argument("url")
@click.option("--feed", "name", help="Ping after this feed's fresh data, not for the watchdog.")
@invoked
async def ping(invocation: Invocation, url: str, name: str | None) -> None:
    """Add a dead man's switch: a URL, as Healthchecks gives, to GET while all is well."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise WrongUse("give an http:// or https:// URL")
    scope = (await feeds.read(await invocation.database(), name)).name if name else None
    await _add(invocation, RouteKind.PING, scope, f"{parts.scheme}://{parts.hostname}/…", url)


@alert.command("list")
@invoked
async def list_(invocation: Invocation) -> None:
    """List routes, with the alerts that wait for each."""
    connection = await invocation.database()
    unsent = await store.unsent(connection)
    found = [
        {"id": each.id, "kind": each.kind, "scope": each.scope, "target": each.shown}
        | dict(zip(("unsent", "failures"), unsent.get(each.id, (0, 0)), strict=True))
        for each in await store.routes(connection)
    ]
    headings = ("ID", "KIND", "SCOPE", "TARGET", "UNSENT", "FAILURES")
    invocation.report(
        found, table(headings, (list(e.values()) for e in found)) if found else alerting.NO_ROUTE
    )


@alert.command()
@click.argument("number", metavar="ID", type=click.IntRange(1, 2**31 - 1))
@invoked
async def remove(invocation: Invocation, number: int) -> None:
    """Remove a route, and its unsent alerts."""
    if not await store.remove_route(await invocation.database(), number):
        raise WrongUse(f"there is no route {number}; see arrivals alert list")
    await _mirror(invocation)
    invocation.report({"removed": number}, f"Removed route {number}.")


@alert.command()
@click.argument("number", metavar="[ID]", type=int, required=False)
@invoked
async def test(invocation: Invocation, number: int | None) -> int:
    """Send a test alert now, to one route or to all. Exits 1 if one fails."""
    sealer = Sealer(invocation.settings)
    routes = await store.routes(await invocation.database())
    chosen = [each for each in routes if each.kind == RouteKind.ALERT and number in (None, each.id)]
    if not chosen:
        raise WrongUse("there is no such route; see arrivals alert list")
    message = Alert(None, "info", "Arrivals: test", "Alerts reach you on this route.")
    results = [
        {
            "id": each.id,
            "target": each.shown,
            "sent": await alerting.send(sealer.open(each.sealed), message),
        }
        for each in chosen
    ]
    invocation.report(results, table(("ID", "TARGET", "SENT"), (list(e.values()) for e in results)))
    if failed := not all(each["sent"] for each in results):
        tell("To see why a route fails, run: apprise -vv -b test URL")
    return int(failed)


@click.group()
def incidents() -> None:
    """An incident is a period in which something was wrong, from alert to recovery."""


@incidents.command("list")
@click.argument("name", metavar="[FEED]", required=False)
@click.option("--all", "closed_too", is_flag=True, help="Include the last 200 that are over.")
@invoked
async def list_incidents(invocation: Invocation, name: str | None, closed_too: bool) -> None:
    """List open incidents, newest first."""
    connection, now = await invocation.database(), utc_now()
    found = await store.listed(
        connection, name, closed_too=closed_too, limit=200 if closed_too else None
    )
    rows = (
        (e.id, ago(e.since, now), e.closed_at or "open", e.summary, e.next_command) for e in found
    )
    headings = ("ID", "SINCE", "CLOSED", "WHAT", "NEXT")
    invocation.report(found, lambda: table(headings, rows) if found else "No incidents.")


@incidents.command()
@click.argument("number", metavar="ID", type=click.IntRange(1, 2**63 - 1))
@click.option("--for", "seconds", type=DURATION, default="7d", show_default=True)
@invoked
async def snooze(invocation: Invocation, number: int, seconds: float) -> None:
    """Hold back an incident's reminders. Its recovery is still announced."""
    until = utc_now() + timedelta(seconds=seconds)
    if not await store.snooze(await invocation.database(), number, until):
        raise WrongUse(f"there is no open incident {number}; see arrivals incidents list")
    invocation.report({"id": number, "snoozed_until": until}, f"Snoozed until {rfc3339(until)}.")
