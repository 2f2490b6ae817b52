"""arrivals replay, repair-time, undo and rebuild."""

import asyncio
from collections import deque
from datetime import datetime
from functools import partial
from typing import Any

import click

from arrivals.schemas.log import Action, Correction, Replay, TimeRepair, Undo
from arrivals.services.cli.command import (
    PAST,
    ZONE,
    Invocation,
    Parsed,
    inert,
    invoked,
    options,
    showing,
    tell,
)
from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import BadData, WrongUse
from arrivals.shared.base.names import DELIVERY_ID
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.corrections import asking
from arrivals.shared.corrections import rebuild as rebuilding
from arrivals.shared.corrections.applying import turn
from arrivals.shared.corrections.report import Example, Report, Version
from arrivals.shared.feeds.choosing import matching
from arrivals.shared.store import status
from arrivals.shared.store.corrections import Selection
from arrivals.shared.store.migrate import migrate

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
    click.option("--parser-version", help="Last read by this version, such as mapped/1.2."),
    click.option("--dry-run", is_flag=True, help="Show the effect, and change nothing."),
)


def _progress(report: Report, total: int | None = None) -> str:
    share = f"{report.deliveries:,}" + (f" of {total:,}" if total else "")
    records = f"{report.read:,} records read, {report.written:,} written"
    return f"{report.feed}: {share} deliveries, {records}"


async def _plan(
    invocation: Invocation, pattern: str, action: Action, selection: Selection
) -> list[tuple[Correction, int]]:
    log, connection = await invocation.log(), await invocation.database()
    async with showing(lambda: "waiting for validation and commit to catch up"):
        return await asking.plan(connection, log, pattern, action, selection, now=utc_now())


async def _try_out(invocation: Invocation, correction: Correction, total: int) -> Report:
    report = Report(correction.feed)
    async with (
        showing(lambda: _progress(report, total)),
        turn(invocation.settings, await invocation.log(), correction.feed) as held,
    ):
        await held.try_out(correction, report)
    return report


async def _follow(invocation: Invocation, correction: Correction, total: int) -> Report:
    latest: deque[Report] = deque(maxlen=1)
    async with showing(lambda: _progress(latest[0], total) if latest else "waiting for commit"):
        return await asking.follow(await invocation.database(), correction, latest.append)


async def _carry_out(
    invocation: Invocation, planned: list[tuple[Correction, int]], dry_run: bool
) -> None:
    if dry_run:
        reports = [await _try_out(invocation, *each) for each in planned]
    else:
        log = await invocation.log()
        for correction, _ in planned:
            await asking.ask(log, correction)
        try:
            reports = [await _follow(invocation, *each) for each in planned]
        except asyncio.CancelledError:
            tell("The correction is in the log and will go on; see arrivals wait.")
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


@click.command()
@click.argument("pattern", metavar="FEED_OR_SUBJECT")
@click.option("--dead-letters", is_flag=True, help="Only the records that were rejected.")
@click.option("--withdraw", is_flag=True, help="Remove the rows of records that are now rejected.")
@_selection_options
@invoked
async def replay(
    invocation: Invocation,
    pattern: str,
    dead_letters: bool,
    withdraw: bool,
    dry_run: bool,
    **tests: Any,
) -> None:
    """Parse deliveries again from the log, with the feed's present settings.

    FEED_OR_SUBJECT may have NATS wildcards, as in 'ana.*' or 'arrivals.in.*.sleep'.
    """
    if dead_letters and withdraw:
        raise WrongUse("--dead-letters leaves accepted records alone, so it cannot --withdraw")
    selection = Selection(dead_letters=dead_letters, **tests)
    planned = await _plan(invocation, pattern, Replay(dead_letters, withdraw), selection)
    if (selection.batch or selection.delivery) and not dead_letters:
        _some(planned)
    await _carry_out(invocation, planned, dry_run)


