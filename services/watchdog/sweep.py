"""One pass over the deadlines: which incidents should be open now."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from arrivals.shared.base.durations import spoken
from arrivals.shared.broker.backlog import Held
from arrivals.shared.feeds import causes
from arrivals.shared.model.freshness import Cause
from arrivals.shared.model.incidents import CONNECTOR, CONNECTOR_RUN, Finding, Transitions
from arrivals.shared.store import incidents, status, watching
from arrivals.shared.store.database import Connection
from arrivals.shared.store.status import Status

STALE, SHORTFALL, OUTAGE = "stale", "shortfall", "outage"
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
    return Finding(
        OUTAGE, part, None, f"{part}_unreachable", summary, effect, "arrivals doctor", since
    )


def _backlog(held: Held, now: datetime) -> Finding:
    evidence = (
        f"{held.messages:,} messages have waited {spoken(now - held.since)} for {held.service}. "
        "Nothing is lost, and feeds that this makes stale raise no alerts of their own."
    )
    summary = f"Arrivals: {held.service} has stopped or is far behind"
    return Finding(
        OUTAGE,
        "pipeline",
        None,
        Cause.BACKLOG.value,
        summary,
        evidence,
        "arrivals doctor",
        held.since,
    )


def _stale(each: Status, now: datetime) -> Finding:
    assert each.stale_at is not None
    causes.explain(each, now=now)
    what = f"{each.feed} ({each.metric})" if each.metric else each.feed
    cause = each.cause or Cause.NOTHING_RECEIVED.value
    summary = f"{what} is stale: {causes.in_words(cause)}"
    return Finding(
        STALE, each.feed, each.feed, cause, summary, each.evidence or "", each.next_command or "",
        each.stale_at,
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
        waiting = causes.may_be_held(each, held)
        any_held |= waiting
        # A sender that was paused gets its grace again when the pause ends.
        grace = finding.since - (each.late_at or finding.since)
        finding.muted = bool(
            each.state == "paused"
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
    if held and now - held.since > causes.NOTICEABLE_WAIT:
        findings.append(_backlog(held, now))
        findings[-1].muted = not any_held and now - held.since < _LONG_WAIT
    return findings


async def sweep(
    connection: Connection, pipeline: Pipeline, patience: timedelta, *, now: datetime
) -> Transitions:
    """Read `pipeline` before calling, so that what it no longer holds is in the database."""
    shortfalls = [
        Finding(
            SHORTFALL, name, name, "declared_but_not_stored",
            f"{name}: the sender declared new items and none was stored",
            f"Delivery {delivery} declared {declared}; {duplicate} were duplicates and "
            f"{rejected} were rejected.",
            f"arrivals deliveries {name}", received, paused,
        )
        for name, declared, received, delivery, duplicate, rejected, paused
        in await watching.shortfalls(connection, now=now)
    ]  # fmt: skip
    overdue = await status.overdue(connection, now=now)
    back_at = await incidents.last_outage_end(connection, OUTAGE) if overdue else None
    explained = (
        await incidents.open_feeds(connection, (CONNECTOR, CONNECTOR_RUN)) if overdue else set()
    )
    findings = judge(overdue, shortfalls, explained, pipeline, back_at, patience, now=now)
    changes = await incidents.decide(connection, (STALE, SHORTFALL, OUTAGE), findings, now=now)
    if pipeline.down == "broker":  # what we cannot see has not recovered
        changes.closed = [
            each for each in changes.closed if each.kind != OUTAGE or each.subject == "database"
        ]
    if any(
        each.kind == OUTAGE and each.subject in ("broker", "receipt") for each in changes.closed
    ):
        changes.opened = [each for each in changes.opened if each.kind != STALE]
    return changes
