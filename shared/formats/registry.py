"""Finding a format by name, among our own and those that packages plug in."""

from functools import cache, lru_cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from arrivals.schemas.log import Parsing
from arrivals.shared.base.errors import WrongUse, quoted
from arrivals.shared.formats.interface import Format

# Loaded when first used, like the formats of other packages.
_OWN = {
    "native": "native:NATIVE",
    "owntracks": "apps.owntracks:OWNTRACKS",
    "overland": "apps.overland:OVERLAND",
    "osmand": "apps.osmand:OSMAND",
    "health-auto-export": "apps.health_auto_export:HEALTH_AUTO_EXPORT",
    "health-connect": "apps.health_connect:HEALTH_CONNECT",
    "mapped": "mapped:MAPPED",
    "import": "files.importing:IMPORT",
}
_GROUP = "arrivals.formats"


@cache
def find_format(name: str) -> Format:
    if name in _OWN:
        own: Format = resolve_name(f"{__package__}.{_OWN[name]}")
        return own
    for point in entry_points(group=_GROUP, name=name):
        try:
            plugged = point.load()
        except Exception as error:
            raise WrongUse(f"the format {name} does not load: {error!r}") from error
        if not isinstance(plugged, Format):
            raise WrongUse(f"the entry point {point.value} is not an arrivals Format")
        return plugged
    known = ", ".join(sorted({*_OWN, *entry_points(group=_GROUP).names}))
    raise WrongUse(f"no format named {quoted(name)} is installed; there are: {known}")


@lru_cache(maxsize=1024)
def parser_version(parsing: Parsing) -> str:
    """The format, its code's version and the revision of the feed's parse settings."""
    try:
        version = find_format(parsing.format).version
    except WrongUse:
        version = 0
    return f"{parsing.format}/{version}.{parsing.revision}"
