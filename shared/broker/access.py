"""Who may write a feed or read a person's data: token hashes in a key-value bucket."""

import hashlib
import secrets
from collections.abc import Callable, Iterable
from datetime import datetime
from time import monotonic
from typing import Any, TypeVar

import msgspec
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.errors import KeyWrongLastSequenceError

from arrivals.shared.base.errors import Unavailable
from arrivals.shared.broker import subjects
from arrivals.shared.broker.connection import TIMEOUT, disconnect_collectors, tell_subscribers
from arrivals.shared.broker.log import matching, stored
from arrivals.shared.broker.streams import ACCESS
from arrivals.shared.model.pairing import Mark, refusal
from arrivals.shared.model.states import Cause

T = TypeVar("T")
_REMEMBER_SECONDS = 60
_FORGET_SECONDS = 2
_MOST_TOKENS = 5
STREAM, PREFIX, MARK = f"KV_{ACCESS}", f"$KV.{ACCESS}.", "instance"


class FeedAccess(msgspec.Struct, frozen=True, tag="feed_access.1"):
    """`tokens` are hashes, oldest first. Using one retires those before it."""

    format: str
    tokens: tuple[str, ...]

    def with_token(self, token: str, *, alone: bool) -> "FeedAccess":
        older = () if alone else self.tokens[:1] + self.tokens[1:][2 - _MOST_TOKENS :]
        return msgspec.structs.replace(self, tokens=(*older, hashed(token)))


class Reader(msgspec.Struct, frozen=True, tag="reader.1"):
    """No `person` means an operator. A crew link has a `workout`; a login link works `once`."""

    person: str | None
    workout: str | None = None
    expires_at: datetime | None = None
    once: bool = False

    def is_valid(self, now: datetime) -> bool:
        return self.expires_at is None or now < self.expires_at


def new_token() -> str:
    """The prefix lets redaction and secret scanners recognise one."""
    return "arv_" + secrets.token_hex(24)


