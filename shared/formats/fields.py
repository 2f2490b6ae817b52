"""Checks on single fields, so that nothing reaches PostgreSQL that it would refuse or bend."""

import math
import re
import sys
from typing import Any

import msgspec

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid, quoted

_LARGEST = sys.float_info.max
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def number(value: object, field: str) -> float:
    if (type(value) is float or type(value) is int) and -_LARGEST <= value <= _LARGEST:
        return value + 0.0  # also turns -0.0 into 0.0
    if value is None:
        raise Invalid("missing_field", field, "is missing or null")
    if type(value) in (int, float):
        raise Invalid("invalid_value", field, "must be a finite number")
    raise Invalid("invalid_value", field, f"must be a number, not {quoted(value)}")


def coordinate(value: object, field: str, bound: int) -> float:
    degrees = (
        value + 0.0 if type(value) is float and -bound <= value <= bound else number(value, field)
    )
    if abs(degrees) > bound:
        raise Invalid("invalid_value", field, f"must be between -{bound} and {bound}")
    return degrees


def sequence(value: object, field: str) -> int:
    if type(value) is int and 0 <= value < 2**63:
        return value
    whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not isinstance(value, int | float) or not whole:
        raise Invalid("invalid_value", field, f"must be a whole number, not {quoted(value)}")
    if not 0 <= value < 2**63:
        raise Invalid("invalid_value", field, "must be between 0 and 2^63 - 1")
    return int(value)


def text(value: object, field: str) -> str:
    """A name or id. Whole numbers are taken as their digits."""
    if type(value) is not str and type(value) is not int:
        raise Invalid("invalid_value", field, f"must be text, not {quoted(value)}")
    written = str(value)
    if not 0 < len(written) <= limits.TEXT_LENGTH:
        raise Invalid("invalid_value", field, f"must have 1 to {limits.TEXT_LENGTH} characters")
    if not written.isprintable():
        _check_storable(written, field)
    return written


def attributes(value: object) -> str | None:
    if not isinstance(value, dict):
        raise Invalid("invalid_value", "attributes", f"must be an object, not {quoted(value)}")
    check_tree(value, "attributes")
    encoded = msgspec.json.encode(value, order="sorted")
    if len(encoded) > limits.ATTRIBUTES_BYTES:
        raise Invalid("too_large", "attributes", f"is over {limits.ATTRIBUTES_BYTES} bytes")
    return encoded.decode() if value else None


def check_tree(value: Any, field: str, depth: int = 1) -> None:
    if isinstance(value, str):
        _check_storable(value, field)
    elif isinstance(value, float) and not math.isfinite(value):
        raise Invalid("invalid_value", field, "holds a number that is not finite")
    elif isinstance(value, dict | list):
        if depth > limits.NESTING:
            raise too_deep(field)
        for member in (*value, *value.values()) if isinstance(value, dict) else value:
            check_tree(member, field, depth + 1)


def too_deep(field: str | None) -> Invalid:
    return Invalid("too_deep", field, f"is nested more than {limits.NESTING} deep")


def _check_storable(value: str, field: str) -> None:
    if _UNSTORABLE.search(value):
        raise Invalid("invalid_text", field, "holds a NUL or a lone surrogate")
