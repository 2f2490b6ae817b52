"""The shape of a record: its fields and their types, without any values."""

from collections.abc import Iterator
from itertools import islice

from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import json_records

_MOST_FIELDS = 64
_TYPES = {str: "text", int: "number", float: "number", bool: "boolean", type(None): "null"}


def shape(text: bytes) -> list[str]:
    """Sorted `path:type` entries; empty when the text is not a JSON object."""
    try:
        return sorted(islice(_entries(json_records.load(text), ""), _MOST_FIELDS))
    except Invalid:
        return []


def _entries(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict) and (value or not path):
        for key, member in value.items():
            yield from _entries(member, f"{path}.{json_records.printable(key)}".lstrip("."))
    elif isinstance(value, list) and value:
        yield from _entries(value[0], f"{path}[]")
    else:
        yield f"{path[:200]}:{_TYPES.get(type(value), 'empty')}"
