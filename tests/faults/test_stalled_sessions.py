"""A process can be suspended anywhere in a statement, and must give its locks back."""

import asyncio

import pytest

from arrivals.shared.store import database
from tests.harness import until


async def before_running_a_statement(connection):
    await connection.prepare("SELECT 1")
    await asyncio.Future()


async def while_sending_rows(connection):
    async def rows():
        yield b"1\n"
        await asyncio.Future()

    await connection.execute("CREATE TEMP TABLE numbers (n int)")
    await connection.copy_to_table("numbers", source=rows())


async def while_receiving_rows(connection):
    query = "SELECT repeat('x', 1000) FROM generate_series(1, 100000)"
    await connection.copy_from_query(query, output=lambda _: asyncio.Future())


@pytest.mark.parametrize(
    "stall", [before_running_a_statement, while_sending_rows, while_receiving_rows]
)
def test_only_a_session_that_stalls_beyond_its_limit_loses_its_locks(site, stall):
    def held():
        query = "SELECT objid::int FROM pg_locks WHERE locktype = 'advisory' AND classid = 77"
        return {row["objid"] for row in site.sql(query)}

    async def hold(number, settings, then):
        async with database.connect(site.instance.database_url, settings) as connection:
            await connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock(77, {number})")
            locked.put_nowait(number)
            await then(connection)

    async def hold_all():
        sessions = [
            (database.may_stall(600), stall),
            (database.UNHURRIED, stall),
            (database.may_stall(2), lambda busy: busy.execute("SELECT pg_sleep(60)")),
            (database.may_stall(2), stall),
        ]
        tasks = []
        for number, (settings, then) in enumerate(sessions):
            tasks.append(asyncio.create_task(hold(number, settings, then)))
            await locked.get()
        try:
            await asyncio.to_thread(until, lambda: 3 not in held())
            return await asyncio.to_thread(held)
        finally:
            query = "SELECT pg_terminate_backend(pid, 9000) FROM pg_locks WHERE classid = 77"
            await asyncio.to_thread(site.sql, query)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    locked = asyncio.Queue()
    assert asyncio.run(hold_all()) == {0, 1, 2}
