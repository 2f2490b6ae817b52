"""Settings, read from ARRIVALS_* environment variables."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, ByteSize, Field
from pydantic_settings import BaseSettings, SettingsConfigDict


def default_home() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/arrivals")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "arrivals"


def checked_cron(text: str) -> str:
    try:
        next(CronSim(text, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"{text!r} is not a cron schedule that ever fires: {error}") from error
    return text


Cron = Annotated[str, AfterValidator(checked_cron)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ARRIVALS_", env_ignore_empty=True)

    home: Path = Field(default_factory=default_home)
    nats_url: str | None = Field(default=None, repr=False)
    database_url: str | None = Field(default=None, repr=False)
    public_url: str | None = None
    public_nats_url: str | None = None
    public_board_url: str | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=1, le=65534)
    board_port: int | None = Field(default=None, ge=1, le=65535)
    health_port: int | None = Field(default=None, ge=1, le=65535)
    grpc_port: int | None = Field(default=None, ge=1, le=65535)
    replicas: int = Field(default=1, ge=1, le=5)
    keys: str | None = Field(default=None, repr=False)
    outage_seconds: float = Field(default=10, ge=0)
    disks: str | None = None
    disk_alert_percent: float = Field(default=85, gt=0, le=100)
    daily_audit: Cron = "30 3 * * *"
    weekly_audit: Cron = "0 4 * * 0"
    digest: Literal["off"] | Cron = "0 8 * * *"
    dead_letter_days: float = Field(default=14, gt=0)
    log_limit: ByteSize | None = None
    dead_letter_limit: ByteSize = ByteSize(512 * 2**20)
    queue_limit: ByteSize = ByteSize(256 * 2**20)
