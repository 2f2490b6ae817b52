"""The errors that mean the broker or the database is away, rather than that we are wrong."""

import asyncpg
import nats.errors

from arrivals.shared.base.errors import Unavailable

OUTAGES: tuple[type[Exception], ...] = (
    Unavailable,
    OSError,
    nats.errors.Error,
    asyncpg.InterfaceError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.UndefinedTableError,
    asyncpg.UndefinedFunctionError,
)
