"""arrivals replay, repair-time, undo and rebuild."""

from datetime import datetime
from typing import Any

import click

from arrivals.schemas.log import Action, Replay, TimeRepair, Undo
from arrivals.services.cli.command import PAST, ZONE, Invocation, Parsed, command, inert, options
from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import DELIVERY_ID
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.corrections import asking
from arrivals.shared.corrections import rebuild as rebuilding
from arrivals.shared.corrections.report import Example, Report, Version
from arrivals.shared.store.corrections import Selection

_TOTALS = ("deliveries", "added", "changed", "withdrawn", "rejected", "kept", "missing")


def _delivery(text: str) -> bytes:
    if not DELIVERY_ID.fullmatch(text):
        raise WrongUse("a delivery's id is 32 hex digits; see arrivals deliveries")
    return bytes.fromhex(text)


def _wall(text: str) -> int:
    parsed = timestamps.parse(text, "time")
    if not isinstance(parsed, datetime) or parsed.tzinfo:
        raise WrongUse("give a wall-clock time with no offset, such as 2026-04-12T07:00")
    return timestamps.wall_micros(parsed)


_selection_options = options(
    click.option("--since", type=PAST, help="Received from this time, or a duration ago."),
    click.option("--until", type=PAST, help="Received before this time."),
    click.option("--batch", help="Sent with this Arrivals-Batch label."),
    click.option("--delivery", type=Parsed("id", _delivery), help="This delivery alone."),
    click.option("--parser-version", help="Last read by this version, such as mapped/2.3."),
    click.option("--dry-run", is_flag=True, help="Show the effect, and change nothing."),
)


async def _correct(
    invocation: Invocation, pattern: str, action: Action, merge: bool = False, **tests: Any
) -> None:
    dry_run, selection = tests.pop("dry_run"), Selection(**tests)
    try:
        reports = await asking.correct(
            invocation, pattern, action, selection, dry_run=dry_run, merge=merge, now=utc_now()
        )
    except asking.WouldMerge as error:
        _summarise(invocation, [error.report], True)
        raise
    _summarise(invocation, reports, dry_run)


def _summarise(invocation: Invocation, reports: list[Report], dry_run: bool, **more: int) -> None:
    totals = {name: sum(getattr(each, name) for each in reports) for name in _TOTALS}
    feeds = [{n: getattr(each, n) for n in ("feed", *_TOTALS, "examples")} for each in reports]
    lines = []
    for report in reports:
        counts = ", ".join(f"{getattr(report, name):,} {name}" for name in _TOTALS[1:4])
        lines.append(
            f"{report.feed}: {report.deliveries:,} deliveries; rows {counts}; "
            f"{report.rejected:,} records still rejected"
        )
        if report.kept:
            lines.append(f"  {report.kept:,} rows stay as they were: the new parse rejects them")
        if report.withdrawn and report.disagreements:
            lines.append("  Some different records share one time, so only the later one has a row")
        if report.missing:
            lines.append(f"  {report.missing:,} deliveries are not in the log; their rows stay")
        lines += [f"  {each.kind:9}  {inert(_example(each))}" for each in report.examples]
    lines += [f"{count:,} deliveries {name}" for name, count in more.items() if count]
    lines = lines or ["No deliveries to do this to."]
    text = "\n".join([*lines, *(["Dry run: nothing was changed."] if dry_run else [])])
    invocation.report({"dry_run": dry_run, **totals, **more, "feeds": feeds}, text)


def _example(example: Example) -> str:
    def one(each: Version) -> str:
        return rfc3339(each.event_time_utc) + ("" if each.value is None else f" = {each.value:g}")

    versions = [one(each) for each in (example.before, example.after) if each]
    return example.detail or f"{example.metric} {' -> '.join(versions)}"


@command()
@click.argument("pattern", metavar="FEED_OR_SUBJECT")
@click.option("--dead-letters", is_flag=True, help="Only the records that were rejected.")
@click.option("--withdraw", is_flag=True, help="Remove the rows of records that are now rejected.")
@_selection_options
async def replay(invocation: Invocation, withdraw: bool, **given: Any) -> None:
    """Parse deliveries again from the log, with the feed's present settings.

    FEED_OR_SUBJECT may have NATS wildcards, as in 'ana.*' or 'arrivals.in.*.sleep'.
    """
    await _correct(invocation, action=Replay(given["dead_letters"], withdraw), **given)


@command("repair-time")
@click.argument("pattern", metavar="FEED")
@click.option("--use-original-offset", is_flag=True, help="Trust the offset in timestamp_raw.")
@click.option("--zone", type=ZONE, help="Read the wall-clock time in this zone or offset.")
@click.option("--from", "start", type=Parsed("time", _wall), help="Wall-clock time, as written.")
@click.option("--to", "end", type=Parsed("time", _wall), help="Before this wall-clock time.")
@click.option("--merge", is_flag=True, help="Go on even if different records become one row.")
@_selection_options
async def repair_time(invocation: Invocation, use_original_offset: bool, **given: Any) -> None:
    """Read timestamp_raw again, for a batch or a range of time, in one transaction."""
    action = TimeRepair(**{name: given.pop(name) for name in ("zone", "start", "end")})
    if use_original_offset == (action.zone is not None) or action.zone == "none":
        raise WrongUse("give either --use-original-offset or --zone")
    await _correct(invocation, action=action, **given)
    invocation.tell(
        "Later deliveries are read by the feed's settings. Correct those with feed set."
    )


@command()
@click.argument("pattern", metavar="FEED")
@_selection_options
async def undo(invocation: Invocation, **given: Any) -> None:
    """Take deliveries back, as if they had never come. Versions they replaced return."""
    await _correct(invocation, action=Undo(), **given)


@command()
@click.argument("pattern", metavar="[FEED_OR_SUBJECT]", default=">")
@click.option("--keep-lost", is_flag=True, help="Go on, and keep rows that the log has lost.")
async def rebuild(invocation: Invocation, pattern: str, keep_lost: bool) -> None:
    """Recreate observations from the log, a feed at a time, while ingestion goes on."""
    reports, recovered = await rebuilding.rebuild(invocation, pattern, keep_lost=keep_lost)
    _summarise(invocation, reports, False, recovered=recovered)