def hashed(token: str) -> str:
    """Tokens are 192 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Access:
    """Reads are remembered once `follow` is called, and forgotten when the key changes."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: dict[str, tuple[Any, float]] = {}
        self._following = False
        self._changes = 0
        self._reconnects = 0
        self._beat = 0
        self._doubted: int | None = None

    async def follow(self) -> None:
        async def forget(message: Msg) -> None:
            self._changes += 1
            self._known.pop(message.subject.removeprefix(subjects.ACCESS_CHANGED), None)
            if message.reply:
                await self._client.publish(message.reply)

        await self._client.subscribe(subjects.ACCESS_CHANGED + ">", cb=forget)
        self._following = True

    async def read(self, key: str, kind: type[T], *, fresh: bool = False) -> T | None:
        # Changes announced while we were disconnected never reach us.
        if self._reconnects != self._client.stats["reconnects"]:
            self._reconnects = self._client.stats["reconnects"]
            self._known.clear()
        known = self._known.get(key)
        if known and not fresh and monotonic() < known[1]:
            return known[0]  # type: ignore[no-any-return]
        changes = self._changes
        value, _ = await self._fetch(key, kind)
        if self._following and value is not None and changes == self._changes:
            self._known[key] = value, monotonic() + _REMEMBER_SECONDS
        return value

    async def _fetch(self, key: str, kind: type[T]) -> tuple[T | None, int]:
        entry = await stored(self._client, STREAM, {"last_by_subj": PREFIX + key})
        if entry is None:
            return None, 0
        return msgspec.json.decode(entry.data, type=kind) if entry.data else None, entry.position

    async def update(
        self, key: str, kind: type[T], change: Callable[[T | None], T | None], *, wait: bool = True
    ) -> bool:
        """Compare and set. None stands for no entry. False if there was nothing to change.

        With `wait`, it returns once every service has forgotten the old value.
        """
        bucket = await self._client.jetstream(timeout=TIMEOUT).key_value(ACCESS)
        while True:
            before, revision = await self._fetch(key, kind)
            if (after := change(before)) == before:
                return False
            try:
                await bucket.update(key, msgspec.json.encode(after) if after else b"", revision)
            except KeyWrongLastSequenceError:
                continue
            # The broker announces the change too, but a request can overtake that.
            if wait and before is not None:
                await tell_subscribers(self._client, subjects.ACCESS_CHANGED + key, _FORGET_SECONDS)
            return True

    async def put(self, key: str, value: Any, kind: Any = None) -> None:
        """For an entry that no service remembers."""
        await self.update(key, kind or type(value), lambda _: value, wait=False)

    async def under(self, prefix: str, kind: type[T]) -> dict[str, T]:
        """By key, the entries whose keys begin with this word."""
        return {
            entry.subject.removeprefix(PREFIX): msgspec.json.decode(entry.data, type=kind)
            async for entry in matching(self._client, STREAM, f"{PREFIX}{prefix}.>")
            if entry.data
        }

    async def check_whole(self, *, fresh: bool = False) -> Mark | None:
        """Refuse a bucket that has lost entries. It would admit old tokens, and not new ones."""
        mark = await self.read(MARK, Mark, fresh=fresh)
        beat = mark.beat if mark else 0
        # Only two stores that agree count on, so a count that moves ends the doubt.
        if beat >= self._beat or (self._doubted is not None and beat > self._doubted):
            self._beat, self._doubted = beat, None
        elif not fresh:  # two reads at once may end in either order
            return await self.check_whole(fresh=True)
        elif beat < self._beat - 1:
            self._doubted = beat
        if self._doubted is not None or (mark and mark.mismatch is Cause.BROKER_LOST):
            raise Unavailable(refusal(Cause.BROKER_LOST))
        return mark

    async def remove_readers(self, person: str | None) -> None:
        for key, reader in (await self.under("reader", Reader)).items():
            if reader.person == person:
                await self.update(key, Reader, lambda _: None)

    async def remove_feeds(self, person: str) -> list[str]:
        entries = matching(self._client, STREAM, f"{PREFIX}feed.{person}.*")
        names = [entry.subject.removeprefix(f"{PREFIX}feed.") async for entry in entries]
        for name in names:
            await self.update_feed(name, lambda _: None)
        return names

    async def feed(self, feed: str) -> FeedAccess | None:
        return await self.read(f"feed.{feed}", FeedAccess)

    async def update_feed(
        self, feed: str, change: Callable[[FeedAccess | None], FeedAccess | None]
    ) -> None:
        await self.update(f"feed.{feed}", FeedAccess, change)

    async def admit(
        self, feed: str, tokens: Iterable[str], collector: int | None = None
    ) -> FeedAccess | None:
        """The feed's entry if one of these tokens may write it. `collector` is a connection."""
        hashes = [hashed(token) for token in tokens]
        # Refusing makes some phones drop data, so it is never decided from memory.
        for fresh in (False, True):
            mark = await self.check_whole(fresh=fresh)
            entry = await self.read(f"feed.{feed}", FeedAccess, fresh=fresh)
            for each in hashes:
                if entry and each in entry.tokens:
                    if each != entry.tokens[0]:
                        await self._retire_before(feed, each, collector)
                    return entry
        if mark is None or mark.mismatch or (entry and not entry.tokens):
            raise Unavailable("the broker may have lost the token, so it is not refused")
        return None

    async def _retire_before(self, feed: str, used: str, collector: int | None) -> None:
        def retire(entry: FeedAccess | None) -> FeedAccess | None:
            if entry is None or used not in entry.tokens:
                return entry
            return msgspec.structs.replace(entry, tokens=entry.tokens[entry.tokens.index(used) :])

        if await self.update(f"feed.{feed}", FeedAccess, retire):
            await disconnect_collectors(self._client, feed, but=collector)

    async def reader(self, token: str) -> Reader | None:
        await self.check_whole()
        return await self.read(f"reader.{hashed(token)}", Reader)

    async def set_reader(self, token: str, reader: Reader | None) -> bool:
        return await self.update(f"reader.{hashed(token)}", Reader, lambda _: reader)

    async def add_reader(self, reader: Reader) -> str:
        token = new_token()
        await self.set_reader(token, reader)
        return token
