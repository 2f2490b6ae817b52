"""Copying a stream through JetStream's snapshot API, which keeps positions and times."""

from typing import IO, Any

import msgspec
from nats.aio.client import Client

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Unavailable

_CHUNK_BYTES = 512 * limits.KB
_STEP_SECONDS = 60
_FINISH_SECONDS = 3600


def _answer(data: bytes) -> dict[str, Any]:
    answer: dict[str, Any] = msgspec.json.decode(data) if data.startswith(b"{") else {}
    if "error" in answer or data.startswith(b"-ERR"):
        raise Unavailable(f"the broker refused: {answer.get('error') or data.decode()}")
    return answer


async def save(client: Client, stream: str, target: IO[bytes]) -> dict[str, Any]:
    """Returns the stream's configuration and state, which `load` needs."""
    inbox = client.new_inbox()
    subscription = await client.subscribe(inbox)
    request = {"deliver_subject": inbox, "no_consumers": True, "chunk_size": _CHUNK_BYTES}
    reply = await client.request(
        f"$JS.API.STREAM.SNAPSHOT.{stream}", msgspec.json.encode(request), _STEP_SECONDS
    )
    described = _answer(reply.data)
    while (message := await subscription.next_msg(_STEP_SECONDS)).data:
        target.write(message.data)
        if message.reply:
            await client.publish(message.reply)
    await subscription.unsubscribe()
    if message.headers and message.headers.get("Status", "204") != "204":
        raise Unavailable(f"the snapshot of {stream} broke off: {message.headers}")
    return {"config": described["config"], "state": described["state"]}


async def load(client: Client, described: dict[str, Any], source: IO[bytes]) -> None:
    subject = f"$JS.API.STREAM.RESTORE.{described['config']['name']}"
    reply = await client.request(subject, msgspec.json.encode(described), _STEP_SECONDS)
    inbox = _answer(reply.data)["deliver_subject"]
    while block := source.read(_CHUNK_BYTES):
        _answer((await client.request(inbox, block, _STEP_SECONDS)).data)
    _answer((await client.request(inbox, b"", _FINISH_SECONDS)).data)
