"""Keeping an example on loopback and in temporary folders."""

import re

_OUTSIDE = re.compile(
    r"""
    \w+://[^\s"']+                          # any URL: a documented port may be a real instance's
    | \b\d+(?:\.\d+){3}\b
    | \b[a-z][\w.-]*:\d{2,5}\b
    | [\w.-]+\.(?:com|example|io|net|org|sh)\b
    | (?<![\w.)}/])/\w[\w/.-]*
    | ~/ | \.\./ | \$\{?HOME\b
    """,
    re.X,
)


class LeadsOutside(Exception):
    pass


def localised(text, stand_ins):
    """The text with each stand-in put in. Refuses one that names any other address or path."""
    longest_first = sorted(stand_ins, key=len, reverse=True)
    known = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
    if left := _OUTSIDE.findall(known.sub("_", text)):
        raise LeadsOutside(f"no stand-in for {', '.join(left)} in:\n{text}")
    return known.sub(lambda found: str(stand_ins[found[0]]), text)
