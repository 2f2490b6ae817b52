"""The database URL for people and dashboards, which can only read."""

import hashlib
from urllib.parse import quote, unquote, urlsplit

import asyncpg

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.store import reader


def _credentials(settings: Settings) -> tuple[str, str]:
    """Derived, so that dashboards go on working when the database has been lost and filled."""
    url = urlsplit(home.database_url(settings))
    secret = url.password or urlsplit(home.nats_url(settings).split(",")[0]).password or ""
    password = hashlib.scrypt(secret.encode(), salt=b"arrivals reader", n=2**12, r=8, p=1, dklen=24)
    return f"{unquote(url.username or 'arrivals')}_reader", password.hex()


def url(settings: Settings) -> str:
    (name, password), admin = _credentials(settings), urlsplit(home.database_url(settings))
    # A query can name the user and the password too.
    kept = [e for e in admin.query.split("&") if not e.startswith(("user=", "pass", "sslkey="))]
    address = f"{quote(name, safe='')}:{password}@{admin.netloc.rpartition('@')[2]}"
    return admin._replace(netloc=address, query="&".join(kept)).geturl()


async def ensure(via: Connections) -> None:
    try:
        await reader.ensure(await via.database(), *_credentials(via.settings))
    except asyncpg.InsufficientPrivilegeError as error:
        raise WrongUse(
            "our database user may not create the role that only reads; give it CREATEROLE, or "
            "grant SELECT on observations and feed_status to a role of your own"
        ) from error
