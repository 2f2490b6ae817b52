"""Saying that PostgreSQL is unreachable, which is the one alert that cannot go through it."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import Struct
from nats.aio.client import Client

from arrivals.services.watchdog.sweep import outage
from arrivals.shared.base.journal import journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.broker.access import Access
from arrivals.shared.feeds import alerting
from arrivals.shared.model.incidents import Route, Transitions, alarm, by_scope, routed
from arrivals.shared.store import database, incidents
from arrivals.shared.store.database import Connection

_KEY = "outage.database"
# If the copy that spoke up dies before it gets through, another takes over after this long.
_CLAIM = timedelta(minutes=1)


class Claim(Struct, frozen=True, tag="outage_claim.1"):
    holder: str
    since: datetime
    at: datetime
    told: tuple[int, ...] = ()


class Emergency:
    """With no lease to be had, copies agree through the broker on which of them speaks."""

    def __init__(self, url: str, sealer: Sealer, client: Callable[[], Client | None]) -> None:
        self._url, self._sealer, self._client = url, sealer, client
        self._name = uuid.uuid4().hex
        self._claim: Claim | None = None
        self._only_here = False
        self._checked_broker = False
        self.routes: list[Route] = []

    async def speak_up(self, since: datetime, *, now: datetime) -> None:
        """Call while sweeps keep failing."""
        with suppress(*OUTAGES):
            async with database.connect(self._url):
                return

        def take(held: Claim | None) -> Claim:
            if held and held.holder != self._name and now - held.at < _CLAIM:
                return held
            return Claim(self._name, held.since if held else since, now, held.told if held else ())

        claim = await self._update(take)
        if claim is None or claim.holder != self._name:
            return
        with suppress(*OUTAGES):
            if not self.routes and (client := self._client()):
                self.routes = await alerting.mirrored(client)
        for route in routed(by_scope(self.routes), None):
            if route.id not in claim.told:
                alert = alarm(outage("database", claim.since), None)
                if await alerting.send(self._sealer.open(route.sealed), alert):
                    journal.info("alert_sent", route=route.id)
                    claim = Claim(self._name, claim.since, now, (*claim.told, route.id))
                    await self._update(lambda _, told=claim: told)  # type: ignore[misc]

    async def _update(self, change: Callable[[Claim | None], Claim | None]) -> Claim | None:
        with suppress(*OUTAGES):
            if client := self._client():
                await Access(client).update(_KEY, Claim, change)
                self._claim = await Access(client).read(_KEY, Claim)
                self._only_here = False
                return self._claim
        self._claim, self._only_here = change(self._claim), True
        return self._claim

    async def stand_down(self, connection: Connection, *, now: datetime) -> None:
        """Store the outage as an open incident. The next sweep closes it and sends the recovery."""
        if (self._claim or not self._checked_broker) and (client := self._client()):
            # Since we last looked, another copy may have told more routes, or stood down.
            ours = self._claim if self._only_here else None
            self._claim = await Access(client).read(_KEY, Claim) or ours
            self._checked_broker = True
        if self._claim:
            async with connection.transaction():
                changes = Transitions(opened=[outage("database", self._claim.since)])
                await incidents.record(connection, changes, now=now, already_told=self._claim.told)
            await self._update(lambda _: None)
