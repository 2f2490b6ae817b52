"""One pass over the deadlines: which incidents should be open now."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from arrivals.shared.base.durations import spoken
from arrivals.shared.broker.backlog import Held
from arrivals.shared.feeds import explaining
from arrivals.shared.model.incidents import Finding, Transitions
from arrivals.shared.model.states import Cause, Kind, State
from arrivals.shared.store import incidents, status, watching
from arrivals.shared.store.database import Connection
from arrivals.shared.store.status import Status

# A backlog this old is an incident even before it makes any feed stale.
_LONG_WAIT = timedelta(minutes=2)
# After we have been away, senders need a moment to retry. OwnTracks waits up to two minutes.
_SENDERS_RETRY = timedelta(minutes=2, seconds=30)


@dataclass(frozen=True, slots=True)
class Pipeline:
    """What the broker says of us. `down` names a part that has not answered since `down_since`."""

    held: Held | None = None
    down: str | None = None
    down_since: datetime | None = None


def outage(part: str, since: datetime) -> Finding:
    effect = {
        "database": "Receipt goes on accepting, and the data waits in the log.",
        "broker": "Senders get 503 and should keep their data.",
        "receipt": "No sender can reach us.",
    }[part]
    summary = f"Arrivals: the {part} is unreachable"
    cause = Cause(f"{part}_unreachable")
    return Finding(Kind.OUTAGE, part, None, cause, summary, effect, "arrivals doctor", since)


def _backlog(held: Held, now: datetime) -> Finding:
    return Finding(
        Kind.OUTAGE, "pipeline", None, Cause.BACKLOG,
        f"Arrivals: {held.service} has stopped or is far behind",
        f"{held.messages:,} messages have waited {spoken(now - held.since)} for {held.service}. "
        "Nothing is lost, and feeds that this makes stale raise no alerts of their own.",
        "arrivals doctor", held.since,
    )  # fmt: skip


def _stale(each: Status, now: datetime) -> Finding:
    assert each.stale_at is not None
    explaining.explain(each, now=now)
    what = f"{each.feed} ({each.metric})" if each.metric else each.feed
    cause = each.cause or Cause.NOTHING_RECEIVED
    summary = f"{what} is stale: {explaining.in_words(cause)}"
    return Finding(
        Kind.STALE, each.feed, each.feed, cause, summary, each.evidence or "",
        each.next_command or "", each.stale_at,
    )  # fmt: skip


def judge(
    overdue: list[Status],
    shortfalls: list[Finding],
    explained: set[str | None],
    pipeline: Pipeline,
    back_at: datetime | None,
    patience: timedelta,
    *,
    now: datetime,
) -> list[Finding]:
    """One cause gives one finding that speaks. `back_at` is when our last outage ended."""
    findings, held = list(shortfalls), pipeline.held
    told = explained | {each.feed for each in shortfalls}
    any_held = False
    for each in overdue:
        finding = _stale(each, now)
        waiting = explaining.may_be_held(each, held)
        any_held |= waiting
        # A sender that was paused gets its grace again when the pause ends.
        grace = finding.since - (each.late_at or finding.since)
        finding.muted = bool(
            each.state is State.PAUSED
            or (each.resumed_at and now < each.resumed_at + grace)
            or (back_at and now < back_at + min(_SENDERS_RETRY, grace))
            or waiting
            or pipeline.down
            or each.feed in told
        )
        findings.append(finding)
    if pipeline.down and pipeline.down_since:
        findings.append(outage(pipeline.down, pipeline.down_since))
        findings[-1].muted = now - pipeline.down_since < patience
    if held and now - held.since > explaining.NOTICEABLE_WAIT:
        findings.append(_backlog(held, now))
        findings[-1].muted = not any_held and now - held.since < _LONG_WAIT
    return findings


async def sweep(
    connection: Connection, pipeline: Pipeline, patience: timedelta, *, now: datetime
) -> Transitions:
    """Read `pipeline` before calling, so that what it no longer holds is in the database."""
    shortfalls = [
        Finding(
            Kind.SHORTFALL, row["name"], row["name"], Cause.DECLARED_BUT_NOT_STORED,
            "{name}: the sender declared new items and none was stored".format(**row),
            "Delivery {delivery} declared {declared}; {duplicate} were duplicates and "
            "{rejected} were rejected.".format(**row),
            "arrivals deliveries {name}".format(**row), row["received_at"], row["paused"],
        )
        for row in await watching.shortfalls(connection, now=now)
    ]  # fmt: skip
    overdue = await status.overdue(connection, now=now)
    back_at = await incidents.last_outage_end(connection) if overdue else None
    of_connectors = Kind.CONNECTOR, Kind.CONNECTOR_RUN
    explained = await incidents.open_feeds(connection, of_connectors) if overdue else set()
    findings = judge(overdue, shortfalls, explained, pipeline, back_at, patience, now=now)
    changes = await incidents.decide(
        connection, (Kind.STALE, Kind.SHORTFALL, Kind.OUTAGE), findings, now=now
    )
    if pipeline.down == "broker":  # what we cannot see has not recovered
        changes.closed = [
            each
            for each in changes.closed
            if each.kind != Kind.OUTAGE or each.subject == "database"
        ]
    if {"broker", "receipt"} & {e.subject for e in changes.closed if e.kind is Kind.OUTAGE}:
        changes.opened = [each for each in changes.opened if each.kind != Kind.STALE]
    return changes
