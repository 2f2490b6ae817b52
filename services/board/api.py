"""The read API. Every answer is committed state, limited to the token's person."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import AwareDatetime

from arrivals.schemas.api import DeliveryReport
from arrivals.services.board import sse
from arrivals.services.board.context import (
    Athlete,
    Database,
    TheBoard,
    TheFeed,
    TheHealth,
    Who,
    may_see,
)
from arrivals.shared.base.names import DELIVERY_ID
from arrivals.shared.base.timestamps import EARLIEST, LATEST, instant, utc_now
from arrivals.shared.feeds.explaining import explained
from arrivals.shared.model.incidents import Incident
from arrivals.shared.model.states import State
from arrivals.shared.store import (
    changes,
    deliveries,
    incidents,
    letters,
    observations,
    overview,
    workouts,
)
from arrivals.shared.store.changes import Position
from arrivals.shared.store.observations import Exported
from arrivals.shared.store.workouts import Workout

router = APIRouter(prefix="/v1")
Limit = Annotated[int, Query(ge=1, le=5000)]
Text = Annotated[str | None, Query(pattern=r"^[^\x00]{0,256}$")]
_ENERGY = {"active_energy", "basal_energy", "total_energy"}
_ADDITIVE = {"steps", "distance", "floors", "hydration", "sleep", "in_bed", *_ENERGY}
_MOST_BUCKETS = 1500


class ObservationPage(msgspec.Struct):
    """Pass `next` as `after` for the following page. It is null on the last."""

    observations: list[Exported]
    next: str | None


class Bucket(msgspec.Struct):
    """`sum` is null for a metric that does not add up, such as heart rate."""

    start: datetime
    origin: str | None
    bucket_seconds: int | None
    count: int
    sum: float | None
    min: float | None
    max: float | None
    average: float | None


(_REFERENCES, SCHEMAS) = msgspec.json.schema_components(
    _TYPES := (ObservationPage, list[Bucket], Workout, list[Workout], list[Incident]),
    ref_template="#/components/schemas/{name}",
)
_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


def _gives(kind: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {"application/json": {"schema": _REFERENCES[_TYPES.index(kind)]}}}}


def _json(value: object, status_code: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status_code, media_type="application/json")


@router.get("/feeds")
async def list_feeds(who: Who, health: TheHealth, connection: Database) -> Response:
    """Each feed's state, as `arrivals status --json` gives it."""
    found = await explained(connection, who.person, health, now=utc_now())
    return _json([each.public() for each in found])


@router.get("/feeds/{feed}/health")
async def health(health: TheHealth, feed: TheFeed, connection: Database) -> Response:
    """503 when the feed is stale or no data is landing at all, else 200."""
    [found] = await explained(connection, feed.name, health, now=utc_now())
    red = found.state is State.STALE or health.failure
    cause = health.cause if health.failure else found.cause
    return _json({"state": found.state, "cause": cause}, 503 if red else 200)


@router.get("/health")
async def instance_health(_: Who, health: TheHealth) -> Response:
    """The whole instance's: 503 when it is `failing`, and 200 when it is `ok` or `degraded`."""
    return _json({"state": health.state, "cause": health.cause}, 503 if health.failure else 200)


@router.get("/feeds/{feed}/observations", responses=_gives(ObservationPage))
async def list_observations(
    feed: TheFeed,
    connection: Database,
    metric: Text = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    after: Annotated[str | None, Query(pattern=r"^-?\d{1,16}_\d{1,9}_-?\d{1,19}$")] = None,
    limit: Limit = 1000,
) -> Response:
    """In order of event time."""
    time, its_series, variant = map(int, after.split("_")) if after else (EARLIEST, 0, 0)
    if not -(2**63) <= variant < 2**63:
        raise HTTPException(422, "after is not from this API")
    bounds = since or instant(EARLIEST), until or instant(LATEST)
    rows, last = await observations.page(
        connection, feed.series_ids(metric), *bounds, (time, its_series, variant), limit
    )
    return _json(ObservationPage(rows, "_".join(map(str, last)) if last else None))


