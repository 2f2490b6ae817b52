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
from arrivals.services.board.context import Athlete, Board, TheBoard, TheFeed, TheHealth, Via, Who
from arrivals.services.board.rendering import form_token, page
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.access import Reader
from arrivals.shared.corrections import asking
from arrivals.shared.corrections.report import Report
from arrivals.shared.feeds import alerting, settings, tokens
from arrivals.shared.store import incidents
from arrivals.shared.store.corrections import Selection

router = APIRouter(include_in_schema=False)
_SESSION = timedelta(days=30)
_REPLAY_SECONDS = 20
Flag = Annotated[bool, Form()]
Text = Annotated[str, Form()]
Days = Annotated[int, Form(ge=0, le=366)]


async def _same_site(request: Request) -> None:
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site not in (None, "same-origin") or (
        not site and origin and urlsplit(origin).netloc != request.headers.get("host")
    ):
        raise HTTPException(403, "forms are taken only from the board's own pages")


async def _posted(
    request: Request, who: Who, _: Annotated[None, Depends(_same_site)], check: Text = ""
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
async def by_token(request: Request, board: TheBoard, token: Text) -> Response:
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
async def pause(_: Operator, via: Via, feed: TheFeed, days: Days) -> Response:
    """For no days at all, this resumes."""
    now = utc_now()
    if days:
        await settings.pause(via, feed.name, Pause(now, now + timedelta(days=days)), now=now)
    else:
        await settings.resume(via, feed.name, planned=False, now=now)
    return RedirectResponse(f"/feeds/{feed.name}", 303)


@router.post("/feeds/{feed}/snooze")
async def snooze(_: Operator, via: Via, feed: TheFeed, days: Days) -> Response:
    for each in await incidents.listed(await via.database(), feed.name):
        await alerting.snooze(via, each.id, utc_now() + timedelta(days=days))
    return RedirectResponse(f"/feeds/{feed.name}", 303)


@router.post("/feeds/{feed}/token")
async def rotate_token(
    request: Request, who: Operator, _: TheHealth, via: Via, feed: TheFeed
) -> Response:
    made = await tokens.rotate_token(via, feed.name, at_once=False)
    return await pages.feed_page(request, who, via, feed, token=made.token)


@router.post("/feeds/{feed}/dead-letters")
async def replay(
    request: Request, who: Operator, via: Via, feed: TheFeed, dry_run: Flag = False
) -> Response:
    note = "Dry run: nothing was changed." if dry_run else "Replayed."
    try:
        async with asyncio.timeout(_REPLAY_SECONDS):
            wish = feed.name, Replay(dead_letters=True), Selection(dead_letters=True)
            reports = await asking.correct(via, *wish, dry_run=dry_run, now=utc_now())
            report: Report | None = reports[0] if reports else Report(feed.name)
    except TimeoutError:
        report = None
        note = f"This takes a while. To follow it: arrivals replay {feed.name} --dead-letters"
    return await pages.letters_page(request, who, via, feed.name, report, note)


@router.post("/workouts/{workout:path}")
async def share(
    request: Request, who: Operator, via: Via, athlete: Athlete, workout: str
) -> Response:
    token, _ = await tokens.add_read_token(via, athlete, workout, None, now=utc_now())
    connection = await via.database()
    return await pages.workout_page(request, who, connection, athlete, workout, f"/crew/{token}")


@router.post("/connectors/{feed}/authorize")
async def authorize(
    request: Request, who: Operator, via: Via, feed: TheFeed, redirected: Text = ""
) -> Response:
    """The provider sends the browser to an address that we may not serve, so it is pasted."""
    from arrivals.shared.connectors import managing  # an HTTP client, which few boards need

    link = await managing.linked(via, feed.name)
    if not redirected:
        return page(request, "authorize", who, feed=feed.name, url=await link.begin_authorization())
    await managing.finish_authorizing(link, redirected)
    return RedirectResponse("/sources", 303)
