"""arrivals status and arrivals wait."""

import asyncio
from datetime import datetime

import click

from arrivals.services.cli.command import Invocation, command, table
from arrivals.shared.base.durations import ago
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import streams
from arrivals.shared.feeds.alerting import NO_ROUTE
from arrivals.shared.feeds.explaining import explained, in_words
from arrivals.shared.instance.observing import health_of
from arrivals.shared.model.cadence import watch_in_words
from arrivals.shared.model.incidents import by_scope, routed
from arrivals.shared.model.states import State
from arrivals.shared.store.incidents import routes
from arrivals.shared.store.status import Status, described

_MOST_EXPLAINED = 10


@command()
@click.argument("name", metavar="[FEED]", required=False)
async def status(invocation: Invocation, name: str | None) -> int:
    """Say whether each feed is fresh, and if not, why. Exits 1 when one is stale.

    FEED may also be a person.
    """
    health = await health_of(invocation)
    for each in health.findings:
        invocation.tell(f"{each.summary} ({each.cause}). {each.evidence} Next: {each.next_command}")
    connection, now = await invocation.database(), utc_now()
    found = await explained(connection, name, health, now=now)
    if name and not found:
        raise WrongUse(f"there is no feed or person named {name}; see arrivals feed list")
    text = "" if invocation.as_json else _as_text(found, now, explain=not health.failure)
    if name and len(found) == 1 and not invocation.as_json:
        [feed] = await described(connection, found[0].feed)
        text += f"\n\nExpected: {watch_in_words(feed.watch, feed.learned)}"
    invocation.report([each.public() for each in found], text)
    scopes = by_scope(await routes(connection))
    if unrouted := [each.feed for each in found if not routed(scopes, each.feed)]:
        invocation.tell(f"{NO_ROUTE} (for {', '.join(unrouted[:3])})" if scopes else NO_ROUTE)
    return int(bool(health.failure) or any(each.state is State.STALE for each in found))


def _as_text(found: list[Status], now: datetime, *, explain: bool) -> str:
    if not found:
        return "No feeds yet. Add one with: arrivals feed add PERSON.NAME"
    lines = [table(
        {
            "feed": each.feed, "state": each.state, "new_today": each.new_today,
            "newest_data": ago(each.last_committed_event_time, now),
            "last_contact": ago(each.last_received_at, now), "cause": each.cause,
        }
        for each in found
    )]  # fmt: skip
    troubled = [e for e in found if e.cause and (e.state is State.STALE or len(found) == 1)]
    lines += [
        f"\n{each.feed}: {each.cause and in_words(each.cause)}.\n  {each.evidence}\n"
        f"  Next: {each.next_command}"
        for each in troubled[: _MOST_EXPLAINED if explain else 0]
    ]
    return "\n".join(lines)


@command()
@click.option("--timeout", type=click.FloatRange(0), help="Give up after this many seconds.")
async def wait(invocation: Invocation, timeout: float | None) -> int:
    """Return once all that was acknowledged or asked for so far is committed or dead-lettered."""
    js = (await invocation.log()).js
    try:
        async with asyncio.timeout(timeout and max(timeout, 0.2)):
            await streams.drain(js)
    except TimeoutError:
        backlogs = [await streams.backlog(js, consumer) for consumer in streams.PIPELINE]
        waiting = {each.consumer.name: each.messages for each in backlogs if each.messages}
        if waiting:
            invocation.tell(
                "arrivals: still waiting for " + ", ".join(f"{k} ({n})" for k, n in waiting.items())
            )
            invocation.report({"done": False, "waiting": waiting}, "")
            return 1
    invocation.report({"done": True, "waiting": {}}, "")
    return 0