@router.get("/feeds/{feed}/series", responses=_gives(list[Bucket]))
async def series(
    feed: TheFeed,
    connection: Database,
    metric: str,
    bucket: Literal["day", "hour"] = "day",
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> Response:
    """By the feed's local day or hour. The default is the last 30 days, or 48 hours."""
    width, until = timedelta(days=1) if bucket == "day" else timedelta(hours=1), until or utc_now()
    if since is None:
        local = (until - width * (30 if bucket == "day" else 48)).astimezone(feed.schedule.zone)
        since = local.replace(
            hour=0 if bucket == "day" else local.hour, minute=0, second=0, microsecond=0
        )
    if until - since > _MOST_BUCKETS * width:
        raise HTTPException(422, f"that is more than {_MOST_BUCKETS} buckets")
    if metric not in feed.series:
        return _json([])
    rows = await overview.buckets(connection, feed.series[metric].id, since, until, bucket)
    return _json([row | ({} if metric in _ADDITIVE else {"sum": None}) for row in rows])


@router.get("/feeds/{feed}/dead-letters")
async def list_dead_letters(feed: TheFeed, connection: Database, limit: Limit = 1000) -> Response:
    """The latest, as `arrivals dead-letters list --json` gives them."""
    pending = await letters.pending(connection, [feed.name], limit, now=utc_now())
    return _json([letters.public(each) for each in pending])


@router.get("/feeds/{feed}/stream", responses=_STREAM)
async def feed_stream(
    request: Request, board: TheBoard, feed: TheFeed, after: str | None = None
) -> Response:
    """Events `observation` and `withdrawal` in commit order, from now. after=0 gives all."""
    starts = {feed.name: Position(feed.id, feed.changes)}
    return sse.respond(request, board, starts, {feed.name: (feed.id, feed.changes)}, after)


@router.get("/deliveries/{delivery}")
async def read_delivery(delivery: str, who: Who, connection: Database) -> DeliveryReport:
    is_id = DELIVERY_ID.fullmatch(delivery)
    found = await deliveries.report(connection, bytes.fromhex(delivery)) if is_id else None
    if found is None or not may_see(who, found.feed):
        raise HTTPException(404, "no such delivery, or it is not committed yet")
    return found


@router.get("/incidents", responses=_gives(list[Incident]))
async def list_incidents(
    who: Who, connection: Database, closed: bool = False, limit: Limit = 200
) -> Response:
    """Newest first."""
    return _json(await incidents.listed(connection, who.person, closed_too=closed, limit=limit))


@router.get("/workouts", responses=_gives(list[Workout]))
async def list_workouts(
    who: Who, connection: Database, before: AwareDatetime | None = None, limit: Limit = 100
) -> Response:
    """Newest first."""
    return _json(await workouts.listed(connection, who.person, before, limit))


@router.get("/workouts/{workout:path}/stream", responses=_STREAM)
async def workout_stream(
    request: Request,
    board: TheBoard,
    workout: str,
    athlete: Athlete,
    connection: Database,
    after: str | None = None,
) -> Response:
    """Like a feed's stream, from the workout's start, over all of the person's feeds."""
    latest = await changes.cursors(connection, [], [athlete])
    first = {
        each.feed: each.first_change - 1
        for each in await workouts.parts(connection, athlete, workout)
    }
    starts = {
        name: Position(feed_id, first.get(name, number), None, workout)
        for name, (feed_id, number) in sorted(latest.items())
    }
    return sse.respond(request, board, starts, latest, after, (athlete, workout))


@router.get("/workouts/{workout:path}", responses=_gives(Workout))
async def read_workout(workout: str, athlete: Athlete, connection: Database) -> Response:
    found = await workouts.read(connection, athlete, workout)
    if found is None:
        raise HTTPException(404, "no such workout, or it is not derived yet")
    return _json(found[0])
