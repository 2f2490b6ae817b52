"""Applying the numbered migrations, each once and all in one transaction."""

from pathlib import Path

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.model.catalogue import CATALOGUE
from arrivals.shared.store.database import Connection, check_durable
from arrivals.shared.store.feeds import add_metrics

# Let one process migrate at a time, and make the table that says how far it has come.
_PREPARE = """
SELECT pg_advisory_xact_lock(hashtext('arrivals.migrate'));
CREATE SCHEMA IF NOT EXISTS arrivals;
CREATE TABLE IF NOT EXISTS migration (number integer PRIMARY KEY, applied_at timestamptz NOT NULL);
"""


async def migrate(connection: Connection, up_to: int | None = None) -> None:
    """Apply what is missing. If this is cut off, nothing is applied and the next start does it."""
    files = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
    await check_durable(connection)
    async with connection.transaction():
        await connection.execute(_PREPARE)
        applied = await connection.fetchval("SELECT coalesce(max(number), 0) FROM migration")
        if max(applied, up_to or 0) > len(files):
            raise WrongUse("the database was written by a newer release; upgrade Arrivals")
        for number, file in enumerate(files[applied:up_to], applied + 1):
            await connection.execute(file.read_text())
            await connection.execute("INSERT INTO migration VALUES ($1, now())", number)
        await add_metrics(connection, list(CATALOGUE.values()))
