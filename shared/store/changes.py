"""Reading what was committed after a cursor, for many readers in one query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from arrivals.shared.store.database import Connection
from arrivals.shared.store.observations import COLUMNS, Exported, exported

PAGE_ROWS = 1000
_PAGE_CHANGES = 100
# For each position, a page of the rows that changed after it, with their changes.
# A page ends between two event times, never inside one, so the next can begin after it.
_AFTER = f"""
SELECT page.*, k.n FROM unnest($1::int[], $2::bigint[], $3::timestamptz[], $4::text[])
    WITH ORDINALITY AS k(feed_id, number, after, workout, n), LATERAL (
    SELECT found.*, c.number, c.rewrote AND ours AS rewrote, c.first_event, c.last_event
    FROM (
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
# The latest change of the named feeds, and of all feeds of the named people.
_CURSORS = """
SELECT name, id, changes FROM feed WHERE name = ANY($1) UNION ALL
SELECT name, id, changes FROM unnest($2::text[]) AS person
JOIN feed ON name > person || '.' AND name < person || '/'
"""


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
        index, number = record["n"] - 1, record["number"]
        page, start = pages[index], positions[index]
        if not page.changes or page.changes[-1].number != number:
            begun = start.after is not None and number == start.number + 1
            clears = record["rewrote"] and record["first_event"] and not begun
            span = record["first_event"], record["last_event"]
            page.changes.append(Change(number, span if clears else None))
        if record["gone"]:
            page.changes[-1].deleted.append(record["id"])
        elif record["id"] is not None:
            page.changes[-1].rows.append(exported(record))
        counts[index] += 1
        last_times[index] = record["event_time_utc"]
    for index, time in last_times.items():
        page, cut = pages[index], counts[index] >= PAGE_ROWS and time is not None
        number = page.changes[-1].number - cut
        page.end = Position(page.end.feed_id, number, time if cut else None, page.end.workout)
        page.more = counts[index] >= PAGE_ROWS or len(page.changes) == _PAGE_CHANGES
    return pages


async def cursors(
    connection: Connection, feeds: list[str], people: list[str]
) -> dict[str, tuple[int, int]]:
    """Each feed's id and latest change."""
    rows = await connection.fetch(_CURSORS, feeds, people)
    return {row["name"]: (row["id"], row["changes"]) for row in rows}
