"""When a feed's next data is due."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from cronsim import CronSim
from msgspec.structs import replace

from arrivals.schemas.log import Cadence, Pause, Watch
from arrivals.shared.base.durations import spoken
from arrivals.shared.base.timestamps import rfc3339

CONTINUOUS = Cadence(every=5 * 60, grace=25 * 60)
DAILY = Cadence(every=24 * 3600, grace=2 * 3600)
NEVER = datetime(9999, 1, 1, tzinfo=UTC)
# A job that fires a moment early by our clock has still kept its appointment.
_CRON_SKEW = timedelta(seconds=5)


@lru_cache(maxsize=1024)
def _span(seconds: float) -> timedelta:
    return timedelta(seconds=seconds)


@dataclass(frozen=True, slots=True)
class Schedule:
    """A feed's cadences as they apply: the given one, else the learned one, else daily."""

    cadence: Cadence
    metrics: dict[str, Cadence]
    quiet: tuple[int, int] | None
    zone: tzinfo

    @classmethod
    def of(cls, watch: Watch, learned: Watch | None, zone: tzinfo) -> "Schedule":
        source = learned if learned and watch.cadence is None else watch
        return cls(source.cadence or DAILY, watch.metrics, watch.quiet or source.quiet, zone)

    def deadlines(
        self, since: datetime, metric: str | None = None, *, delivered: bool = True
    ) -> tuple[datetime, datetime]:
        """When the feed is late and when it is stale, if nothing comes after `since`."""
        cadence = self.metrics.get(metric, self.cadence) if metric else self.cadence
        if cadence.expected_by and not (delivered and since >= (cadence.expected_since or NEVER)):
            late = cadence.expected_by
        elif cadence.cron:
            start = (since + _CRON_SKEW).astimezone(self.zone)
            late = next(CronSim(cadence.cron, start), NEVER).astimezone(UTC)
        elif cadence.every is not None:
            late = self.after(since, cadence.every)
        else:
            late = NEVER
        return late, NEVER if late == NEVER else self.after(late, cadence.grace)

    def is_recent(self, happened: datetime, received: datetime, metric: str | None = None) -> bool:
        """Whether an observation was young enough, on arrival, to make its feed fresh."""
        cadence = self.metrics.get(metric, self.cadence) if metric else self.cadence
        if cadence.expected_by and cadence.every is None:
            return True
        # A job at 02:00 exports what happened since the run before the one it follows.
        if cadence.cron:
            happened = self.deadlines(happened, metric)[0]
        return happened == NEVER or received <= self.deadlines(happened, metric)[1]

    def after(self, start: datetime, seconds: float) -> datetime:
        """`seconds` after `start`, on a clock that stands still in quiet hours."""
        left = _span(seconds)
        if self.quiet is None:
            return start + left
        day = start.astimezone(self.zone).date() - timedelta(days=1)
        while True:
            begins, ends = self._quiet_hours(day, *self.quiet)
            if start + left <= begins:
                return start + left
            if start < ends:
                left -= max(begins - start, timedelta())
                start = ends
            day += timedelta(days=1)

    def _quiet_hours(self, day: date, begins: int, ends: int) -> tuple[datetime, datetime]:
        midnight = datetime.combine(day, time(), self.zone)
        ends += 24 * 60 if ends <= begins else 0
        return (
            (midnight + timedelta(minutes=begins)).astimezone(UTC),
            (midnight + timedelta(minutes=ends)).astimezone(UTC),
        )


def is_guess(learned: Watch | None) -> bool:
    """Until a cadence is learned, a feed is late after a day, and only its grace is adjusted."""
    return learned is None or (learned.cadence or DAILY).every == DAILY.every


def in_words(cadence: Cadence, quiet: tuple[int, int] | None = None) -> str:
    pieces = [
        cadence.expected_by and f"by {rfc3339(cadence.expected_by)}",
        cadence.cron and f"at {cadence.cron}",
        cadence.every and f"every {spoken(cadence.every)}",
        f"grace {spoken(cadence.grace)}",
        quiet and "quiet " + "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in quiet),
    ]
    return ", ".join(piece for piece in pieces if piece)


def watch_in_words(watch: Watch, learned: Watch | None) -> str:
    schedule = Schedule.of(watch, learned, UTC)
    source = " (until one is learned)" if is_guess(learned) else " (learned)"
    metrics = [f"; {metric} {in_words(each)}" for metric, each in sorted(watch.metrics.items())]
    metrics += [f"; {metric} ended {at:%F}" for metric, at in sorted(watch.ended.items())]
    own = in_words(schedule.cadence, schedule.quiet)
    return own + ("" if watch.cadence else source) + "".join(metrics)


def with_pause(watch: Watch, pause: Pause | None, *, now: datetime) -> Watch:
    """A pause that begins now replaces one under way, and None ends that. Planned ones stay."""
    planned = pause is not None and pause.start > now
    kept = [
        e for e in watch.pauses if e.start > now or (planned and (e.end is None or e.end > now))
    ]
    return replace(watch, pauses=(*kept, *([pause] if pause else [])))
