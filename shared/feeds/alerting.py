"""Routes: adding them, sending through Apprise, and keeping a copy of them in the broker."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from nats.aio.client import Client

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import check_person
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.broker.access import Access
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.model.incidents import Alert, Route, RouteKind
from arrivals.shared.store import feeds, incidents

NO_ROUTE = "No one will be alerted if data stops. Add a route with: arrivals alert add URL"
_KEY = "routes"


class Routes(Struct, frozen=True, tag="routes.1"):
    """The copy lets a watchdog that starts while PostgreSQL is down say so."""

    routes: tuple[Route, ...]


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


async def mirror(client: Client, routes: list[Route]) -> None:
    await Access(client).update(_KEY, Routes, lambda _: Routes(tuple(routes)))


async def mirrored(client: Client) -> list[Route]:
    held = await Access(client).read(_KEY, Routes)
    return list(held.routes) if held else []


async def mirror_stored(via: Connections) -> None:
    with suppress(*OUTAGES):  # the watchdog does this too
        await mirror(await via.client(), await incidents.routes(await via.database()))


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
    for each in await incidents.routes(connection):
        if (each.kind, each.scope) == (kind, scope) and sealer.open(each.sealed) == url:
            return each
    added = await incidents.add_route(connection, kind, scope, shown, sealer.seal(url))
    await mirror_stored(via)
    return added


async def remove_route(via: Connections, number: int) -> None:
    if not await incidents.remove_route(await via.database(), number):
        raise WrongUse(f"there is no route {number}; see arrivals alert list")
    await mirror_stored(via)


async def try_routes(via: Connections, number: int | None) -> dict[Route, bool]:
    """Send a test alert to one route or to all, and say whether each took it."""
    sealer, routes = Sealer(via.settings), await incidents.routes(await via.database())
    chosen = [e for e in routes if e.kind is RouteKind.ALERT and number in (None, e.id)]
    if not chosen:
        raise WrongUse("there is no such route; see arrivals alert list")
    message = Alert(None, "info", "Arrivals: test", "Alerts reach you on this route.")
    return {each: await send(sealer.open(each.sealed), message) for each in chosen}


async def snooze(via: Connections, incident: int, until: datetime) -> None:
    if not await incidents.snooze(await via.database(), incident, until):
        raise WrongUse(f"there is no open incident {incident}; see arrivals incidents list")
