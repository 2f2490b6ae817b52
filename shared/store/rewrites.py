"""The SQL of a correction. Its working tables are temporary and last for one transaction."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime

from asyncpg import Range, Record

from arrivals.shared.model.accounting import Account
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.store import database, rows
from arrivals.shared.store.database import Connection

_SEEN = """o.series_id, o.record, o.event_time, o.variant, o.value, o.delivery,
    CASE WHEN num_nonnulls(o.end_time, o.lat, o.sequence, o.workout, o.origin, o.attributes) > 0
    THEN hashtextextended(
        (o.end_time, o.lat, o.lon, o.sequence, o.workout, o.origin, o.attributes)::text, 0) END
    AS detail"""
# Make the list of rewritten deliveries, and the tables of their rows as they were and of
# the rows that they brought first but others hold.
_BEGIN = f"""
CREATE TEMP TABLE rewritten (
    id bytea, was tstzrange, becomes tstzrange, had_ids boolean, has_ids boolean,
    spared int4multirange, renumbered boolean) ON COMMIT DROP;
CREATE TEMP TABLE before ON COMMIT DROP AS SELECT {_SEEN} FROM observation o WITH NO DATA;
CREATE TEMP TABLE orphan (series_id integer, event_time timestamptz, variant bigint) ON COMMIT DROP;
"""
# The feed's deliveries that overlap the rewritten ones, by time or by having source ids.
_OVERLAPS = """
FROM delivery d, (
    SELECT coalesce(range_agg({ranges}), '{{}}') AS times, bool_or({ids}) AS ids FROM rewritten
) scope
WHERE d.feed_id = $1 AND d.first_event IS NOT NULL
    AND (tstzrange(d.first_event, d.last_event, '[]') && scope.times OR (d.has_ids AND scope.ids))
"""
# List those that may hold a version of a rewritten row.
# Any two deliveries that share an identity overlap, and the second of them is `contested`.
_NEIGHBOURS = f"""
CREATE TEMP TABLE neighbour ON COMMIT DROP AS
WITH near AS (SELECT d.* {_OVERLAPS.format(ranges="was", ids="had_ids")})
SELECT * FROM near
WHERE EXISTS (SELECT FROM near WHERE contested)
    AND NOT EXISTS (SELECT FROM rewritten r WHERE r.id = near.id)
"""
# A number that grows when a commit touches anything that the correction does.
_SURROUNDINGS = f"""
SELECT coalesce(sum(cardinality(d.chunks_done)) FILTER (WHERE d.position > $2), 0)
{_OVERLAPS.format(ranges="multirange(was) + multirange(becomes)", ids="had_ids OR has_ids")}
    AND NOT EXISTS (SELECT FROM rewritten r WHERE r.id = d.id)
"""
# The ranges of event time that the rewritten deliveries had.
_SPANS = """
SELECT lower(span), upper(span) FROM unnest((SELECT range_agg(was) FROM rewritten)) AS span
"""
# Move their rows to `before`, except those that are spared. A shifted number would pair wrongly.
_CLEAR = f"""
WITH gone AS (
    DELETE FROM observation o USING rewritten r
    WHERE o.series_id = ANY($1) AND o.event_time BETWEEN $2 AND $3
        AND o.delivery = r.id AND NOT o.record <@ r.spared
    RETURNING {_SEEN}, o.deleted, r.renumbered)
INSERT INTO before
SELECT series_id, CASE WHEN NOT renumbered THEN record END, event_time, variant, value, delivery,
    detail FROM gone WHERE deleted IS NULL
