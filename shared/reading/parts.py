"""One parse of one body, cut into parts of bounded size and checked across records."""

import signal
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise
from operator import attrgetter

from arrivals.schemas.log import Metric, Parsing, TimeRepair
from arrivals.schemas.work import Observation
from arrivals.shared import limits
from arrivals.shared.errors import Invalid, WrongUse
from arrivals.shared.formats import Body, Context, Ignored, Item, Rejected
from arrivals.shared.formats.clock import Clock, ambiguous
from arrivals.shared.formats.registry import find_format
from arrivals.shared.merge import content

PART_ITEMS = 4000
_LONGEST_PART = 50 * PART_ITEMS
by_record = attrgetter("record")


@dataclass(frozen=True, slots=True)
class Layer:
    """One way to parse a delivery. Of two layers, the one with the higher `order` is newer."""

    parsing: Parsing
    metrics: Mapping[str, Metric]
    repairs: tuple[TimeRepair, ...] = ()
    order: tuple[int, int] = (0, 0)

    def context(self, received: int) -> Context:
        return Context(self.parsing, self.metrics, Clock(received, self.parsing.zone, self.repairs))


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

    def items(self) -> list[Item]:
        return sorted([*self.observations, *self.rejected, *self.ignored], key=by_record)


def parts(body: Body, layer: Layer, received: int) -> Iterator[Part]:
    """At least one part, whatever the parser does."""
    context = layer.context(received)
    seen: _Seen | None = None
    for items, more in _cut(_items(body, context), context):
        part = Part.of(items)
        part.note = context.note or (None if items else "empty_batch")
        if context.undecided:
            _settle_repeated_hours(part, context.undecided)
        if more and seen is None:
            seen = _Seen()
        _reject_conflicts(part, seen)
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


class _TookTooLong(BaseException):
    """Not an Exception, so that a parser's own handlers cannot swallow it."""


def _interrupt(*_: object) -> None:
    raise _TookTooLong


def _limit_processor_time(seconds: float) -> None:
    if threading.current_thread() is threading.main_thread():
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


if threading.current_thread() is threading.main_thread():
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
        except (Exception, SystemExit, _TookTooLong) as error:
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
    unsettled = set()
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
                unsettled.add(id(observation))
                error = ambiguous("timestamp", observation.zone)
                part.rejected.append(
                    Rejected.because(observation.record, error, metric=observation.metric)
                )
    for observation in part.observations:
        undecided.pop(observation.record, None)
    part.observations = [each for each in part.observations if id(each) not in unsettled]
    part.rejected.sort(key=by_record)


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


class _Seen:
    """The identities in the earlier parts of a large body, on disk so that memory stays flat."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute(
            "CREATE TABLE seen (time, variant, content, record, PRIMARY KEY (time, variant))"
            " WITHOUT ROWID"
        )

    def __del__(self) -> None:
        self._db.close()

    def conflicts(self, observations: list[Observation]) -> dict[int, int]:
        rows = [
            (each.time, hash((each.metric, each.variant)), _fingerprint(each), each.record)
            for each in observations
        ]
        added = self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", rows)
        if added.rowcount == len(rows):
            return {}
        query = "SELECT record FROM seen WHERE time = ? AND variant = ? AND content != ?"
        return {
            id(each): first[0]
            for each, row in zip(observations, rows, strict=True)
            if (first := self._db.execute(query, row[:3]).fetchone())
        }


def _fingerprint(observation: Observation) -> float | int | None:
    if observation.detail is None and observation.value is not None:
        return observation.value
    return hash(repr(content(observation)))


def _conflicts(observations: Iterable[Observation]) -> dict[int, int]:
    first: dict[tuple[str, int, int], Observation] = {}
    return {
        id(each): held.record
        for each in observations
        if content(held := first.setdefault((each.metric, each.time, each.variant), each))
        != content(each)
    }


def _reject_conflicts(part: Part, seen: _Seen | None) -> None:
    """Two different records with one identity would otherwise be merged without a word."""
    observations = part.observations
    if seen is None and len({each.time for each in observations}) == len(observations):
        return
    # With an id or an update time, the source itself says that they are versions of one record.
    unnamed = [each for each in observations if each.source_id is None and each.updated_at is None]
    conflicts = seen.conflicts(unnamed) if seen else _conflicts(unnamed)
    if not conflicts:
        return
    for each in unnamed:
        if id(each) in conflicts:
            message = (
                f"has the metric and time of record {conflicts[id(each)] + 1} but differs from it;"
                " send source_sequence to keep both"
            )
            part.rejected.append(
                Rejected(each.record, "identity_conflict", "timestamp", message, metric=each.metric)
            )
    part.observations = [each for each in observations if id(each) not in conflicts]
    part.rejected.sort(key=by_record)
