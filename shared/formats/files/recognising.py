"""Telling a plain file's format by its content."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from arrivals.schemas.work import Observation
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import Body, Item, Rejected, columns, json_records, mapped, tables
from arrivals.shared.formats.apps import owntracks
from arrivals.shared.formats.apps.health_auto_export import HEALTH_AUTO_EXPORT
from arrivals.shared.formats.apps.health_connect import HEALTH_CONNECT
from arrivals.shared.formats.apps.osmand import OSMAND
from arrivals.shared.formats.apps.overland import OVERLAND
from arrivals.shared.formats.context import Context, folded
from arrivals.shared.formats.files import (
    apple_health,
    fit,
    fitbit,
    google_timeline,
    headings,
    ical,
    own_export,
    tracks,
)
from arrivals.shared.formats.files.xml_elements import root_of
from arrivals.shared.formats.interface import BY_CONTENT, Format, Record, converting
from arrivals.shared.formats.mapping import Mapping, parse_mapping
from arrivals.shared.formats.native import NATIVE
from arrivals.shared.model.merge import is_deleted

Parse = Callable[[Body, Context], Iterable[Item]]
HEAD_BYTES = 256 * limits.KB
_SAMPLE_RECORDS = 1000
_RECORDER_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*\d{4}-\d\d-\d\dT\S+[ \t]+\S+[ \t]+\{")
_LINE = re.compile(rb"[^\n{]*+(\{[^\n]*+)?\n?")
_KEY = re.compile(rb'"([^"\\\n]{1,64})"\s*:')


def _recorder(body: Body, context: Context) -> Iterator[Item]:
    texts = (line[1] for line in _LINE.finditer(body) if line[1])
    return converting(((text, owntracks.convert) for text in texts), context)


def converted(records: Callable[[Body, Context], Iterable[Record]]) -> Parse:
    return lambda body, context: converting(records(body, context), context)


def _with_texts(parser: Format) -> Parse:
    def parse(body: Body, context: Context) -> Iterator[Item]:
        return _quoting(parser.parse(body, context), parser.texts(body, replace(context)))

    return parse


def _by_mapping(mapping: Mapping) -> Parse:
    return _with_texts(
        Format("", 0, partial(mapped.parse_with, mapping), partial(mapped.texts_with, mapping))
    )


def _quoting(items: Iterable[Item], texts: Iterator[bytes]) -> Iterator[Item]:
    """A dead letter should quote its record, not the start of the zip around it."""
    numbered, at, text = enumerate(texts), -1, None
    for item in items:
        if type(item) is Rejected and not item.text:
            with suppress(Invalid):
                while at < item.record:
                    at, text = next(numbered, (item.record, None))
            item.text = text and text[: limits.ATTRIBUTES_BYTES]
        yield item


def _json_kind(keys: set[str]) -> tuple[str, Parse] | None:
    if "_type" in keys:
        return "owntracks", owntracks.OWNTRACKS.parse
    if {"locations", "geometry"} <= keys or {"locations", "properties"} <= keys:
        return "overland", OVERLAND.parse
    if keys & set(google_timeline.LISTS) or (
        "startTime" in keys and keys & {"visit", "activity", "timelinePath"}
    ):
        return "google-timeline", converted(google_timeline.records)
    if "data" in keys and keys & {"metrics", "workouts"}:
        return "health-auto-export", HEALTH_AUTO_EXPORT.parse
    if {"timestamp", "app_version"} <= keys:
        return "health-connect", HEALTH_CONNECT.parse
    if {"location", "coords"} <= keys:
        return "osmand", OSMAND.parse
    return None


def _by_content(context: Context) -> bool:
    return BY_CONTENT.items() <= context.hints.items()


def _has_time(sample: dict[str, str], context: Context) -> bool:
    return columns.has_plain_time(sample) or (
        _by_content(context)
        and bool(columns.dated(sample) or any(map(columns.is_well_known, sample)))
    )


def _inferred(
    names: list[str], sample: dict[str, str], units: dict[str, str], context: Context
) -> Mapping:
    mapping = headings.infer(names, sample, units, context.metrics)
    context.unread += [each for each in names if each and each not in mapping.all_paths()]
    return mapping


def _first_values(texts: Iterator[bytes]) -> dict[str, str]:
    """Records leave out the keys that they have no value for, so one does not show them all."""
    found: dict[str, str] = {}
    with suppress(Invalid):
        for text in islice(texts, _SAMPLE_RECORDS):
            with suppress(Invalid):
                for key, value in json_records.load(text).items():
                    found[key] = found.get(key) or ("" if value is None else str(value)[:100])
    return found


def _plain_json(body: Body, context: Context) -> tuple[str, Parse]:
    """Native records, or flat ones that headings explain, perhaps as the one list in an object."""
    head = body[:HEAD_BYTES]
    start = next(json_records.spans(head), (None,))[0] if b"{" in head else None
    places, inside = dict(json_records.members(body, start)) if start is not None else {}, None
    lists = [name for name, at in places.items() if body[at : at + 1] == b"["]
    if len(lists) == 1 and not columns.has_plain_time(list(map(folded, places))):
        inside, at = lists[0], places[lists[0]]
        places = dict(json_records.members(next(json_records.elements(body, at), b"")))
        texts = json_records.elements(body, at)
    else:
        texts = json_records.split(body[:HEAD_BYTES])
    names = list(map(folded, places))
    looks_native = not names or {"metric", "deleted"} & set(names)
    if looks_native and inside is None and "event_time_utc" not in names:
        return "native", _with_texts(NATIVE)
    sample = dict.fromkeys(places, "") | _first_values(texts)
    if not _has_time({folded(key): sample[key] for key in places}, context):
        message = "is JSON with no field that is plainly a time; try --mapping"
        raise Invalid("unknown_format", None, message)
    mapping = _inferred(list(sample), sample, {}, context)
    mapping.records = inside
    return "json", _by_mapping(mapping)


def recognise(body: Body, context: Context) -> tuple[str, Parse]:
    """The name of a plain file's format, and its parser. Raises `Invalid` if there is none."""
    if given := context.hints.get("mapping"):
        return "mapped", _by_mapping(parse_mapping(given))
    head = body[:HEAD_BYTES]
    if root := root_of(head):
        if root[0] == "HealthData":
            return "apple-health", converted(partial(apple_health.records, route=lambda _: None))
        if root[0] == "gpx":
            return "gpx", converted(tracks.gpx)
        return "tcx", converted(tracks.tcx)
    if fit.is_fit(head):
        return "fit", converted(fit.records)
    if ical.is_calendar(head):
        return "icalendar", converted(ical.records)
    if _RECORDER_LINE.match(head):
        return "owntracks-recorder", _recorder
    is_json = json_records.looks_like_json(head)
    keys = {key.decode(errors="replace") for key in _KEY.findall(head)} if is_json else set()
    if own_export.is_ours(keys):
        return "arrivals-export", converted(own_export.from_json)
    if found := _json_kind(keys):
        return found
    if not context.parsing.mapping:
        return _records_or_table(body, context, is_json, keys)
    mapping = parse_mapping(context.parsing.mapping)
    if not _by_content(context):
        return "mapped", _by_mapping(mapping)
    with suppress(Invalid):
        kind, parser = _records_or_table(body, replace(context, unread=[]), is_json, keys)
        if kind not in ("csv", "json"):
            # The mapping keeps what it can read, unless native records say that they are other.
            own, its = (_gives(p, head, context, mapping) for p in (parser, _by_mapping(mapping)))
            if own - its and (kind == "native" or not its):
                return kind, parser
    return "mapped", _by_mapping(mapping)


