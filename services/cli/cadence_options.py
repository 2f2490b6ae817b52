"""The options that say when a feed's data is due, and how they change its settings."""

import re
from dataclasses import dataclass
from datetime import datetime

import click
from msgspec.structs import replace

from arrivals.schemas.log import Cadence, Watch
from arrivals.schemas.settings import checked_cron
from arrivals.services.cli.command import DURATION, FUTURE, Parsed, options
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.model.cadence import CONTINUOUS, DAILY


def _quiet(text: str) -> tuple[int, ...]:
    if text == "none":
        return ()
    found = re.fullmatch(r"([01]?\d|2[0-4])(?::([0-5]\d))?-([01]?\d|2[0-4])(?::([0-5]\d))?", text)
    if found:
        begins, ends = ((int(found[n]) * 60 + int(found[n + 1] or 0)) % 1440 for n in (1, 3))
        if begins != ends and (ends - begins) % 1440 <= 22 * 60:
            return begins, ends
    raise WrongUse("give quiet hours like 23:00-07:00, at most 22 hours long, or none")


def _usual_grace(every: float | None) -> float:
    """Five missed beats for a quick feed, two hours in a day for a slow one."""
    return min(5 * every, max(CONTINUOUS.grace, every / 12)) if every else DAILY.grace


CRON = Parsed("cron", checked_cron)
cadence_options = options(
    click.option(
        "--cadence",
        "preset",
        type=click.Choice(["continuous", "daily", "sporadic", "learn"]),
        help="continuous: 5m + 25m. daily: 24h + 2h. sporadic: needs --expected-by. "
        "learn, the default: from arrivals, and daily until then.",
    ),
    click.option("--every", type=DURATION, help="Late when nothing new has come for this long."),
    click.option("--grace", type=DURATION, help="Stale this long after that."),
    click.option("--cron", type=CRON, help="Due on this schedule, in the feed's zone."),
    click.option("--expected-by", type=FUTURE, help="The next data is due by this date."),
    click.option("--metric", help="Give the cadence to this metric alone."),
    click.option("--quiet", type=Parsed("hours", _quiet), help="Like 23:00-07:00, or none."),
)


@dataclass(frozen=True, slots=True)
class CadenceChange:
    preset: str | None = None
    every: float | None = None
    grace: float | None = None
    cron: str | None = None
    expected_by: datetime | None = None
    metric: str | None = None
    quiet: tuple[int, ...] | None = None

    def applied(self, watch: Watch, *, now: datetime) -> Watch:
        if self.quiet is not None:
            watch = replace(watch, quiet=self.quiet or None)
        if self.metric is None:
            return replace(watch, cadence=self.cadence(watch.cadence, now=now))
        cadence = self.cadence(watch.metrics.get(self.metric), now=now)
        if cadence is None and self.preset != "learn":
            raise WrongUse("--metric needs a cadence, such as --every 1d")
        others = {name: each for name, each in watch.metrics.items() if name != self.metric}
        return replace(watch, metrics=others | ({self.metric: cadence} if cadence else {}))

    def cadence(self, before: Cadence | None, *, now: datetime) -> Cadence | None:
        if self.every == 0:
            raise WrongUse("--every must be more than 0")
        if self.preset == "sporadic" and self.expected_by is None:
            raise WrongUse("a sporadic feed needs --expected-by DATE")
        if self.cron and (self.every or self.expected_by or self.preset):
            raise WrongUse("--cron cannot be combined with --every, --expected-by or --cadence")
        if self.preset == "learn" and (self.every or self.expected_by or self.grace is not None):
            raise WrongUse("--cadence learn cannot be combined with a cadence of your own")
        if self.preset == "learn":
            return None
        preset = {"continuous": CONTINUOUS, "daily": DAILY}.get(self.preset or "")
        every = self.every or (preset.every if preset else None)
        if every or self.cron or self.expected_by:
            grace = _usual_grace(every)
            own_grace = before and before.every and before.grace != _usual_grace(before.every)
            if before and own_grace and self.every and not self.preset:
                grace = before.grace
            since = now if self.expected_by else None
            before = Cadence(grace, every, self.cron, self.expected_by, since)
        return before if self.grace is None else replace(before or DAILY, grace=self.grace)