"""
# How many are spared.
_SPARED = """
SELECT count(*) FROM rewritten r JOIN observation o ON o.delivery = r.id AND o.record <@ r.spared
WHERE o.series_id = ANY($1) AND o.event_time BETWEEN $2 AND $3 AND NOT isempty(r.spared)
"""
# Forget the rewritten deliveries' receipts. Merging the neighbours finds the earliest left.
_FORGET_RECEIPTS = """
WITH forgotten AS (
    UPDATE observation SET first_received_at = NULL
    WHERE series_id = ANY($1) AND event_time BETWEEN $2 AND $3
        AND first_received_at IN (SELECT receipt(id) FROM rewritten)
    RETURNING series_id, event_time, variant)
INSERT INTO orphan SELECT * FROM forgotten
"""
# By neighbour, how many of those rows it is now the first to have brought.
_HEIRS = """
SELECT n.id, count(*) FROM orphan JOIN observation o USING (series_id, event_time, variant)
JOIN neighbour n ON receipt(n.id) = coalesce(o.first_received_at, receipt(o.delivery))
WHERE o.deleted IS NULL GROUP BY n.id ORDER BY n.id
"""
# Make a delete keep in `before` the rows that this correction did not write itself.
_REPLACE = f"""
WITH gone AS ({{delete}} RETURNING {_SEEN}, o.deleted, o.change)
INSERT INTO before
SELECT series_id, record, event_time, variant, value, delivery, detail FROM gone
WHERE deleted IS NULL AND change <> {{change}}
"""
# List the rows that differ from `before`.
# A row is first paired with the new row of the same record, and failing that of the same identity.
_DIFFERENCES = f"""
CREATE TEMP TABLE difference ON COMMIT DROP AS
WITH paired AS (
    SELECT series_id, b.event_time AS old_time, b.variant AS old_variant, b.value AS old_value,
        b.detail AS old_detail, a.event_time AS new_time, a.variant AS new_variant,
        a.value AS new_value, a.detail AS new_detail
    FROM before b FULL JOIN (
        SELECT {_SEEN} FROM observation o
        WHERE series_id = ANY($1) AND event_time BETWEEN $2 AND $3 AND change = $4
            AND deleted IS NULL
    ) a USING (delivery, record, series_id)
    WHERE (b.event_time, b.variant, b.value, b.detail)
        IS DISTINCT FROM (a.event_time, a.variant, a.value, a.detail))
SELECT series_id, old_time, old_value, new_time, new_value FROM paired
WHERE old_time IS NOT NULL AND new_time IS NOT NULL
UNION ALL
SELECT coalesce(b.series_id, a.series_id), b.old_time, b.old_value, a.new_time, a.new_value
FROM (SELECT * FROM paired WHERE new_time IS NULL) b
FULL JOIN (SELECT * FROM paired WHERE old_time IS NULL) a
    ON (b.series_id, b.old_time, b.old_variant) = (a.series_id, a.new_time, a.new_variant)
WHERE (b.old_time, b.old_value, b.old_detail)
    IS DISTINCT FROM (a.new_time, a.new_value, a.new_detail)
