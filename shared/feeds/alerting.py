"""Routes: adding them, and sending through Apprise."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import check_person
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.observing import health_of
from arrivals.shared.instance.pairing import copied
from arrivals.shared.model.incidents import Alert, Route, RouteKind
from arrivals.shared.store import feeds, incidents

NOT_TAKEN = "its service did not take the alert"
NO_ROUTE = "No one will be alerted if data stops. Add a route with: arrivals alert add URL"


def _notifier(url: str) -> Any:
    import apprise  # slow to import, and rarely needed

    notifier = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Arrivals", app_desc="Arrivals"))
    if not notifier.add(url) or len(notifier) != 1:
        raise WrongUse(
            "that is not one Apprise URL, such as ntfys://ntfy.sh/TOPIC or json://HOST/PATH"
        )
    return notifier


def _service_name(url: str) -> str:
    """All that is shown of a URL. Any other part of one may be its secret."""
    return f"{_notifier(url)[0].service_name} ({url.partition('://')[0]}://…)"


async def send(url: str, alert: Alert) -> bool:
    def notify() -> bool:
        return bool(_notifier(url).notify(alert.body, alert.title, alert.level, body_format="text"))

    return await asyncio.to_thread(notify)


async def add_route(
    via: Connections, kind: RouteKind, url: str, feed: str | None, person: str | None = None
) -> Route:
    """Adding the same route again gives the one that is there."""
    parts, is_ping = urlsplit(url if kind is RouteKind.PING else ""), kind is RouteKind.PING
    if person and feed:
        raise WrongUse("give --person or --feed, not both")
    if is_ping and not (parts.scheme in ("http", "https") and parts.hostname):
        raise WrongUse("give an http:// or https:// URL")
    shown = f"{parts.scheme}://{parts.hostname}/…" if is_ping else _service_name(url)
    connection, sealer = await via.database(), Sealer(via.settings)
    scope = (await feeds.read(connection, feed)).name if feed else person and check_person(person)
    async with copied(via):
        for each in await incidents.routes(connection):
            if (each.kind, each.scope) == (kind, scope) and sealer.open(each.sealed) == url:
                return each
        return await incidents.add_route(connection, kind, scope, shown, sealer.seal(url))


async def remove_route(via: Connections, number: int) -> None:
    async with copied(via):
        if not await incidents.remove_route(await via.database(), number):
            raise WrongUse(f"there is no route {number}; see arrivals alert list")


async def try_routes(via: Connections, number: int | None) -> dict[Route, str | None]:
    """Send a test alert to one route or to all. Gives each one's error, if it has one."""
    sealer, connection = Sealer(via.settings), await via.database()
    routes = await incidents.routes(connection)
    chosen = [e for e in routes if e.kind is RouteKind.ALERT and number in (None, e.id)]
    if not chosen:
        raise WrongUse("there is no such route; see arrivals alert list")
    message = Alert(None, "info", "Arrivals: test", "Alerts reach you on this route.")
    errors = {}
    for each in chosen:
        errors[each] = None if await send(sealer.open(each.sealed), message) else NOT_TAKEN
        with suppress(*OUTAGES):
            await incidents.note_result(connection, each.id, errors[each])
    # That we can send proves little if the watchdog, under another user, cannot.
    found = {e.subject: e.evidence for e in (await health_of(via)).findings}
    return {each: error or found.get(f"route {each.id}") for each, error in errors.items()}


async def snooze(via: Connections, incident: int, until: datetime) -> None:
    if not await incidents.snooze(await via.database(), incident, until):
        raise WrongUse(f"there is no open incident {incident}; see arrivals incidents list")
