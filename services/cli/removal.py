"""The commands that delete: erase, drop and trim-log."""

from datetime import datetime

import click

from arrivals.services.cli.command import PAST, Invocation, invoked, options, showing, table
from arrivals.shared.base import limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import check_person
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.broker import streams
from arrivals.shared.feeds import settings as feed_settings
from arrivals.shared.feeds.choosing import matching
from arrivals.shared.retention import erasure, trimming
from arrivals.shared.store import feeds, removal, status

_YES = click.option("--yes", is_flag=True, help="Do it. This cannot be undone.")
_retention_options = options(
    click.option("--before", type=PAST, required=True, help="A time, or an age such as 365d."),
    click.option("--dry-run", is_flag=True, help="Only say what would go."),
    _YES,
)


def _confirm(before: datetime, dry_run: bool, yes: bool) -> None:
    if before > utc_now():
        raise WrongUse("--before must be in the past")
    if not (dry_run or yes):
        raise WrongUse("this cannot be undone; look with --dry-run, then pass --yes")


@click.command()
@click.argument("person")
@_YES
@invoked
async def erase(invocation: Invocation, person: str, yes: bool) -> None:
    """Remove a person's rows, log messages, dead letters, objects and credentials."""
    report, line = erasure.Erased(check_person(person)), "waiting for the pipeline"
    if not yes:
        raise WrongUse(f"this removes all of {person}'s data for good; pass --yes")

    def progress(position: int, last: int) -> None:
        nonlocal line
        line = f"log: {position:,} of {last:,}, {report.deliveries:,} deliveries removed"

    async with showing(lambda: line):
        await erasure.erase(await invocation.log(), await invocation.database(), report, progress)
    text = (
        f"Erased {report.feeds:,} feeds, {report.rows:,} rows, {report.deliveries:,} deliveries "
        f"and {report.dead_letters:,} dead letters. Backups made before now still hold them."
    )
    nothing = f"Nothing of {person}'s was found. Check the name with arrivals feed list."
    invocation.report(report, text if report.feeds or report.deliveries else nothing)


@click.command()
@click.argument("pattern", metavar="FEED_OR_SUBJECT")
@_retention_options
@invoked
async def drop(
    invocation: Invocation, pattern: str, before: datetime, dry_run: bool, yes: bool
) -> None:
    """Delete rows with event times before a horizon, and ignore such records from now on.

    With '>' for all feeds, whole partitions are emptied, which gives their space back at once.
    """
    _confirm(before, dry_run, yes)
    log, connection = await invocation.log(), await invocation.database()
    await streams.drain(log.js)
    ids = await status.feed_ids(connection)
    rows = {
        name: await removal.count_old(connection, ids[name], before)
        for name in matching(pattern, list(ids))
    }
    partitions = 0
    if not dry_run:
        for name in rows:
            event = await feed_settings.change(
                log, None, name, horizon=lambda held: max(held or before, before)
            )
            await feeds.configure(connection, [event])
        partitions = await removal.empty_partitions(connection)
        for name in rows:
            await removal.drop_old(connection, name, before, now=utc_now())
    verb = "Would drop" if dry_run else "Dropped"
    invocation.report(
        {"before": before, "dry_run": dry_run, "rows": rows, "partitions": partitions},
        f"{verb} {sum(rows.values()):,} rows from before {rfc3339(before)}.\n"
        + table(("FEED", "ROWS"), [each for each in rows.items() if each[1]]),
    )


@click.command("trim-log")
@_retention_options
@invoked
async def trim_log(invocation: Invocation, before: datetime, dry_run: bool, yes: bool) -> None:
    """Remove committed deliveries received before a time from the log. Their rows stay."""
    _confirm(before, dry_run, yes)
    log, connection = await invocation.log(), await invocation.database()
    done = await trimming.trim(log, connection, before, dry_run=dry_run, now=utc_now())
    lines = [
        f"{'Would remove' if dry_run else 'Removed'} {done.deliveries.total():,} deliveries "
        f"({done.size / limits.MB:,.1f} MB) and {done.objects:,} parts of large bodies. Their rows "
        "stay, but cannot be replayed, repaired or rebuilt from the log.",
        table(("FEED", "DELIVERIES"), sorted(done.deliveries.items())),
    ]
    if done.stopped_at_uncommitted:
        lines.append("It stops early, at a delivery that is not committed.")
    invocation.report(done, "\n".join(lines))
