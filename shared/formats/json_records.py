"""Cutting a JSON body into records, even when some of them are broken.

A JSON library gives up on a whole array at the first NaN, bad escape or deep nesting. Finding
the records' edges first lets each one fail alone, and lets a large body be read piece by piece.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid, quoted
from arrivals.shared.formats import fields
from arrivals.shared.formats.interface import Body, release

# Before Python 3.11.5, a possessive group loses its place when a round fails (cpython#106052),
# unless the group is atomic too. An ordinary repeat would need memory for every round.
_STRING = rb'"[^"\\\n]*+(?>\\[^\n][^"\\\n]*+)*+"'
_FLAT = rb'\{(?>[^"{}\[\]]++|' + _STRING + rb")*+\}"
_FLAT_OBJECT = re.compile(_FLAT)
# Up to the next bracket that changes the depth, in bounded steps. A broken string ends at its line.
_SKIP = rb'(?>[^"{}\[\]%s]++|' + _STRING + rb'|"[^\n]*+|' + _FLAT + rb"%s){0,4000}+"
_SKIP_ANY = re.compile(_SKIP % (b"", b""))
_SKIP_IN_LINE = re.compile(_SKIP % (rb"\n", rb"|\n(?!\{)"))
_NEXT_OBJECT = re.compile(rb",\s*+\{")
_KEY = re.compile(rb"(" + _STRING + rb")\s*+:\s*+")
_SCALAR = re.compile(_STRING + rb"|[^,\]}\n]*+")
_LINE = re.compile(rb"[^\n]*+")
_GAP = re.compile(rb"(?>[\s,]++|\xef\xbb\xbf)*+")
_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[^\sa-zA-Z]|null\s*$)")
_WRAPPED = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:```|//|/\*|#)[^{]{0,2000}\{\s*\"")
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_ANY = msgspec.json.Decoder()
_EMPTY = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:(null)|(\{\s*\})|(\[\s*\]))\s*")


def looks_like_json(body: Body) -> bool:
    """As opposed to CSV, even with a title in brackets."""
    return _JSON.match(body) is not None


def refuse_wrapped(body: Body) -> None:
    if _WRAPPED.match(body):
        message = "starts with a comment or a code fence, which JSON does not allow; remove it"
        raise Invalid("unknown_format", None, message)


def is_empty_batch(body: Body) -> bool:
    """True for `[]`. Raises for the other bodies that are wrong as a whole."""
    if body[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise Invalid("invalid_text", None, "the body is UTF-16; send UTF-8")
    found = _EMPTY.fullmatch(body)
    if found and found[1]:
        raise Invalid("null_body", None, "the body is null")
    if found and found[2]:
        raise Invalid("empty_object", None, "the body is {}, an object with no fields")
    return found is not None


def split(body: Body) -> Iterator[bytes]:
    """The text of each record in one object, an array, or JSON Lines."""
    if isinstance(body, bytes) and body.startswith(b"["):
        try:
            return map(bytes, _ARRAY.decode(body))
        except (ValueError, RecursionError):
            pass
    return (text_at(body, start, end) for start, end in spans(body))


def text_at(body: Body, start: int, end: int | None = None) -> bytes:
    """A value's text, cut just past the size at which `load` refuses it."""
    end = value_end(body, start) if end is None else end
    return body[start : min(end, start + limits.RECORD_BYTES + 1)]


def spans(body: Body, at: int = 0, *, one_array: bool = False) -> Iterator[tuple[int, int]]:
    """Where each record starts and ends, up to the end of the body or of the array at `at`."""
    in_array = in_lines = False
    while (at := _end(_GAP, body, at)) < len(body):
        if body[at : at + 1] == (b"]" if in_array else b"[") and not in_lines:
            if in_array and one_array:
                return
            in_array, at = not in_array, at + 1
            continue
        end = value_end(body, at, in_array=in_array)
        if in_array and body[at] == ord("{") and body[end - 1] != ord("}"):
            # It lacks a brace and ran on to the end, so the next object is the next record.
            following = _NEXT_OBJECT.search(body, at, end)
            end = following.start() if following else end
        in_lines = not in_array
        yield at, end
        if at >> 24 != end >> 24:
            release(body)
        at = end
    if in_array:
        raise Invalid("invalid_json", None, "the body ends inside an array, so it was cut short")


