"""The board service: committed state over HTTP, on its own small pools."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from arrivals.services.board import actions, api, pages
from arrivals.services.board.context import Board
from arrivals.services.board.hub import Hub
from arrivals.services.board.rendering import page
from arrivals.services.board.sse import STALLED_SECONDS
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import subjects
from arrivals.shared.broker.access import Access
from arrivals.shared.broker.log import Log
from arrivals.shared.hosting.asgi import Receive, Scope, Send
from arrivals.shared.hosting.pools import open_pool
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.hosting.serving import serve
from arrivals.shared.instance.readiness import Readiness
from arrivals.shared.model.states import State
from arrivals.shared.store import database

_TIME_LIMIT = {"statement_timeout": "10s"}
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; form-action 'self'; "
        b"frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_LARGEST_FORM = 64 * 1024


async def _failure(request: Request, error: Exception) -> Response:
    status, headers = 503, {"Retry-After": "5"}
    text = "Arrivals cannot reach its database or broker."
    verdict: dict[str, object] = {}
    if isinstance(error, HTTPException):
        status, text, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, WrongUse):
        status, text, headers = 400, str(error), {}
    elif isinstance(error, OUTAGES):
        health = await request.app.state.board.observer.ask()
        if failure := health.failure:
            text = f"{failure.summary} ({failure.cause}). Run {failure.next_command}."
        if request.url.path.endswith("/health"):
            state = State.STALE if "feed" in request.path_params else health.state
            verdict = {"state": state, "cause": health.cause}
    else:
        journal.error("board_failed", error=describe(error))
        status, text = 500, "Something went wrong on our side."
    if request.url.path.startswith("/v1/"):
        return JSONResponse({"detail": text, **verdict}, status, headers)
    if status == 401 and not request.url.path.startswith("/crew/"):
        return page(request, "login", None, status, refused=False)
    text = "This link has expired." if status == 401 else text
    return page(request, "message", None, status, title="That did not work", text=text, live=False)


def application() -> FastAPI:
    app = FastAPI(title="Arrivals", version=version("arrivals"), docs_url=None, redoc_url=None)
    for router in (api.router, actions.router, pages.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, WrongUse, *OUTAGES, Exception):
        app.add_exception_handler(kind, _failure)
    describe_routes = app.openapi

    def openapi() -> dict[str, Any]:
        document = describe_routes()
        document["components"]["schemas"] |= api.SCHEMAS
        return document

    app.openapi = openapi  # type: ignore[method-assign]
    return app


async def start(runtime: Runtime) -> None:
    settings, app = runtime.settings, application()
    stream_pool = await database.pool(home.database_url(settings), 1, database.BY_KEY | _TIME_LIMIT)
    runtime.stack.callback(stream_pool.terminate)
    access, hub = Access(runtime.client), Hub(stream_pool)
    await access.follow()
    await runtime.client.subscribe(subjects.COMMITTED, cb=hub.committed)
    pool, readiness = await open_pool(runtime, 4, _TIME_LIMIT), Readiness(runtime)
    app.state.board = Board(settings, pool, Log(runtime.client), access, hub, readiness.observer)
    runtime.every("streams", 0, hub.one_pass)

    async def end_streams() -> None:
        """Or a clean stop would wait for them."""
        await runtime.stopping.wait()
        for watcher in list(hub.watchers):
            hub.end(watcher)

    runtime.every("ending streams", 0, end_streams)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Scope) -> None:
            if message["type"] == "http.response.start":
                message["headers"] += [h for h in _HEADERS if h not in message["headers"]]
            await send(message)

        length = dict(scope["headers"]).get(b"content-length")
        if scope["path"] == "/readyz":
            await readiness.respond(send, "database")
        elif scope["method"] == "POST" and not 0 <= int(length or -1) <= _LARGEST_FORM:
            await Response(status_code=413)(scope, receive, send)
        else:
            await app(scope, receive, with_headers)

    serve(runtime, guarded, settings.board_port or settings.port + 1, STALLED_SECONDS)
