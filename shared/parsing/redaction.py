"""Hiding secrets in a payload that may not be valid anything."""

import re
from collections.abc import Callable

from arrivals.shared.formats.json_records import looks_like_json, value_end

_SECRET = (
    rb"(?:passw|passphrase|pwd|secret|token|auth(?!or(?!i))|credential|cookie|signature|bearer|jwt"
    rb"|(?:api|access|private|encryption|client)[-_. ]?key|(?<![a-z])(?:key|pass|pin)(?![a-z]))"
)
_KEY = re.compile(rb'"(?=[^"\n]{0,80}?' + _SECRET + rb')[^"\n]{1,100}"\s{0,20}:\s{0,20}', re.I)
# As in {"name": "Authorization", "value": ...}.
_NAMED = re.compile(
    rb'"(?:name|key)"\s{0,20}:\s{0,20}"(?=[^"\n]{0,40}?'
    + _SECRET
    + rb')[^"\n]{1,60}"\s{0,20},\s{0,20}"value"\s{0,20}:\s{0,20}',
    re.I,
)
_COLUMN = re.compile(_SECRET, re.I)
_BARE = re.compile(rb'"(?>[^"\\\n]|\\.)*+"?|[^,}\]\n]*+')
_ELSEWHERE = re.compile(
    rb"("
    + _SECRET
    + rb"[\w-]{0,40}\\?['\"]?[ ]?[=:][ ]?\\?['\"]?(?:[a-z-]{3,16} (?=[^\s\"'&]{4}))?"
    rb"|\bbearer |://[^/\s:@\"]{0,100}:(?=[^/\s\"]{1,200}@)|(?=arv_))[^\s&\"'@,}\\]+",
    re.I,
)
_HIDDEN = b"[redacted]"


def redact(payload: bytes) -> bytes:
    """Replace the values of secret-looking JSON keys, parameters, headers and URL passwords."""
    payload = _values_after(_NAMED, _columns(payload), bytes)
    return _values_after(_KEY, payload, _elsewhere)


def _columns(payload: bytes) -> bytes:
    """Below a CSV header, the cells of secret-looking columns, and in an uneven row all after."""
    if looks_like_json(payload):
        return payload
    lines = payload.split(b"\n")
    for number, line in enumerate(lines[:50]):
        separator = max((b",", b";", b"\t", b"|"), key=line.count)
        names = line.split(separator)
        secret = [n for n, name in enumerate(names) if _COLUMN.search(name) and b"=" not in name]
        if secret and len(names) > 1:
            for index, row in enumerate(lines[number + 1 :], number + 1):
                cells = row.split(separator)
                hidden = secret if len(cells) == len(names) else range(secret[0], len(cells))
                lines[index] = separator.join(
                    _HIDDEN if n in hidden and cell else cell for n, cell in enumerate(cells)
                )
            break
    return b"\n".join(lines)


def _values_after(
    pattern: re.Pattern[bytes], payload: bytes, between: Callable[[bytes], bytes]
) -> bytes:
    pieces, at = [], 0
    while key := pattern.search(payload, at):
        pieces += [between(payload[at : key.start()]), key[0], b'"' + _HIDDEN + b'"']
        if payload[key.end() : key.end() + 1] in (b"{", b"["):
            at = value_end(payload, key.end())
        else:
            bare = _BARE.match(payload, key.end())
            at = bare.end() if bare else len(payload)
    return b"".join([*pieces, between(payload[at:])])


def _elsewhere(text: bytes) -> bytes:
    return _ELSEWHERE.sub(lambda found: found[1] + _HIDDEN, text)
