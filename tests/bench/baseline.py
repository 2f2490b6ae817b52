"""What one would write without a broker: validate each request and upsert it into a wide table."""

import hashlib
import os
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

import asyncpg
from fastapi import FastAPI, Request
from pydantic import AwareDatetime, BaseModel, FiniteFloat, TypeAdapter, ValidationError

TABLE = """
CREATE TABLE public.baseline (
    id text PRIMARY KEY, feed text NOT NULL, metric text NOT NULL, event_time timestamptz NOT NULL,
    value double precision, unit text, source_record_id text, received_at timestamptz NOT NULL,
    payload jsonb NOT NULL)
"""
UPSERT = """
INSERT INTO baseline VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (id) DO UPDATE
SET event_time = excluded.event_time, value = excluded.value, payload = excluded.payload
"""


class Record(BaseModel):
    metric: str
    timestamp: AwareDatetime
    value: FiniteFloat | None = None
    unit: str | None = None
    lat: float | None = None
    lon: float | None = None
    source_record_id: str | None = None


RECORDS = TypeAdapter(list[Record])
LOOSE = TypeAdapter(list[Any])


@asynccontextmanager
async def lifespan(app):
    async with asyncpg.create_pool(os.environ["BASELINE_DATABASE_URL"]) as app.state.pool:
        yield


app = FastAPI(lifespan=lifespan)


@app.get("/readyz")
async def ready():
    return {}


@app.post("/v1/ingest/{feed}", status_code=202)
async def ingest(feed: str, request: Request):
    body = await request.body()
    try:
        records = RECORDS.validate_json(body)
    except ValidationError as error:
        bad = {each["loc"][0] for each in error.errors()}
        good = [each for n, each in enumerate(LOOSE.validate_json(body)) if n not in bad]
        records = RECORDS.validate_python(good)
    now = datetime.now(UTC)
    rows = []
    for each in records:
        identity = each.source_record_id or f"{each.metric}|{each.timestamp.timestamp()}"
        rows.append((
            hashlib.sha256(f"{feed}|{identity}".encode()).hexdigest(), feed, each.metric,
            each.timestamp, each.value, each.unit, each.source_record_id, now,
            each.model_dump_json(exclude_none=True),
        ))  # fmt: skip
    await request.app.state.pool.executemany(UPSERT, rows)
    return {"accepted": len(rows)}
