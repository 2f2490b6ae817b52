"""One pass over the feeds: which of their incidents should be open now."""

from datetime import datetime, timedelta

from asyncpg import Record

from arrivals.shared.base.durations import spoken
from arrivals.shared.feeds import explaining, silences
from arrivals.shared.model.health import STOPS, Health, Held
from arrivals.shared.model.incidents import Finding, Transitions
from arrivals.shared.model.states import Cause, Kind, State
from arrivals.shared.store import clock, incidents, rhythms, status, watching
from arrivals.shared.store.database import Connection
from arrivals.shared.store.status import Status

# After we have been away, senders need a moment to retry. OwnTracks waits up to two minutes.
_SENDERS_RETRY = timedelta(minutes=2, seconds=30)
_LEAST_RETRY = timedelta(seconds=15)
_KINDS = Kind.STALE, Kind.SHORTFALL, Kind.BACKLOG, Kind.METRIC
# An open incident of one of these already says why its feed is stale.
_EXPLAINING = Kind.CONNECTOR, Kind.CONNECTOR_RUN, Kind.REJECTIONS


def _stale(each: Status) -> Finding:
    assert each.stale_at is not None
    explaining.explain(each)
    what = f"{each.feed} ({each.metric})" if each.metric else each.feed
    cause = each.cause or Cause.NOTHING_RECEIVED
    summary = f"{what} is stale: {explaining.in_words(cause)}"
    return Finding(
        Kind.STALE, each.feed, each.feed, cause, summary, each.evidence or "",
        each.next_command or "", each.stale_at,
    )  # fmt: skip


def _shortfall(row: Record) -> Finding:
    return Finding(
        Kind.SHORTFALL, row["name"], row["name"], Cause.DECLARED_BUT_NOT_STORED,
        "{name}: the sender declared new items and none was stored".format(**row),
        "Delivery {delivery} declared {declared}; {duplicate} were duplicates and "
        "{rejected} were rejected.".format(**row),
        "arrivals deliveries {name}".format(**row), row["received_at"], row["paused"],
    )  # fmt: skip


def _stuck(row: Record, now: datetime) -> Finding:
    return Finding(
        Kind.BACKLOG, row["feed"], row["feed"], Cause.BACKLOG,
        f"{row['feed']}: its data is waiting in a backlog",
        f"{row['deliveries']:,} of its deliveries have waited up to {spoken(now - row['since'])} "
        "behind other long work, such as a large body or a correction. Nothing is lost.",
        "arrivals wait", row["since"], row["paused"],
    )  # fmt: skip


def judge(
    overdue: list[Status],
    explained: set[str | None],
    held: Held | None,
    back_at: datetime | None,
    started_at: datetime | None = None,
    *,
    now: datetime,
) -> list[Finding]:
    """One cause gives one finding that speaks. `back_at` is when we were last away.

    Before `started_at`, all of Arrivals may have been down, with no one to record that.
    """
    findings = []
    for each in overdue:
        finding = _stale(each)
        # A sender that was paused gets its grace again when the pause ends.
        grace = finding.since - (each.late_at or finding.since)
        retry = max(min(_SENDERS_RETRY, grace), _LEAST_RETRY)
        quiet_since = each.fresh_at or each.late_at or finding.since
        finding.muted = bool(
            each.state is State.PAUSED
            or (each.resumed_at and now < each.resumed_at + grace)
            or (back_at and now < back_at + retry)
            or (started_at and quiet_since < started_at and now < started_at + retry)
            or explaining.may_be_held(each, held)
            or each.cause is Cause.BACKLOG
            or each.feed in explained
        )
        findings.append(finding)
    return findings


async def sweep(
    connection: Connection,
    health: Health,
    disturbed_at: datetime | None,
    started_at: datetime | None = None,
    *,
    now: datetime,
) -> Transitions:
    """`health` must be from `now` or later, so that what it no longer holds is in the database.

    `disturbed_at` is when the clock last stepped, or the host woke, and `started_at` when the
    watchdog began.
    """
    await clock.follow(connection, now=now)
    findings = [_shortfall(row) for row in await watching.shortfalls(connection, now=now)]
    explained = {each.feed for each in findings}
    findings += [_stuck(row, now) for row in await watching.stuck(connection, now=now)]
    findings += silences.findings(await rhythms.stopped(connection, None, now=now))
    if overdue := await status.overdue(connection, now=now):
        ends = [await incidents.last_outage_end(connection), disturbed_at]
        open_now = await incidents.open_now(connection, (*_EXPLAINING, *STOPS))
        ends += [now for each in open_now if each.kind in STOPS]
        explained |= {each.feed for each in open_now}
        back_at = max(filter(None, ends), default=None)
        findings += judge(overdue, explained, health.held, back_at, started_at, now=now)
    for each in findings:
        # While nothing lands, the instance's own alert says all that there is to say.
        each.muted |= not health.landing and each.kind is not Kind.SHORTFALL
    changes = await incidents.decide(connection, _KINDS, findings, now=now)
    for each in changes.opened:
        # A correction or a new cadence can put the deadline in a time when all was well.
        if each.kind is Kind.STALE and (at := await watching.last_turn(connection, each.subject)):
            each.since = at if each.since < at <= now else each.since
    return changes
