"""What an operator wants changed about a feed. Whatever is None stays as it is."""

from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from arrivals.schemas.log import Cadence, Parsing, Watch
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.formats.registry import find_format
from arrivals.shared.model.cadence import CONTINUOUS, DAILY


def _usual_grace(every: float | None) -> float:
    """Five missed beats for a quick feed, two hours in a day for a slow one."""
    return min(5 * every, max(CONTINUOUS.grace, every / 12)) if every else DAILY.grace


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
        ended = {name: at for name, at in watch.ended.items() if name != self.metric}
        own = {self.metric: cadence} if cadence else {}
        return replace(watch, metrics=others | own, ended=ended)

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


@dataclass(frozen=True, slots=True)
class ParsingChange:
    """The zone `none` removes the feed's."""

    format: str | None = None
    zone: str | None = None
    mapping: str | None = None

    def applied(self, before: Parsing) -> Parsing:
        given = self.format or (self.mapping and "mapped")
        name = find_format(given).name if given else before.format
        if self.mapping and name != "mapped":
            raise WrongUse("--mapping goes with --format mapped")
        zone = None if self.zone == "none" else self.zone or before.zone
        after = replace(before, format=name, zone=zone, mapping=self.mapping or before.mapping)
        return before if after == before else replace(after, revision=before.revision + 1)
