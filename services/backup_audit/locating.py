"""Finding an archive's newest snapshot, and making sure that no one is still writing it."""

import glob
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from arrivals.services.backup_audit.record_readers import SQLITE
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid

SIDECAR = ".manifest.json"
_UNFINISHED = (".new", ".part", ".partial", ".tmp", ".crdownload", "~")
_NOT_SNAPSHOTS = (SIDECAR, "-wal", "-shm", "-journal", *_UNFINISHED)
_SETTLE_SECONDS = 1.0
_PATIENCE_SECONDS = 4.0
_DOWNLOAD_SECONDS = 3600


class Location(Struct, frozen=True):
    path: str
    headers: dict[str, str] = {}

    @property
    def is_url(self) -> bool:
        return self.path.startswith(("http://", "https://"))

    @property
    def shown(self) -> str:
        url = urlsplit(self.path)
        return f"{url.scheme}://{url.hostname}/…" if self.is_url else self.path


class Missing(Exception):
    pass


class StillWritten(Exception):
    pass


def is_own_backup(path: Path) -> bool:
    return (path / "backup.json").is_file()


def _candidates(pattern: str) -> list[Path]:
    exact = Path(pattern)
    if exact.is_file() or is_own_backup(exact):
        return [exact]
    found = exact.iterdir() if exact.is_dir() else map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
    named = (e for e in found if not e.name.startswith(".") and not e.name.endswith(_NOT_SNAPSHOTS))
    return [each for each in named if each.is_file() or is_own_backup(each)]


def _state(paths: list[Path]) -> list[tuple[int, int, int]]:
    journals = [each for path in paths if (each := path.with_name(path.name + "-wal")).exists()]
    return [(s.st_mtime_ns, s.st_size, s.st_ino) for s in map(Path.stat, (*paths, *journals))]


def _is_open_for_writing(paths: list[Path]) -> bool:
    """As far as Linux lets us see. A database is always open, and is consistent at rest."""
    wanted = set()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            if file.read(16) != SQLITE:
                wanted.add(str(path.resolve()))
    for link in glob.iglob("/proc/[0-9]*/fd/*"):  # noqa: PTH207
        with suppress(OSError):
            if os.readlink(link) in wanted and os.lstat(link).st_mode & 0o200:  # noqa: PTH115
                return True
    return False


@contextmanager
def snapshot(location: Location, all_files: bool) -> Iterator[list[Path]]:
    """The files to judge. Raises `StillWritten`, before or after the block, if they change."""
    if location.is_url:
        with tempfile.TemporaryDirectory() as folder:
            yield [_download(location, Path(folder) / "download")]
        return
    give_up = time.monotonic() + _PATIENCE_SECONDS
    try:
        while True:
            paths = sorted(
                _candidates(location.path), key=lambda each: (each.stat().st_mtime_ns, each)
            )
            if not paths:
                raise Missing(f"there is no file at {location.path}")
            paths = sorted(paths) if all_files else paths[-1:]
            before = _state(paths)
            age = time.time() - max(before)[0] / 1e9
            if not -_SETTLE_SECONDS < age < _SETTLE_SECONDS and not _is_open_for_writing(paths):
                break
            if time.monotonic() > give_up:
                raise StillWritten
            time.sleep(0.1)
    except FileNotFoundError:
        raise StillWritten from None
    try:
        yield paths
    finally:
        if not all(map(Path.exists, paths)) or _state(paths) != before:
            raise StillWritten


def _download(location: Location, target: Path) -> Path:
    import httpx

    origin = httpx.URL(location.path)

    def own_origin_only(request: httpx.Request) -> None:
        if (request.url.scheme, request.url.netloc) == (origin.scheme, origin.netloc):
            request.headers.update(location.headers)
        else:
            for name in location.headers:
                request.headers.pop(name, None)

    give_up = time.monotonic() + _DOWNLOAD_SECONDS
    client = httpx.Client(
        timeout=60, follow_redirects=True, event_hooks={"request": [own_origin_only]}
    )
    try:
        with client, client.stream("GET", origin) as response, target.open("wb") as file:
            if not response.is_success:
                raise Missing(f"{location.shown} answers {response.status_code}")
            for block in response.iter_bytes(limits.MB):
                if file.tell() > limits.EXPANDED_BYTES or time.monotonic() > give_up:
                    message = (
                        f"is over {limits.EXPANDED_BYTES // limits.GB} GB or takes over an hour"
                    )
                    raise Invalid("too_large", None, message)
                file.write(block)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.TooManyRedirects) as error:
        raise Missing(f"{location.shown} cannot be reached: {type(error).__name__}") from None
    except httpx.HTTPError as error:
        raise Invalid("truncated", None, f"was cut short: {type(error).__name__}") from None
    return target
