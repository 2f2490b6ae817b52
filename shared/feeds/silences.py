"""Watching each metric of a feed by itself."""

from datetime import datetime, timedelta
from itertools import groupby

from arrivals.shared.base.durations import spoken
from arrivals.shared.base.timestamps import SECOND, micros, rfc3339
from arrivals.shared.feeds.explaining import how_to_end
from arrivals.shared.model import rhythm
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import feeds, rhythms
from arrivals.shared.store.database import Connection
from arrivals.shared.store.rhythms import Due, Silence, Stopped

_AT_ONCE = 200
# An app that has been offline sends one metric after another.
_REST_OF_THE_SYNC = timedelta(seconds=20)


async def judge_due(connection: Connection, *, now: datetime, settled: bool = False) -> bool:
    """False if no feed was due. With `settled`, no sync is under way whose rest may yet come."""
    found = await rhythms.due(connection, rhythm.LEAST_SILENCE, rhythm.HISTORY, _AT_ONCE, now=now)
    for due in found:
        silences = await _silences(
            connection, due, now if settled else now + _REST_OF_THE_SYNC, now
        )
        async with connection.transaction():
            await rhythms.judged(connection, due, silences)
    return bool(found)


async def _silences(
    connection: Connection, due: Due, told_at: datetime, now: datetime
) -> list[Silence]:
    feed = await feeds.read(connection, due.name)
    oldest = micros(feed.created_at) - rhythm.HISTORY * SECOND
    occasions = {
        metric: await rhythms.occasions(
            connection, series.id, series.newest, rhythm.STRIDE, rhythm.MOST_OCCASIONS
        )
        for metric, series in feed.series.items()
        if metric != CALENDAR and series.newest is not None and series.newest >= oldest
    }
    told = await rhythms.stopped(connection, feed.id, now=now)
    silences = []
    for metric, found in rhythm.stopped(occasions, feed.created_at.timestamp()).items():
        series, last = feed.series[metric], occasions[metric][-1]
        same = [
            (each.since, each.settled)
            for each in told
            if (each.metric == metric and each.settled)
            or rhythm.together(last, each.newest.timestamp(), found.beat)
        ]
        back_after = max(micros(due.newest) - found.patience * SECOND, series.newest or 0)
        since, settled = min(same, default=(told_at, told_at <= now))
        silences.append(Silence(series.id, feed.id, since, int(back_after), found.beat, settled))
    return silences


def findings(stopped: list[Stopped]) -> list[Finding]:
    """One for the metrics of a feed that stopped together. A feed that has stopped says it all."""
    found = []
    for (feed, since), group in groupby(stopped, lambda each: (each.feed, each.since)):
        them = list(group)
        names = [each.metric for each in them]
        facts = [
            f"{each.metric} came about every {spoken(round(each.beat / rhythm.DAY) * rhythm.DAY)}, "
            f"and the last began at {rfc3339(each.newest)}."
            for each in them[:10]
        ]
        facts += [
            f"Other data goes up to {rfc3339(them[0].feed_newest)}.",
            "Check the device, and that the app may still read this.",
            how_to_end(feed, names),
        ]
        found.append(
            Finding(
                Kind.METRIC, f"{feed} {since:%F %T}", feed, Cause.METRIC_STOPPED,
                f"{feed}: {', '.join(names)} stopped while the feed goes on", " ".join(facts),
                f"arrivals deliveries {feed}", max(each.newest for each in them),
                muted=not (them[0].settled and them[0].goes_on),
            )
        )  # fmt: skip
    return found
