"""The board service: committed state over HTTP, on its own small pool."""

from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from arrivals.schemas.api import DeliveryReport
from arrivals.shared.broker.access import Access, Reader
from arrivals.shared.names import DELIVERY_ID, FEED, person_of
from arrivals.shared.outages import OUTAGES
from arrivals.shared.runtime import Runtime
from arrivals.shared.store import deliveries
from arrivals.shared.store.readiness import open_pool
from arrivals.shared.store.status import statuses
from arrivals.shared.timestamps import utc_now


async def start(runtime: Runtime) -> None:
    pool = await open_pool(runtime, 4, {"statement_timeout": "10s"})
    access = Access(runtime.client)
    await access.follow()
    app = FastAPI(title="Arrivals", docs_url=None, redoc_url=None, openapi_url=None)

    async def reader(
        bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
    ) -> Reader:
        found = await access.reader(bearer.credentials)
        if found is None:
            raise HTTPException(401, "not a read token", {"WWW-Authenticate": "Bearer"})
        return found

    @app.get("/readyz")
    async def ready() -> JSONResponse:
        problems = runtime.unready("database")
        return JSONResponse({"ready": not problems}, 503 if problems else 200)

    @app.get("/v1/deliveries/{delivery}")
    async def delivery(delivery: str, who: Annotated[Reader, Depends(reader)]) -> DeliveryReport:
        found = None
        if DELIVERY_ID.fullmatch(delivery):
            async with pool.acquire() as connection:
                found = await deliveries.report(connection, bytes.fromhex(delivery))
        if found is None or person_of(found["feed"]) != who.person:
            raise HTTPException(404, "no such delivery, or it is not committed yet")
        return DeliveryReport(**found)

    @app.get("/v1/feeds/{feed}/health")
    async def health(feed: str, who: Annotated[Reader, Depends(reader)]) -> JSONResponse:
        found = []
        if FEED.fullmatch(feed) and person_of(feed) == who.person:
            async with pool.acquire() as connection:
                found = await statuses(connection, feed, now=utc_now())
        if not found:
            raise HTTPException(404, "no such feed")
        state = found[0].state
        return JSONResponse(
            {"state": state, "cause": found[0].cause}, 503 if state == "stale" else 200
        )

    for outage in OUTAGES:
        app.add_exception_handler(
            outage, lambda *_: JSONResponse({"detail": "unavailable"}, 503, {"Retry-After": "5"})
        )
    runtime.serve(app, runtime.settings.board_port or runtime.settings.port + 1)
