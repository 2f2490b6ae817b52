"""Adding, authorizing and removing connectors, for the command line and the pages alike."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import httpx

from arrivals.shared.base import home
from arrivals.shared.base.errors import BadData, WrongUse
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.connectors import health
from arrivals.shared.connectors.config import parse_config
from arrivals.shared.connectors.link import Link, Resources
from arrivals.shared.connectors.oauth import Secrets, configured
from arrivals.shared.feeds import settings
from arrivals.shared.feeds.changes import ParsingChange
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.pairing import copied
from arrivals.shared.model.states import Kind, Reach
from arrivals.shared.store import connectors, database, feeds, incidents
from arrivals.shared.store.connectors import Connector, Probe
from arrivals.shared.store.structs import as_json


async def linked(via: Connections, feed: str) -> Link:
    pool = await database.pool(home.database_url(via.settings), 2)
    via.callback(pool.terminate)
    resources = Resources.of(via.settings, pool)
    via.push_async_callback(resources.finish)
    return await Link.load(resources, feed)


async def add(via: Connections, feed: str, given: dict[str, Any], *, now: datetime) -> Connector:
    """Add a feed's connector, or replace its configuration. `given` is the user's TOML."""
    connection, config, sealer = await via.database(), parse_config(given), Sealer(via.settings)
    await feeds.read(connection, feed)
    if config.mapping:
        await settings.change(via, feed, parsing=ParsingChange(mapping=config.mapping).applied)
    await connectors.lock_tokens(connection, feed)
    old = None
    with suppress(WrongUse, BadData):  # there is none yet, or its key is lost
        old = sealer.open_as(Secrets, (await connectors.read(connection, feed)).sealed)
    held = configured(given, old)
    asked = ("provider", "url", "params", "window")
    rewind = old is None or any(old.given.get(each) != given.get(each) for each in asked)
    async with copied(via), connection.transaction():
        sealed = sealer.seal(as_json(held))
        await connectors.put(connection, feed, config.shown, sealed, rewind=rewind, now=now)
        if config.oauth and not (held.access_token or held.refresh_token):
            await connectors.set_state(connection, feed, Reach.REAUTHORIZE, 0, None, None)
        return await connectors.read(connection, feed)


async def finish_authorizing(link: Link, redirected: str) -> Probe:
    """`redirected` is the address at which the person's browser ended."""
    await link.finish_authorization(httpx.QueryParams(urlsplit(redirected).query))
    return await health.probe(link)


async def remove(via: Connections, feed: str, *, now: datetime) -> None:
    connection = await via.database()
    async with copied(via), connection.transaction():
        await connectors.remove(connection, (await connectors.read(connection, feed)).feed)
        for kind in (Kind.CONNECTOR, Kind.CONNECTOR_RUN, Kind.CONNECTOR_RETIRING):
            await incidents.report(connection, kind, feed, None, now=now)
