"""The little of ASGI that the hot paths need, without a framework in between."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

import msgspec

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Scope]]
Send = Callable[[Scope], Awaitable[None]]
_JSON = (b"content-type", b"application/json")


async def respond(send: Send, status: int, body: bytes, *headers: tuple[bytes, bytes]) -> None:
    length = (b"content-length", b"%d" % len(body))
    all_headers = [_JSON, length, *headers]
    await send({"type": "http.response.start", "status": status, "headers": all_headers})
    await send({"type": "http.response.body", "body": body})


async def respond_readiness(send: Send, problems: dict[str, str], **more: object) -> None:
    """Names the parts only, since the answer needs no credentials."""
    body = msgspec.json.encode({"ready": not problems, "waiting_for": sorted(problems), **more})
    await respond(send, 503 if problems else 200, body)
