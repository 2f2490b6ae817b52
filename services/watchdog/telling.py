"""From the instance's health to its incidents: one for an outage, whatever its cause becomes."""

from datetime import datetime

from msgspec.structs import replace

from arrivals.shared.model.health import CERTAIN, EXPLAINED_BY, NOTICEABLE_WAIT, STOPS, Health
from arrivals.shared.model.incidents import Finding, Incident, Transitions, transitions
from arrivals.shared.model.states import Kind

KINDS = (*STOPS, Kind.STORAGE, Kind.HISTORY, Kind.ALERTING, Kind.WATCHDOG)


def outage(health: Health, *, calm: bool) -> Finding | None:
    """The cause to alert on, once it is time. Just after a start or a step, waits mislead."""
    stops = [each for each in health.findings if each.kind in STOPS]
    due = any(not each.muted and (calm or each.cause in CERTAIN) for each in stops)
    return replace(stops[0], muted=False) if due else None


def changes(health: Health, open_now: list[Incident], *, calm: bool, now: datetime) -> Transitions:
    """A lost broker needs someone to act, so it is told even in the middle of an outage."""
    due = outage(health, calm=calm)
    found = [e for e in health.findings if e.kind in KINDS and e.kind is not Kind.OUTAGE]
    if due and due.kind is Kind.OUTAGE:
        subjects = [each.subject for each in open_now if each.kind in STOPS]
        ours = [each.subject for each in open_now if each.kind is Kind.OUTAGE]
        found += [replace(due, subject=each) for each in (ours if subjects else [due.subject])]
    result = transitions(open_now, found, now=now)
    # On its way out an outage leaves a backlog, which is not what its record should say.
    result.revised = [pair for pair in result.revised if pair[1].cause not in EXPLAINED_BY]
    if not health.landing:  # only a write shows a recovery, and what we cannot see has not had one
        result.closed = [each for each in result.closed if each.kind is Kind.ALERTING]
    if health.held and now - health.held.since > NOTICEABLE_WAIT:
        # What the outage left waiting could grow into a backlog, and be told as a second one.
        result.closed = [each for each in result.closed if each.kind not in STOPS]
    return result
