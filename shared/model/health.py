"""Whether data is landing, and if not, why. Whatever shows the instance's health asks `judge`."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from arrivals.shared.base import limits
from arrivals.shared.base.durations import spoken
from arrivals.shared.model.incidents import Finding, Route, by_scope, routed
from arrivals.shared.model.pairing import MISMATCHES
from arrivals.shared.model.states import Cause, Condition, Kind

CANARY_SECONDS = 10
# Under load something is always in flight. Only a wait this long says anything.
NOTICEABLE_WAIT = timedelta(seconds=3)
# Two canaries in a row are then missing. The view `feed_status` has the same figure.
_PROOF_SECONDS = 25
_NEARLY_FULL = 0.85
_ROUTE_PATIENCE = 45
# The kinds of finding during which no data lands.
STOPS = Kind.OUTAGE, Kind.MISMATCH
# These do not pass by themselves, so there is nothing to wait for.
CERTAIN = {Cause.DISK_FULL, Cause.DATABASE_READ_ONLY, Cause.CATCHING_UP, *MISMATCHES}
_OF_STORES = {Cause.DISK_FULL, *MISMATCHES}
EXPLAINED_BY = {
    Cause.NOT_STORING: _OF_STORES,
    Cause.BACKLOG: {*_OF_STORES, Cause.DATABASE_UNREACHABLE, Cause.DATABASE_READ_ONLY},
    Cause.UNPROVEN: set(Cause) - {Cause.UNPROVEN},
}
_LIMITS = {
    "LOG": ("ARRIVALS_LOG_LIMIT", "receipt answers 503"),
    "DEAD": ("ARRIVALS_DEAD_LETTER_LIMIT", "dead letters lose their payloads"),
}
_EFFECTS = {
    "database": "Receipt goes on accepting, and the data waits in the log.",
    "broker": "Senders get 503 and should keep their data.",
    "receipt": "No sender can reach us.",
}


class Held(Struct, frozen=True):
    """Anything received from `since` on may be waiting for `service`."""

    service: str
    since: datetime
    messages: int


class Room(Struct, frozen=True):
    """A disk or a stream, in bytes."""

    name: str
    used: int
    free: int

    @property
    def is_full(self) -> bool:
        return self.free < limits.MESSAGE_BYTES

    def in_words(self) -> str:
        used, most = self.used / limits.MB, (self.used + self.free) / limits.MB
        return f"It holds {used:,.1f} of {most:,.1f} MB."


class Refusing(Struct, frozen=True):
    """Receipt's word on how long it has been unable to store, and why."""

    seconds: float
    error: str


class OfBroker(Struct):
    """`waits` has, by consumer, the seconds for which its oldest message has waited."""

    held: Held | None = None
    waits: dict[str, float] = {}
    streams: list[Room] = []
    receipt_answers: bool = True
    refusing: Refusing | None = None
    mismatch: Cause | None = None


class OfDatabase(Struct):
    """`failing` has, by route, for how long it has failed and why."""

    proof_age: float | None = 0
    paired: bool = True
    read_only: bool = False
    mismatch: Cause | None = None
    catching_up: bool = False
    missing: str | None = None
    lease_held: bool = True
    watchdog_runs: bool = True
    routes: list[Route] = []
    failing: dict[int, tuple[float, str]] = {}


class Evidence(Struct):
    """None stands for a server that did not answer."""

    broker: OfBroker | None
    database: OfDatabase | None
    disks: list[Room] = []


class Health(Struct):
    """Findings come worst first, and a muted one is too young to alert on.

    `landing` is false from the first sign, while the state is failing only once that has lasted.
    With `heard`, an alert about the instance would reach someone, or no one asked for any.
    """

    state: Condition
    findings: list[Finding]
    landing: bool
    heard: bool
    held: Held | None

    @property
    def cause(self) -> Cause | None:
        return self.findings[0].cause if self.findings else None

    @property
    def failure(self) -> Finding | None:
        return self.findings[0] if self.state is Condition.FAILING else None


def judge(
    evidence: Evidence, lasted: float, patience: float, disk_percent: float, *, now: datetime
) -> Health:
    """`lasted` is for how many seconds the caller has seen data not landing."""
    broker, database = evidence.broker or OfBroker(), evidence.database or OfDatabase()
    signs = list(_stops(evidence, patience, now))
    since = min([now - timedelta(seconds=lasted), *(each.since for each in signs)])
    causes = {each.cause for each in signs}
    stops = [each for each in signs if not causes & EXPLAINED_BY.get(each.cause, set())]
    for each in stops:
        each.since = since
        each.muted = (now - since).total_seconds() < patience and each.cause not in CERTAIN
    failing = any(not each.muted for each in stops)
    warnings = [*_room(evidence, disk_percent, now), *_telling(database, now)]
    state = Condition.FAILING if failing else Condition.DEGRADED if stops or warnings else None
    told = routed(by_scope(database.routes), None)
    heard = not told or any(each.id not in database.failing for each in told)
    return Health(state or Condition.OK, stops + warnings, not stops, heard, broker.held)


def _finding(
    kind: Kind,
    subject: str,
    cause: Cause,
    what: str,
    evidence: str,
    since: datetime,
    command: str = "arrivals doctor",
) -> Finding:
    return Finding(kind, subject, None, cause, f"Arrivals: {what}", evidence, command, since)


