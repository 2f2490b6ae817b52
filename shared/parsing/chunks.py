"""The result of parsing a delivery, as chunks that each fit one broker message."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import msgspec

from arrivals.schemas.events import DeadLetter
from arrivals.schemas.log import Delivery
from arrivals.schemas.work import Chunk, Extent, Observation
from arrivals.shared.base import limits
from arrivals.shared.base.timestamps import DAY
from arrivals.shared.formats import Rejected
from arrivals.shared.formats.interface import release
from arrivals.shared.formats.registry import parser_version
from arrivals.shared.parsing.bodies import Opened
from arrivals.shared.parsing.layers import Recipe
from arrivals.shared.parsing.letters import Texts, letters
from arrivals.shared.parsing.parts import Part

_encode = msgspec.msgpack.Encoder().encode
decode_observations = msgspec.msgpack.Decoder(list[Observation]).decode


@dataclass(slots=True)
class Parsed:
    chunk: Chunk
    part: Part
    dead: list[DeadLetter]


def chunks_of(
    delivery: Delivery, position: int, opened: Opened, recipe: Recipe, *, now: datetime
) -> Iterator[Parsed]:
    """At least one, and only the final one is marked `last`."""
    newest = recipe.newest
    version = parser_version(newest.parsing_of(delivery))
    source: Iterable[Part]
    if opened.problem:
        source = [Part(rejected=[Rejected.because(0, opened.problem, rest=True)])]
    else:
        source = recipe.parts(opened.body, delivery)
    texts, held, number = None, None, 0
    for whole in source:
        for part, encoded in _sized(whole):
            if held:
                yield held
            chunk = Chunk(
                delivery.id, delivery.feed, position, delivery.batch, delivery.backfill,
                delivery.declared, len(opened.body), opened.sha256, version, now, number, False,
                encoded, _extent(part.observations), [], len(part.ignored),
                part.note or (part.ignored[0].note if part.ignored else None), delivery.trace,
            )  # fmt: skip
            held, number = Parsed(chunk, part, []), number + 1
            if part.rejected:
                texts = texts or Texts(opened.body, newest, delivery)
                held.dead = letters(chunk, part.rejected, texts)
        release(opened.body)
    assert held is not None
    held.chunk.last = True
    yield held


def _extent(observations: list[Observation]) -> Extent | None:
    if not observations:
        return None
    times = sorted([each.time for each in observations])
    first, last = times[0], times[-1]
    days = {time // DAY for time in ((first, last) if last - first < DAY else times)}
    has_ids = any([each.source_id for each in observations])  # noqa: C419
    return Extent(first, last, days, {each.metric for each in observations}, has_ids)


def _sized(part: Part) -> Iterator[tuple[Part, bytes]]:
    encoded = _encode(part.observations)
    if len(encoded) <= limits.MB or len(part.observations) == 1:
        yield part, encoded
        return
    half = len(part.observations) // 2
    yield from _sized(replace(part, observations=part.observations[:half]))
    yield from _sized(Part(part.observations[half:]))
