"""Reading and appending to LOG."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

import ciso8601
import msgspec
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.errors import APIError

from arrivals.schemas.log import Bundle, Delivery, Erasure, Event, Trim
from arrivals.shared.base.errors import Unavailable
from arrivals.shared.base.names import direct_delivery_id
from arrivals.shared.base.timestamps import micros
from arrivals.shared.broker import headers, subjects
from arrivals.shared.broker.connection import TIMEOUT
from arrivals.shared.broker.streams import LOG

# The position of a delivery that went with a lost broker.
LOST = 0
_NO_SUCH_MESSAGE = 10037
_WRONG_LAST_SEQUENCE = (10071, 10164)
_READ_AHEAD = 32

_encode_bundle = msgspec.msgpack.Encoder().encode
_decode_bundle = msgspec.msgpack.Decoder(Bundle).decode
_decode_event = msgspec.json.Decoder(Event).decode


@dataclass(slots=True)
class Entry:
    """One stored message. `time` is the broker's, in microseconds."""

    position: int
    subject: str
    time: int
    data: bytes
    header_block: bytes = b""

    @classmethod
    def delivered(cls, message: Msg) -> "Entry":
        # The client's own parse of the time goes through a float, and ids depend on it.
        *_, position, _, nanoseconds, _ = message.reply.split(".")[: _ack_tokens(message.reply)]
        block = headers.block_of(message.headers)
        return cls(int(position), message.subject, int(nanoseconds) // 1000, message.data, block)

    @property
    def origin(self) -> int:
        """Where its deliveries were first stored. Settings and corrections go by that."""
        moved = self.subject.startswith(subjects.MOVED)
        return int(self.subject.removeprefix(subjects.MOVED)) if moved else self.position

    def deliveries(self) -> list[Delivery]:
        """Feed and time of a direct publish come from the broker, never from its sender."""
        if self.subject.startswith(subjects.BUNDLE):
            return _decode_bundle(self.data).deliveries
        if not self.subject.startswith(subjects.DIRECT):
            return []
        derived = direct_delivery_id(self.subject, self.time, self.data)
        delivery = Delivery(derived, self.subject.removeprefix(subjects.DIRECT), self.data)
        return [headers.describe(delivery, headers.in_block(self.header_block))]

    def event(self) -> Event | None:
        if self.subject.startswith((subjects.BUNDLE, subjects.DIRECT)):
            return None
        event: Event = _decode_event(self.data)
        return event


def _ack_tokens(reply: str) -> int:
    """The newer layout has a domain and an account in front, and may have more behind."""
    return 9 if reply.count(".") == 8 else 11


class _Stored(msgspec.Struct):
    subject: str
    seq: int
    time: str
    data: bytes = b""
    hdrs: bytes = b""


class _Refusal(msgspec.Struct):
    err_code: int = 0
    description: str = ""


class _Answer(msgspec.Struct):
    message: _Stored | None = None
    error: _Refusal | None = None


_decode_answer = msgspec.json.Decoder(_Answer).decode


async def stored(client: Client, stream: str, request: dict[str, object]) -> Entry | None:
    """Ask the stream's leader for one message, so the answer is never a replica's stale one."""
    subject = f"$JS.API.STREAM.MSG.GET.{stream}"
    reply = await client.request(subject, msgspec.json.encode(request), TIMEOUT)
    answer = _decode_answer(reply.data)
    if (found := answer.message) is not None:
        time = micros(ciso8601.parse_rfc3339(found.time))
        return Entry(found.seq, found.subject, time, found.data, found.hdrs)
    if answer.error and answer.error.err_code != _NO_SUCH_MESSAGE:
        raise Unavailable(f"cannot read {stream}: {answer.error.description}")
    return None


async def matching(
    client: Client, stream: str, subject: str, after: int = 0
) -> AsyncIterator[Entry]:
    """The messages on a subject, which may have wildcards."""
    while entry := await stored(client, stream, {"seq": after + 1, "next_by_subj": subject}):
        yield entry
        after = entry.position


async def remove(client: Client, stream: str, position: int, *, overwrite: bool) -> None:
    """Unless it is overwritten, a message's bytes stay in the broker's file."""
    request = msgspec.json.encode({"seq": position, "no_erase": not overwrite})
    reply = await client.request(f"$JS.API.STREAM.MSG.DELETE.{stream}", request, 60)
    error = msgspec.json.decode(reply.data).get("error")
    if error and await stored(client, stream, {"seq": position}):
        raise Unavailable(f"cannot delete from {stream}: {error['description']}")


class Log:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.js = client.jetstream(timeout=TIMEOUT)

    async def append_deliveries(self, deliveries: list[Delivery], origin: int = 0) -> None:
        subject = subjects.MOVED + str(origin) if origin else subjects.BUNDLE
        await self.js.publish(subject, _encode_bundle(Bundle(deliveries)))

    async def append(self, subject: str, event: object, *, after: int | None = None) -> bool:
        """With `after`, only if that is still the subject's last position (0 for none)."""
        guard = None if after is None else {"Nats-Expected-Last-Subject-Sequence": str(after)}
        try:
            await self.js.publish(subject, msgspec.json.encode(event), headers=guard)
        except APIError as error:
            if error.err_code in _WRONG_LAST_SEQUENCE:
                return False
            raise
        return True

    async def at(self, position: int) -> Entry | None:
        """The message, or what an erasure has left of it."""
        if position == LOST:
            return None
        entry = await stored(self.client, LOG, {"seq": position})
        return entry or await self.last(subjects.MOVED + str(position))

    async def last(self, subject: str) -> Entry | None:
        return await stored(self.client, LOG, {"last_by_subj": subject})

    def following(self, subject: str, after: int = 0) -> AsyncIterator[Entry]:
        return matching(self.client, LOG, subject, after)

    async def has_feeds(self) -> bool:
        return await self.last(subjects.FEED_SETTINGS + ">") is not None

    async def trimmed_through(self) -> int:
        entry = await self.last(subjects.TRIM)
        return event.through if entry and isinstance(event := entry.event(), Trim) else 0

    async def unfinished_erasures(self) -> list[str]:
        """The people whose erasure has begun and not ended."""
        last = {
            event.person: event.done
            async for entry in self.following(subjects.ERASURE + "*")
            if isinstance(event := entry.event(), Erasure)
        }
        return [person for person, done in last.items() if not done]

    async def each(self, positions: Iterable[int]) -> AsyncIterator[Entry]:
        """The messages at these positions, leaving out any that are gone."""
        ahead: list[asyncio.Task[Entry | None]] = []
        try:
            for position in positions:
                ahead.append(asyncio.create_task(self.at(position)))
                if len(ahead) >= _READ_AHEAD and (entry := await ahead.pop(0)):
                    yield entry
            while ahead:
                if entry := await ahead.pop(0):
                    yield entry
        finally:
            for task in ahead:
                task.cancel()

    async def between(self, first: int, last: int) -> AsyncIterator[Entry]:
        """Every message in a range. Canaries leave long gaps, and each is crossed in one step."""
        width = 1
        while first <= last:
            asked = range(first, min(first + width, last + 1))
            found = await asyncio.gather(
                *(stored(self.client, LOG, {"seq": n, "next_by_subj": ">"}) for n in asked)
            )
            for entry in found:
                if entry is None or entry.position > last:
                    return
                if entry.position >= first:
                    first = entry.position + 1
                    yield entry
            width = min(2 * len({each.position for each in found if each}), _READ_AHEAD)
            width = width if first == asked.stop else width // 2
