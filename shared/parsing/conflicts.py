"""Different records with one identity in one delivery, which are never merged silently."""

import sqlite3
from collections.abc import Iterable

import msgspec

from arrivals.schemas.work import Observation
from arrivals.shared.formats import Rejected
from arrivals.shared.formats.context import set_apart
from arrivals.shared.model.merge import content, is_deleted

_encode = msgspec.msgpack.encode


class _Seen:
    """The identities in the earlier parts of a large body, on disk so that memory stays flat."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("PRAGMA cache_size = -16000")
        self._db.execute(
            "CREATE TABLE seen (time, variant, content, record, PRIMARY KEY (time, variant))"
            " WITHOUT ROWID"
        )

    def __del__(self) -> None:
        self._db.close()

    def conflicts(self, observations: list[Observation]) -> dict[int, int]:
        rows = [
            (e.time, hash((e.metric, e.variant, e.updated_at)), _fingerprint(e), e.record)
            for e in observations
        ]
        added = self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", rows)
        if added.rowcount == len(rows):
            return {}
        query = "SELECT record FROM seen WHERE time = ? AND variant = ? AND content != ?"
        return {
            id(each): first[0]
            for each, row in zip(observations, rows, strict=True)
            if (first := self._db.execute(query, row[:3]).fetchone())
        }


def _fingerprint(observation: Observation) -> float | int | None:
    if observation.detail is None and observation.value is not None:
        return observation.value
    return hash(_encode((observation.value, observation.detail)))


def _conflicts(observations: Iterable[Observation]) -> dict[int, int]:
    first: dict[object, Observation] = {}
    return {
        id(each): held.record
        for each in observations
        if content(held := first.setdefault(_identity(each), each)) != content(each)
    }


def _identity(each: Observation) -> object:
    """With different update times, the source itself says that two are versions of one record."""
    return each.metric, each.time, each.variant, each.updated_at


class Conflicts:
    """For one delivery. The first record with an identity keeps it."""

    def __init__(self) -> None:
        self._seen: _Seen | None = None
        self._numbering: dict[object, dict[object, int]] = {}

    def find(self, observations: list[Observation], *, more: bool) -> list[tuple[Observation, int]]:
        """Those that differ from an earlier record with their identity, each with that record."""
        if more and self._seen is None:
            self._seen = _Seen()
        if self._seen is None and len({each.time for each in observations}) == len(observations):
            return []
        unnamed = [each for each in observations if each.source_id is None]
        found = self._seen.conflicts(unnamed) if self._seen else _conflicts(unnamed)
        return [(each, found[id(each)]) for each in unnamed if id(each) in found] if found else []

    def number(self, each: Observation) -> bool:
        """Give each different content the next sequence. False if the source gave one itself."""
        if each.detail and each.detail.sequence:
            return False
        known = self._numbering.setdefault(_identity(each), {})
        set_apart(each, known.setdefault(_fingerprint(each), len(known) + 1))
        return True


def shared_ids(observations: list[Observation]) -> dict[int, Rejected]:
    """By object id, those whose source id another metric has. As edits, they would replace it."""
    named = [each for each in observations if each.source_id]
    if len({each.source_id for each in named}) == len(named):
        return {}
    first: dict[object, Observation] = {}
    found = {}
    for each in (each for each in named if not is_deleted(each)):
        held = first.setdefault((each.source_id, each.updated_at), each)
        if held.metric != each.metric:
            message = f"is that of record {held.record + 1}, another metric; give each its own"
            found[id(each)] = Rejected(
                each.record, "identity_conflict", "source_record_id", message, metric=each.metric
            )
    return found


def rejection(each: Observation, first: int) -> Rejected:
    message = (
        f"has the metric and time of record {first + 1} but differs from it; "
        "send source_sequence to keep both"
    )
    return Rejected(each.record, "identity_conflict", "timestamp", message, metric=each.metric)
