"""The DEAD stream, which holds each dead letter's payload."""

import asyncio
from collections.abc import Iterable

import msgspec
from nats.aio.client import Client
from nats.js import JetStreamContext
from nats.js.errors import ServiceUnavailableError

from arrivals.schemas.events import DeadLetter
from arrivals.schemas.work import Letter
from arrivals.shared.base.journal import journal
from arrivals.shared.broker import subjects
from arrivals.shared.broker.log import stored
from arrivals.shared.broker.streams import DEAD

_STREAM_FULL = 10077


async def publish(js: JetStreamContext, letters: Iterable[tuple[Letter, DeadLetter]]) -> None:
    """Note in each letter where its payload went. When DEAD is full, LOG still has it."""

    async def one(letter: Letter, dead: DeadLetter) -> None:
        try:
            ack = await js.publish(subjects.DEAD + dead.feed, msgspec.json.encode(dead))
        except ServiceUnavailableError as error:
            if error.err_code != _STREAM_FULL:
                raise
            journal.warning("dead_letter_stream_full", feed=dead.feed)
        else:
            letter.position = ack.seq

    await asyncio.gather(*(one(letter, dead) for letter, dead in letters))


async def read(client: Client, letter_id: str, position: int | None) -> DeadLetter | None:
    entry = await stored(client, DEAD, {"seq": position}) if position else None
    letter = msgspec.json.decode(entry.data, type=DeadLetter) if entry else None
    return letter if letter and letter.id == letter_id else None
