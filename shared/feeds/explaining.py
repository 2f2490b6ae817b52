"""Why a feed is not fresh: the evidence, and the next command to run."""

from datetime import datetime

from arrivals.shared.base.timestamps import rfc3339
from arrivals.shared.model.freshness import decode_contacts
from arrivals.shared.model.health import Health, Held
from arrivals.shared.model.incidents import Incident, Trouble
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import incidents
from arrivals.shared.store.database import Connection
from arrivals.shared.store.status import Status, statuses

_CAUSES = {
    Cause.NOTHING_RECEIVED: ("nothing is being received", "arrivals deliveries {feed}"),
    Cause.NOTHING_NEW: ("the sender is alive but has nothing new", "arrivals deliveries {feed}"),
    Cause.ONLY_EMPTY: ("only empty bodies arrive", "arrivals deliveries {feed}"),
    Cause.ONLY_DUPLICATES: ("only duplicates arrive", "arrivals deliveries {feed}"),
    Cause.ALL_REJECTED: ("everything new is rejected", "arrivals dead-letters drift {feed}"),
    Cause.ONLY_OLD: ("only old timestamps arrive", "arrivals audit {feed}"),
    Cause.ONLY_FUTURE: ("only future timestamps arrive", "arrivals audit {feed}"),
    Cause.WRONG_CREDENTIALS: ("the sender's token is wrong", "arrivals feed rotate-token {feed}"),
    Cause.BACKLOG: ("its data may be waiting in our own backlog", "arrivals doctor"),
    Cause.MANY_REJECTED: ("many records are rejected", "arrivals dead-letters drift {feed}"),
    Cause.METRIC_STOPPED: ("a regular metric has stopped", "arrivals deliveries {feed}"),
}
_OURS = "no data is landing at all", "arrivals doctor"


def may_be_held(status: Status, held: Held | None) -> bool:
    """Whether data that came in time could still be on its way to the database."""
    return held is not None and status.stale_at is not None and held.since <= status.stale_at


def in_words(cause: Cause) -> str:
    return _CAUSES.get(cause, _OURS)[0]


def how_to_end(feed: str, metrics: list[str]) -> str:
    return f"If it has ended, say so with: arrivals feed end-metric {feed} {' '.join(metrics)}"


def explain(status: Status, told: Trouble | None = None) -> None:
    """Fill in the evidence and the next command. `told` is what an alert says of this cause."""
    if status.cause is None:
        return
    status.next_command = _CAUSES.get(status.cause, _OURS)[1].format(feed=status.feed)
    if told:
        when = "When this was noticed: " if isinstance(told, Incident) else ""
        status.evidence = f"{told.summary}. {when}{told.evidence}"
        status.next_command = told.next_command
        return
    fresh = f"last fresh data came at {rfc3339(status.fresh_at)}." if status.fresh_at else None
    none = "It has no fresh data." if status.received_at else "No fresh data has ever come."
    facts = [f"The {fresh}" if fresh else none]
    if status.cause is Cause.METRIC_STOPPED and status.metric:
        how = how_to_end(status.feed, status.metric.split(", "))
        status.evidence = f"The feed goes on without {status.metric}. {how}"
        return
    if status.metric and status.late_at:
        facts = [f"No fresh {status.metric} has come, and it was due by {rfc3339(status.late_at)}."]
        facts += [f"The feed's {fresh}"] if fresh else []
    elif status.fresh_at and any(
        each and each < status.fresh_at for each in (status.stale_at, status.received_at)
    ):
        facts.append("The clock has stepped back after that.")
    if status.cause is Cause.WRONG_CREDENTIALS and status.refused_at:
        facts.append(f"A wrong token was refused at {rfc3339(status.refused_at)}.")
    if status.cause is Cause.BACKLOG:
        facts.append("Later data may have been received, and not committed yet.")
    elif status.contacts != "{}":
        seen = ", ".join(
            f"{count} {kind} (last at {rfc3339(last)})"
            for kind, (count, last) in decode_contacts(status.contacts).items()
        )
        facts.append(f"Deliveries since: {seen}.")
    elif not status.metric and status.received_at and status.received_at != status.fresh_at:
        facts.append(f"The last delivery came at {rfc3339(status.received_at)}.")
    elif not status.metric:
        facts.append(
            "There has been no delivery since." if status.fresh_at else "Nor has any delivery."
        )
    status.evidence = " ".join(facts)


async def explained(
    connection: Connection, name: str | None, health: Health, *, now: datetime
) -> list[Status]:
    """The state of one feed, of a person's or of all, each with its cause and evidence."""
    found = await statuses(connection, name, health, now=now)
    kinds = Kind.METRIC, Kind.REJECTIONS, Kind.BACKLOG
    open_now = await incidents.open_now(connection, kinds) if any(e.cause for e in found) else []
    told = {(each.feed, each.cause): each for each in open_now}
    for each in found:
        explain(each, health.failure or (told.get((each.feed, each.cause)) if each.cause else None))
    return found
