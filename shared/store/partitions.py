"""Making partitions of `observation` as rows need them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from arrivals.shared.base.timestamps import DAY, instant
from arrivals.shared.store.database import Connection

# Let one process make partitions at a time.
_LOCK = "SELECT pg_advisory_xact_lock(hashtext('arrivals.partitions'))"
# Those of these days that have no partition.
_UNCOVERED = """
SELECT day FROM unnest($1::bigint[]) AS day
WHERE NOT EXISTS (
    SELECT FROM partition WHERE instant(day * 86400000000) <@ tstzrange(starts, ends))
"""
# Make one. Attaching, unlike CREATE TABLE ... PARTITION OF, does not wait for readers.
_CREATE = """
CREATE TABLE {name} (LIKE observation INCLUDING ALL);
ALTER TABLE observation ATTACH PARTITION {name} FOR VALUES FROM ('{starts}') TO ('{ends}');
"""
# List it.
_ADD = "INSERT INTO partition VALUES ($1, $2, $3)"


def bounds(
    moment: datetime, existing: list[datetime], *, now: datetime
) -> tuple[str, datetime, datetime]:
    """A month near the present and a year elsewhere, so stray dates cannot make thousands."""
    year, month = moment.year, moment.month
    if abs(year - now.year) > 1 and all(start.year != year for start in existing):
        starts, ends = datetime(year, 1, 1, tzinfo=UTC), datetime(year + 1, 1, 1, tzinfo=UTC)
        return f"observation_{year}", starts, ends
    ends = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC)
    return f"observation_{year}_{month:02}", datetime(year, month, 1, tzinfo=UTC), ends


class Partitions:
    """Remembers which days have a partition. Use it outside any transaction."""

    def __init__(self) -> None:
        self._days: set[int] = set()

    def forget(self) -> None:
        self._days.clear()

    async def ensure(self, connection: Connection, wanted: Iterable[int], *, now: datetime) -> None:
        """Make those that the days need, as months or years by what exists already."""
        days = set(wanted) - self._days
        while days and await connection.fetchval(_UNCOVERED, list(days)) is not None:
            async with connection.transaction():
                await connection.execute(_LOCK)
                day = await connection.fetchval(_UNCOVERED, list(days))
                if day is not None:
                    rows = await connection.fetch("SELECT starts FROM partition")
                    existing = [row["starts"] for row in rows]
                    name, starts, ends = bounds(instant(day * DAY), existing, now=now)
                    await connection.execute(_CREATE.format(name=name, starts=starts, ends=ends))
                    await connection.execute(_ADD, starts, ends, name)
        self._days |= days


async def recreate(connection: Connection) -> None:
    """Make the partitions that a restored `partition` table lists."""
    for row in await connection.fetch(
        "SELECT starts, ends, quote_ident(name) AS name FROM partition"
    ):
        await connection.execute(_CREATE.format(**row))
