"""Noticing that a large share of a feed's records is rejected, even though some land."""

from datetime import datetime, timedelta

from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import incidents, watching
from arrivals.shared.store.database import Connection
from arrivals.shared.store.watching import Outcomes

LOOK_BACK = 200
_SHARE, _LEAST = 0.25, 20
_CLEAN_RUN = 10
# In a busy feed, the last few deliveries say little.
_LEAST_SPAN = timedelta(seconds=30)


def finding(feed: str, latest: list[Outcomes], *, muted: bool) -> Finding | None:
    """`latest` is newest first. Any run of them that reaches the present may show the share."""
    accepted = rejected = clean = 0
    since = None
    found: tuple[int, int] | None = None
    for each, older in zip(latest, [*latest[1:], None], strict=True):
        accepted, rejected = accepted + each.accepted, rejected + each.rejected
        since = each.received_at if each.rejected else since
        clean = 0 if each.rejected else clean + bool(each.accepted)
        if older and abs(latest[0].received_at - older.received_at) < _LEAST_SPAN:
            continue
        if rejected >= max(_LEAST, _SHARE * (accepted + rejected)):
            found = accepted, rejected
            break
        if clean >= _CLEAN_RUN:
            break
    if found is None or since is None:
        return None
    accepted, rejected = found
    cause = Cause.MANY_REJECTED if accepted else Cause.ALL_REJECTED
    return Finding(
        Kind.REJECTIONS, feed, feed, cause,
        f"{feed}: {'many' if accepted else 'all'} of its records are rejected",
        f"{rejected:,} of its last {accepted + rejected:,} records were rejected. The log has "
        "them, so a replay can bring them in once they can be read.",
        f"arrivals dead-letters drift {feed}", since, muted,
    )  # fmt: skip


async def findings(connection: Connection, *, since: datetime, now: datetime) -> list[Finding]:
    """Of the feeds that have had a commit since then, or have this incident already.

    A feed that has been called stale, or whose connector stores nothing, is not told again.
    """
    rows = await watching.rejecting(connection, since, now=now)
    kinds = Kind.STALE, Kind.SHORTFALL, Kind.CONNECTOR_RUN
    told = {each.feed for each in await incidents.open_now(connection, kinds)} if rows else set()
    found = []
    for row in rows:
        latest = await watching.outcomes(connection, row["id"], LOOK_BACK, now=now)
        # What has been told, with its end, takes a new rejection to be told again.
        over = row["ended_at"] and not any(
            each.rejected and each.received_at > row["ended_at"] for each in latest
        )
        muted = bool(row["paused"] or row["name"] in told or over)
        if new := finding(row["name"], latest, muted=muted):
            new.since = max(new.since, row["ended_at"] or new.since)
            found.append(new)
    return found
