"""Whether the broker and the database belong together, and are equally far."""

from enum import Enum, auto

from msgspec import Struct

from arrivals.shared.model.states import Cause

MISMATCHES = {
    Cause.BROKER_LOST: (
        "the broker's store is gone, or is an older copy",
        "Senders get 503 and should keep their data. Nothing has been deleted from the database. "
        "Put the broker's latest folder back, or go on without what it has lost.",
        "arrivals recover",
    ),
    Cause.WRONG_STORE: (
        "the broker and the database belong to different instances",
        "Nothing is committed, and no data is changed in either. Check ARRIVALS_NATS_URL and "
        "ARRIVALS_DATABASE_URL, or put the right folder back.",
        "arrivals doctor",
    ),
}


class Mark(Struct, frozen=True, tag="mark.1"):
    """What a store knows of its instance. `beat` counts the times that the two were compared.

    The database counts first and the broker follows, so the broker's is the same or one less.
    """

    id: str
    beat: int
    mismatch: Cause | None = None


class Pairing(Enum):
    NEW = auto()
    EVEN = auto()
    DATABASE_BEHIND = auto()
    BROKER_BEHIND = auto()
    STRANGERS = auto()


def compare(database: Mark, broker: Mark | None, *, has_feeds: bool, has_log: bool) -> Pairing:
    """Stores from before there were marks are judged by whether the log has the feeds' settings."""
    if broker is None:
        if database.beat > 0 or (has_feeds and not has_log):
            return Pairing.BROKER_BEHIND
        return Pairing.DATABASE_BEHIND if has_log and not has_feeds else Pairing.NEW
    if broker.id != database.id:
        foreign = database.beat > 0 or (has_feeds and not has_log)
        return Pairing.STRANGERS if foreign else Pairing.DATABASE_BEHIND
    if broker.beat > database.beat:
        return Pairing.DATABASE_BEHIND
    return Pairing.BROKER_BEHIND if broker.beat < database.beat - 1 else Pairing.EVEN


def refusal(cause: Cause) -> str:
    what, _, command = MISMATCHES[cause]
    return f"{what}; see {command}"
