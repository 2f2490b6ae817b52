"""What to enter in each app so that it sends to a feed."""

import base64
import ipaddress
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.broker import subjects


class App(msgspec.Struct):
    """`link`, opened or scanned on the phone, enters the settings."""

    name: str
    settings: dict[str, str]
    link: str | None = None


class Credentials(msgspec.Struct):
    feed: str
    url: str
    token: str
    subject: str
    nats_url: str
    inbox_prefix: str
    apps: list[App]


def _apps(format_name: str, feed: str, url: str, token: str) -> list[App]:
    person, _, name = feed.partition(".")
    secret, header = f"{url}/{token}", f"Authorization: Bearer {token}"
    if format_name == "owntracks":
        config = {"_type": "configuration", "mode": 3, "url": url, "auth": True}
        config |= {"username": person, "password": token, "deviceId": name}
        inline = quote(base64.b64encode(msgspec.json.encode(config)), safe="")
        settings = {"Mode": "HTTP", "URL": url, "Username": person, "Password": token}
        return [App("OwnTracks", settings, f"owntracks:///config?inline={inline}")]
    if format_name == "overland":
        settings = {"Receiver Endpoint": url, "Access Token": token, "Logging Mode": "All Data"}
        query = urlencode({"url": url, "token": token, "device_id": name})
        return [App("Overland", settings, f"overland://setup?{query}")]
    if format_name == "osmand":
        osmand = "lat={0}&lon={1}&timestamp={2}&hdop={3}&altitude={4}&speed={5}&bearing={6}"
        logger = (
            "lat=%LAT&lon=%LON&timestamp=%TIMESTAMP&acc=%ACC&alt=%ALT&spd=%SPD&dir=%DIR&batt=%BATT"
        )
        return [
            App("Traccar Client", {"Server URL": secret, "Offline buffering": "on"}),
            App("OsmAnd", {"Online tracking, Web address": f"{secret}?{osmand}&speed_unit=m/s"}),
            App("GPSLogger", {"Custom URL": f"{secret}?{logger}", "HTTP Method": "GET"}),
        ]
    if format_name == "health-auto-export":
        settings = {"Automation": "REST API", "URL": url, "Header": header, "Export Format": "JSON"}
        settings["Date Range"] = "Default, which overlaps; Since Last Sync misses late data"
        return [App("Health Auto Export", settings)]
    if format_name == "health-connect":
        return [
            App("HC Webhook or Life Dashboard Companion", {"Webhook URL": url, "Header": header})
        ]
    return []


def reach_warning(url: str) -> str | None:
    parts = urlsplit(url)
    try:
        address = ipaddress.ip_address(parts.hostname or "")
    except ValueError:
        address = None
    if parts.hostname == "localhost" or (
        address and (address.is_loopback or address.is_unspecified)
    ):
        return (
            f"A phone cannot reach {parts.hostname}. Run arrivals up with --host 0.0.0.0 and "
            "--public-url, then arrivals feed rotate-token for new settings."
        )
    if parts.scheme == "http" and not (address and not address.is_global):
        return "This URL has no TLS, so the token and the data would travel in the clear."
    if address and address.is_private:
        return "A phone reaches this address only on the same network or VPN."
    return None


def credentials(settings: Settings, name: str, token: str, format_name: str) -> Credentials:
    base = settings.public_url or f"http://{home.reachable(settings.host)}:{settings.port}"
    broker = urlsplit(settings.public_nats_url or home.nats_url(settings).split(",")[0])
    host = broker.hostname or ""
    if not settings.public_nats_url and settings.public_url and settings.host != "127.0.0.1":
        host = urlsplit(settings.public_url).hostname or host
    address = f"{home.reachable(host)}:{broker.port or 4222}"
    url = f"{base.rstrip('/')}/v1/ingest/{name}"
    return Credentials(
        name, url, token, subjects.DIRECT + name, f"{broker.scheme}://{name}:{token}@{address}",
        subjects.inbox_prefix(name), _apps(format_name, name, url, token),
    )  # fmt: skip
