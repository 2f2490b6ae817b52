"""A process's journal. A line is a fixed name with fields, never a token, coordinate or value."""

import sys
import traceback
from contextlib import suppress
from pathlib import Path

import nats.errors
import structlog

from arrivals.shared.base.errors import ArrivalsError


class _Journal(structlog.WriteLogger):
    def msg(self, message: str) -> None:
        with suppress(OSError):  # a journal on a full disk must not stop the alert about it
            super().msg(message)

    info = warning = error = msg


structlog.configure(
    processors=[
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.LogfmtRenderer(key_order=["time", "level", "event"]),
    ],
    logger_factory=lambda *_: _Journal(sys.stderr),
)
journal: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def describe(error: BaseException) -> str:
    """Most errors' text is left out: PostgreSQL's, for one, quotes the offending row."""
    if isinstance(error, ArrivalsError | nats.errors.Error | OSError):
        return f"{type(error).__name__}: {error}".rstrip(": ")
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "arrivals" in Path(frame.filename).parts] or frames
    return type(error).__name__ + "".join(
        f" at {Path(frame.filename).name}:{frame.lineno}" for frame in ours[-1:]
    )
