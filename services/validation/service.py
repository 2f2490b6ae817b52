"""The validation service: LOG in, VALID and DEAD out. It needs the broker and nothing else."""

import math
from contextlib import closing
from itertools import chain

from nats.aio.msg import Msg

from arrivals.schemas.events import DeadLetter
from arrivals.schemas.log import Canary, Correction, Delivery, FeedConfigured, Metric
from arrivals.schemas.work import CorrectionsDue, Deferred, LargeDelivery, Letter, Work
from arrivals.services.validation.isolation import Isolation
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.journal import journal
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.base.tracing import stage
from arrivals.shared.broker import dead, streams, subjects, work
from arrivals.shared.broker.log import Entry, Log
from arrivals.shared.broker.objects import Objects
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.hosting.consuming import consume
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.parsing.background import stepped
from arrivals.shared.parsing.bodies import Opened, open_small
from arrivals.shared.parsing.chunks import Parsed, chunks_of
from arrivals.shared.parsing.layers import Recipe

# Outages are waited out while holding a message, so repeats mean that its holders died.
_SUSPECT_AFTER_DELIVERIES = 2
# Declared history above this size is worth the extra hop that keeps it from delaying live data.
_BACKFILL_BYTES = 16 * limits.KB


class Validator:
    def __init__(self, runtime: Runtime) -> None:
        self._retrying = runtime.retrying
        self._log = Log(runtime.client)
        self._js = self._log.js
        self._known = Timeline(self._log)
        self._reconnects = self._delivered = 0

    async def _timeline(self, position: int, delivered: list[int]) -> Timeline:
        """After a reconnect or with a new consumer it may be another log, with other positions."""
        reconnects = self._log.client.stats["reconnects"]
        if reconnects != self._reconnects or min(delivered, default=math.inf) <= self._delivered:
            self._known = Timeline(self._log)
        self._reconnects, self._delivered = reconnects, max(delivered, default=self._delivered)
        timeline = self._known
        await timeline.catch_up(position)
        return timeline

    async def live(self, messages: list[Msg]) -> None:
        entries = [Entry.delivered(message) for message in messages]
        delivered = [message.metadata.sequence.consumer for message in messages]
        timeline = await self._timeline(max(entry.position for entry in entries), delivered)
        held = [entry.deliveries() for entry in entries]
        results: list[Parsed] = []
        settings: list[FeedConfigured | Metric] = []
        with stage("validation", list(chain(*held))), closing(Isolation()) as isolation:
            for message, entry, deliveries in zip(messages, entries, held, strict=True):
                event = entry.event()
                if isinstance(event, Correction):
                    await self._publish(subjects.BULK_CORRECT, CorrectionsDue(event.feed))
                elif isinstance(event, FeedConfigured | Metric):
                    settings.append(event)
                elif isinstance(event, Canary):
                    await self._pass_on_canary()
                suspect = message.metadata.num_delivered > _SUSPECT_AFTER_DELIVERIES
                for delivery in deliveries:
                    history = delivery.backfill and len(delivery.body) > _BACKFILL_BYTES
                    opened = None if history else open_small(delivery)
                    if opened is None:
                        notice = Deferred(delivery.id, delivery.feed, delivery.backfill)
                        await self._publish(subjects.VALID, notice)
                        large = LargeDelivery(entry.origin, delivery.id)
                        await self._publish(subjects.BULK_PARSE, large)
                        continue
                    recipe = timeline.recipe(delivery.feed, entry.origin)
                    if suspect:
                        await _probe(isolation, delivery, recipe, opened)
                    results += chunks_of(delivery, entry.origin, opened, recipe, now=utc_now())
                    # Gzip can make a few messages into far more than they seem.
                    if len(opened.body) > len(delivery.body) + limits.INLINE_BYTES // 8:
                        await self._pass_on(subjects.VALID, results, settings)
                        results, settings = [], []
            await self._pass_on(subjects.VALID, results, settings)

    async def large(self, messages: list[Msg]) -> None:
        for message in messages:
            asked = work.decode_large_delivery(message.data)
            timeline = await self._timeline(asked.position, [])
            entry = await self._log.at(asked.position)
            for delivery in entry.deliveries() if entry else ():
                if delivery.id != asked.delivery:
                    continue
                opened = await Objects(self._log).open(delivery)
                if opened is None:
                    lost = Invalid("body_missing", None, "the object store has lost the body")
                    opened = Opened(b"", bytes(32), lost)
                recipe = timeline.recipe(delivery.feed, asked.position)
                suspect = message.metadata.num_delivered > _SUSPECT_AFTER_DELIVERIES
                if suspect and len(opened.body) <= limits.BODY_BYTES:
                    with closing(Isolation()) as isolation:
                        await _probe(isolation, delivery, recipe, opened)
                chunks = chunks_of(delivery, asked.position, opened, recipe, now=utc_now())
                async for parsed in stepped(chunks, opened.body):
                    await self._pass_on(subjects.BULK_COMMIT, [parsed], [])

    async def _publish(self, subject: str, request: object) -> None:
        await self._js.publish(subject, work.encode(request))

    async def _pass_on_canary(self) -> None:
        """Work that is there already proves as much, and canaries must not pile up in an outage."""
        if not (await self._js.stream_info(streams.VALID)).state.messages:
            await self._publish(subjects.VALID, Work([]))

    async def _pass_on(
        self, subject: str, results: list[Parsed], settings: list[FeedConfigured | Metric]
    ) -> None:
        letters: list[tuple[Letter, DeadLetter]] = []
        for parsed in results:
            chunk = parsed.chunk
            if chunk.note == "empty_batch":
                journal.info("empty_batch", feed=chunk.feed, delivery=chunk.delivery.hex())
            letters += zip(chunk.letters, parsed.dead, strict=True)
        if letters:
            await dead.publish(self._js, letters)
        chunks = [parsed.chunk for parsed in results]
        # Waiting here for room in the queue, not above, keeps letters from being sent again.
        await self._retrying(subject, lambda: work.publish(self._js, subject, chunks, settings))


async def _probe(isolation: Isolation, delivery: Delivery, recipe: Recipe, opened: Opened) -> None:
    if not await isolation.survives(opened.body[:], recipe.newest, delivery):
        opened.problem = Invalid("parser_error", None, "the parser crashed its process")


async def start(runtime: Runtime) -> None:
    validator = Validator(runtime)
    consume(runtime, streams.VALIDATION, validator.live, most_rest=0.02)
    consume(runtime, streams.BULK_VALIDATION, validator.large)
