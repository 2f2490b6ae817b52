"""Reading what was committed after a cursor, for many readers in one query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from arrivals.shared.store.database import Connection
from arrivals.shared.store.observations import COLUMNS, FIELDS, Exported, exported

PAGE_ROWS = 1000
_PAGE_CHANGES = 100
# A page ends between two event times, never inside one, so the next can begin after it.
_AFTER = f"""
SELECT k.n, page.* FROM unnest($1::int[], $2::bigint[], $3::timestamptz[], $4::text[])
    WITH ORDINALITY AS k(feed_id, number, after, workout, n), LATERAL (
    SELECT c.number, c.rewrote AND ours, c.first_event, c.last_event, found.* FROM (
        SELECT *, k.workout IS NULL OR number >= coalesce((
            SELECT first_change FROM workout_part p
            WHERE p.feed_id = k.feed_id AND p.workout = k.workout), number + 1) AS ours
        FROM change WHERE feed_id = k.feed_id AND number > k.number
        ORDER BY number LIMIT {_PAGE_CHANGES}
    ) c LEFT JOIN LATERAL (
        SELECT one.* FROM series s, LATERAL (
            SELECT {COLUMNS},
                deleted OR o.workout IS DISTINCT FROM coalesce(k.workout, o.workout) AS gone
            FROM observation_detail o
            WHERE o.series_id = s.id AND event_time_utc BETWEEN c.first_event AND c.last_event
                AND event_time_utc > CASE WHEN c.number = k.number + 1
                    THEN coalesce(k.after, '-infinity') ELSE '-infinity' END
                AND (c.rewrote OR o.change = c.number)
                AND (k.workout IS NULL OR o.workout = k.workout OR (
                    SELECT true FROM departure d
                    WHERE (d.feed_id, d.workout, d.variant) = (k.feed_id, k.workout, o.variant)))
            ORDER BY event_time_utc FETCH FIRST {PAGE_ROWS} ROWS WITH TIES
        ) one WHERE s.feed_id = k.feed_id
    ) found ON true
    ORDER BY c.number, event_time_utc FETCH FIRST {PAGE_ROWS} ROWS WITH TIES
) page
"""
_CURSORS_OF_PEOPLE = """
SELECT name, id, changes FROM unnest($1::text[]) AS person
JOIN feed ON name > person || '.' AND name < person || '/'
"""
_CURSORS = "SELECT name, id, changes FROM feed WHERE name = ANY($1)"


@dataclass(frozen=True, slots=True)
class Position:
    """Past change `number` of a feed, and in the next one, past the event time `after`."""

    feed_id: int
    number: int
    after: datetime | None = None
    workout: str | None = None


@dataclass(slots=True)
class Change:
    """`cleared` is a range in which the reader must drop what it has, before it takes `rows`."""

    number: int
    cleared: tuple[datetime, datetime] | None = None
    rows: list[Exported] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Page:
    """A row that changed twice is in the later change only."""

    end: Position
    changes: list[Change] = field(default_factory=list)
    more: bool = False


async def after(connection: Connection, positions: Sequence[Position]) -> list[Page]:
    pages = [Page(each) for each in positions]
    counts, last_times = [0] * len(pages), dict[int, datetime | None]()
    columns = zip(*((p.feed_id, p.number, p.after, p.workout) for p in positions), strict=True)
    for record in await connection.fetch(_AFTER, *columns):
        index, number, rewrote, first, last = record[0] - 1, *record[1:5]
        page, start = pages[index], positions[index]
        if not page.changes or page.changes[-1].number != number:
            begun = start.after is not None and number == start.number + 1
            page.changes.append(
                Change(number, (first, last) if rewrote and first and not begun else None)
            )
        if record[-1]:
            page.changes[-1].deleted.append(record["id"])
        elif record["id"] is not None:
            page.changes[-1].rows.append(exported(record[5 : 5 + len(FIELDS)]))
        counts[index] += 1
        last_times[index] = record["event_time_utc"]
    for index, time in last_times.items():
        page, cut = pages[index], counts[index] >= PAGE_ROWS and time is not None
        number = page.changes[-1].number - cut
        page.end = Position(page.end.feed_id, number, time if cut else None, page.end.workout)
        page.more = counts[index] >= PAGE_ROWS or len(page.changes) == _PAGE_CHANGES
    return pages


async def cursors(connection: Connection, names: list[str]) -> dict[str, tuple[int, int]]:
    """Each feed's id and latest change."""
    return {row[0]: (row[1], row[2]) for row in await connection.fetch(_CURSORS, names)}


async def cursors_of_people(
    connection: Connection, people: list[str]
) -> dict[str, tuple[int, int]]:
    return {row[0]: (row[1], row[2]) for row in await connection.fetch(_CURSORS_OF_PEOPLE, people)}
