"""Sending one body to one endpoint. Any exception means that it may not have been stored."""

import asyncio
import gzip
import http.client
from urllib.parse import urlsplit

from arrivals.services.edge.buffer import Request

_TIMEOUT = 15
_SLOWEST_BYTES_A_SECOND = 20_000
_PACK_FROM = 1024
# The broker's limit of 4 MB includes the headers.
_LARGEST_MESSAGE = 4 * 2**20 - 4096


class Refused(Exception):
    pass


def _packed(body: bytes) -> bytes:
    small = len(body) < _PACK_FROM
    return body if small or body.startswith(b"\x1f\x8b") else gzip.compress(body, 1, mtime=0)


class Endpoint:
    """A feed's `url` or `nats_url`, as `arrivals feed add` printed it."""

    def __init__(self, url: str, token: str | None) -> None:
        self._url, self._parts, self._token = url, urlsplit(url), token
        if self._parts.scheme not in ("http", "https", "nats", "tls") or not self._parts.hostname:
            raise ValueError("an endpoint is a feed's url or nats_url")
        self.shown = f"{self._parts.scheme}://{self._parts.netloc.rpartition('@')[2]}"

    def cannot_carry(self, request: Request) -> str | None:
        """Why this request can never go this way, if so."""
        if self._parts.scheme.startswith("http"):
            return None
        if request.query:
            return "NATS cannot carry a query"
        large = len(request.body) > _LARGEST_MESSAGE // 2
        if large and len(_packed(request.body)) > _LARGEST_MESSAGE:
            return "NATS carries at most 4 MB, compressed"
        return None

    def send(self, request: Request) -> None:
        if reason := self.cannot_carry(request):
            raise Refused(reason)
        body = _packed(request.body)
        if self._parts.scheme.startswith("http"):
            self._post(body, request)
        else:
            seconds = _TIMEOUT + len(body) / _SLOWEST_BYTES_A_SECOND
            asyncio.run(
                asyncio.wait_for(self._publish(body, request.headers, seconds), 2 * seconds)
            )

    def _post(self, body: bytes, request: Request) -> None:
        parts = self._parts
        secure = parts.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        headers = request.headers | ({} if body is request.body else {"Content-Encoding": "gzip"})
        query = "&".join(filter(None, (parts.query, request.query)))
        if token := self._token or parts.password:
            headers["Authorization"] = f"Bearer {token}"
        connection = kind(parts.hostname or "", parts.port, timeout=_TIMEOUT)
        try:
            connection.request("POST", parts.path + "?" * bool(query) + query, body, headers)
            response = connection.getresponse()
            # A captive portal answers 200 too, but names no delivery.
            if response.status // 100 != 2 or not response.getheader("Arrivals-Delivery"):
                raise Refused(f"answered {response.status} with no acknowledgement")
        finally:
            connection.close()

    async def _publish(self, body: bytes, headers: dict[str, str], seconds: float) -> None:
        from nats.aio.client import Client

        async def quiet(_: Exception) -> None:
            """The failure that follows says enough."""

        feed, client = self._parts.username, Client()
        await client.connect(
            self._url, inbox_prefix=f"_INBOX.{feed}", allow_reconnect=False, error_cb=quiet,
            max_reconnect_attempts=1, reconnect_time_wait=0, connect_timeout=8,
            # Otherwise a greeting in plain text decides whether the token is sent encrypted.
            tls_handshake_first=self._parts.scheme == "tls",
        )  # fmt: skip
        try:
            await client.jetstream().publish(
                f"arrivals.in.{feed}", body, seconds, headers=headers or None
            )
        finally:
            await client.close()
