"""Fenced leases, so that a second copy of a scheduled service, or a woken one, is harmless."""

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from cronsim import CronSim

from arrivals.shared.base.errors import Unavailable
from arrivals.shared.store.database import Connection

# Take or keep a lease, by the database's clock, which is the one that every copy shares.
# One that ends too far ahead was taken before the clock stepped back.
_RENEW = """
INSERT INTO lease AS l VALUES ($1, $2, 1, clock_timestamp() + $3)
ON CONFLICT (name) DO UPDATE SET holder = $2, expires_at = excluded.expires_at,
    fence = l.fence + (l.holder <> $2)::int
WHERE l.holder = $2 OR l.expires_at NOT BETWEEN clock_timestamp() AND clock_timestamp() + '1 minute'
RETURNING fence
"""
# Whether the lease is still ours. It then cannot pass on until we commit.
_CHECK = """
SELECT true FROM lease
WHERE name = $1 AND holder = $2 AND fence = $3 AND expires_at > clock_timestamp() FOR SHARE
"""
# Whether anyone has it.
_HELD = """
SELECT true FROM lease
WHERE name = $1 AND expires_at BETWEEN clock_timestamp() AND clock_timestamp() + '1 minute'
"""
# Give it up.
_RELEASE = "UPDATE lease SET expires_at = '-infinity' WHERE name = $1 AND holder = $2"
# When a job last ran. A new one counts from now.
_LAST_RUN = """
WITH first AS (INSERT INTO job VALUES ($1, $2) ON CONFLICT DO NOTHING)
SELECT coalesce((SELECT ran_at FROM job WHERE name = $1), $2)
"""
# Note that it has run.
_RAN = "UPDATE job SET ran_at = $2 WHERE name = $1"


@dataclass(slots=True)
class Lease:
    name: str
    seconds: float = 6
    holder: str = field(default_factory=lambda: uuid.uuid4().hex)
    fence: int | None = None

    async def renew(self, connection: Connection) -> bool:
        """Take or keep the lease. False while another copy has it."""
        length = timedelta(seconds=self.seconds)
        self.fence = await connection.fetchval(_RENEW, self.name, self.holder, length)
        return self.fence is not None

    @asynccontextmanager
    async def fenced(self, connection: Connection, fence: int | None = None) -> AsyncIterator[None]:
        """A transaction that commits only if the lease has been ours ever since `fence`."""
        fence = fence or self.fence
        async with connection.transaction():
            yield
            if not await connection.fetchval(_CHECK, self.name, self.holder, fence):
                raise LeaseLost(f"the lease {self.name} has passed to another copy")

    async def release(self, connection: Connection) -> None:
        await connection.execute(_RELEASE, self.name, self.holder)


async def is_held(connection: Connection, name: str) -> bool:
    return bool(await connection.fetchval(_HELD, name))


class LeaseLost(Unavailable):
    pass


def next_run(cron: str, after: datetime) -> datetime:
    return next(CronSim(cron, after.astimezone(UTC)))


async def is_due(connection: Connection, job: str, cron: str, *, now: datetime) -> bool:
    """A new job waits for its first slot, and one that missed several runs once."""
    return next_run(cron, await connection.fetchval(_LAST_RUN, job, now)) <= now


async def ran(connection: Connection, job: str, *, now: datetime) -> None:
    await connection.execute(_RAN, job, now)
