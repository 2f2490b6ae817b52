"""arrivals status and arrivals wait."""

import asyncio

import click

from arrivals.services.cli.command import Invocation, ago, invoked, table, tell
from arrivals.shared.broker import streams
from arrivals.shared.errors import WrongUse
from arrivals.shared.store.status import statuses
from arrivals.shared.timestamps import utc_now


@click.command()
@click.argument("name", metavar="[FEED]", required=False)
@invoked
async def status(invocation: Invocation, name: str | None) -> int:
    """Say whether each feed is fresh, and if not, why. Exits 1 when one is stale.

    FEED may also be a person.
    """
    connection = await invocation.database()
    now = utc_now()
    found = await statuses(connection, name, now=now)
    if name and not found:
        raise WrongUse(f"there is no feed or person named {name}; see arrivals feed list")
    rows = (
        (
            each.feed, each.state, each.new_today, ago(each.last_committed_event_time, now),
            ago(each.last_received_at, now), each.cause,
        )
        for each in found
    )  # fmt: skip
    headings = ("FEED", "STATE", "NEW TODAY", "NEWEST DATA", "LAST CONTACT", "CAUSE")
    invocation.report(found, lambda: table(headings, rows) if found else "No feeds yet.")
    return int(any(each.state == "stale" for each in found))


@click.command()
@click.option("--timeout", type=click.FloatRange(0), help="Give up after this many seconds.")
@invoked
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
            tell(
                "arrivals: still waiting for " + ", ".join(f"{k} ({n})" for k, n in waiting.items())
            )
            invocation.report({"done": False, "waiting": waiting}, "")
            return 1
    invocation.report({"done": True, "waiting": {}}, "")
    return 0
