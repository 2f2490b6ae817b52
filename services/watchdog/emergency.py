"""Alerting when the database cannot record the alert, and perhaps the broker cannot either."""

import asyncio
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct
from nats.aio.client import Client

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.base.errors import ArrivalsError
from arrivals.shared.base.journal import journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.access import Access
from arrivals.shared.feeds import alerting
from arrivals.shared.instance import copies
from arrivals.shared.model.health import unreachable
from arrivals.shared.model.incidents import Finding, Route, Transitions, alarm, by_scope, routed
from arrivals.shared.store import incidents
from arrivals.shared.store.database import Connection

_KEY = "outage.database"
# If the copy that spoke up dies before it gets through, another takes over after this long.
_CLAIM = timedelta(minutes=1)
# A claim that no one has renewed for this long was about other trouble.
_SAME_TROUBLE = timedelta(minutes=5)
_BROKER_SECONDS = 3


class Claim(Struct, frozen=True, tag="outage_claim.1"):
    holder: str
    since: datetime
    at: datetime
    told: tuple[int, ...] = ()


class Emergency:
    """With no lease to be had, copies agree through the broker on which of them speaks."""

    def __init__(self, settings: Settings, client: Callable[[], Client | None]) -> None:
        self._sealer, self._client = Sealer(settings), client
        self._file = settings.home / "routes.json" if home.own_instance(settings) else None
        self._name = uuid.uuid4().hex
        self._claim: Claim | None = None
        self._finding: Finding | None = None
        self._only_here = False
        self._checked_broker = False
        self._routes: list[Route] | None = None

    def remember(self, routes: list[Route]) -> None:
        """A home keeps them in a file too, for a start at which neither store opens."""
        if routes != self._routes and self._file:
            with suppress(OSError):
                home.write_private(self._file, msgspec.json.encode(copies.Routes(tuple(routes))))
        self._routes = routes

    async def _known_routes(self) -> list[Route]:
        if self._routes is None and (client := self._client()):
            with suppress(*OUTAGES):
                return await asyncio.wait_for(copies.routes(client), _BROKER_SECONDS)
        if self._routes is None and self._file:
            with suppress(OSError, msgspec.DecodeError):
                return list(msgspec.json.decode(self._file.read_bytes(), type=copies.Routes).routes)
        return self._routes or []

    async def speak_up(self, finding: Finding, but: Collection[int] = (), *, now: datetime) -> None:
        """Call for as long as it cannot be recorded. Each route is told once, `but` for those."""

        def take(held: Claim | None) -> Claim:
            if held and held.holder != self._name and abs(now - held.at) < _CLAIM:
                return held
            same = held and abs(now - held.at) < _SAME_TROUBLE
            since, told = (held.since, held.told) if held and same else (finding.since, ())
            # What we have told while the broker was away has not reached it.
            ours = self._claim.told if self._claim and self._only_here else ()
            return Claim(self._name, since, now, tuple({*told, *ours, *but}))

        claim = await self._update(take)
        self._finding = self._finding or finding  # only now, or `stand_down` may clear it
        if claim is None or claim.holder != self._name:
            return
        routes = [
            e for e in routed(by_scope(await self._known_routes()), None) if e.id not in claim.told
        ]
        sent = await asyncio.gather(*(self._send(route, finding) for route in routes))
        if told := [route.id for route, ok in zip(routes, sent, strict=True) if ok]:
            await self._update(lambda _: Claim(self._name, claim.since, now, (*claim.told, *told)))

    async def _send(self, route: Route, finding: Finding) -> bool:
        with suppress(ArrivalsError):
            if await alerting.send(self._sealer.open(route.sealed), alarm(finding, None)):
                journal.info("alert_sent", route=route.id)
                return True
        return False

    async def _update(self, change: Callable[[Claim | None], Claim | None]) -> Claim | None:
        with suppress(*OUTAGES):
            async with asyncio.timeout(_BROKER_SECONDS):
                if client := self._client():
                    await Access(client).update(_KEY, Claim, change, wait=False)
                    self._claim = await Access(client).read(_KEY, Claim)
                    self._only_here = False
                    return self._claim
        self._only_here = True
        self._claim = change(self._claim)
        return self._claim

    async def withdraw(self) -> None:
        """For a copy without the lease, whose own trouble is over. No one else has seen it."""
        if (
            (claim := self._claim)
            and claim.holder == self._name
            and abs(utc_now() - claim.at) > _CLAIM
        ):
            await self._update(lambda held: None if held and held.holder == self._name else held)
            self._claim = self._finding = None

    async def stand_down(self, connection: Connection, *, now: datetime) -> bool:
        """Store what was told as an open incident, so that its end is told too. True if any was."""
        if self._only_here and not self._claim:
            # We stood down while the broker was away. Its claim would silence the next trouble.
            await self._update(lambda _: None)
        if (self._claim or not self._checked_broker) and (client := self._client()):
            with suppress(*OUTAGES):
                # Since we last looked, another copy may have told more routes, or stood down.
                held = await asyncio.wait_for(Access(client).read(_KEY, Claim), _BROKER_SECONDS)
                self._claim = (self._claim if self._only_here else None) or held
                self._checked_broker = True
        if (claim := self._claim) is None:
            self._finding = None
            return False
        async with connection.transaction():
            finding = self._finding or unreachable("database", claim.since)
            # The database may have queued it just before it failed.
            await incidents.unqueue(connection, claim.told, alarm(finding, None).title)
            changes = Transitions(opened=[finding])
            await incidents.record(connection, changes, now=now, already_told=claim.told)
        await self._update(lambda _: None)
        self._finding = None
        return True
