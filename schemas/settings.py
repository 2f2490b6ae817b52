"""Settings, read from ARRIVALS_* environment variables."""

import os
from pathlib import Path

from pydantic import ByteSize, Field
from pydantic_settings import BaseSettings, SettingsConfigDict


def default_home() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/arrivals")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "arrivals"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ARRIVALS_", env_ignore_empty=True)

    home: Path = Field(default_factory=default_home)
    nats_url: str | None = Field(default=None, repr=False)
    database_url: str | None = Field(default=None, repr=False)
    public_url: str | None = None
    public_nats_url: str | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=1, le=65534)
    board_port: int | None = Field(default=None, ge=1, le=65535)
    health_port: int | None = Field(default=None, ge=1, le=65535)
    replicas: int = Field(default=1, ge=1, le=5)
    dead_letter_days: float = Field(default=14, gt=0)
    log_limit: ByteSize | None = None
    dead_letter_limit: ByteSize = ByteSize(512 * 2**20)
    queue_limit: ByteSize = ByteSize(256 * 2**20)
