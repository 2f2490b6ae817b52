"""Which feeds an operator means."""

import re

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.broker import subjects


def matching(pattern: str, names: list[str]) -> list[str]:
    """The feeds that a name, a pattern such as ana.*, or a whole NATS subject stands for."""
    wildcards = {"*": "[^.]+", ">": ".+"}
    form = re.compile(
        r"\.".join(wildcards.get(token, re.escape(token)) for token in pattern.split("."))
    )
    prefixes = ("", subjects.DIRECT, subjects.DEAD)
    found = [name for name in names if any(form.fullmatch(each + name) for each in prefixes)]
    if not found:
        raise WrongUse(f"no feed matches {pattern}; see arrivals feed list")
    return found
