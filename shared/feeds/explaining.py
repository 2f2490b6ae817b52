"""Why a feed is not fresh: the evidence, and the next command to run."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from arrivals.shared.base.durations import spoken
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import rfc3339
from arrivals.shared.broker.backlog import Held, oldest_waiting
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.model.freshness import decode_contacts
from arrivals.shared.model.states import Cause
from arrivals.shared.store.status import Status, statuses

# Under load something is always in flight. Only a wait this long says anything.
NOTICEABLE_WAIT = timedelta(seconds=3)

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
}


def may_be_held(status: Status, held: Held | None) -> bool:
    """Whether data that came in time could still be on its way to the database."""
    return held is not None and status.stale_at is not None and held.since <= status.stale_at


def in_words(cause: Cause) -> str:
    return _CAUSES[cause][0]


def explain(status: Status, held: Held | None = None, *, now: datetime) -> None:
    """Fill in the status's evidence and next command, if it has a cause."""
    if status.cause is None:
        return
    fresh = f"last fresh data came at {rfc3339(status.fresh_at)}." if status.fresh_at else None
    facts = [f"The {fresh}" if fresh else "No fresh data has ever come."]
    if status.metric and status.late_at:
        facts = [f"No fresh {status.metric} has come, and it was due by {rfc3339(status.late_at)}."]
        facts += [f"The feed's {fresh}"] if fresh else []
    if held and may_be_held(status, held) and now - held.since > NOTICEABLE_WAIT:
        status.cause = Cause.BACKLOG
        facts.append(
            f"{held.messages} messages have waited {spoken(now - held.since)} for {held.service}."
        )
    elif status.cause is Cause.WRONG_CREDENTIALS and status.refused_at:
        facts.append(f"A wrong token was refused at {rfc3339(status.refused_at)}.")
    if status.contacts != "{}":
        seen = ", ".join(
            f"{count} {kind} (last at {rfc3339(last)})"
            for kind, (count, last) in decode_contacts(status.contacts).items()
        )
        facts.append(f"Deliveries since: {seen}.")
    elif not status.metric:
        facts.append(
            "There has been no delivery since." if status.fresh_at else "Nor has any other."
        )
    status.evidence = " ".join(facts)
    status.next_command = _CAUSES[status.cause][1].format(feed=status.feed)


async def explained(via: Connections, name: str | None, *, now: datetime) -> list[Status]:
    """The state of one feed, of a person's or of all, each with its cause and evidence."""
    found, held = await statuses(await via.database(), name, now=now), None
    if any(each.cause for each in found):
        with suppress(WrongUse, *OUTAGES):
            async with asyncio.timeout(2):
                held = await oldest_waiting(await via.client())
    for each in found:
        explain(each, held, now=now)
    return found
