"""The options that say when a feed's data is due."""

import re

import click

from arrivals.schemas.settings import checked_cron
from arrivals.services.cli.command import DURATION, FUTURE, Parsed, options
from arrivals.shared.base.errors import WrongUse


def _quiet(text: str) -> tuple[int, ...]:
    if text == "none":
        return ()
    found = re.fullmatch(r"([01]?\d|2[0-4])(?::([0-5]\d))?-([01]?\d|2[0-4])(?::([0-5]\d))?", text)
    if found:
        begins, ends = ((int(found[n]) * 60 + int(found[n + 1] or 0)) % 1440 for n in (1, 3))
        if begins != ends and (ends - begins) % 1440 <= 22 * 60:
            return begins, ends
    raise WrongUse("give quiet hours like 23:00-07:00, at most 22 hours long, or none")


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