def unreachable(part: str, since: datetime) -> Finding:
    cause = Cause(f"{part}_unreachable")
    return _finding(Kind.OUTAGE, part, cause, f"the {part} is unreachable", _EFFECTS[part], since)


def catching_up(since: datetime) -> Finding:
    return _finding(
        Kind.CATCH_UP, "database", Cause.CATCHING_UP, "the database was lost, or is an older copy",
        "It is being filled from the log, with corrections and erasures. Until that is done, rows "
        "may be missing. New data is accepted.", since, "arrivals wait",
    )  # fmt: skip


def disk_full(disk: Room, since: datetime) -> Finding:
    return _finding(
        Kind.OUTAGE, "disk", Cause.DISK_FULL, f"{disk.name} is full",
        f"{disk.in_words()} What was acknowledged is safe. Once there is room, arrivals up "
        "recovers by itself; a broker that you run yourself needs a restart.",
        since, "free some space",
    )  # fmt: skip


def _stops(evidence: Evidence, patience: float, now: datetime) -> Iterator[Finding]:
    """Every sign that data is not landing. A cause comes before its effects."""
    broker, database = evidence.broker or OfBroker(), evidence.database or OfDatabase()
    yield from (disk_full(each, now) for each in evidence.disks if each.is_full)
    if cause := broker.mismatch or database.mismatch:
        what, effect, command = MISMATCHES[cause]
        yield _finding(Kind.MISMATCH, "broker", cause, what, effect, now, command)
    if evidence.broker is None:
        yield unreachable("broker", now)
    if evidence.database is None:
        yield unreachable("database", now)
    if database.read_only:
        what, effect = "the database is read-only", _EFFECTS["database"]
        yield _finding(Kind.OUTAGE, "database", Cause.DATABASE_READ_ONLY, what, effect, now)
    if not broker.receipt_answers:
        yield unreachable("receipt", now)
    if refusing := broker.refusing:
        yield _finding(
            Kind.OUTAGE, "receipt", Cause.NOT_STORING, "receipt cannot store",
            f"{_EFFECTS['broker']} The error is: {refusing.error}.",
            now - timedelta(seconds=refusing.seconds),
        )  # fmt: skip
    held, age = broker.held, database.proof_age
    if held and now - held.since > max(timedelta(seconds=patience), NOTICEABLE_WAIT):
        yield _finding(
            Kind.OUTAGE, "pipeline", Cause.BACKLOG, f"{held.service} has stopped or is far behind",
            f"Data has waited {spoken(now - held.since)} for {held.service}, whose queue holds "
            f"{held.messages:,}. Nothing is lost, and feeds that this makes stale raise no alerts "
            "of their own.", held.since,
        )  # fmt: skip
    if database.catching_up:
        yield catching_up(now)
    if age is None or age > _PROOF_SECONDS:
        yield _finding(
            Kind.OUTAGE, "pipeline", Cause.UNPROVEN, "no write has travelled the pipeline lately",
            "None ever has." if age is None else f"The last one landed {spoken(age)} ago.",
            now - timedelta(seconds=age - CANARY_SECONDS if age else 0),
        )  # fmt: skip


def _room(evidence: Evidence, disk_percent: float, now: datetime) -> Iterator[Finding]:
    def finding(it: Room, then: str, command: str) -> Finding:
        what, facts = f"{it.name} is nearly full", f"{it.in_words()} When full, {then}."
        return _finding(Kind.STORAGE, it.name, Cause.NEARLY_FULL, what, facts, now, command)

    for each in evidence.disks:
        if not each.is_full and each.used >= (each.used + each.free) * disk_percent / 100:
            yield finding(each, "no data lands", "free some space, or arrivals trim-log")
    for each in (evidence.broker or OfBroker()).streams:
        most = each.used + each.free
        if each.name in _LIMITS and (
            each.used > _NEARLY_FULL * most or (each.is_full and each.used > each.free)
        ):
            setting, then = _LIMITS[each.name]
            yield finding(each, then, f"raise {setting}, then arrivals migrate")


def _telling(database: OfDatabase, now: datetime) -> Iterator[Finding]:
    """Data lands, but someone should know."""
    if database.missing:
        yield _finding(
            Kind.HISTORY, "history", Cause.HISTORY_MISSING, "the log could not restore everything",
            database.missing, now, "arrivals recover",
        )  # fmt: skip
    if not database.watchdog_runs:
        yield _finding(
            Kind.WATCHDOG, "watchdog", Cause.WATCHDOG_STOPPED, "the watchdog is not at work",
            "No one would be alerted if data stopped.", now, "arrivals run watchdog",
        )  # fmt: skip
    for route in database.routes:
        if route.id in database.failing:
            seconds, error = database.failing[route.id]
            found = _finding(
                Kind.ALERTING, f"route {route.id}", Cause.ALERTS_FAILING,
                f"{route.kind} route {route.id} is failing", f"{route.shown}: {error}.",
                now - timedelta(seconds=seconds), "arrivals alert list",
            )  # fmt: skip
            found.muted = seconds < _ROUTE_PATIENCE
            yield found
