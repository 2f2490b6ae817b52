"""A delivery's body, decompressed: in memory when it is small, else mapped from a file."""

import gzip
import hashlib
import io
import tempfile
import zlib
from dataclasses import dataclass
from typing import IO

from arrivals.schemas.log import Delivery
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import Body
from arrivals.shared.formats.containers import GZIP, mapped

_SMALL_BYTES = limits.MB


@dataclass(slots=True)
class Opened:
    """`problem` rejects the whole delivery before any parser sees it."""

    body: Body
    sha256: bytes
    problem: Invalid | None = None


def open_small(delivery: Delivery) -> Opened | None:
    """None when the body is too large to parse between live deliveries."""
    body, problem = delivery.body, None
    if delivery.objects or len(body) > _SMALL_BYTES or is_file(delivery):
        return None
    if body.startswith(GZIP):
        plain = io.BytesIO()
        try:
            if not gunzip(io.BytesIO(body), plain, _SMALL_BYTES):
                return None
            body = plain.getvalue()
        except Invalid as error:
            problem = error
    return Opened(body, hashlib.sha256(body).digest(), problem)


def is_file(delivery: Delivery) -> bool:
    """An import unpacks its file itself, under its own limits."""
    return delivery.hints.get("format") == "import"


def open_file(stored: IO[bytes], *, as_it_is: bool = False) -> Opened:
    stored.seek(0)
    if as_it_is or stored.read(2) != GZIP:
        return _mapped(stored)
    with tempfile.TemporaryFile() as plain:
        try:
            if gunzip(stored, plain, limits.BODY_BYTES):
                return _mapped(plain)
            message = f"the body expands to more than {limits.BODY_BYTES // limits.MB} MB"
            return _mapped(stored, Invalid("too_large", None, message))
        except Invalid as error:
            return _mapped(stored, error)


def gunzip(source: IO[bytes], target: IO[bytes] | None, limit: int) -> bool:
    """False as soon as the result is over `limit`."""
    source.seek(0)
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as plain:
            while block := plain.read(limits.MB):
                if plain.tell() > limit:
                    return False
                if target is not None:
                    target.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Invalid("invalid_gzip", None, "the body is damaged or cut-off gzip") from None
    return True


def _mapped(file: IO[bytes], problem: Invalid | None = None) -> Opened:
    file.seek(0)
    digest = hashlib.sha256()
    while block := file.read(limits.MB):
        digest.update(block)
    return Opened(mapped(file), digest.digest(), problem)
