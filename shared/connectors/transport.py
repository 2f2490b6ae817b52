"""HTTP to providers: bounded in time and size, and with credentials kept to their own origin."""

import asyncio
from collections.abc import Callable
from datetime import datetime

import httpx

from arrivals.shared.base import limits
from arrivals.shared.connectors.answers import Answer, classify
from arrivals.shared.connectors.config import Config, followed
from arrivals.shared.model.states import Reach

PAGE_BYTES = 64 * limits.MB
_AT_ONCE = 16
_MOST_REDIRECTS = 5
Origin = tuple[str, bytes]
_Lane = tuple[httpx.AsyncHTTPTransport, asyncio.Semaphore]


def origin(url: httpx.URL) -> Origin:
    return url.scheme, url.netloc


class Transport:
    """Each origin has its own connections and its own queue, so a slow one delays no other.

    Token requests queue apart. Behind slow reads, one could outlast its right to refresh.
    """

    def __init__(self, clock: Callable[[], datetime], seconds: float = 20) -> None:
        self.clock, self._seconds = clock, seconds
        self._tls = httpx.create_ssl_context()
        self._origins: dict[tuple[Origin, bool], _Lane] = {}

    async def aclose(self) -> None:
        for client, _ in self._origins.values():
            await client.aclose()

    async def send(
        self, config: Config, request: httpx.Request, *, for_tokens: bool = False
    ) -> Answer:
        home = origin(request.url)
        for _ in range(_MOST_REDIRECTS):
            try:
                response, body = await self._once(request, for_tokens)
            except (httpx.HTTPError, TimeoutError) as error:
                return Answer(Reach.UNAVAILABLE, code=type(error).__name__)
            if len(body) > PAGE_BYTES:
                return Answer(Reach.MISCONFIGURED, response.status_code, "page_over_64_mb")
            if for_tokens or not response.has_redirect_location:
                answer = classify(config, response, body, now=self.clock())
                if answer.meaning is Reach.UNAUTHENTICATED and origin(request.url) != home:
                    answer.meaning = Reach.MISCONFIGURED
                    answer.code = "redirected_to_another_origin"
                return answer
            if not (location := followed(str(request.url), response.headers["location"])):
                return Answer(Reach.MISCONFIGURED, response.status_code, "unusable_link")
            target = httpx.URL(location)
            if origin(target) == origin(request.url) == home:
                request = httpx.Request(
                    request.method, target, headers=request.headers, content=request.content
                )
            else:
                request = httpx.Request("GET", target)
        return Answer(Reach.MISCONFIGURED, code="too_many_redirects")

    async def _once(self, request: httpx.Request, for_tokens: bool) -> tuple[httpx.Response, bytes]:
        key = origin(request.url), for_tokens
        if key not in self._origins:
            self._origins[key] = httpx.AsyncHTTPTransport(self._tls), asyncio.Semaphore(_AT_ONCE)
        client, turn = self._origins[key]
        request.headers.setdefault("User-Agent", "arrivals")
        async with turn, asyncio.timeout(self._seconds):
            response, body = await client.handle_async_request(request), bytearray()
            try:
                async for block in response.aiter_bytes():
                    body += block
                    if len(body) > PAGE_BYTES:
                        break
            finally:
                await response.aclose()
        return response, bytes(body)
