"""What a delivery means once the corrections that cover it are taken into account.

A correction never edits a delivery. It adds a layer, and each record is read by the first layer
that accepts it. So a new parser that rejects an old record leaves that record's row alone.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from operator import attrgetter, itemgetter

from msgspec import Struct
from msgspec.structs import replace

from arrivals.schemas.log import Correction, Delivery, FirstReplay, TimeRepair
from arrivals.schemas.work import Observation
from arrivals.shared.base.names import received_micros
from arrivals.shared.formats import Body, Ignored, Item, Rejected
from arrivals.shared.formats.context import set_apart
from arrivals.shared.parsing.parts import PART_ITEMS, Layer, Part, by_record, parts

# Such a record stays where it was while its neighbours move, and one may land on its time.
_DAYLIGHT_SAVING = ("skipped_time", "ambiguous_time")
_by_order = attrgetter("order")


class Recipe(Struct, frozen=True):
    """Layers in order of precedence. With `withdraws`, a rejected record loses its row.

    After the clock has stepped back, `floor` keeps a delivery ranking above those before it.
    """

    layers: tuple[Layer, ...]
    undone: bool = False
    withdraws: bool = False
    floor: int = 0

    @property
    def newest(self) -> Layer:
        return max(self.layers, key=_by_order) if len(self.layers) > 1 else self.layers[0]

    def parts(self, body: Body, delivery: Delivery) -> Iterator[Part]:
        found = read(body, self.layers, delivery)
        stepped = self.floor and self.floor > received_micros(delivery.id)
        return map(self._ranked, found) if stepped else found

    def _ranked(self, part: Part) -> Part:
        for each in part.observations:
            if each.updated_at is None:
                each.updated_at = self.floor
        return part


def covers(correction: Correction, delivery: bytes, position: int) -> bool:
    index = bisect_right(correction.ranges, delivery, key=itemgetter(0)) - 1
    return position <= correction.through and index >= 0 and delivery <= correction.ranges[index][1]


def recipe(original: Layer, corrections: Sequence[tuple[Correction, Layer]]) -> Recipe:
    """Fold the corrections that cover a delivery, each with the settings in force when it came."""
    stack, repairs = [original], list[TimeRepair]()
    undone = withdraws = False
    for number, (correction, settings) in enumerate(corrections, 1):
        action, withdraws = correction.action, False
        if isinstance(action, TimeRepair):
            repairs = [*(repair for repair in repairs if repair != action), action]
        elif not isinstance(action, FirstReplay):
            undone = True
        elif action.dead_letters:
            stack.append(replace(settings, order=(0, number)))
        else:
            withdraws = action.withdraw
            stack = [replace(settings, order=(0, number)), *([] if withdraws else stack)]
    distinct: list[Layer] = []
    for layer in stack:
        twins = [other for other in stack if replace(other, order=layer.order) == layer]
        if twins[0] is layer:
            distinct.append(replace(layer, order=max(twin.order for twin in twins)))
    # A record that the latest repair cannot place stays where the earlier ones put it.
    layers = tuple(
        replace(layer, repairs=tuple(repairs[:count]), order=(count, layer.order[1]))
        for count in range(len(repairs), -1, -1)
        for layer in distinct
    )
    return Recipe(layers, undone, withdraws)


def read(body: Body, layers: Sequence[Layer], delivery: Delivery, at: int = 0) -> Iterator[Part]:
    top = parts(body, layers[at], delivery, layers)
    if at + 1 == len(layers):
        return top
    top_is_newer = all(layers[at].order > layer.order for layer in layers[at + 1 :])
    return _overlay(top, _Below(read(body, layers, delivery, at + 1)), top_is_newer)


class _Below:
    """The lower layers, parsed only if and as far as they are needed."""

    def __init__(self, lower: Iterator[Part]) -> None:
        self._records = groupby(chain.from_iterable(part.items() for part in lower), by_record)
        self._record, self._items = -1, list[Item]()

    def at(self, record: int) -> list[Item]:
        while self._record < record and (following := next(self._records, None)):
            self._record, self._items = following[0], list(following[1])
        return self._items if self._record == record else []

    def onward(self, record: int) -> Iterator[list[Item]]:
        """Lists of the items from `record` on."""
        self.at(record)
        items = list(self._items) if self._record >= record else []
        while items:
            yield items
            groups = islice(self._records, PART_ITEMS)
            items = [item for _, group in groups for item in group]


def _overlay(top: Iterator[Part], below: _Below, top_is_newer: bool) -> Iterator[Part]:
    settled, following = False, 0
    for part in top:
        settled |= bool(part.observations)
        rest = next((each for each in part.rejected if each.rest), None)
        gaps: list[Rejected | Ignored] = [each for each in part.rejected if each is not rest]
        gaps = sorted([*gaps, *part.ignored], key=by_record)
        nothing = not (part.observations or gaps or rest)
        if gaps:
            part, following = _fill(part, gaps, below, top_is_newer), gaps[-1].record + 1
        if rest is None and not nothing:
            yield part
            continue
        part.rejected, settled = [each for each in part.rejected if each is not rest], True
        older = map(Part.of, below.onward(rest.record if rest else 0))
        first = next(older, None)
        if first is None or (top_is_newer and any(each.rest for each in first.rejected)):
            part.rejected += [rest] if rest else []
            yield part
            continue
        part.note = None
        yield part
        yield from (_kept(each, rest, top_is_newer) for each in chain([first], older))
    # A layer that gives nothing may have taken the list around the records for one of them.
    if not settled:
        yield from (_kept(Part.of(each), None, top_is_newer) for each in below.onward(following))


def _kept(older: Part, despite: Rejected | None, top_is_newer: bool) -> Part:
    if top_is_newer:
        older.kept, older.kept_despite = len(older.observations), despite
    return older


def _fill(part: Part, gaps: list[Rejected | Ignored], below: _Below, top_is_newer: bool) -> Part:
    """Give each record that the top layer did not accept whatever the lower ones make of it."""
    accepted = {(each.record, each.metric) for each in part.observations}
    items: list[Item] = [*part.observations]
    kept, despite = 0, None
    for record, group in groupby(gaps, by_record):
        lower = below.at(record)
        for gap in group:
            others = [
                each
                for each in lower
                if (gap.metric is None or each.metric in (None, gap.metric))
                and (record, each.metric) not in accepted
                and not (isinstance(each, Rejected) and each.rest)
            ]
            found = [each for each in others if isinstance(each, Observation)]
            accepted.update((record, each.metric) for each in found)
            if isinstance(gap, Rejected) and gap.reason in _DAYLIGHT_SAVING:
                for each in found:
                    set_apart(each)
            if found and top_is_newer:
                kept, despite = kept + len(found), gap if isinstance(gap, Rejected) else despite
            items += others if found or (others and not top_is_newer) else [gap]
    filled = Part.of(sorted(items, key=by_record))
    filled.note, filled.kept, filled.kept_despite = part.note, kept, despite
    return filled
