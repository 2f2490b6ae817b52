"""Ninety days of seeded feeds with planted outages, against the real learners and deadlines.

An outage counts if it silences a feed, or kills a metric. Any other alarm is false, even one for a
gap that no one could have told from an outage.
"""

import random
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

from arrivals.schemas.log import Watch
from arrivals.services.watchdog.learning import LOOK_BACK, Past, cadence_of
from arrivals.shared.model import rhythm
from arrivals.shared.model.accounting import Days, mark_advance
from arrivals.shared.model.cadence import Schedule, is_guess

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


class Life:
    """One person's events, as (start, end, metric). Half of the feeds bring two months of history."""

    def __init__(self, rng, history=None):
        history = rng.random() < 0.5 if history is None else history
        self.rng, self.days = rng, range(-60 * history, DAYS)
        leaves = rng.randrange(5, 75)
        self.holiday = range(leaves, leaves + rng.randint(5, 14))
        self.forgetful = rng.uniform(0.02, 0.1)

    def steps(self):
        for day in self.days:
            for hour in range(8, 23, 2):
                yield at(day, hour), at(day, hour + 1), "steps"

    def watch(self, metrics=("sleep", "hrv_rmssd", "heart_rate")):
        """It is left off for some nights, and for an odd whole day."""
        for day in self.days:
            start = at(day, self.rng.gauss(23, 0.8))
            if self.rng.random() > self.forgetful:
                yield from ((start, start + 7.5 * HOUR, e) for e in metrics if e != "heart_rate")
            if "heart_rate" in metrics and self.rng.random() > self.forgetful / 2:
                yield from ((at(day, h), at(day, h), "heart_rate") for h in range(8, 22, 3))

    def scale(self):
        """It stays at home on the holiday and on one weekend in three, and is sometimes skipped."""
        away = {week for week in range(-9, 14) if self.rng.random() < 1 / 3}
        for day in self.days:
            gone = day in self.holiday or (day % 7 >= 5 and day // 7 in away)
            if not gone and self.rng.random() > self.forgetful:
                time = at(day, self.rng.gauss(7, 0.5))
                yield from ((time, time, metric) for metric in ("weight", "body_fat"))

    def now_and_then(self, metric, days_apart):
        for day in self.days:
            if day not in self.holiday and self.rng.random() < 1 / days_apart:
                time = at(day, self.rng.uniform(7, 20))
                yield time, time, metric

    def syncs(self, hours_apart):
        """In waking hours. On one day in thirty the app is 6 to 20 hours late."""
        time = at(0, 9)
        while time < at(DAYS, 0):
            yield time
            late = self.rng.random() < hours_apart / 16 / 30
            time += HOUR * (
                self.rng.uniform(6, 20) if late else hours_apart * self.rng.uniform(0.3, 1.7)
            )
            if (hour := (time - at(0, 0)) % DAY / HOUR) < 7:
                time += (self.rng.uniform(7, 9) - hour) * HOUR

    def mornings(self):
        for day in range(DAYS):
            late = self.rng.uniform(6, 14) if self.rng.random() < 1 / 30 else 0
            yield at(day, self.rng.gauss(9, 0.7) + late)


def weeks(rng):
    return (at(day, rng.gauss(18, 4)) for day in range(0, DAYS, 7))


def plain(make):
    """One metric, each record of which is sent as it happens."""

    def feed(life):
        times = sorted(make(life.rng))
        return [(each, each, "heart_rate") for each in times], times

    return feed


def weekly_export(history):
    def feed(life):
        life = Life(life.rng, history)
        return [*life.steps(), *life.watch()], weeks(life.rng)

    return feed


def phone(life):
    events = [*life.steps(), *life.watch(), *life.scale()]
    return [*events, *life.now_and_then("workout", 3)], life.syncs(2)


# Each kind's events and syncs, the hours of an outage of the whole feed, and the metrics that die.
KINDS = {
    "continuous": (plain(lambda rng: beats(rng, at(0, 0), at(DAYS, 0))), (2, 48), ()),
    "night-quiet": (plain(night_quiet), (18, 72), ()),
    "daily": (plain(lambda rng: (at(d, rng.gauss(7, 1)) for d in range(DAYS))), (48, 120), ()),
    "weekly": (plain(weeks), (170, 340), ()),
    "phone, watch and scale": (phone, (48, 120), ("sleep", "hrv_rmssd")),
    "the same, scale dies": (phone, (48, 120), ("weight", "body_fat")),
    "phone, odd weighings": (
        lambda life: ([*life.steps(), *life.now_and_then("weight", 6)], life.syncs(2)), (48, 120), (),
    ),
    "morning sync": (
        lambda life: ([*life.steps(), *life.watch()], life.mornings()), (120, 200), ("sleep", "hrv_rmssd"),
    ),
    "ring, nights only": (
        lambda life: (life.watch(("sleep", "hrv_rmssd")), life.mornings()), (120, 200), ("sleep",),
    ),
    "scale only": (lambda life: (life.scale(), life.mornings()), (430, 500), ()),
    "weekly export": (weekly_export(history=False), (170, 340), ("sleep",)),
    "the same, with history": (weekly_export(history=True), (170, 340), ("sleep",)),
}  # fmt: skip


@dataclass
class Score:
    feeds: int = 0
    outages: int = 0
    missed: int = 0
    false_alarms: int = 0
    delays: list = field(default_factory=list)
    deaths: int = 0
    deaths_missed: int = 0
    death_delays: list = field(default_factory=list)


def deliveries(events, syncs):
    """Each sync that has something new, with what has ended by then."""
    syncs, events = sorted(syncs), sorted(events, key=lambda each: each[1])
    batches = groupby(events, lambda each: bisect_left(syncs, each[1]))
    return [(syncs[n], list(batch)) for n, batch in batches if n < len(syncs)]


def occasions(times, most=rhythm.MOST_OCCASIONS):
    """As the query finds them."""
    found, index = [], len(times)
    while index and len(found) < most:
        found.append(times[index - 1])
        index = bisect_right(times, found[-1] - rhythm.STRIDE)
    return found[::-1]


def whole_feed(rng, events, syncs, hours, score):
    firsts = (12, 40, 64) if hours[1] < 400 else (35,)
    starts = [at(first + rng.uniform(0, 12), 0) for first in firsts]
    outages = [(start, start + rng.uniform(*hours) * HOUR) for start in starts]
    normal = [time for time, _ in deliveries(events, syncs)]
    sent = deliveries(events, [e for e in syncs if not any(a <= e < b for a, b in outages)])
    metrics, days, seen = {metric for *_, metric in events}, Days(), []
    learned, learned_at = None, 0

    def learn(now):
        moment = datetime.fromtimestamp(now, ZONE)
        recent = [each for each in days.values() if each.day >= (moment - LOOK_BACK).date()]
        return cadence_of(
            Past(recent, ZONE, metrics, occasions(seen, 15)), learned, now=moment
        ), now

    for (last, batch), (following, _) in pairwise(sent):
        since = datetime.fromtimestamp(last, UTC)
        day = days.at(0, since, ZONE)
        day.deliveries, day.new = day.deliveries + 1, day.new + len(batch)
        mark_advance(day, since, datetime.fromtimestamp(batch[-1][1], UTC), ZONE)
        seen += sorted(start for start, *_ in batch)
        # The watchdog learns once a day. While it only guesses, it does so before any alarm.
        if is_guess(learned) and following - last > DAY:
            learned, learned_at = learn(last + DAY)
        elif last - learned_at >= DAY and last > at(7, 0):
            learned, learned_at = learn(last)
        if following - last < 1500:
            continue
        stale = Schedule.of(Watch(), learned, ZONE).deadlines(since)[1].timestamp()
        lost = [a for a, b in outages if last < b and a < following]
        first_lost = normal[min(bisect_right(normal, last), len(normal) - 1)]
        if lost and first_lost < following:
            score.outages += 1
            score.missed += stale >= following
            score.delays.append(stale - first_lost)
        elif stale < following:
            score.false_alarms += 1


def each_metric(rng, events, syncs, dying, score):
    """The death comes near the end, so that there are 90 days of false alarms to count."""
    extra = [(a + DAYS * DAY, b + DAYS * DAY, m) for a, b, m in events if at(0, 0) <= a < at(30, 0)]
    syncs = [*syncs, *(each + DAYS * DAY for each in syncs if each < at(30, 0))]
    death = at(DAYS - rng.uniform(0, 5), 0)
    lost = [end for start, end, metric in events + extra if metric in dying and start > death]
    kept = [each for each in events + extra if each[2] not in dying or each[0] <= death]
    times, told, judged, noticed = {}, set(), 0, None
    for now, batch in deliveries(kept, syncs):
        for start, _, metric in sorted(batch):
            times.setdefault(metric, []).append(start)
        newest = max(each[-1] for each in times.values())
        if newest - min(each[-1] for each in times.values()) < rhythm.LEAST_SILENCE:
            told = set()
        elif newest - judged > 3 * HOUR:
            found = {metric: occasions(each) for metric, each in times.items()}
            judged, stopped = newest, set(rhythm.stopped(found, at(0, 0)))
            if now > death and stopped & set(dying):
                noticed = noticed or now
            elif stopped and not stopped & told and now < at(DAYS, 0):
                score.false_alarms += 1
            told = stopped
    if lost:
        score.deaths += 1
        score.deaths_missed += noticed is None
        score.death_delays += [noticed - min(lost)] if noticed else []


def simulate(kind, seed, score):
    rng = random.Random(f"{kind} {seed}")
    make, hours, dying = KINDS[kind]
    events, syncs = map(list, make(Life(rng)))
    score.feeds += 1
    whole_feed(rng, events, syncs, hours, score)
    if len({metric for *_, metric in events}) > 1:
        each_metric(rng, events, syncs, dying, score)


def scores(feeds_of_each_kind, first_seed=0):
    found = {kind: Score() for kind in KINDS}
    for kind, score in found.items():
        for seed in range(first_seed, first_seed + feeds_of_each_kind):
            simulate(kind, seed, score)
    return found
