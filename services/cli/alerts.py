"""arrivals alert and arrivals incidents."""

from datetime import timedelta

import click

from arrivals.services.cli.command import DURATION, Invocation, group, table
from arrivals.shared.base.durations import ago
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.feeds import alerting
from arrivals.shared.model.incidents import Route, RouteKind
from arrivals.shared.store import incidents as store


@group
def alert() -> None:
    """Routes say who is told. URLs are Apprise's: ntfy, email, Slack, webhooks and more."""


def _described(route: Route) -> dict[str, object]:
    return {"id": route.id, "kind": route.kind, "scope": route.scope, "target": route.shown}


@alert.command()
@click.argument("url")
@click.option("--person", help="Only this person's feeds.")
@click.option("--feed", "name", help="Only this feed.")
async def add(invocation: Invocation, url: str, person: str | None, name: str | None) -> None:
    """Send alerts to an Apprise URL, such as ntfys://ntfy.sh/TOPIC."""
    route = await alerting.add_route(invocation, RouteKind.ALERT, url, name, person)
    then = f"Try it with: arrivals alert test {route.id}"
    invocation.report(_described(route), f"Route {route.id} goes to {route.shown}. {then}")


@alert.command()
@click.argument("url")
@click.option("--feed", "name", help="Ping after this feed's fresh data, not for the watchdog.")
async def ping(invocation: Invocation, url: str, name: str | None) -> None:
    """Add a dead man's switch: a URL, as Healthchecks gives, to GET while all is well."""
    route = await alerting.add_route(invocation, RouteKind.PING, url, name)
    invocation.report(_described(route), f"Route {route.id} goes to {route.shown}.")


@alert.command("list")
async def list_(invocation: Invocation) -> None:
    """List routes, with the alerts that wait for each."""
    connection = await invocation.database()
    unsent = await store.unsent(connection)
    found = [_described(each) | unsent.get(each.id, {}) for each in await store.routes(connection)]
    invocation.report_rows(found, empty=alerting.NO_ROUTE)


@alert.command()
@click.argument("number", metavar="ID", type=click.IntRange(1, 2**31 - 1))
async def remove(invocation: Invocation, number: int) -> None:
    """Remove a route, and its unsent alerts."""
    await alerting.remove_route(invocation, number)
    invocation.report({"removed": number}, f"Removed route {number}.")


@alert.command()
@click.argument("number", metavar="[ID]", type=int, required=False)
async def test(invocation: Invocation, number: int | None) -> int:
    """Send a test alert now, to one route or to all. Exits 1 if one fails."""
    errors = await alerting.try_routes(invocation, number)
    invocation.report_rows(
        [
            {"id": e.id, "target": e.shown, "sent": not why, "error": why}
            for e, why in errors.items()
        ]
    )
    if failed := any(errors.values()):
        invocation.tell("To see why a route fails, run: apprise -vv -b test URL")
    return int(failed)


@group
def incidents() -> None:
    """An incident is a period in which something was wrong, from alert to recovery."""


@incidents.command("list")
@click.argument("name", metavar="[FEED]", required=False)
@click.option("--all", "closed_too", is_flag=True, help="Include the last 200 that are over.")
async def list_incidents(invocation: Invocation, name: str | None, closed_too: bool) -> None:
    """List open incidents, newest first."""
    connection, now = await invocation.database(), utc_now()
    found = await store.listed(
        connection, name, closed_too=closed_too, limit=200 if closed_too else None
    )
    rows = (
        {"id": e.id, "since": ago(e.since, now), "closed": e.closed_at or "open"}
        | {"what": e.summary, "next": e.next_command}
        for e in found
    )
    invocation.report(found, lambda: table(rows) or "No incidents.")


@incidents.command()
@click.argument("number", metavar="ID", type=click.IntRange(1, 2**63 - 1))
@click.option("--for", "seconds", type=DURATION, default="7d", show_default=True)
async def snooze(invocation: Invocation, number: int, seconds: float) -> None:
    """Hold back an incident's reminders. Its recovery is still announced."""
    until = utc_now() + timedelta(seconds=seconds)
    await alerting.snooze(invocation, number, until)
    invocation.report({"id": number, "snoozed_until": until}, f"Snoozed until {rfc3339(until)}.")
