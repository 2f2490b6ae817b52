"""Rows become structs, and structs rows, by the names of their columns and never by position."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from arrivals.shared.store.database import Connection

T = TypeVar("T")


async def fetch(
    connection: Connection, kind: type[T], query: str, *arguments: Any, json: Iterable[str] = ()
) -> list[T]:
    """Types are checked, and states become enums. The columns named in `json` hold JSON text."""
    rows = [dict(row) for row in await connection.fetch(query, *arguments)]
    for name in json:
        for row in rows:
            row[name] = row[name] and msgspec.json.decode(row[name])
    return [msgspec.convert(row, kind) for row in rows]


def as_rows(structs: Iterable[Any], names: Iterable[str] = ()) -> list[dict[str, Any]]:
    """For an array of a table's row type. With `names`, its other columns are null."""
    if names:
        return [{name: getattr(each, name) for name in names} for each in structs]
    return list(map(msgspec.structs.asdict, structs))


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
