"""What the HTTP interfaces take and give."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field


class NativeRecord(BaseModel):
    """One record of the native format. A body is one of these, an array, or JSON Lines."""

    metric: str | None = Field(None, description="Required, except to delete by source id")
    timestamp: str | float | None = Field(
        None, description="RFC 3339 or Unix time. Required, except to delete by source id"
    )
    value: float | None = None
    unit: str | None = Field(None, description="The metric's own when absent")
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    end: str | float | None = None
    timezone: str | None = Field(None, description="An IANA zone")
    source_record_id: str | int | None = None
    source_sequence: int | None = Field(None, ge=0)
    updated_at: str | float | None = None
    deleted: bool | None = None
    workout: str | int | None = None
    origin: str | int | None = None
    attributes: dict[str, Any] | None = None


class DeliveryState(StrEnum):
    COMMITTING = "committing"
    COMMITTED = "committed"
    UNDONE = "undone"


class DeliveryReport(BaseModel):
    """What became of a delivery: records = new + updated + duplicate + rejected + ignored."""

    id: str
    feed: str
    state: DeliveryState
    batch: str | None
    backfill: bool
    byte_count: int
    sha256: str
    parser_version: str
    received_at: datetime
    validated_at: datetime
    committed_at: datetime
    first_event_time: datetime | None
    last_event_time: datetime | None
    records: int
    new: int
    updated: int
    duplicate: int
    rejected: int
    ignored: int
    note: str | None
    dead_letters: list[str]
