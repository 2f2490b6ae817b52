"""What a provider's answer means. Status alone misleads, so the body is read too."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import jmespath
import msgspec

from arrivals.shared.connectors.config import Config, ErrorRule
from arrivals.shared.model.states import Reach

_LONGEST_WAIT = timedelta(days=1)
_CHALLENGE = re.compile(
    r"captcha|mfa[_ -]|[_ -]mfa|multi-?factor|two-?factor|\b2fa"
    r"|(?:login|consent|interaction)_required",
    re.I,
)
_LOGIN_PAGE = re.compile(r"sign ?in|log ?in|password", re.I)
_SCOPE = re.compile(r"insufficient_?(?:scope|permission)|SCOPE_INSUFFICIENT", re.I)
# Google files this under usageLimits, but no wait cures it.
_DISABLED = re.compile(r"accessNotConfigured|SERVICE_DISABLED")
_RATE = re.compile(r"usageLimits|rate ?_?limit|quota|RESOURCE_EXHAUSTED", re.I)
_STANDARD: dict[str, Reach] = {
    **dict.fromkeys(("invalid_grant", "access_denied"), Reach.REAUTHORIZE),
    **dict.fromkeys(
        ("invalid_client", "unauthorized_client", "invalid_scope", "unsupported_grant_type"),
        Reach.MISCONFIGURED,
    ),
    **dict.fromkeys(("server_error", "temporarily_unavailable"), Reach.UNAVAILABLE),
}


@dataclass(slots=True)
class Answer:
    """`status` is None when there was none, and `json` when the body is not JSON."""

    meaning: Reach
    status: int | None = None
    code: str | None = None
    challenge: str | None = None
    retry_at: datetime | None = None
    sunset: str | None = None
    body: bytes = b""
    json: Any = None
    link: str | None = None


def at(path: str | None, value: Any) -> Any:
    with suppress(jmespath.exceptions.JMESPathError):
        return jmespath.search(path, value) if path else None
    return None


def classify(config: Config, response: httpx.Response, body: bytes, *, now: datetime) -> Answer:
    headers, status = response.headers, response.status_code
    answer = Answer(Reach.OK, status, None, headers.get("www-authenticate"), body=body)
    with suppress(ValueError, RecursionError):
        answer.json = msgspec.json.decode(body)
    answer.link = response.links.get("next", {}).get("url")
    answer.retry_at = _retry_at(headers.get("retry-after"), now)
    if found := [
        f"{name}: {headers[name]}" for name in ("Sunset", "Deprecation") if name in headers
    ]:
        answer.sunset = "; ".join(found)
    code = at(config.error_code, answer.json)
    if code is None and not response.is_success:
        code = at(
            "error.errors[0].reason || error.status || error.code || error || errors[0].code",
            answer.json,
        )
    named = re.search(r'error="?(\w+)', answer.challenge or "")
    code = code if isinstance(code, str | int) else named and named[1]
    answer.code = None if code is None else str(code)
    text = f"{answer.challenge or ''} {body[:20_000].decode(errors='replace')}"
    rule = next((each for each in config.errors if _matches(each, status, code, text)), None)
    answer.meaning = rule.state if rule else _by_standard(answer, text)
    if answer.meaning is Reach.OK:
        answer.code = None
    return answer


def _matches(rule: ErrorRule, status: int, code: object, text: str) -> bool:
    return (
        rule.status in (None, status)
        and (not rule.code or code in rule.code)
        and (rule.text is None or re.search(rule.text, text, re.I) is not None)
    )


def _by_standard(answer: Answer, text: str) -> Reach:
    status = answer.status or 0
    if status // 100 == 2:
        if not re.match(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", answer.body, re.I):
            return Reach.OK
        answer.code = "web_page"
        asks_to_sign_in = _CHALLENGE.search(text) or _LOGIN_PAGE.search(text)
        return Reach.REAUTHORIZE if asks_to_sign_in else Reach.UNAVAILABLE
    if status == 429:
        return Reach.RATE_LIMITED
    if status >= 500 or status == 408:
        return Reach.UNAVAILABLE
    if status in (410, 426):
        return Reach.RETIRED
    if status == 404 or _DISABLED.search(text):  # a site's error page may load a CAPTCHA script
        return Reach.MISCONFIGURED
    if _CHALLENGE.search(text) or _SCOPE.search(text):
        return Reach.REAUTHORIZE
    if answer.code in _STANDARD:
        return _STANDARD[answer.code]
    if status == 403:
        return Reach.RATE_LIMITED if answer.retry_at or _RATE.search(text) else Reach.REAUTHORIZE
    return Reach.UNAUTHENTICATED if status == 401 else Reach.MISCONFIGURED


def without_token(answer: Answer) -> Answer:
    """Some token endpoints refuse, or ask for a second factor, under HTTP 200."""
    code = at("error", answer.json)
    code = code if isinstance(code, str) else "no_access_token"
    if code == "bad_refresh_token" or _CHALLENGE.search(answer.body.decode(errors="replace")):
        return Answer(Reach.REAUTHORIZE, answer.status, code)
    return Answer(_STANDARD.get(code, Reach.UNAVAILABLE), answer.status, code)


def _retry_at(header: str | None, now: datetime) -> datetime | None:
    with suppress(ValueError, TypeError, OverflowError):
        if header:
            when = (
                now + timedelta(seconds=int(header))
                if header.isdigit()
                else parsedate_to_datetime(header)
            )
            return min(when, now + _LONGEST_WAIT)
    return None