def _some(planned: list[tuple[Correction, int]]) -> list[tuple[Correction, int]]:
    if not planned:
        raise WrongUse("no delivery matches; --since and --until are times of receipt")
    return planned


@click.command("repair-time")
@click.argument("pattern", metavar="FEED")
@click.option("--use-original-offset", is_flag=True, help="Trust the offset in timestamp_raw.")
@click.option("--zone", type=ZONE, help="Read the wall-clock time in this zone or offset.")
@click.option("--from", "start", type=Parsed("time", _wall), help="Wall-clock time, as written.")
@click.option("--to", "end", type=Parsed("time", _wall), help="Before this wall-clock time.")
@click.option("--merge", is_flag=True, help="Go on even if different records become one row.")
@_selection_options
@invoked
async def repair_time(
    invocation: Invocation,
    pattern: str,
    use_original_offset: bool,
    zone: str | None,
    start: int | None,
    end: int | None,
    merge: bool,
    dry_run: bool,
    **tests: Any,
) -> None:
    """Read timestamp_raw again, for a batch or a range of time, in one transaction."""
    if use_original_offset == (zone is not None) or zone == "none":
        raise WrongUse("give either --use-original-offset or --zone")
    if start is None and end is None and not any(tests.values()):
        raise WrongUse("say what to repair: --batch, --delivery, --since, --until, --from or --to")
    planned = _some(
        await _plan(invocation, pattern, TimeRepair(zone, start, end), Selection(**tests))
    )
    for each in [] if merge or dry_run else planned:
        report = await _try_out(invocation, *each)
        if report.withdrawn and report.disagreements:
            _summarise(invocation, [report], True)
            raise BadData(
                f"{report.withdrawn} rows would land on the time of a different record and be "
                "merged with it; narrow the repair, or pass --merge to let the later one win"
            )
    await _carry_out(invocation, planned, dry_run)
    tell("Later deliveries are read by the feed's settings. Correct those with feed set.")


@click.command()
@click.argument("pattern", metavar="FEED")
@_selection_options
@invoked
async def undo(invocation: Invocation, pattern: str, dry_run: bool, **tests: Any) -> None:
    """Take deliveries back, as if they had never come. Versions they replaced return."""
    if not any(tests.values()):
        raise WrongUse("say what to undo: --delivery, --batch, --since or --until")
    planned = _some(await _plan(invocation, pattern, Undo(), Selection(**tests)))
    await _carry_out(invocation, planned, dry_run)


@click.command()
@click.argument("pattern", metavar="[FEED_OR_SUBJECT]", default=">")
@click.option("--keep-lost", is_flag=True, help="Go on, and keep rows that the log has lost.")
@invoked
async def rebuild(invocation: Invocation, pattern: str, keep_lost: bool) -> None:
    """Recreate observations from the log, a feed at a time, while ingestion goes on."""
    log, connection = await invocation.log(), await invocation.database()
    await migrate(connection)
    line = "reading the log"

    def progress(position: int, last: int) -> None:
        nonlocal line
        line = f"reading the log: {position:,} of {last:,}"

    async with showing(lambda: line):
        found = await rebuilding.reconcile(invocation.settings, log, connection, progress)
    names = list(await status.feed_ids(connection))
    names = matching(pattern, names) if names or pattern != ">" else []
    if not keep_lost and (lost := [f"{n} ({found.lost[n]})" for n in names if n in found.lost]):
        raise BadData(
            f"the log no longer holds deliveries that have rows, in {', '.join(lost)}; no row was "
            "dropped. Restore the log, or pass --keep-lost to rebuild around them"
        )
    if await log.trimmed_through():
        tell("The log was trimmed, so older rows are kept as they are, and cannot be recreated.")
    reports = [Report(name) for name in names]
    for report in reports:
        async with showing(partial(_progress, report)):
            await rebuilding.rebuild_feed(invocation.settings, log, found.through, report)
    _summarise(invocation, reports, False, recovered=found.recovered)
