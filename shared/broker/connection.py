"""Connecting to NATS, and asking the server about itself."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec
import nats.errors
from nats.aio.client import Client

from arrivals.shared.base.errors import Unavailable, WrongUse, reason_of
from arrivals.shared.broker import subjects

# Long enough for a slow fsync, short enough to answer a phone before it gives up.
TIMEOUT = 8.0


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[Client]:
    """For commands: fails at once when the broker is away, and rides out a restart later."""
    errors: list[Exception] = []

    async def note(error: Exception) -> None:
        errors.append(error)

    client = Client()
    servers = url.split(",")
    try:
        await client.connect(
            servers,
            error_cb=note,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=3,
        )
    except (nats.errors.Error, OSError, TimeoutError) as error:
        reason = reason_of(errors[-1] if errors else error)
        raise Unavailable(f"cannot reach the broker: {reason}") from error
    client.options.update(max_reconnect_attempts=-1, reconnect_time_wait=0.25)
    try:
        yield client
    finally:
        with suppress(nats.errors.Error, OSError):
            await client.close()


def check_connected(client: Client) -> None:
    """Without this, a write would wait in the client's buffer until it timed out."""
    if not client.is_connected:
        raise Unavailable("the broker is not connected")


async def ask_servers(client: Client, subject: str, request: object) -> list[dict[str, Any]]:
    """One answer from each server of the cluster that is up."""
    inbox = client.new_inbox()
    subscription = await client.subscribe(inbox)
    answers: list[dict[str, Any]] = []
    try:
        await client.publish(subject, msgspec.json.encode(request), reply=inbox)
        timeout = TIMEOUT
        while (reply := await subscription.next_msg(timeout)).data:
            answers.append(msgspec.json.decode(reply.data))
            if "cluster" not in answers[0]["server"]:
                break
            timeout = 0.5
    except TimeoutError:
        if not answers:
            raise
    finally:
        await subscription.unsubscribe()
    return answers


async def tell_subscribers(client: Client, subject: str, seconds: float) -> None:
    """Return once every subscriber has answered, or one has been silent for this long."""
    request = {"acc": subjects.ACCOUNT, "filter_subject": subject}
    answers = await ask_servers(client, subjects.SERVER_CONNECTIONS, request)
    inbox = client.new_inbox()
    subscription = await client.subscribe(inbox)
    try:
        await client.publish(subject, reply=inbox)
        with suppress(TimeoutError):
            for _ in range(sum(len(answer["data"]["connections"]) for answer in answers)):
                await subscription.next_msg(seconds)
    finally:
        await subscription.unsubscribe()


async def check_durable(client: Client) -> None:
    answers = await ask_servers(client, subjects.SERVER_JETSTREAM, {})
    if not answers:
        raise WrongUse(
            "cannot confirm that the broker has sync_interval: always, because its system "
            "account does not answer; start it with the file from arrivals broker-config"
        )
    if not all(answer["data"].get("config", {}).get("sync_always") for answer in answers):
        raise WrongUse(
            "the broker acknowledges before data is on disk; set sync_interval: always in its "
            "jetstream block, which needs nats-server 2.10 or newer"
        )


async def disconnect_collectors(client: Client, feed: str, but: int | None = None) -> None:
    """Close a feed's open connections, so that they must present a token again."""
    request = {"user": feed, "auth": True}
    kicks = [
        (subjects.SERVER_KICK + answer["server"]["id"], msgspec.json.encode({"cid": each["cid"]}))
        for answer in await ask_servers(client, subjects.SERVER_CONNECTIONS, request)
        for each in answer["data"]["connections"]
        if each["cid"] != but
    ]
    await asyncio.gather(*(client.request(subject, body, TIMEOUT) for subject, body in kicks))


async def has_write_error(client: Client) -> bool:
    """From 2.14 on, a stream whose write has failed takes no more until the broker restarts."""
    answers = await ask_servers(client, subjects.SERVER_HEALTH, {})
    return any("write error" in each["data"].get("error", "") for each in answers)
