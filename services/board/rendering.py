"""Rendering pages. Everything is escaped, so a sender's markup stays text."""

import hashlib
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse

from arrivals.shared.base.durations import ago, spoken
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.access import Reader
from arrivals.shared.feeds.explaining import in_words


def form_token(session: str) -> str:
    """What a form must send back. Another site can make a browser post, but cannot read this."""
    return hashlib.sha256(f"form {session}".encode()).hexdigest()


def _clock(seconds: float | None) -> str:
    if seconds is None:
        return "\u2013"
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def _number(value: float | None, digits: int = 0) -> str:
    return "\u2013" if value is None else f"{value:,.{digits}f}"


def _when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}" if moment else "\u2013"


@cache
def _templates() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"clock": _clock, "number": _number, "when": _when, "spoken": spoken}
    environment.filters |= {"ago": lambda moment: ago(moment, utc_now()), "cause": in_words}
    environment.filters["segment"] = lambda text: quote(text, safe="")
    return environment


def page(
    request: Request, name: str, who: Reader | None, status: int = 200, **values: object
) -> HTMLResponse:
    token = form_token(getattr(request.state, "token", ""))
    operator = who is not None and who.person is None
    shared: dict[str, object] = {
        "who": who,
        "operator": operator,
        "form_token": token,
        "path": request.url.path,
    }
    health = getattr(request.state, "health", None)
    # What an operator must mend is no business of others, unless their own data is not landing.
    findings = health.findings if health and (operator or health.failure) else []
    shared["troubles"] = findings if operator else findings[:1]
    return HTMLResponse(_templates().get_template(f"{name}.html").render(shared | values), status)
