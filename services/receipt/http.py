"""Receipt over HTTP. Credentials are never among what is stored."""

import asyncio
import base64
import binascii
import re
from collections.abc import AsyncIterator, Callable
from urllib.parse import parse_qsl

import msgspec

from arrivals.services.receipt.desk import Desk, TooLarge
from arrivals.shared.base import limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.formats import Format
from arrivals.shared.formats.registry import find_format
from arrivals.shared.hosting.asgi import Receive, Scope, Send, respond, respond_readiness

_INGEST = "/v1/ingest/"
_CLOSE = (b"connection", b"close")
_STALLED_SECONDS = 60
_LONGEST_QUERY = 16 * limits.KB
_SECRET = re.compile(r"^(?:\w*token|\w*key|\w*secret|pass\w*|pwd|auth\w*)=|arv(?:_|%5f)", re.I)


class _Gone(Exception):
    """The sender hung up before the end of its body."""


class Ingest:
    def __init__(self, desk: Desk, unready: Callable[[], dict[str, str]]) -> None:
        self._desk = desk
        self._unready = unready
        self._last_problem = ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path: str = scope["path"]
        if path == "/readyz":
            return await respond_readiness(send, self._unready())
        if not path.startswith(_INGEST):
            return await _refuse(send, 404, "send data to POST /v1/ingest/{feed}")
        if scope["method"] not in ("POST", "PUT", "GET"):
            return await _refuse(send, 405, "use POST", (b"allow", b"POST, PUT"))
        try:
            return await self._ingest(scope, receive, send)
        except _Gone:
            return None
        except TooLarge:
            message = f"a body may have at most {limits.BODY_BYTES // limits.MB} MB, decompressed"
            return await _refuse(send, 413, message, _CLOSE)
        except Exception as error:
            # Phones drop data on a 4xx, so whatever went wrong here is a 503.
            if describe(error) != self._last_problem:
                self._last_problem = describe(error)
                journal.warning("receipt_unavailable", error=self._last_problem)
            message = "the data was not acknowledged; send it again"
            return await _refuse(send, 503, message, (b"retry-after", b"5"))

    async def _ingest(self, scope: Scope, receive: Receive, send: Send) -> None:
        feed, _, in_path = scope["path"][len(_INGEST) :].partition("/")
        headers: dict[bytes, bytes] = dict(scope["headers"])
        entry = await self._desk.admit(feed, _tokens(headers, scope["query_string"], in_path))
        if entry is None:
            challenge = (b"www-authenticate", b'Basic realm="arrivals"')
            return await _refuse(send, 401, "no such feed, or a wrong token", challenge)
        its_format = _format(entry.format)
        query = _without_secrets(scope["query_string"]) if its_format.takes_query else ""
        if scope["method"] == "GET" and not query:
            return await _refuse(send, 405, "use POST", (b"allow", b"POST, PUT"))
        if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            raise TooLarge
        message = await _next(receive)
        body: bytes = message["body"]
        if message["more_body"]:
            blocks, buffer = _blocks(receive), bytearray(body)
            async for block in blocks:
                buffer += block
                if len(buffer) > limits.INLINE_BYTES:
                    delivery = await self._desk.store_stream(
                        feed, bytes(buffer), blocks, headers.items()
                    )
                    return await _acknowledge(send, its_format.reply, delivery)
            body = bytes(buffer)
            await self._desk.check_still_open(feed)
        delivery = await self._desk.store(feed, body, headers.items(), query)
        return await _acknowledge(send, its_format.reply, delivery)


async def _next(receive: Receive) -> Scope:
    message = await receive()
    if message["type"] != "http.request":
        raise _Gone
    return message


async def _blocks(receive: Receive) -> AsyncIterator[bytes]:
    more = True
    while more:
        async with asyncio.timeout(_STALLED_SECONDS):
            message = await _next(receive)
        more = message["more_body"]
        yield message["body"]


def _tokens(headers: dict[bytes, bytes], query: bytes, in_path: str) -> list[str]:
    """Every token on offer. A proxy in front may have used one of these places for its own."""
    found = [in_path.rstrip("/")] if in_path else []
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            user, _, password = base64.b64decode(value, validate=True).partition(b":")
        except binascii.Error:  # Overland sends "Basic <token>:" unencoded
            user, _, password = value.partition(b":")
        value = password or user
    for each in (value, headers.get(b"x-api-key"), headers.get(b"api-key")):
        if each:
            found.append(each.strip().decode("latin-1"))
    if query:
        found += [
            text
            for name, text in parse_qsl(query.decode("latin-1"))
            if name == "token" or text.startswith("arv_")
        ]
    return found


def _without_secrets(query: bytes) -> str:
    pairs = query[:_LONGEST_QUERY].decode("ascii", "replace").split("&")
    return "&".join(each for each in pairs if each and not _SECRET.search(each))


def _format(name: str) -> Format:
    try:
        return find_format(name)
    except WrongUse:  # not installed here, which is no reason to refuse its data
        return find_format("native")


async def _acknowledge(send: Send, reply: bytes | None, delivery: bytes) -> None:
    name = delivery.hex().encode()
    if reply is None:
        await respond(send, 202, b'{"id":"%s"}' % name, (b"arrivals-delivery", name))
    else:
        await respond(send, 200, reply, (b"arrivals-delivery", name))


async def _refuse(send: Send, status: int, message: str, *headers: tuple[bytes, bytes]) -> None:
    await respond(send, status, msgspec.json.encode({"error": message}), *headers)
