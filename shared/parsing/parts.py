"""One parse of one body, cut into parts of bounded size and checked across records."""

import signal
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from operator import attrgetter

import msgspec

from arrivals.schemas.log import Delivery, Metric, Parsing, TimeRepair
from arrivals.schemas.work import Observation
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid, WrongUse
from arrivals.shared.base.names import received_micros
from arrivals.shared.formats import Body, Context, Ignored, Item, Rejected
from arrivals.shared.formats.clock import Clock, ambiguous
from arrivals.shared.formats.interface import BY_CONTENT
from arrivals.shared.formats.registry import find_format
from arrivals.shared.parsing.conflicts import Conflicts, rejection, shared_ids

PART_ITEMS = 4000
# The metrics of one measurement come together, but may lie on both sides of a cut.
_NEIGHBOURS = 100
_LONGEST_PART = 50 * PART_ITEMS
_MAIN_THREAD = threading.main_thread().ident
by_record = attrgetter("record")


class Layer(msgspec.Struct, frozen=True):
    """One way to parse a delivery. Of two layers, the one with the higher `order` is newer.

    For an import, `outranking` names the settings that take the place of its own options.
    """

    parsing: Parsing
    metrics: Mapping[str, Metric]
    repairs: tuple[TimeRepair, ...] = ()
    order: tuple[int, int] = (0, 0)
    outranking: frozenset[str] | None = None

    def parsing_of(self, delivery: Delivery) -> Parsing:
        """An import or a connector names its own format, whatever the feed's is."""
        own = delivery.hints.get("format")
        return msgspec.structs.replace(self.parsing, format=own) if own else self.parsing

    def context(self, delivery: Delivery) -> Context:
        clock = Clock(received_micros(delivery.id), self.parsing.zone, self.repairs)
        hints = delivery.hints
        if self.outranking is not None:
            own = {name: getattr(self.parsing, name) for name in hints.keys() & self.outranking}
            hints = hints | BY_CONTENT | own
        return Context(self.parsing_of(delivery), self.metrics, clock, hints)


@dataclass(slots=True)
class Part:
    """Whole records. `kept` counts observations that only an older layer accepts."""

    observations: list[Observation] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    ignored: list[Ignored] = field(default_factory=list)
    note: str | None = None
    kept: int = 0
    kept_despite: Rejected | None = None

    @classmethod
    def of(cls, items: list[Item]) -> "Part":
        part = cls([item for item in items if type(item) is Observation])
        if len(part.observations) < len(items):
            part.rejected = [item for item in items if type(item) is Rejected]
            part.ignored = [item for item in items if type(item) is Ignored]
        return part

    def reject(self, rejections: dict[int, Rejected]) -> None:
        """Replace observations, given by object id."""
        self.observations = [each for each in self.observations if id(each) not in rejections]
        self.rejected = sorted([*self.rejected, *rejections.values()], key=by_record)

    def items(self) -> list[Item]:
        return sorted([*self.observations, *self.rejected, *self.ignored], key=by_record)


def parts(
    body: Body, layer: Layer, delivery: Delivery, among: Sequence[Layer] = ()
) -> Iterator[Part]:
    """At least one part, whatever the parser does."""
    context = layer.context(delivery)
    if len(among) > 1:
        context.other_layers = [each.context(delivery) for each in among if each is not layer]
    conflicts, latest = Conflicts(), list[Observation]()
    for items, more in _cut(_items(body, context), context):
        part = Part.of(items)
        part.note = context.note or (None if items else "empty_batch")
        if context.undecided:
            _settle_repeated_hours(part, context.undecided)
        if found := conflicts.find(part.observations, more=more):
            numbers = find_format(context.parsing.format).numbers_conflicts
            found = [pair for pair in found if not (numbers and conflicts.number(pair[0]))]
            part.reject({id(each): rejection(each, first) for each, first in found})
        if sharing := shared_ids(latest + part.observations):
            part.reject(sharing)
        latest = part.observations[-_NEIGHBOURS:] if more else []
        yield part


def _items(body: Body, context: Context) -> Iterator[Item]:
    try:
        parser = find_format(context.parsing.format)
    except WrongUse as error:
        raise Invalid("parser_error", None, str(error)) from error
    if len(body) > 0:
        yield from parser.parse(body, context)
    elif parser.empty_is_routine:
        yield Ignored(0, "empty_body")
    else:
        raise Invalid("empty_body", None, "the body has zero bytes")


class TookTooLong(BaseException):
    """Not an Exception, so that a parser's own handlers cannot swallow it."""


def _interrupt(*_: object) -> None:
    raise TookTooLong


def _limit_processor_time(seconds: float) -> None:
    if threading.get_ident() == _MAIN_THREAD:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


if threading.get_ident() == _MAIN_THREAD:
    signal.signal(signal.SIGVTALRM, _interrupt)


def _cut(source: Iterator[Item], context: Context) -> Iterator[tuple[list[Item], bool]]:
    """Lists of items, and whether more follow. A record or a repeated hour is never split."""
    items: list[Item] = []
    while True:
        following = None
        _limit_processor_time(limits.PARSE_SECONDS)
        try:
            items.extend(islice(source, PART_ITEMS))
            for item in source:
                last = items[-1].record
                if len(items) >= _LONGEST_PART or (
                    item.record != last and last not in context.undecided
                ):
                    following = item
                    break
                items.append(item)
        except (Exception, SystemExit, TookTooLong) as error:
            items.append(Rejected.because(items[-1].record + 1 if items else 0, error, rest=True))
        finally:
            _limit_processor_time(0)
        yield items, following is not None
        if following is None:
            return
        items = [following]


def _settle_repeated_hours(part: Part, undecided: dict[int, int]) -> None:
    """Use the order of records to tell the two passes of an hour apart, or reject them."""
    series = defaultdict(list)
    for observation in part.observations:
        origin = observation.detail and observation.detail.origin
        series[observation.metric, origin].append(observation)
    unsettled = {}
    for observations in series.values():
        later = [undecided.get(observation.record) for observation in observations]
        if not any(later):
            continue
        earlier = [observation.time for observation in observations]
        forward, backward = _rising(earlier, later), _rising(earlier[::-1], later[::-1])
        choices = {tuple(times) for times in (forward, backward[::-1]) if times}
        # Times that are in order as they stand show no step back, whichever way they run.
        stepped = earlier not in (sorted(set(earlier)), sorted(set(earlier), reverse=True))
        if stepped and len(choices) == 1:
            for observation, time in zip(observations, choices.pop(), strict=True):
                observation.time = time
            continue
        for observation, other in zip(observations, later, strict=True):
            if other is not None:
                error = ambiguous("timestamp", observation.zone)
                unsettled[id(observation)] = Rejected.because(
                    observation.record, error, metric=observation.metric
                )
    for observation in part.observations:
        undecided.pop(observation.record, None)
    part.reject(unsettled)


def _rising(earlier: list[int], later: list[int | None]) -> list[int]:
    """The times in strictly rising order if the clock steps back once in each repeated hour."""
    times: list[int] = []
    stepped_back = True
    for index, (first, second) in enumerate(zip(earlier, later, strict=True)):
        begins = second is not None and (index == 0 or later[index - 1] is None)
        if (begins or second is None) and not stepped_back:
            return []
        if begins:
            stepped_back = False
        elif second is not None and first <= earlier[index - 1]:
            stepped_back = True
        times.append(second if second is not None and stepped_back else first)
    return times if stepped_back and all(a < b for a, b in pairwise(times)) else []
