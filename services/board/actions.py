"""Signing in, and the forms that change something. Only an operator may use those."""

import asyncio
import secrets
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from arrivals.schemas.log import Pause, Replay
from arrivals.services.board import pages
from arrivals.services.board.context import Athlete, Board, Database, TheBoard, TheFeed, Who
from arrivals.services.board.rendering import form_token, page
from arrivals.shared.base.names import FEED
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.access import Reader, new_token
from arrivals.shared.corrections import asking
from arrivals.shared.corrections.applying import turn
from arrivals.shared.corrections.report import Report
from arrivals.shared.feeds import settings as feed_settings
from arrivals.shared.model import cadence
from arrivals.shared.store import incidents
from arrivals.shared.store.corrections import Selection

router = APIRouter(include_in_schema=False)
_SESSION = timedelta(days=30)
_REPLAY_SECONDS = 20
Days = Annotated[int, Form(ge=0, le=366)]


async def _same_site(request: Request) -> None:
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site not in (None, "same-origin") or (
        not site and origin and urlsplit(origin).netloc != request.headers.get("host")
    ):
        raise HTTPException(403, "forms are taken only from the board's own pages")


async def _posted(
    request: Request,
    who: Who,
    _: Annotated[None, Depends(_same_site)],
    check: Annotated[str, Form()] = "",
) -> Reader:
    if not secrets.compare_digest(check.encode(), form_token(request.state.token).encode()):
        raise HTTPException(403, "forms are taken only from the board's own pages")
    return who


async def _operator(who: Annotated[Reader, Depends(_posted)]) -> Reader:
    if who.person is not None:
        raise HTTPException(403, "a read token cannot change anything")
    return who


Operator = Annotated[Reader, Depends(_operator)]


async def _sign_in(request: Request, board: Board, token: str) -> Response:
    """A login link is traded for a session. A read token is its own, so revoking it ends that."""
    now, reader = utc_now(), await board.access.reader(token)
    if reader is None or reader.workout or not reader.is_valid(now):
        return page(request, "login", None, 401, refused=True)
    if reader.once:
        if not await board.access.set_reader(token, None):
            return page(request, "login", None, 401, refused=True)
        token = await board.access.add_reader(Reader(reader.person, expires_at=now + _SESSION))
    response = RedirectResponse("/", 303)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        board.cookie, token, int(_SESSION.total_seconds()), secure=secure, httponly=True
    )
    return response


@router.get("/login/{link}")
async def by_link(request: Request, board: TheBoard, link: str) -> Response:
    return await _sign_in(request, board, link)


@router.post("/login", dependencies=[Depends(_same_site)])
async def by_token(request: Request, board: TheBoard, token: Annotated[str, Form()]) -> Response:
    return await _sign_in(request, board, token.strip().rpartition("/")[2])


@router.post("/logout")
async def sign_out(
    request: Request, board: TheBoard, who: Annotated[Reader, Depends(_posted)]
) -> Response:
    if who.expires_at:
        await board.access.set_reader(request.state.token, None)
    response = RedirectResponse("/", 303)
    response.delete_cookie(board.cookie)
    return response


@router.post("/feeds/{feed}/pause")
async def pause(
    _: Operator, board: TheBoard, connection: Database, feed: TheFeed, days: Days
) -> Response:
    """For no days at all, this resumes."""
    now = utc_now()
    wanted = Pause(now, now + timedelta(days=days)) if days else None
    await feed_settings.change(
        board.log,
        connection,
        feed.name,
        watch=lambda watch: cadence.with_pause(watch, wanted, now=now),
    )
    return RedirectResponse(f"/feeds/{feed.name}", 303)


@router.post("/feeds/{feed}/snooze")
async def snooze(_: Operator, connection: Database, feed: TheFeed, days: Days) -> Response:
    for each in await incidents.listed(connection, feed.name):
        await incidents.snooze(connection, each.id, utc_now() + timedelta(days=days))
    return RedirectResponse(f"/feeds/{feed.name}", 303)


@router.post("/feeds/{feed}/token")
async def rotate_token(
    request: Request, who: Operator, board: TheBoard, connection: Database, feed: TheFeed
) -> Response:
    token = new_token()
    await board.access.update_feed(
        feed.name, lambda entry: entry and entry.with_token(token, alone=False)
    )
    return await pages.feed_page(request, who, board, connection, feed, token=token)


@router.post("/feeds/{feed}/dead-letters")
async def replay(
    request: Request,
    who: Operator,
    board: TheBoard,
    connection: Database,
    feed: TheFeed,
    dry_run: Annotated[bool, Form()] = False,
) -> Response:
    report: Report | None = Report(feed.name)
    note = "Dry run: nothing was changed." if dry_run else "Replayed."
    try:
        async with asyncio.timeout(_REPLAY_SECONDS):
            chosen = Selection(dead_letters=True)
            for correction, _ in await asking.plan(
                connection, board.log, feed.name, Replay(True), chosen, now=utc_now()
            ):
                if dry_run and report:
                    async with turn(board.settings, board.log, feed.name) as held:
                        await held.try_out(correction, report)
                else:
                    await asking.ask(board.log, correction)
                    report = await asking.follow(connection, correction)
    except TimeoutError:
        report = None
        note = f"This takes a while. To follow it: arrivals replay {feed.name} --dead-letters"
    return await pages.letters_page(
        request, who, board, connection, feed.name, report=report, note=note
    )


@router.post("/workouts/{workout:path}")
async def share(
    request: Request,
    who: Operator,
    board: TheBoard,
    connection: Database,
    athlete: Athlete,
    workout: str,
) -> Response:
    token = await board.access.add_reader(Reader(athlete, workout, utc_now() + timedelta(days=1)))
    return await pages.workout_page(request, who, connection, athlete, workout, f"/crew/{token}")


@router.post("/connectors/{feed}/authorize")
async def authorize(
    request: Request,
    who: Operator,
    board: TheBoard,
    feed: str,
    redirected: Annotated[str, Form()] = "",
) -> Response:
    """The provider sends the browser to an address that we may not serve, so it is pasted."""
    import httpx

    from arrivals.shared.connectors import health
    from arrivals.shared.connectors.link import Link, Resources

    if not FEED.fullmatch(feed):
        raise HTTPException(404, "no such feed")
    resources = Resources.of(board.settings, board.pool)
    try:
        link = await Link.load(resources, feed)
        if not redirected:
            return page(request, "authorize", who, feed=feed, url=await link.begin_authorization())
        await link.finish_authorization(httpx.QueryParams(urlsplit(redirected).query))
        await health.probe(link)
    finally:
        await resources.finish()
    return RedirectResponse("/sources", 303)
