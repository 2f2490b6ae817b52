"""What LOG holds. These are stored formats: a change needs a new tag, and old tags stay readable.

Receipt's bundles are MessagePack. Settings and corrections are JSON.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class Delivery(Struct, array_like=True, omit_defaults=True, gc=False):
    """One body as it was received. The first half of `id` is the time of receipt.

    A large body is in the object store, in the parts that `objects` names. `hints` is what came
    beside the body and bears on its meaning, such as a query or the zone given to an import.
    """

    id: bytes
    feed: str
    body: bytes
    objects: list[str] = []
    batch: str | None = None
    backfill: bool = False
    declared: int | None = None
    hints: dict[str, str] = {}
    trace: str | None = None


class Bundle(Struct, tag="bundle.1", array_like=True):
    """Deliveries that share one broker message, and so one fsync."""

    deliveries: list[Delivery]


class Parsing(Struct, frozen=True):
    """A feed's settings that decide which rows a body gives."""

    format: str = "native"
    zone: str | None = None
    mapping: str | None = None
    revision: int = 1


class Cadence(Struct, frozen=True, omit_defaults=True):
    """When data is due: `every` seconds after the last, on a cron schedule, or by a date."""

    grace: float
    every: float | None = None
    cron: str | None = None
    expected_by: datetime | None = None
    expected_since: datetime | None = None


class Pause(Struct, frozen=True):
    start: datetime
    end: datetime | None = None


class Watch(Struct, frozen=True, omit_defaults=True):
    """A feed's settings that decide when it is stale. Quiet hours are minutes of the local day.

    `ended` has the metrics that are not expected any more, each with the time when that was said.
    """

    cadence: Cadence | None = None
    metrics: dict[str, Cadence] = {}
    quiet: tuple[int, int] | None = None
    pauses: tuple[Pause, ...] = ()
    ended: dict[str, datetime] = {}


class FeedConfigured(Struct, frozen=True, tag="feed_configured.1"):
    """All of a feed's settings, in force for the deliveries that follow it in LOG.

    The feed keeps no row with an event time before `horizon`, whenever it was delivered.
    """

    feed: str
    revision: int
    created_at: datetime
    parsing: Parsing
    watch: Watch
    horizon: datetime | None = None


class Metric(Struct, frozen=True, tag="metric_added.1"):
    """An entry in the catalogue. A measurement needs a value and a position coordinates."""

    name: str
    unit: str | None
    kind: Literal["measurement", "position", "event", "vendor"] = "measurement"


class FirstReplay(Struct, frozen=True, tag="replay"):
    """Parse again with the settings in force at this point of LOG. An import's options win."""

    dead_letters: bool = False
    withdraw: bool = False


class Replay(FirstReplay, frozen=True, tag="replay.2"):
    """The same, but an import's zone or mapping yields to the feed's if that has changed since."""


class TimeRepair(Struct, frozen=True, tag="time_repair"):
    """Read timestamps in `zone`, or by their own offset when it is None.

    `start` and `end` bound the wall-clock time as the source wrote it, in microseconds.
    """

    zone: str | None = None
    start: int | None = None
    end: int | None = None


class Undo(Struct, frozen=True, tag="undo"):
    """Treat the deliveries as never received."""


Action = FirstReplay | Replay | TimeRepair | Undo


class Correction(Struct, frozen=True, tag="correction.1"):
    """An operator's change to some of a feed's deliveries.

    It covers those at or before log position `through` whose ids fall in one of the sorted,
    inclusive `ranges`, so it means the same whenever it is read.
    """

    id: str
    feed: str
    asked_at: datetime
    action: Action
    through: int
    ranges: list[tuple[bytes, bytes]]


class Erasure(Struct, frozen=True, tag="erasure.1"):
    """The beginning, or with `done` the end, of taking a person's messages out of LOG."""

    person: str
    at: datetime
    done: bool


class Trim(Struct, frozen=True, tag="trim.1"):
    """Deliveries at positions up to `through` were committed, and are removed on purpose."""

    through: int
    at: datetime


class ClockStep(Struct, frozen=True, tag="clock_step.1"):
    """The clock went back from `floor`, in microseconds. Later deliveries still win their edits."""

    floor: int


class Canary(Struct, frozen=True, tag="canary.1", omit_defaults=True):
    """Travels the pipeline to prove it, and is then removed. `sent` is in microseconds."""

    sent: int
    padding: str = ""


Event = FeedConfigured | Metric | Correction | Erasure | Trim | ClockStep | Canary
