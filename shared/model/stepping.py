"""A feed whose marks lie ahead of the clock, because the clock has stepped back.

Either time may be the wrong one. So the marks stay as they were noted, and only the deadlines move,
until fresh data comes or the clock jumps forward again.
"""

from datetime import datetime, timedelta
from itertools import chain

from arrivals.shared.base.timestamps import FUTURE_AFTER, instant, micros
from arrivals.shared.model import freshness
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.model.freshness import FeedState, Series
from arrivals.shared.model.merge import Tally, is_deleted, is_future

# Hosts' clocks may differ by this much.
SLACK = timedelta(seconds=30)
_FURTHER_AND_FURTHER = [timedelta(), *(timedelta(seconds=2**n) for n in range(27))]


def set_back(feed: FeedState, *, stale: bool, now: datetime) -> None:
    """Count its deadlines from now at the latest. One that was `stale` stays so."""
    feed.ahead_until = latest_mark(feed)
    for back in _FURTHER_AND_FURTHER:
        feed.counts_from = now - back
        freshness.settle(feed, [])
        if not stale or (feed.stale_at and feed.stale_at < now):
            return


def latest_mark(feed: FeedState) -> datetime:
    return max(filter(None, [feed.ahead_until, feed.fresh_at, feed.received_at, feed.created_at]))


def brings_fresh_data(feed: FeedState, tally: Tally, received: datetime) -> bool:
    """Whether a delivery would make the feed fresh if no mark were in its way."""
    for row in chain(tally.new, tally.updated):
        each = row.observation
        end = instant(each.detail.end if each.detail and each.detail.end else each.time)
        if each.metric == CALENDAR or (
            not (is_deleted(each) or is_future(row))
            and feed.schedule.is_recent(end, received, each.metric)
        ):
            return True
    return False


def give_way(feed: FeedState, *, now: datetime) -> list[Series]:
    """Give up the marks that lie ahead. Returns the series that must find a new newest row."""
    edge, instead = feed.counts_from or now + SLACK, feed.counts_from or now
    feed.counts_from, lost = None, []
    for series in feed.series.values():
        series.advanced_at, series.fresh_at = (
            instead if mark and mark > edge else mark
            for mark in (series.advanced_at, series.fresh_at)
        )
        if series.newest is not None and series.newest > micros(now) + FUTURE_AFTER:
            series.newest = None
            lost.append(series)
    contacts = freshness.decode_contacts(feed.contacts)
    freshness.replace_contacts(feed, {k: v for k, v in contacts.items() if v[1] <= now})
    return lost
