"""Turning rejected records into dead letters."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from arrivals.schemas.events import DeadLetter
from arrivals.schemas.log import Delivery
from arrivals.schemas.work import Chunk, Letter
from arrivals.shared.base import limits
from arrivals.shared.base.names import received_at
from arrivals.shared.formats import Body, Rejected
from arrivals.shared.formats.json_records import printable
from arrivals.shared.formats.registry import find_format
from arrivals.shared.parsing.parts import Layer
from arrivals.shared.parsing.redaction import redact
from arrivals.shared.parsing.shapes import shape

# Each letter costs an fsync, so a flood of rejections is grouped by what went wrong.
_MOST_ALONE = 10
_MOST_QUOTED = 20


class Texts:
    """The source text of records, asked for in rising order."""

    def __init__(self, body: Body, layer: Layer, delivery: Delivery) -> None:
        self._body = body
        self._source = self._read(layer, delivery)
        self._next = 0
        self._last: bytes | None = None

    def _read(self, layer: Layer, delivery: Delivery) -> Iterator[bytes]:
        try:
            context = layer.context(delivery)
            yield from find_format(context.parsing.format).texts(self._body, context)
        except Exception:  # the parser has already reported this as a rejection
            return

    def of(self, record: int) -> bytes | None:
        if record >= self._next:
            self._last = next(islice(self._source, record - self._next, None), None)
            self._next = record + 1
        return self._last

    def whole(self) -> bytes:
        return self._body[: limits.LETTER_BYTES + 1]


def letters(chunk: Chunk, rejected: list[Rejected], texts: Texts) -> list[DeadLetter]:
    """Add the letters to the chunk, and return them with their payloads."""
    groups: dict[object, list[Rejected]] = defaultdict(list)
    for number, each in enumerate(rejected):
        kind = (each.reason, each.field if len(groups) < _MOST_QUOTED else None, each.rest)
        groups[number if len(rejected) <= _MOST_ALONE else kind].append(each)
    wanted = {
        each.record for group in groups.values() for each in group[:_MOST_QUOTED] if not each.text
    }
    text = {record: texts.of(record) for record in sorted(wanted)}
    dead = []
    for group in groups.values():
        quoted = [
            found[: limits.LETTER_BYTES + 1]
            for each in group[:_MOST_QUOTED]
            if not each.rest and (found := each.text or text[each.record])
        ] or [texts.whole()]
        letter = _letter(chunk.delivery, group, shape(quoted[0]))
        chunk.letters.append(letter)
        dead.append(_with_payload(chunk, letter, b"\n".join(quoted)))
    return dead


def _letter(delivery: bytes, group: list[Rejected], fields: list[str]) -> Letter:
    first = group[0]
    whole = first.rest and first.record == 0
    place = f"record {first.record + 1}" + (" onward" if first.rest else "")
    if len(group) > 1:
        place += f" and {len(group) - 1} more"
    field = printable(first.field) if first.field else None
    what = f"{field} {first.message}" if field else first.message
    detail = (what if whole else f"{place}: {what}")[:500].encode(errors="backslashreplace")
    identity = delivery + ascii((first.record, first.metric, first.rest)).encode()
    name, record = hashlib.sha256(identity).hexdigest()[:20], None if whole else first.record + 1
    shown = redact(detail).decode(errors="replace").replace("\x00", "\\0")
    return Letter(name, printable(first.reason), shown, record, field, len(group), fields)


def _with_payload(chunk: Chunk, letter: Letter, payload: bytes) -> DeadLetter:
    hidden = redact(payload[: limits.LETTER_BYTES])
    return DeadLetter(
        id=letter.id,
        feed=chunk.feed,
        delivery=chunk.delivery.hex(),
        log_position=chunk.position,
        reason=letter.reason,
        detail=letter.detail,
        record=letter.record,
        field=letter.field,
        count=letter.count,
        received_at=received_at(chunk.delivery),
        parser_version=chunk.parser_version,
        sha256=chunk.sha256.hex(),
        payload=hidden[: limits.LETTER_BYTES].decode(errors="replace"),
        truncated=max(len(payload), len(hidden)) > limits.LETTER_BYTES
        or letter.count > _MOST_QUOTED,
    )
