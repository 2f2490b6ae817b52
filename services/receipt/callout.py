"""The broker's auth callout: a collector's user is its feed, and its password the feed's token."""

import base64
import time
from typing import Any

import msgspec
import nkeys
from nats.aio.client import Client
from nats.aio.msg import Msg

from arrivals.services.receipt.desk import Desk
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.broker import server_config, subjects

_HEADER = {"typ": "JWT", "alg": "ed25519-nkey"}


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def _signed(key: nkeys.KeyPair, claims: dict[str, Any]) -> bytes:
    claims = {"iss": key.public_key.decode(), "iat": int(time.time()), **claims}
    body = b".".join(_base64(msgspec.json.encode(part)) for part in (_HEADER, claims))
    return body + b"." + _base64(key.sign(body))


def verdict(key: nkeys.KeyPair, request: dict[str, Any], feed: str | None) -> bytes:
    """A signed answer that lets `feed` publish to its own subject and hear its own replies."""
    answer: dict[str, Any] = {"type": "authorization_response", "version": 2}
    if feed is None:
        answer["error"] = "no such feed, or a wrong token"
    else:
        rights = {
            "pub": {"allow": [subjects.DIRECT + feed]},
            "sub": {"allow": [subjects.inbox_prefix(feed) + ".>"]},
            "subs": -1,
            "data": -1,
            "payload": -1,
            "type": "user",
            "version": 2,
        }
        user = {"sub": request["user_nkey"], "aud": server_config.COLLECTORS, "name": feed}
        answer["jwt"] = _signed(key, user | {"nats": rights}).decode()
    return _signed(
        key, {"sub": request["user_nkey"], "aud": request["server_id"]["id"], "nats": answer}
    )


async def answer_callouts(client: Client, desk: Desk, password: str) -> None:
    key = server_config.issuer_key(password)

    async def answer(message: Msg) -> None:
        # Only the broker can publish here, so its signature is not checked again.
        payload = message.data.split(b".")[1]
        request = msgspec.json.decode(base64.urlsafe_b64decode(payload + b"=="))["nats"]
        feed, token = (request["connect_opts"].get(name, "") for name in ("user", "pass"))
        try:
            admitted = await desk.admit(feed, [token], request["client_info"]["id"])
        except Exception as error:
            # Silence is a timeout, which clients retry. A refusal would make them give up.
            journal.warning("callout_unanswered", error=describe(error))
            return
        await client.publish(message.reply, verdict(key, request, feed if admitted else None))

    await client.subscribe("$SYS.REQ.USER.AUTH", queue="receipt", cb=answer)