def elements(body: Body, at: int) -> Iterator[bytes]:
    """The text of each element of the array at `at`. Any other value is its own only element."""
    if body[at : at + 1] != b"[":
        return iter(() if body[at : at + 4] == b"null" else (text_at(body, at),))
    return (text_at(body, start, end) for start, end in spans(body, at, one_array=True))


def members(body: Body, at: int = 0) -> Iterator[tuple[str, int]]:
    """Each key of the object at `at`, with where its value starts. Nothing is decoded."""
    at = _end(_GAP, body, at)
    if body[at : at + 1] != b"{":
        return
    at += 1
    while key := _KEY.match(body, at := _end(_GAP, body, at)):
        yield key[1][1:-1].decode(errors="replace"), key.end()
        at = value_end(body, key.end())
    if body[at : at + 1] != b"}":
        raise Invalid("invalid_json", None, f"the body is cut short or not JSON at byte {at}")


def value_at(body: Body, at: int | None) -> Any:
    return None if at is None else decode(text_at(body, at))


def part(record: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    found = record.get(key)
    return found if isinstance(found, dict) else {}


def find(body: Body, at: int, *keys: str) -> int | None:
    """Where the value under these nested keys starts."""
    for wanted in keys:
        found = next((start for key, start in members(body, at) if key == wanted), None)
        if found is None:
            return None
        at = found
    return at


def value_end(body: Body, start: int, *, in_array: bool = True) -> int:
    """Where the value at `start` ends. In JSON Lines, a new record ends a broken one."""
    if flat := _FLAT_OBJECT.match(body, start):
        return flat.end()
    if body[start : start + 1] not in (b"{", b"["):
        return max(_end(_SCALAR if in_array else _LINE, body, start), start + 1)
    skip = _SKIP_ANY if in_array else _SKIP_IN_LINE
    at, depth, released, broken_at = start + 1, 1, start, None
    while depth and (at := _end(skip, body, at)) < len(body):
        if body[at] in b"[{]}":
            depth += 1 if body[at] in b"[{" else -1
            at += 1
        elif not in_array and body[at : at + 2] == b"\n{":
            broken_at = broken_at or at
            if not body[max(start, at - 40) : at].rstrip().endswith((b"[", b",", b":")):
                break
            at += 1  # an object may well follow there, if this value does close in the end
        if at - released > 16 * limits.MB:
            release(body)
            released = at
    return broken_at if depth and broken_at else at


def _end(pattern: re.Pattern[bytes], body: Body, at: int) -> int:
    found = pattern.match(body, at)
    return found.end() if found else at


def decode(text: bytes) -> Any:
    """NaN and lone surrogates pass, so that a later check can name their field."""
    if len(text) > limits.RECORD_BYTES:
        raise Invalid("too_large", None, f"is over {limits.RECORD_BYTES // limits.MB} MB")
    try:
        try:
            return _ANY.decode(text)
        except ValueError:
            return json.loads(text.decode())
    except RecursionError:
        raise fields.too_deep(None) from None
    except UnicodeDecodeError:
        raise Invalid("invalid_text", None, "is not UTF-8") from None
    except ValueError as error:
        raise Invalid("invalid_json", None, f"is not JSON: {str(error)[:100]}") from None


def load(text: bytes) -> dict[str, Any]:
    """Decode one record."""
    value = decode(text)
    if not isinstance(value, dict):
        raise Invalid("not_an_object", None, f"must be an object, not {quoted(value)}")
    # How deep a decoder can go depends on the caller's stack, so the limit is our own.
    if text.count(b"{") + text.count(b"[") > limits.NESTING:
        for key, member in value.items():
            if _deeper_than(member, limits.NESTING):
                raise fields.too_deep(printable(key))
    return value


def _deeper_than(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(member, levels - 1) for member in members)


def printable(key: str) -> str:
    """A sender's field name, safe to store and to print."""
    return key[:60] if key.isprintable() else ascii(key[:60])[1:-1]
