"""Judging a snapshot against the last good one, and saying whose fault a stall is."""

from datetime import datetime, timedelta

from arrivals.schemas.archives import ArchiveSettings, Fault, Manifest, Verdict
from arrivals.schemas.log import Watch
from arrivals.shared.base.timestamps import rfc3339, zone_or_utc
from arrivals.shared.model.cadence import Schedule

GOOD = (Verdict.FIRST, Verdict.ADVANCED, Verdict.CHANGED)
FAULTS = {
    Fault.EXPORT_STUCK: "The feed has newer records than the export, so the upstream is stuck.",
    Fault.PARSER_STUCK: "The export has newer records than the feed, so our ingestion is stuck.",
    Fault.SOURCE_QUIET: "Export and feed end at the same record, so the source itself is quiet.",
}
_SAME_RECORD = timedelta(minutes=1)


def judge(
    new: Manifest, reference: Manifest | None, *, rolling: bool = False, seen_before: bool = False
) -> tuple[Verdict, str]:
    """`seen_before` says that an earlier good snapshot had this digest."""
    count, newest = new.record_count or 0, new.max_event_timestamp
    if not count:
        return Verdict.EMPTY, "It holds no records."
    if reference is None:
        return Verdict.FIRST, f"It holds {count:,} records."
    if new.canonical_digest == reference.canonical_digest:
        return (
            Verdict.FROZEN,
            f"Its {count:,} records are those of {rfc3339(reference.downloaded_at)}.",
        )
    had, was = reference.record_count or 0, reference.max_event_timestamp
    if was and was > reference.downloaded_at + timedelta(days=1):
        was = min(was, newest or was)  # a row dated in the future is no mark to fall behind
    later = bool(newest and (was is None or newest > was))
    # A window of recent days has a few records more or fewer each time.
    if count < had and not seen_before and not (rolling and later and count >= had / 2):
        return Verdict.SHRUNK, f"It holds {count:,} records, down from {had:,}."
    if was and (newest is None or newest < was):
        return (
            Verdict.REGRESSED,
            f"It ends {f'at {rfc3339(newest)}' if newest else 'undated'}, before {rfc3339(was)}.",
        )
    if count < had and not later:
        return Verdict.REGRESSED, "It is an earlier snapshot again."
    only_repeats = new.distinct_count is not None and new.distinct_count == reference.distinct_count
    other_ids = new.id_column is not None and new.identity_digest != reference.identity_digest
    if later or (count > had and not only_repeats) or (count == had and other_ids):
        return Verdict.ADVANCED, f"It holds {count:,} records, against {had:,}."
    return Verdict.CHANGED, "Records were edited or repeated, and none is new."


def is_due(settings: ArchiveSettings, since: datetime, *, advanced: bool, now: datetime) -> bool:
    """Whether there should be something new by now."""
    if settings.cadence is None:
        return True
    schedule = Schedule.of(Watch(settings.cadence), None, zone_or_utc(settings.layout.zone))
    return now > schedule.deadlines(since, delivered=advanced)[1]


def fault(
    verdict: Verdict, export_newest: datetime | None, feed_newest: datetime | None
) -> Fault | None:
    if export_newest is None:
        return None
    if feed_newest is None or export_newest > feed_newest + _SAME_RECORD:
        return Fault.PARSER_STUCK
    if verdict in GOOD:
        return None
    if feed_newest > export_newest + _SAME_RECORD:
        return Fault.EXPORT_STUCK
    return Fault.SOURCE_QUIET if verdict is Verdict.FROZEN else None
