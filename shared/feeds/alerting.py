"""Sending alerts through Apprise, and keeping a copy of the routes in the broker."""

import asyncio
from typing import Any

from msgspec import Struct
from nats.aio.client import Client

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.broker.access import Access
from arrivals.shared.model.incidents import Alert, Route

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


def service_name(url: str) -> str:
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
