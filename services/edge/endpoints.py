"""Sending one body to one endpoint. Any exception means that it may not have been stored."""

import asyncio
import gzip
import http.client
from urllib.parse import urlsplit

_TIMEOUT = 15
_SLOWEST_BYTES_A_SECOND = 20_000
_PACK_FROM = 1024


class Refused(Exception):
    pass


class Endpoint:
    """A feed's `url` or `nats_url`, as `arrivals feed add` printed it."""

    def __init__(self, url: str, token: str | None) -> None:
        self._url, self._parts, self._token = url, urlsplit(url), token
        if self._parts.scheme not in ("http", "https", "nats", "tls") or not self._parts.hostname:
            raise ValueError("an endpoint is a feed's url or nats_url")
        self.shown = f"{self._parts.scheme}://{self._parts.netloc.rpartition('@')[2]}"

    def send(self, body: bytes) -> None:
        packed = len(body) >= _PACK_FROM and not body.startswith(b"\x1f\x8b")
        body = gzip.compress(body, 1, mtime=0) if packed else body
        if self._parts.scheme.startswith("http"):
            self._post(body, packed)
        else:
            seconds = _TIMEOUT + len(body) / _SLOWEST_BYTES_A_SECOND
            asyncio.run(asyncio.wait_for(self._publish(body, seconds), 2 * seconds))

    def _post(self, body: bytes, packed: bool) -> None:
        parts = self._parts
        kind = (
            http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        )
        headers = {"Content-Encoding": "gzip"} if packed else {}
        if token := self._token or parts.password:
            headers["Authorization"] = f"Bearer {token}"
        connection = kind(parts.hostname or "", parts.port, timeout=_TIMEOUT)
        try:
            connection.request(
                "POST", parts.path + "?" * bool(parts.query) + parts.query, body, headers
            )
            response = connection.getresponse()
            # A captive portal answers 200 too, but names no delivery.
            if response.status // 100 != 2 or not response.getheader("Arrivals-Delivery"):
                raise Refused(f"answered {response.status} with no acknowledgement")
        finally:
            connection.close()

    async def _publish(self, body: bytes, seconds: float) -> None:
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
            await client.jetstream().publish(f"arrivals.in.{feed}", body, seconds)
        finally:
            await client.close()
