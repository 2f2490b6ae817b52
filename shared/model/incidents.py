"""From what a check finds to what a person is told. No alert holds a coordinate, value or token."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum, auto

from msgspec import Struct

from arrivals.shared.base.durations import spoken
from arrivals.shared.base.names import person_of
from arrivals.shared.base.timestamps import rfc3339
from arrivals.shared.model.states import Cause, Kind

REMIND_AFTER = timedelta(hours=24)


class Trouble(Struct, gc=False):
    kind: Kind
    subject: str
    feed: str | None
    cause: Cause
    summary: str
    evidence: str
    next_command: str
    since: datetime


class Finding(Trouble):
    """Something that is wrong now. A `muted` one keeps its incident open but tells no one."""

    muted: bool = False


class Incident(Trouble):
    """A row of the `incident` table."""

    id: int
    alerted_at: datetime
    snoozed_until: datetime | None
    closed_at: datetime | None


class RouteKind(StrEnum):
    ALERT = auto()
    PING = auto()


class Route(Struct, frozen=True):
    id: int
    kind: RouteKind
    scope: str | None
    shown: str
    sealed: str


class Alert(Struct, frozen=True):
    """`level` is Apprise's: failure, warning, success or info."""

    feed: str | None
    level: str
    title: str
    body: str


@dataclass(slots=True)
class Transitions:
    opened: list[Finding] = field(default_factory=list)
    revised: list[tuple[Incident, Finding]] = field(default_factory=list)
    reminded: list[tuple[Incident, Finding]] = field(default_factory=list)
    closed: list[Incident] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.opened or self.revised or self.reminded or self.closed)


def transitions(
    open_now: Iterable[Incident], findings: Iterable[Finding], *, now: datetime
) -> Transitions:
    """A change of cause revises an incident quietly, since its person has been told already."""
    unmatched = {(each.kind, each.subject): each for each in open_now}
    result = Transitions()
    for finding in findings:
        incident = unmatched.pop((finding.kind, finding.subject), None)
        if finding.muted:
            continue
        if incident is None:
            result.opened.append(finding)
        elif _wants_reminder(incident, now):
            result.reminded.append((incident, finding))
        elif (incident.cause, incident.summary) != (finding.cause, finding.summary):
            result.revised.append((incident, finding))
    result.closed = list(unmatched.values())
    return result


def _wants_reminder(incident: Incident, now: datetime) -> bool:
    if incident.snoozed_until and incident.snoozed_until > incident.alerted_at:
        return now >= incident.snoozed_until
    return not incident.kind.is_audit and now >= incident.alerted_at + REMIND_AFTER


def alarm(finding: Finding, incident: int | None, *, reminder: bool = False) -> Alert:
    lines = [finding.evidence, f"Cause: {finding.cause}", f"Since: {rfc3339(finding.since)}"]
    lines.append(f"Next: {finding.next_command}")
    if incident is not None:
        lines.append(f"Snooze: arrivals incidents snooze {incident}")
    level = "warning" if finding.kind.is_audit else "failure"
    return Alert(finding.feed, level, "Still: " * reminder + finding.summary, "\n".join(lines))


def recovery(incident: Incident, *, now: datetime) -> Alert:
    body = f"It lasted {spoken(now - incident.since)}, from {rfc3339(incident.since)}."
    if now < incident.since:
        body = f"It began at {rfc3339(incident.since)}, before the clock stepped back."
    title = f"Recovered: {incident.feed or incident.subject}"
    if incident.kind is Kind.METRIC:
        body += " The metric is back, has a cadence of its own, or was said to have ended."
    # An outage goes through other causes on its way out, of which no one was told.
    was = "Data is landing again." if incident.kind is Kind.OUTAGE else f"It was: {incident.cause}"
    return Alert(incident.feed, "success", title, f"{body}\n{was}")


def by_scope(routes: Iterable[Route]) -> dict[str | None, list[Route]]:
    scopes: dict[str | None, list[Route]] = {}
    for route in routes:
        if route.kind is RouteKind.ALERT:
            scopes.setdefault(route.scope, []).append(route)
    return scopes


def routed(scopes: Mapping[str | None, list[Route]], feed: str | None) -> list[Route]:
    """Trouble with Arrivals itself goes to the unscoped routes, or if there are none, to all."""
    if feed is None:
        return scopes.get(None) or [route for routes in scopes.values() for route in routes]
    return [route for scope in (None, person_of(feed), feed) for route in scopes.get(scope, [])]
