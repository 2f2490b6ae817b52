"""A connector's TOML file, laid over the definition of its provider."""

import re
import tomllib
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

import httpx
import jmespath
import msgspec
from msgspec import Meta, Struct

from arrivals.shared.base.durations import parse_duration
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.timestamps import EPOCH, rfc3339
from arrivals.shared.formats.mapping import parse_mapping
from arrivals.shared.model.states import Reach

_DEFINITIONS = Path(__file__).with_name("definitions")
_PLACEHOLDER = re.compile(r"\{(since|until|day_after)(_unix|_ms)?(?::([^}]+))?\}")
_SECRET_NAME = re.compile(
    r"auth(?!or$)|token|secret|passw|credential|cookie|signature|api.?key", re.I
)
_WORD = re.compile(r"[a-zA-Z_]{,19}")
_OPAQUE = re.compile(r"[\w+=.~-]{20,}")


class OAuth(Struct, forbid_unknown_fields=True):
    token_url: str
    client_id: str
    client_secret: str | None = None
    client_auth: Literal["body", "basic"] = "body"
    authorize_url: str | None = None
    redirect_uri: str = "http://127.0.0.1:8472/callback"
    scope: str | None = None
    authorize_params: dict[str, str] = {}
    token_params: dict[str, str] = {}
    token_path: str | None = None
    access_token: str | None = None
    refresh_token: str | None = None


class Paging(Struct, forbid_unknown_fields=True):
    """`next` is the path to a token that goes in `param`, or with no `param`, to a link."""

    next: str | None = None
    param: str | None = None
    more: str | None = None
    sync: str | None = None
    sync_param: str | None = None


class Window(Struct, forbid_unknown_fields=True):
    first: str = "30d"
    overlap: str = "1d"
    span: str | None = None
    capped: bool | None = None


class ErrorRule(Struct, forbid_unknown_fields=True):
    """Matches when all that it gives do. `text` is a regular expression for the body."""

    state: Reach
    status: int | None = None
    code: list[int | str] = []
    text: str | None = None

    def __post_init__(self) -> None:
        if self.state not in (meanings := list(Reach)[: list(Reach).index(Reach.UNPROBED)]):
            raise ValueError(f"state must be one of {', '.join(meanings)}")


class Config(Struct, forbid_unknown_fields=True):
    url: str
    provider: str | None = None
    method: Literal["GET", "POST"] = "GET"
    every: str = "15m"
    headers: dict[str, str] = {}
    params: dict[str, str | int] = {}
    probe: dict[str, str | int] = {}
    oauth: OAuth | None = None
    paging: Paging = msgspec.field(default_factory=Paging)
    window: Window = msgspec.field(default_factory=Window)
    items: str | None = None
    new_items: str | None = None
    error_code: str | None = None
    errors: list[ErrorRule] = []
    per_minute: Annotated[float, Meta(gt=0)] | None = None
    mapping: str | None = None
    calendar: bool = False

    @property
    def has_window(self) -> bool:
        return any(_PLACEHOLDER.search(str(each)) for each in (self.url, *self.params.values()))

    @property
    def is_capped(self) -> bool:
        """A source with no paging may cut its answer short without saying so."""
        capped = self.window.capped
        return self.has_window and (self.paging.next is None if capped is None else capped)

    @property
    def secrets(self) -> set[str]:
        """What to hide if a page echoes it. Hiding a version or a field's name would spoil data."""
        headers = [(name, value.rpartition(" ")[2]) for name, value in self.headers.items()]
        query = [*parse_qsl(urlsplit(self.url).query), *self.params.items()]
        found = {
            str(value)
            for name, value in (*headers, *query)
            if _SECRET_NAME.search(name)
            or ("key" in name.lower() and not _WORD.fullmatch(str(value)))
        }
        found |= {value for _, value in headers if _OPAQUE.fullmatch(value)}
        if self.calendar and _OPAQUE.search(path := urlsplit(self.url).path):
            found.add(path)  # whoever has its address can read it
        return found | {(self.oauth and self.oauth.client_secret) or ""}

    @property
    def shown(self) -> str:
        return self.provider or urlsplit(self.url).hostname or ""


def is_usable(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and parts.port != 0 and bool(httpx.URL(url).host)
    except (ValueError, httpx.InvalidURL):
        return False


def followed(url: str, link: str) -> str | None:
    """Where a provider's link or redirect leads, if anywhere."""
    with suppress(ValueError, httpx.InvalidURL):
        target = str(httpx.URL(url).join(link))
        return target if is_usable(target) else None
    return None


def length(duration: str) -> timedelta:
    return timedelta(seconds=parse_duration(duration))


def filled(template: str | int, since: datetime, until: datetime) -> str:
    moments = {"since": since, "until": until, "day_after": until + timedelta(days=1)}

    def one(found: re.Match[str]) -> str:
        moment = moments[found[1]]
        if found[2]:
            return str((moment - EPOCH) // timedelta(milliseconds=1 if found[2] == "_ms" else 1000))
        return moment.strftime(found[3]) if found[3] else rfc3339(moment)

    return _PLACEHOLDER.sub(one, str(template))


def _over(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in top if isinstance(top[key], dict) and isinstance(base.get(key), dict)]
    return base | top | {key: _over(base[key], top[key]) for key in both}


@cache
def _definitions() -> dict[str, dict[str, Any]]:
    found = {}
    for path in sorted(_DEFINITIONS.glob("*.toml")):
        common = tomllib.loads(path.read_text())
        collections = common.pop("collections")
        for name, own in collections.items():
            provider = path.stem if len(collections) == 1 else f"{path.stem}-{name}"
            found[provider] = _over(common, own)
    return found


def parse_config(given: dict[str, Any]) -> Config:
    """Definitions are looked up each time, so a release's fixes reach existing connectors."""
    if provider := given.get("provider"):
        known = _definitions()
        if provider not in list(known):
            raise WrongUse(f"there is no provider {provider!r}; there are: {', '.join(known)}")
        given = _over(known[provider], given)
    try:
        config = msgspec.convert(given, Config)
        paging = config.paging
        token_path = config.oauth.token_path if config.oauth else None
        of_paging = paging.next, paging.more, paging.sync
        for path in (*of_paging, config.items, config.new_items, config.error_code, token_path):
            jmespath.compile(path or "@")
        for rule in config.errors:
            re.compile(rule.text or "")
    except (ValueError, re.error) as error:
        raise WrongUse(f"the connector's configuration is not valid: {error}") from error
    config.url = re.sub("^webcal:", "https:", config.url)
    oauth = config.oauth
    for url in filter(
        None, (config.url, *((oauth.token_url, oauth.authorize_url) if oauth else ()))
    ):
        if not is_usable(url):
            raise WrongUse("every URL must be a valid one that begins with http:// or https://")
        if urlsplit(url).username:
            raise WrongUse("a URL cannot hold a login; put an Authorization in headers")
    if not all(
        each.isascii() and each.isprintable() for pair in config.headers.items() for each in pair
    ):
        raise WrongUse("headers must be printable ASCII")
    window = config.window
    if min(map(parse_duration, (config.every, window.span or "1s"))) < 1:
        raise WrongUse("every and window.span must be at least 1s")
    for duration in (window.first, window.overlap):
        parse_duration(duration)
    if config.mapping:
        parse_mapping(config.mapping)
    return config
