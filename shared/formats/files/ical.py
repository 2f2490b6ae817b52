"""iCalendar. Each occurrence is an observation, named by its UID and its original start."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import islice, takewhile
from typing import Any

from arrivals.shared.base import limits, timestamps
from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Ignored, Item, Record
from arrivals.shared.formats.vendors import present, span
from arrivals.shared.model.catalogue import CALENDAR

LARGEST = 32 * limits.MB
AHEAD = timedelta(days=400)
MOST_OCCURRENCES = 20_000
SEPARATOR = "#"
# Marks an override that came without its series, and so says nothing about the rest.
LONE = "without_series"
_OF_A_SERIES = ("RRULE", "RDATE", "RECURRENCE-ID")
_BEGINS = re.compile(rb"(?:\xef\xbb\xbf)?\s*BEGIN:VCALENDAR", re.I)
_FOLD = re.compile(rb"\r?\n[ \t]")
_COMPONENT = re.compile(r"^BEGIN:(VEVENT|VTIMEZONE)\s*$.*?^END:\1", re.M | re.S | re.I)
_RULE = re.compile(r"^RRULE:.*$", re.M | re.I)
_END = timestamps.instant(timestamps.LATEST)
_EPOCH = datetime(1971, 1, 1, tzinfo=UTC)


def is_calendar(body: Body) -> bool:
    return _BEGINS.match(body) is not None


def _property(name: str, text: str) -> str | None:
    found = re.search(rf"^{name}(?:;[^:\n]*)?:(.*)$", text, re.M | re.I)
    return found[1].strip() if found else None


def records(body: Body, context: Context) -> Iterator[Record]:
    """Events are parsed a series at a time, so that a broken one fails alone."""
    import icalendar

    if len(body) > LARGEST:
        raise Invalid("too_large", None, f"a calendar may have {LARGEST // limits.MB} MB")
    text = _FOLD.sub(b"", body[:]).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    text = _RULE.sub(lambda rule: rule[0].replace(" ", ""), text)
    if found := timestamps.find_zone((_property("X-WR-TIMEZONE", text) or "")[:64]):
        context.clock.zone = found[0]
    icalendar.timezone.tzp.use_default()  # forgets the zones that another file defined
    series: dict[str, list[str]] = defaultdict(list)
    for component in _COMPONENT.finditer(text):
        if component[1].upper() == "VTIMEZONE":
            try:
                icalendar.Calendar.from_ical(f"BEGIN:VCALENDAR\n{component[0]}\nEND:VCALENDAR")
            except Exception:  # events that need it are rejected for an unknown zone
                continue
        else:
            own = re.sub(r"^BEGIN:VALARM.*?^END:VALARM", "", component[0], flags=re.M | re.S)
            stand_in = f"{_property('SUMMARY', own)} {_property('DTSTART', own)}"
            uid = _property("UID", own) or ""
            if not uid or len(uid) > 200 or SEPARATOR in uid:
                uid = hashlib.sha256((uid or stand_in).encode()).hexdigest()[:32]
            series[uid].append(own)
    for uid, texts in series.items():
        source = "\n".join(texts).encode()
        try:
            yield from ((source, each) for each in _series(uid, texts, context))
        except Exception as error:
            yield source, partial(_broken, error)
    if "END:VCALENDAR" not in text.upper():
        raise Invalid("invalid_calendar", None, "ends before END:VCALENDAR, so it was cut short")


def _broken(error: Exception, context: Context, number: int, _: bytes) -> Iterator[Item]:
    if isinstance(error, Invalid):
        raise error
    raise Invalid("invalid_calendar", None, f"is not a valid event: {type(error).__name__}")


def _series(uid: str, texts: list[str], context: Context) -> list[Any]:
    import icalendar

    calendar = icalendar.Calendar.from_ical("\n".join(("BEGIN:VCALENDAR", *texts, "END:VCALENDAR")))
    events: list[Any] = calendar.walk("VEVENT")
    for event in events:
        event["UID"] = uid
        start = event.get("DTSTART")
        if start is None:
            raise Invalid("missing_field", "DTSTART", "is missing")
        if "TZID" in start.params and isinstance(start.dt, datetime) and start.dt.tzinfo is None:
            raise Invalid("unknown_zone", "TZID", f"{quoted(start.params['TZID'])} is not defined")
    overrides = [event for event in events if "RECURRENCE-ID" in event]
    mains = [event for event in events if "RECURRENCE-ID" not in event]
    # A lower SEQUENCE is an earlier revision. With the same one, another start is another event.
    sequence = max(map(_sequence, mains or overrides))
    current = {
        _utc(event["DTSTART"].dt): event
        for event in sorted(mains, key=_changed)
        if _sequence(event) == sequence
    }.values()
    version = _version(sequence, [*current, *overrides])
    repeats = len(current) > 1 or any(
        key in event for event in (*current, *overrides) for key in _OF_A_SERIES
    )
    until = timestamps.instant(context.clock.received) + AHEAD
    named = {
        _name(uid, event.get("RECURRENCE-ID", event["DTSTART"]).dt) if repeats else uid: event
        for group in [[main, *overrides] for main in current] or [overrides]
        for event in _expanded(group, until)
    }
    found: list[Any] = [
        partial(_occurrence, event, name, version, bool(mains))
        for name, event in sorted(named.items(), key=lambda each: _utc(each[1]["DTSTART"].dt))
    ]
    if not found:
        emptied = any(key in event for event in current for key in ("RRULE", "EXDATE"))
        found = [partial(_emptied, uid, version) if emptied else partial(_ignored, "no_occurrence")]
    return found + [partial(_ignored, "superseded")] * (len(mains) - len(current))


def _expanded(events: list[Any], until: datetime) -> list[Any]:
    import icalendar
    import recurring_ical_events

    rules = [event for event in events if "RRULE" in event]
    for event in rules:
        _check_size(event, until)
    calendar = icalendar.Calendar()
    calendar.subcomponents += events
    # A birthday with no year begins in 1604.
    first = max(min(_utc(event["DTSTART"].dt) for event in events), _EPOCH) - timedelta(days=2)
    return list(recurring_ical_events.of(calendar).between(first, until if rules else _END))


def _check_size(event: Any, until: datetime) -> None:
    """Counting is far quicker than expanding, so a rule for every second is refused at once."""
    from dateutil.rrule import rrulestr

    rules = event["RRULE"] if isinstance(event["RRULE"], list) else [event["RRULE"]]
    start = _utc(event["DTSTART"].dt).replace(tzinfo=None)
    for rule in rules:
        times = rrulestr(rule.to_ical().decode(), dtstart=start, ignoretz=True)
        near = takewhile(lambda each: _utc(each) < until, times)
        if next(islice(near, MOST_OCCURRENCES, None), None):
            raise Invalid("too_large", "RRULE", f"gives more than {MOST_OCCURRENCES:,} occurrences")


def _sequence(event: Any) -> int:
    try:
        return min(max(int(event.get("SEQUENCE", 0)), 0), 1500)
    except (ValueError, TypeError):
        return 0


def _changed(event: Any) -> datetime:
    changed = event.get("LAST-MODIFIED") or event.get("DTSTAMP")
    try:
        return min(max(_utc(changed.dt) if changed else _EPOCH, _EPOCH), _END)
    except (ValueError, AttributeError):
        return _EPOCH


def _version(sequence: int, events: list[Any]) -> datetime:
    """A rank in the form of a time: the series' SEQUENCE, then the last change to any part of it.

    Overrides count on their own and can be removed, so their SEQUENCE only breaks a tie.
    """
    age = max(map(_changed, events)) - _EPOCH
    tie = min(sum(_sequence(event) for event in events if "RECURRENCE-ID" in event), 499)
    return _EPOCH + timedelta(days=25 * sequence, microseconds=tie) + age / 2000


def _utc(moment: date) -> datetime:
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _name(uid: str, original: date) -> str:
    return f"{uid}{SEPARATOR}{_utc(original):%Y%m%dT%H%M%S}"


def _ignored(note: str, context: Context, number: int, _: bytes) -> Iterator[Item]:
    yield Ignored(number, note)


def _emptied(
    uid: str, version: datetime, context: Context, number: int, _: bytes
) -> Iterator[Item]:
    """Deleting the bare UID says that this version of the series has no occurrence."""
    yield context.observation(
        number, deleted=True, source_record_id=uid, updated_at=version.isoformat()
    )


def _occurrence(
    event: Any, name: str, version: datetime, whole: bool, context: Context, number: int, _: bytes
) -> Iterator[Item]:
    named = {"source_record_id": name, "updated_at": version.isoformat()}
    if str(event.get("STATUS", "")).upper() == "CANCELLED":
        yield context.observation(number, deleted=True, **named)  # type: ignore[arg-type]
        return
    start, end = event["DTSTART"].dt, event["DTEND"].dt
    all_day = not isinstance(start, datetime)
    if all_day and _utc(end) <= _utc(start):
        end = start + timedelta(days=1)
    zone = getattr(getattr(start, "tzinfo", None), "key", None)
    attributes = present(
        summary=str(event.get("SUMMARY", ""))[:1000],
        location=str(event.get("LOCATION", ""))[:1000],
        all_day=all_day or None,
        **{LONE: not whole or None},
    )
    yield span(
        context, number, CALENDAR, start.isoformat(), end=max(start, end, key=_utc).isoformat(),
        timezone=zone if zone and timestamps.find_zone(zone) else None, attributes=attributes,
        **named,
    )  # fmt: skip
