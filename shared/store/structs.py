"""Rows become structs, and structs rows, by the names of their columns and never by position."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from arrivals.shared.store.database import Connection

T = TypeVar("T")
# The names of a table's or a composite type's columns, in order.
_COLUMNS = """
SELECT array_agg(attname ORDER BY attnum) FROM pg_attribute
WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
"""
_getters: dict[str, Callable[[Any], Any]] = {}


async def fetch(
    connection: Connection, kind: type[T], query: str, *arguments: Any, json: Iterable[str] = ()
) -> list[T]:
    """Types are checked, and states become enums. The columns named in `json` hold JSON text."""
    rows = [dict(row) for row in await connection.fetch(query, *arguments)]
    for name in json:
        for row in rows:
            row[name] = row[name] and msgspec.json.decode(row[name])
    return [msgspec.convert(row, kind) for row in rows]


async def as_rows(connection: Connection, row_type: str, structs: Iterable[Any]) -> list[Any]:
    """For an array of a row type. Tuples in the database's own order encode faster than dicts."""
    if row_type not in _getters:
        _getters[row_type] = attrgetter(*await connection.fetchval(_COLUMNS, row_type))
    return list(map(_getters[row_type], structs))


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
