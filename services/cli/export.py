"""arrivals export and arrivals deliveries."""

import sys
from datetime import datetime

import click

from arrivals.services.cli.command import FEED, PAST, Invocation, command, inert
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.feeds import exports
from arrivals.shared.model.accounting import Counts
from arrivals.shared.store import deliveries as accounts
from arrivals.shared.store import feeds, observations


@command()
@FEED
@click.option("--format", "kind", type=click.Choice(list(exports.WRITERS)), default="jsonl")
@click.option("--metric", help="Only this metric.")
@click.option("--since", type=PAST, help="From this event time, or a duration ago.")
@click.option("--until", type=PAST, help="Before this event time.")
async def export(
    invocation: Invocation,
    name: str,
    kind: str,
    metric: str | None,
    since: datetime | None,
    until: datetime | None,
) -> None:
    """Print a feed's observations in order of event time."""
    if kind == "parquet" and sys.stdout.isatty():
        raise WrongUse("Parquet is not text; redirect it to a file")
    connection = await invocation.database()
    feed = await feeds.read(connection, name)
    if metric and metric not in feed.series:
        held = inert(", ".join(sorted(filter(None, feed.series))))
        invocation.tell(f"{name} has no {metric!r}; it has: {held or 'no rows'}")
    pages = observations.export(connection, feed.series_ids(metric), since, until)
    await exports.WRITERS[kind](pages, sys.stdout.buffer)
    sys.stdout.buffer.flush()


@command()
@FEED
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
async def deliveries(invocation: Invocation, name: str, limit: int) -> None:
    """List a feed's latest deliveries, and what became of their records."""
    connection = await invocation.database()
    found = await accounts.recent(connection, (await feeds.read(connection, name)).id, limit)
    counts = Counts.__struct_fields__
    invocation.report_rows(found, "id", "received_at", "state", *counts, "batch", "note")
