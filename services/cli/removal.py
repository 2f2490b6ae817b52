"""The commands that delete: erase, drop and trim-log."""

from datetime import datetime

import click

from arrivals.services.cli.command import PAST, Invocation, command, options, table
from arrivals.shared.base import limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import check_person
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.instance.pairing import pair_whole
from arrivals.shared.retention import dropping, erasure, trimming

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


@command()
@click.argument("person")
@_YES
async def erase(invocation: Invocation, person: str, yes: bool) -> None:
    """Remove a person's rows, log messages, dead letters, objects and credentials."""
    if not yes:
        raise WrongUse(f"this removes all of {check_person(person)}'s data for good; pass --yes")
    report = await erasure.erase(invocation, person)
    text = (
        f"Erased {report.feeds:,} feeds, {report.rows:,} rows, {report.deliveries:,} deliveries "
        f"and {report.dead_letters:,} dead letters. Backups made before now still hold them."
    )
    nothing = f"Nothing of {person}'s was found. Check the name with arrivals feed list."
    invocation.report(report, text if report.feeds or report.deliveries else nothing)


@command()
@click.argument("pattern", metavar="FEED_OR_SUBJECT")
@_retention_options
async def drop(
    invocation: Invocation, pattern: str, before: datetime, dry_run: bool, yes: bool
) -> None:
    """Delete rows with event times before a horizon, and ignore such records from now on.

    With '>' for all feeds, whole partitions are emptied, which gives their space back at once.
    """
    _confirm(before, dry_run, yes)
    done = await dropping.drop(invocation, pattern, before, dry_run=dry_run, now=utc_now())
    verb, total = "Would drop" if dry_run else "Dropped", sum(done.rows.values())
    rows = table({"feed": name, "rows": count} for name, count in done.rows.items() if count)
    invocation.report(done, f"{verb} {total:,} rows from before {rfc3339(before)}.\n{rows}".strip())


@command("trim-log")
@_retention_options
async def trim_log(invocation: Invocation, before: datetime, dry_run: bool, yes: bool) -> None:
    """Remove committed deliveries received before a time from the log. Their rows stay."""
    _confirm(before, dry_run, yes)
    await pair_whole(invocation)
    log, connection = await invocation.log(), await invocation.database()
    done = await trimming.trim(log, connection, before, dry_run=dry_run, now=utc_now())
    lines = [
        f"{'Would remove' if dry_run else 'Removed'} {done.deliveries.total():,} deliveries "
        f"({done.size / limits.MB:,.1f} MB) and {done.objects:,} parts of large bodies. Their rows "
        "stay, but cannot be replayed, repaired or rebuilt from the log.",
        table({"feed": name, "deliveries": n} for name, n in sorted(done.deliveries.items())),
    ]
    if done.stopped_at_uncommitted:
        lines.append("It stops early, at a delivery that is not committed.")
    invocation.report(done, "\n".join(lines))
