"""arrivals audit and arrivals daily."""

from datetime import timedelta

import click

from arrivals.services.cli.command import FEED, Invocation, command
from arrivals.services.watchdog import audits
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.model.accounting import Counts, Day
from arrivals.shared.model.states import Cause
from arrivals.shared.store import feeds, watching

_COUNTS = (*Counts.__struct_fields__, "deliveries")


@command()
@click.argument("pattern", metavar="[FEED]", required=False)
async def audit(invocation: Invocation, pattern: str | None) -> int:
    """Run every audit now, without alerting. Exits 1 if there is something to look into."""
    found = await audits.audit_now(invocation, pattern, now=utc_now())
    keys = ("kind", "feed", "cause", "summary", "evidence", "next_command")
    invocation.report(
        [{key: getattr(each, key) for key in keys} for each in found],
        "\n".join(f"{e.summary}\n  {e.evidence}\n  Next: {e.next_command}" for e in found)
        or "Nothing to look into.",
    )
    return int(any(each.cause is not Cause.EXPLAINED for each in found))


@command()
@FEED
@click.option("--days", "count", type=click.IntRange(1, 3660), default=14, show_default=True)
async def daily(invocation: Invocation, name: str, count: int) -> None:
    """Show a feed's counts for each of its local days of receipt."""
    connection = await invocation.database()
    feed = await feeds.read(connection, name)
    first = utc_now().astimezone(feed.schedule.zone).date() - timedelta(days=count - 1)
    days = await watching.days(connection, [feed.id], first)
    known = {each.day: each for each in days[feed.id]}
    # After a change of zone or a step of the clock, the last counts may lie on a later day.
    shown = sorted({first + timedelta(days=n) for n in range(count)} | known.keys())
    found = [
        {"day": day} | {key: getattr(known.get(day) or Day(feed.id, day), key) for key in _COUNTS}
        for day in shown
    ]
    invocation.report_rows(found)
