"""Copying every table out of one snapshot and back in, with no help from pg_dump."""

import gzip
import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.store import partitions
from arrivals.shared.store.database import Connection
from arrivals.shared.store.migrate import migrate

# What a backup holds, in order of creation, so that a table follows those it refers to.
_TABLES = """
SELECT relname FROM pg_class
WHERE relnamespace = 'arrivals'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
    AND relname NOT IN ('migration', 'lease')
ORDER BY relname <> 'partition', oid
"""
# What a backup's manifest says of the database.
_FACTS = "SELECT (SELECT max(number) FROM migration), max(last_committed_event_time) FROM feed"
# The columns that number their rows.
_IDENTITIES = """
SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = 'arrivals' AND is_identity = 'YES'
"""
# Let such a column go on from the highest number that was loaded.
_CONTINUE = """
SELECT setval(pg_get_serial_sequence('{table}', '{column}'), max({column})) FROM {table}
"""
_FILLED_BY_MIGRATIONS = ("metric", "instance", "uncopied")
# End other processes' connections, which remember the types of the schema that was replaced.
_END_OTHERS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND application_name ~ '^arrivals( [0-9]+s)?$'
    AND pid <> pg_backend_pid()
"""
# Whether the schema exists.
_IN_USE = "SELECT to_regclass('arrivals.feed') IS NOT NULL"


def _path(folder: Path, table: str) -> Path:
    return folder / f"table.{table}.copy.gz"


async def dump(
    connection: Connection, folder: Path, create: Callable[[Path], int]
) -> tuple[int, datetime | None]:
    """Returns the schema's version and the newest event time."""
    async with connection.transaction(isolation="repeatable_read", readonly=True):
        facts = await connection.fetchrow(_FACTS)
        for (table,) in await connection.fetch(_TABLES):
            with (
                os.fdopen(create(_path(folder, table)), "wb") as file,
                gzip.open(file, "wb", 1) as packed,
            ):
                output: Any = packed
                await connection.copy_from_query(f'TABLE "{table}"', output=output, format="binary")
    assert facts is not None
    return facts[0], facts[1]


async def check_empty(connection: Connection) -> None:
    """Refuse a database that has any feed."""
    if await connection.fetchval(_IN_USE) and await connection.fetchval("SELECT true FROM feed"):
        raise WrongUse("the database has feeds; restore only into an empty one")


async def load(connection: Connection, folder: Path, migration: int) -> None:
    """Load into the schema that the backup had, and then bring that up to date."""
    async with connection.transaction():
        await connection.execute("DROP SCHEMA IF EXISTS arrivals CASCADE")
        await migrate(connection, migration)
        for (table,) in await connection.fetch(_TABLES):
            if table in _FILLED_BY_MIGRATIONS:
                await connection.execute(f"TRUNCATE {table}")
            with gzip.open(_path(folder, table)) as packed:
                source: Any = packed
                await connection.copy_to_table(table, source=source, format="binary")
            if table == "partition":
                await partitions.recreate(connection)
        for table, column in await connection.fetch(_IDENTITIES):
            await connection.execute(_CONTINUE.format(table=table, column=column))
        await migrate(connection)
    await connection.reload_schema_state()
    await connection.execute(_END_OTHERS)
    await connection.execute("ANALYZE")
