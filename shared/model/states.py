"""Every state and cause. The values are stored and documented, so they never change."""

from enum import StrEnum, auto


class State(StrEnum):
    """A feed's, worst first."""

    STALE = auto()
    LATE = auto()
    WAITING = auto()
    PAUSED = auto()
    FRESH = auto()


class Condition(StrEnum):
    """The whole instance's. It is failing when data is not landing."""

    FAILING = auto()
    DEGRADED = auto()
    OK = auto()


class Cause(StrEnum):
    """Why something is wrong. docs/watchdog.md says what to do about each."""

    # A feed is not fresh. Of several recent kinds of contact, the first listed is named.
    ALL_REJECTED = auto()
    ONLY_FUTURE = auto()
    ONLY_OLD = auto()
    ONLY_DUPLICATES = auto()
    NOTHING_NEW = auto()
    ONLY_EMPTY = auto()
    WRONG_CREDENTIALS = auto()
    NOTHING_RECEIVED = auto()
    BACKLOG = auto()
    # Other trouble with a feed.
    DECLARED_BUT_NOT_STORED = auto()
    METRIC_STOPPED = auto()
    MANY_REJECTED = auto()
    WORKOUT_SILENT = auto()
    # Arrivals itself.
    RECEIPT_UNREACHABLE = auto()
    BROKER_UNREACHABLE = auto()
    DATABASE_UNREACHABLE = auto()
    DATABASE_READ_ONLY = auto()
    NOT_STORING = auto()
    UNPROVEN = auto()
    DISK_FULL = auto()
    NEARLY_FULL = auto()
    BROKER_LOST = auto()
    WRONG_STORE = auto()
    CATCHING_UP = auto()
    HISTORY_MISSING = auto()
    ALERTS_FAILING = auto()
    WATCHDOG_STOPPED = auto()
    SLOWDOWN = "fatigue"
    # Audits.
    SPIKE = auto()
    COLLAPSE = auto()
    HOLES = auto()
    SHARED_TIMES = auto()
    EXPLAINED = auto()
    FUTURE_RECORDS = auto()
    OLD_RECORDS = auto()
    LETTERS_EXPIRING = auto()
    LOG_LACKS_DELIVERIES = auto()
    DATABASE_LACKS_DELIVERIES = auto()
    # A connector's states that need a person, and its warnings.
    REAUTHORIZE = auto()
    FORBIDDEN = auto()
    MISCONFIGURED = auto()
    RETIRED = auto()
    RETIRING = auto()
    NOTHING_STORED = auto()
    # An archive's bad verdicts.
    FROZEN = auto()
    SHRUNK = auto()
    REGRESSED = auto()
    EMPTY = auto()
    UNREADABLE = auto()
    MISSING = auto()


class Kind(StrEnum):
    """Which check an incident comes from. A subject has at most one open incident of each."""

    STALE = auto()
    SHORTFALL = auto()
    METRIC = auto()
    REJECTIONS = auto()
    BACKLOG = auto()
    OUTAGE = auto()
    MISMATCH = auto()
    CATCH_UP = auto()
    HISTORY = auto()
    STORAGE = auto()
    ALERTING = auto()
    WATCHDOG = auto()
    SLOWDOWN = "fatigue"
    WORKOUT_SILENT = auto()
    ARCHIVE = auto()
    CONNECTOR = auto()
    CONNECTOR_RUN = auto()
    CONNECTOR_RETIRING = auto()
    DUPLICATES = "audit.duplicates"
    VOLUME = "audit.volume"
    HOLES = "audit.holes"
    TIME = "audit.time"
    LETTERS = "audit.letters"
    LOG = "audit.log"

    @property
    def is_audit(self) -> bool:
        return self.startswith("audit.")


class Reach(StrEnum):
    """How a request to a provider went. A connector's state is that of its last real read."""

    OK = auto()
    UNAUTHENTICATED = auto()
    REAUTHORIZE = auto()
    FORBIDDEN = auto()
    MISCONFIGURED = auto()
    RATE_LIMITED = auto()
    UNAVAILABLE = auto()
    RETIRED = auto()
    RESYNC = auto()
    # What we say of a connector or a run ourselves. No answer means one of these.
    UNPROBED = auto()
    RUNNING = auto()
    NOTHING_STORED = auto()
    SUPERSEDED = auto()
    ORPHANED = auto()