"""
_KINDS = {
    "added": "old_time IS NULL",
    "withdrawn": "new_time IS NULL",
    "changed": "old_time IS NOT NULL AND new_time IS NOT NULL",
}
# How many differences there are of each kind.
_COUNTS = "SELECT " + ", ".join(f"count(*) FILTER (WHERE {test})" for test in _KINDS.values())
# The first few of one kind.
_EXAMPLES = """
SELECT metric, old_time, old_value, new_time, new_value
FROM (SELECT * FROM difference WHERE {test} LIMIT $1) d JOIN series ON series.id = d.series_id
"""
_MOST_SPANS = 100
ALL_TIME = (datetime.min, datetime.max)  # noqa: DTZ901  (the driver's infinities)

Span = tuple[datetime, datetime]
Rewritten = tuple[Account, Account, list[tuple[int, int]], bool]


def _range(account: Account) -> Range[datetime]:
    if account.first_event is None:
        return Range(empty=True)
    return Range(account.first_event, account.last_event, upper_inc=True)


async def begin(connection: Connection) -> None:
    await connection.execute(_BEGIN)


async def list_rewritten(connection: Connection, changed: Iterable[Rewritten]) -> None:
    """Say which deliveries lose their rows. Replaces any earlier list."""
    await connection.execute("TRUNCATE rewritten")
    names = "id", "was", "becomes", "had_ids", "has_ids", "spared", "renumbered"
    records = (
        (
            before.id, _range(before), _range(after), before.has_ids, after.has_ids,
            [Range(*each) for each in spared], renumbered,
        )
        for before, after, spared, renumbered in changed
    )  # fmt: skip
    await connection.copy_records_to_table("rewritten", records=records, columns=names)
    await connection.execute("ANALYZE rewritten")


async def neighbours(connection: Connection, feed: FeedState) -> AsyncIterator[list[Account]]:
    """Pages of the list of neighbours."""
    await connection.execute("DROP TABLE IF EXISTS pg_temp.neighbour")
    await connection.execute(_NEIGHBOURS, feed.id)
    await connection.execute("DECLARE near CURSOR FOR SELECT * FROM neighbour ORDER BY id")
    while page := await connection.fetch("FETCH 1000 FROM near"):
        yield [Account(**row) for row in page]
    await connection.execute("CLOSE near")


async def surroundings(connection: Connection, feed: FeedState, through: int) -> int:
    return int(await connection.fetchval(_SURROUNDINGS, feed.id, through))


async def old_spans(connection: Connection) -> list[Span]:
    """Ranges of event time that hold every row being rewritten, and little else."""
    spans = [(row[0], row[1]) for row in await connection.fetch(_SPANS)]
    step = len(spans) // _MOST_SPANS + 1
    return [(spans[n][0], spans[n : n + step][-1][1]) for n in range(0, len(spans), step)]


async def clear(connection: Connection, feed: FeedState, spans: list[Span]) -> int:
    """Delete the rewritten deliveries' rows. Returns how many were spared."""
    spared = 0
    any_spared = await connection.fetchval("SELECT bool_or(NOT isempty(spared)) FROM rewritten")
    for span in spans:
        await connection.execute(_CLEAR, feed.series_ids(), *span)
        if any_spared:
            spared += await connection.fetchval(_SPARED, feed.series_ids(), *span)
    return spared


async def forget_receipts(connection: Connection, feed: FeedState, spans: list[Span]) -> None:
    anywhere = await connection.fetchval("SELECT bool_or(had_ids) FROM rewritten")
    for span in [ALL_TIME] if anywhere else spans:
        await connection.execute(_FORGET_RECEIPTS, feed.series_ids(), *span)


async def heirs(connection: Connection) -> list[tuple[bytes, int]]:
    return [(row["id"], row["count"]) for row in await connection.fetch(_HEIRS)]


async def plan_by_key(connection: Connection, by_key: bool) -> None:
    """Merging looks rows up one by one, and everything else here works on whole sets."""
    chosen = database.BY_KEY if by_key else dict.fromkeys(database.BY_KEY, "DEFAULT")
    await connection.execute(";".join(f"SET LOCAL {k} = {v}" for k, v in chosen.items()))


async def write(connection: Connection, plan: rows.Plan, change: int) -> None:
    """Like any write, but remembers the rows that it replaces."""
    await rows.write(connection, plan, lambda sql: _REPLACE.format(delete=sql, change=int(change)))


async def differences(
    connection: Connection, feed: FeedState, span: Span, change: int, examples: int
) -> dict[str, tuple[int, list[Record]]]:
    """For added, withdrawn and changed rows: how many, and the first few."""
    await connection.execute(_DIFFERENCES, feed.series_ids(), *span, change)
    counts = await connection.fetchrow(f"{_COUNTS} FROM difference")
    assert counts is not None
    return {
        kind: (n, await connection.fetch(_EXAMPLES.format(test=test), examples) if n else [])
        for (kind, test), n in zip(_KINDS.items(), counts, strict=True)
    }
