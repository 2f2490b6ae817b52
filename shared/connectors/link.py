"""One connector's authorized access. Probes and polls both read through here."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import quote

import httpx
from msgspec.structs import replace

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse, quoted
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.retries import retries
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.connectors import oauth
from arrivals.shared.connectors.answers import Answer
from arrivals.shared.connectors.config import parse_config
from arrivals.shared.connectors.oauth import Secrets
from arrivals.shared.connectors.transport import Transport, origin
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.pairing import copied
from arrivals.shared.model.states import Reach
from arrivals.shared.store import connectors, database
from arrivals.shared.store.connectors import Connector
from arrivals.shared.store.database import Pool
from arrivals.shared.store.structs import as_json

_SHORTEST_SECRET = 6
# A suspended process gives up the right to refresh.
_LOCK_SETTINGS = {"idle_session_timeout": "90s"}


@dataclass(frozen=True, slots=True)
class Resources:
    """What all connectors in a process share."""

    settings: Settings
    pool: Pool
    sealer: Sealer
    transport: Transport
    # A refresh has a database connection of its own, and only so many of those can be open.
    locks: dict[str, asyncio.Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(4))
    )
    refreshes: set[asyncio.Task[Answer]] = field(default_factory=set)

    @classmethod
    def of(cls, settings: Settings, pool: Pool) -> "Resources":
        return cls(settings, pool, Sealer(settings), Transport(utc_now))

    async def finish(self) -> None:
        """Abandoning a refresh could lose a single-use grant."""
        await asyncio.gather(*self.refreshes, return_exceptions=True)
        await self.transport.aclose()


class Link:
    def __init__(self, resources: Resources, connector: Connector) -> None:
        self.resources, self.connector, self.feed = resources, connector, connector.feed
        self._known: set[str] = set()
        self._open(connector.sealed)
        self.config = parse_config(self.secrets.given)
        self.refreshed = False

    @classmethod
    async def load(cls, resources: Resources, feed: str) -> "Link":
        async with resources.pool.acquire() as connection:
            return cls(resources, await connectors.read(connection, feed))

    def _open(self, sealed: str) -> None:
        self._sealed = sealed
        self.secrets = self.resources.sealer.open_as(Secrets, sealed)
        self._known |= {self.secrets.access_token or "", self.secrets.refresh_token or ""}

    def hidden(self, data: bytes) -> bytes:
        """Providers echo tokens in links and error messages."""
        for secret in sorted(self._known | self.config.secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                for spelling in {secret, quote(secret, safe=""), secret.replace("/", "\\/")}:
                    data = data.replace(spelling.encode(), b"[redacted]")
        return data

    async def read(self, url: str, params: dict[str, str], *, may_refresh: bool = True) -> Answer:
        """On a 401: one refresh, shared with every other process, and one retry."""
        if origin(httpx.URL(url)) != origin(httpx.URL(self.config.url)):
            return Answer(Reach.MISCONFIGURED, code="link_to_another_origin")
        now, held = self.resources.transport.clock(), self.secrets
        may_refresh = may_refresh and self.config.oauth is not None
        expired = held.access_token is None or (held.expires_at or now) < now
        answer = Answer(Reach.UNAUTHENTICATED, code="no_token")
        if not (may_refresh and expired) and (held.access_token or not self.config.oauth):
            answer = await self._send(url, params)
        # A token that was refused as soon as it was issued has had its one retry already.
        just_issued = not expired and now < (held.unproven_until or now)
        if answer.meaning is Reach.UNAUTHENTICATED and may_refresh and not just_issued:
            refresh = asyncio.create_task(self._refresh(answer))
            self.resources.refreshes.add(refresh)
            refresh.add_done_callback(self.resources.refreshes.discard)
            answer = await asyncio.shield(refresh)
            if answer.meaning is Reach.OK:
                answer = await self._send(url, params)
        if answer.meaning is Reach.UNAUTHENTICATED:
            answer.meaning = Reach.REAUTHORIZE
        if answer.meaning is Reach.OK and self.secrets.unproven_until:
            await self._save(replace(self.secrets, unproven_until=None), replacing=self._sealed)
        return answer

    async def _send(self, url: str, params: dict[str, str]) -> Answer:
        config, target = self.config, httpx.URL(url)
        if config.per_minute:
            budget = f"{target.host} {config.oauth.client_id if config.oauth else ''}"
            async with self.resources.pool.acquire() as connection:
                wait = await connectors.take_slot(
                    connection, budget, timedelta(minutes=1 / config.per_minute)
                )
            await asyncio.sleep(wait)
        token = self.secrets.access_token
        headers = config.headers | ({"Authorization": f"Bearer {token}"} if token else {})
        if config.method == "POST":
            request = httpx.Request("POST", target, data=params, headers=headers)
        else:
            request = httpx.Request(
                "GET", target.copy_merge_params(params) if params else target, headers=headers
            )
        return await self.resources.transport.send(config, request)

    @asynccontextmanager
    async def sole_holder(self) -> AsyncIterator[None]:
        """Inside, no one else changes the tokens, and ours are the stored ones."""
        url = home.database_url(self.resources.settings)
        async with (
            self.resources.locks[self.connector.shown],
            database.connect(url, _LOCK_SETTINGS) as connection,
        ):
            await connectors.lock_tokens(connection, self.feed)
            # A provider may revoke the whole grant when an older database presents a used token.
            async with Connections(self.resources.settings, None, connection) as via, copied(via):
                self._open((await connectors.read(connection, self.feed)).sealed)
                yield

    async def _refresh(self, refusal: Answer) -> Answer:
        refused = self.secrets.access_token
        async with self.sole_holder():
            if self.secrets.access_token != refused:
                return Answer(Reach.OK)
            if self.secrets.refresh_token is None or self.secrets.refused:
                return refusal
            grant = {"grant_type": "refresh_token", "refresh_token": self.secrets.refresh_token}
            answer = await self._obtain(grant)
            if answer.meaning is Reach.REAUTHORIZE:  # so that no one presents it again
                await self._save(replace(self.secrets, refused=True))
            return answer

    async def _obtain(self, grant: dict[str, str]) -> Answer:
        answer, renewed = await oauth.request_tokens(
            self.resources.transport, self.config, self.secrets, grant
        )
        if answer.meaning is Reach.OK:
            await self._save(renewed)
            self.refreshed = True
        return answer

    async def _save(self, held: Secrets, replacing: str | None = None) -> None:
        """The old refresh token may be dead already, so an outage here is waited out."""
        async for attempt in retries(OUTAGES, attempts=65):
            with attempt:
                async with self.resources.pool.acquire() as connection:
                    # Only now, since the key may have been rotated while we waited.
                    sealed = self.resources.sealer.seal(as_json(held))
                    await connectors.seal(connection, self.feed, sealed, replacing=replacing)
        self._open(sealed)

    async def begin_authorization(self) -> str:
        async with self.sole_holder():
            url, pending = oauth.begin(self.config.oauth, self.secrets)
            await self._save(pending)
        return url

    def expects(self, returned: httpx.QueryParams) -> bool:
        state = self.secrets.state
        return bool(state) and secrets.compare_digest(
            returned.get("state", "").encode(), (state or "").encode()
        )

    async def finish_authorization(self, returned: httpx.QueryParams) -> None:
        async with self.sole_holder():
            if not self.expects(returned) or self.config.oauth is None:
                raise WrongUse("that answer is not from the authorization that was last begun")
            verifier = self.secrets.verifier or ""
            await self._save(replace(self.secrets, state=None, verifier=None))
            if "code" not in returned:
                raise WrongUse(f"the provider refused: {quoted(returned.get('error'))}")
            grant = {"grant_type": "authorization_code", "code": returned["code"]}
            grant |= {"code_verifier": verifier, "redirect_uri": self.config.oauth.redirect_uri}
            answer = await self._obtain(grant)
            if answer.meaning is not Reach.OK:
                code = self.hidden((answer.code or "").encode()).decode()
                raise WrongUse(f"the provider gave no token: {answer.status} {quoted(code)}")
