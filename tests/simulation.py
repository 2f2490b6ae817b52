"""Ninety days of seeded feeds with planted outages, against the learner and the real deadlines."""

import random
from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from arrivals.schemas.log import Watch
from arrivals.services.watchdog.learning import LOOK_BACK, learn
from arrivals.shared.model.accounting import SLOT_SECONDS
from arrivals.shared.model.cadence import Schedule

ZONE = ZoneInfo("Europe/Berlin")
START = datetime(2026, 9, 7, tzinfo=ZONE)  # clocks go back on day 48
HOUR, DAY, DAYS = 3600, 86400, 90


def at(day, hour):
    return (START + timedelta(days=day, hours=hour)).timestamp()


def beats(rng, start, end):
    """Every five minutes or so, and now and then a few are missed."""
    while start < end:
        yield start
        start += rng.gauss(300, 30) * (rng.randint(2, 4) if rng.random() < 0.02 else 1)


def night_quiet(rng):
    for day in range(DAYS):
        weekend = day % 7 >= 5
        yield from beats(
            rng, at(day, rng.gauss(7 + 1.5 * weekend, 0.5)), at(day, rng.gauss(23, 0.6))
        )


# Each kind's arrivals, and the range of an outage's length in hours.
KINDS = {
    "continuous": (lambda rng: beats(rng, at(0, 0), at(DAYS, 0)), (2, 48)),
    "night-quiet": (night_quiet, (18, 72)),
    "daily": (lambda rng: (at(day, rng.gauss(7, 1)) for day in range(DAYS)), (48, 120)),
    "weekly": (lambda rng: (at(day, rng.gauss(18, 4)) for day in range(0, DAYS, 7)), (170, 340)),
}


@dataclass
class Score:
    feeds: int = 0
    outages: int = 0
    missed: int = 0
    false_alarms: int = 0
    before_learning: int = 0
    delays: list = field(default_factory=list)


def simulate(kind, seed, score):
    rng = random.Random(f"{kind} {seed}")
    make, hours = KINDS[kind]
    normal = sorted(make(rng))
    starts = [at(first + rng.uniform(0, 12), 0) for first in (12, 40, 64)]
    outages = [(start, start + rng.uniform(*hours) * HOUR) for start in starts]
    times = [each for each in normal if not any(a <= each < b for a, b in outages)]
    slots = sorted({each // SLOT_SECONDS * SLOT_SECONDS for each in times})
    score.feeds += 1
    learned, learned_at = None, 0
    for last, following in pairwise(times):
        # The watchdog learns once a day, and within the hour while it has learned nothing.
        now = last if learned else min(following, last + DAY)
        if now - learned_at >= (DAY if learned else HOUR):
            known = slots[
                bisect_left(slots, now - LOOK_BACK.total_seconds()) : bisect_left(slots, last + 1)
            ]
            learned, learned_at = (
                learn(known, 0, ZONE, now=datetime.fromtimestamp(now, ZONE)) or learned,
                now,
            )
        if following - last < 1500:
            continue
        since = datetime.fromtimestamp(last, ZoneInfo("UTC"))
        stale = Schedule.of(Watch(), learned, ZONE).deadlines(since)[1].timestamp()
        first_lost = normal[bisect_left(normal, last) + 1]
        if first_lost < following:
            score.outages += 1
            score.missed += stale >= following
            score.delays.append(stale - first_lost)
        elif stale < following:
            score.false_alarms += 1
            score.before_learning += learned is None
    return score


def scores(feeds_of_each_kind, first_seed=0):
    found = {kind: Score() for kind in KINDS}
    for kind, score in found.items():
        for seed in range(first_seed, first_seed + feeds_of_each_kind):
            simulate(kind, seed, score)
    return found
