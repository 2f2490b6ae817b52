"""Hiding secrets in a payload that may not be valid anything."""

import re

from arrivals.shared.formats.json_records import value_end

_SECRET = (
    rb"(?:passw|passphrase|pwd|secret|token|auth(?!or(?!i))|credential|cookie|signature|bearer|jwt"
    rb"|(?:api|access|private|encryption|client)[-_. ]?key|(?<![a-z])(?:key|pass|pin)(?![a-z]))"
)
_KEY = re.compile(rb'"(?=[^"\n]{0,80}?' + _SECRET + rb')[^"\n]{1,100}"\s{0,20}:\s{0,20}', re.I)
_BARE = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?|[^,}\]\n]*+')
_ELSEWHERE = re.compile(
    rb"(" + _SECRET + rb"[\w-]{0,40}\\?['\"]?[ ]?[=:][ ]?\\?['\"]?(?:(?:bearer|basic) )?"
    rb"|\bbearer |://[^/\s:@\"]{0,100}:(?=[^/\s\"]{1,200}@)|(?=arv_))[^\s&\"'@,}\\]+",
    re.I,
)
_HIDDEN = b"[redacted]"


def redact(payload: bytes) -> bytes:
    """Replace the values of secret-looking JSON keys, parameters, headers and URL passwords."""
    pieces, at = [], 0
    while key := _KEY.search(payload, at):
        pieces += [_elsewhere(payload[at : key.start()]), key[0], b'"' + _HIDDEN + b'"']
        if payload[key.end() : key.end() + 1] in (b"{", b"["):
            at = value_end(payload, key.end())
        else:
            bare = _BARE.match(payload, key.end())
            at = bare.end() if bare else len(payload)
    return b"".join([*pieces, _elsewhere(payload[at:])])


def _elsewhere(text: bytes) -> bytes:
    return _ELSEWHERE.sub(lambda found: found[1] + _HIDDEN, text)