def _gives(parser: Parse, head: bytes, context: Context, mapping: Mapping) -> set[object]:
    """The kinds of observation that a parser finds at the start of a file."""
    items, by_metric = list[Item](), mapping.paths.metric is None
    with suppress(Invalid):
        items += islice(parser(head, context.apart()), _SAMPLE_RECORDS)
    return {is_deleted(e) or (by_metric and e.metric) for e in items if type(e) is Observation}


def _records_or_table(
    body: Body, context: Context, is_json: bool, keys: set[str]
) -> tuple[str, Parse]:
    head = body[:HEAD_BYTES]
    if is_json:
        if records := fitbit.records_of(head, keys):
            return "fitbit", converted(records)
        return _plain_json(body, context)
    if (table := tables.find_table(head)) and _has_time(table.by_name, context):
        if own_export.is_ours(table.names):
            return "arrivals-export", converted(partial(own_export.from_csv, table))
        if headings.is_garmin_activities(table):
            return "garmin-csv", converted(partial(headings.garmin_activities, table))
        if headings.is_withings_sleep(table):
            return "withings-csv", converted(partial(headings.withings_sleep, table))
        mapping = _inferred(table.header, table.sample, table.units or {}, context)
        return "csv", _by_mapping(mapping)
    if b'\n{"' in head and b'"metric"' in head:  # JSON Lines under a line of something else
        return "native", _with_texts(NATIVE)
    json_records.refuse_wrapped(head)
    raise Invalid("unknown_format", None, "is in no format that we recognise; try --mapping")
