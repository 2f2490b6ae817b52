"""The pages that show things."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from arrivals.services.board import charts
from arrivals.services.board.context import (
    Anyone,
    Athlete,
    Database,
    TheFeed,
    TheHealth,
    Via,
    Who,
    may_see,
    with_health,
)
from arrivals.services.board.rendering import page
from arrivals.shared.base.timestamps import instant, utc_now
from arrivals.shared.broker import dead
from arrivals.shared.broker.access import Reader
from arrivals.shared.corrections import drift
from arrivals.shared.corrections.report import Report
from arrivals.shared.feeds import app_setup
from arrivals.shared.feeds.explaining import explained
from arrivals.shared.model.cadence import watch_in_words
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.model.incidents import by_scope
from arrivals.shared.model.states import Kind, State
from arrivals.shared.store import (
    archives,
    connectors,
    deliveries,
    incidents,
    letters,
    overview,
    status,
    watching,
    workouts,
)
from arrivals.shared.store.database import Connection

router = APIRouter(include_in_schema=False, dependencies=[Depends(with_health)])
_PAGE = 50
_MOST_GROUPS = 8
# The instance's other incidents come from its health, which every page shows.
_OF_AUDITS = Kind.LOG, Kind.SLOWDOWN, Kind.ARCHIVE
_Filter = Annotated[str, Query(max_length=130, pattern=r"^[^\x00]*$")]


@router.get("/")
async def board(
    request: Request,
    who: Who,
    health: TheHealth,
    connection: Database,
    q: _Filter = "",
    state: State | Literal[""] = "",
    skip: Annotated[int, Query(ge=0, le=10**8)] = 0,
) -> Response:
    now = utc_now()
    counts, new, rows = await overview.worst_first(
        connection, who.person, q.strip().lower(), state or None, skip, _PAGE, health, now=now
    )
    days = await watching.days(
        connection, [row["id"] for row in rows], (now - timedelta(days=charts.DAYS + 1)).date()
    )
    ours = [] if who.person else await incidents.about_us(connection)
    return page(
        request, "board", who, q=q, state=state, skip=skip, size=_PAGE, counts=counts, new=new,
        states=list(State), total=counts.get(state, 0) if state else sum(counts.values()),
        feeds=[(row, charts.bars(days[row["id"]], row["today"])) for row in rows],
        ours=[each for each in ours if each.kind in _OF_AUDITS],
        unrouted=not by_scope(await incidents.routes(connection)),
    )  # fmt: skip


async def _series(
    connection: Connection, feed: FeedState, metric: str, now: datetime
) -> dict[str, Any] | None:
    """Hourly for a quick feed and daily for a slow one. It runs on, so a stall shows as a gap."""
    series, every = feed.series[metric], feed.schedule.cadence.every or 86400
    width, span = (
        ("hour", timedelta(days=3)) if every < 6 * 3600 else ("day", timedelta(days=charts.DAYS))
    )
    end = min(now, instant(series.newest or 0) + span / 2)
    rows = await overview.buckets(connection, series.id, end - span, end, width)
    points = {
        row["start"].timestamp(): row["count"] if row["average"] is None else row["average"]
        for row in rows
    }
    if not points:
        return None
    step = 3600 if width == "hour" else 86400

    def is_gap(before: float, after: float) -> bool:
        due = feed.schedule.deadlines(datetime.fromtimestamp(before + step, UTC), metric)[1]
        return after > due.timestamp()

    drawn = charts.line(list(points.items()), (end - span).timestamp(), end.timestamp(), is_gap)
    what = "Records" if rows[0]["average"] is None else "Average"
    return {"line": drawn, "title": f"{what} by {width}", "start": end - span, "end": end}


async def feed_page(
    request: Request, who: Reader, via: Via, feed: FeedState, metric: str = "", token: str = ""
) -> Response:
    connection, now = await via.database(), utc_now()
    [state] = await explained(connection, feed.name, request.state.health, now=now)
    [about] = await status.described(connection, feed.name)
    metrics = sorted(name for name, each in feed.series.items() if each.newest is not None)
    metric = metric if metric in metrics else next(iter(metrics), "")
    today = now.astimezone(feed.schedule.zone).date()
    days = await watching.days(connection, [feed.id], today - timedelta(days=charts.DAYS))
    given = app_setup.credentials(via.settings, feed.name, token or "TOKEN", about.format)
    url, apps = given.url, given.apps
    codes = {}
    if token:
        import segno

        codes = {
            app.name: segno.make(app.link, error="l").svg_data_uri(scale=4, light="#fff")
            for app in apps
            if app.link
        }
    return page(
        request, "feed", who, feed=feed.name, state=state, about=about, metrics=metrics,
        metric=metric, expected=watch_in_words(about.watch, about.learned),
        series=await _series(connection, feed, metric, now) if metric else None,
        bars=charts.bars(days[feed.id], today),
        deliveries=await deliveries.recent(connection, feed.id, 15),
        incidents=await incidents.listed(connection, feed.name, closed_too=True, limit=10),
        url=url, apps=apps, token=token, codes=codes, warning=app_setup.reach_warning(url),
    )  # fmt: skip


@router.get("/feeds/{feed}")
async def feed(request: Request, who: Who, via: Via, feed: TheFeed, metric: str = "") -> Response:
    return await feed_page(request, who, via, feed, metric)


@router.get("/dead-letters")
async def dead_letters(request: Request, who: Who, connection: Database) -> Response:
    groups = await overview.letter_groups(connection, who.person, now=utc_now())
    return page(request, "letters", who, groups=groups)


async def letters_page(
    request: Request, who: Reader, via: Via, feed: str, report: Report | None = None, note: str = ""
) -> Response:
    connection, log, now, groups = await via.database(), await via.log(), utc_now(), []
    pending = await letters.pending(connection, [feed], 2000, now=now)
    positions = {each["id"]: each["position"] for each in pending}
    for group in await drift.groups(connection, log, pending, _MOST_GROUPS, now=now):
        held = await dead.read(log.client, group.example, positions[group.example])
        groups.append((group, held and held.payload[:4000]))
    return page(request, "feed_letters", who, feed=feed, groups=groups, report=report, note=note)


@router.get("/feeds/{feed}/dead-letters")
async def feed_letters(request: Request, who: Who, via: Via, feed: TheFeed) -> Response:
    return await letters_page(request, who, via, feed.name)


@router.get("/sources")
async def sources(request: Request, who: Who, connection: Database) -> Response:
    """Those that need a person come first."""
    listed = [e for e in await archives.listed(connection) if may_see(who, e.settings.feed)][:200]
    watched = [(e, next(iter(await archives.snapshots(connection, e.name)), None)) for e in listed]
    watched.sort(key=lambda pair: pair[1] is None or pair[1].ok)
    found = await connectors.with_last_probe(connection, who.person, 200)
    return page(request, "sources", who, archives=watched, connectors=found)


@router.get("/workouts")
async def workout_list(request: Request, who: Who, connection: Database) -> Response:
    found = await workouts.listed(connection, who.person, None, 100)
    return page(request, "workouts", who, workouts=found, now=utc_now())


async def workout_page(
    request: Request,
    who: Reader,
    connection: Connection,
    athlete: str,
    name: str,
    link: str | None = None,
) -> Response:
    found = await workouts.read(connection, athlete, name)
    if found is None:
        title, text = "No such workout yet", "This page fills in once its first samples are in."
        return page(request, "message", who, 404, title=title, text=text, live=True)
    workout, trace = found
    lines = {
        key: charts.line(points, 0, workout.figures.duration)
        for key, points in trace.series.items()
    }
    stream = {"token": request.state.token} if who.workout else {"person": athlete}
    return page(
        request, "workout", who, workout=workout, it=workout.figures, lines=lines, link=link,
        route=charts.route(trace.route) if trace.route else None, stream=stream, now=utc_now(),
    )  # fmt: skip


@router.get("/workouts/{workout:path}")
async def workout(
    request: Request, who: Who, connection: Database, athlete: Athlete, workout: str
) -> Response:
    return await workout_page(request, who, connection, athlete, workout)


@router.get("/crew/{token}")
async def crew(request: Request, who: Anyone, connection: Database) -> Response:
    if who.workout is None or who.person is None:
        raise HTTPException(404, "that is not a crew link")
    return await workout_page(request, who, connection, who.person, who.workout)
