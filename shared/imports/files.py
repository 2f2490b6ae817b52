"""Which files a path stands for, and opening them."""

import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from arrivals.shared.base import limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.formats.files.apple_health import ROUTES, is_left_out, is_route
from arrivals.shared.formats.files.xml_elements import root_of


def _is_apple_export(path: Path) -> bool:
    if path.suffix.lower() != ".xml" or not path.is_file():
        return False
    with path.open("rb") as file:
        return (root_of(file.read(256 * limits.KB)) or [""])[0] == "HealthData"


def files_in(path: Path) -> Iterator[Path]:
    """In order of name. An unzipped Apple export stands for the files that came with it."""
    if not path.is_dir():
        yield path
        return
    inside = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    has_export = any(map(_is_apple_export, inside))
    for each in inside:
        if each.is_file() or (each.is_dir() and not each.is_symlink()):
            for file in files_in(each):
                within = file.relative_to(path)
                if not (has_export and (is_route(within) or is_left_out(within))):
                    yield file


def opened(path: Path) -> IO[bytes]:
    """The file, or for an unzipped Apple export, a zip of it with its routes."""
    routes = sorted((path.parent / ROUTES).glob("*.gpx")) if _is_apple_export(path) else []
    if path.stat().st_size > limits.FILE_BYTES:
        raise WrongUse(f"{path} is over {limits.FILE_BYTES // limits.GB} GB")
    if not routes:
        return path.open("rb")
    packed = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(
        packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for each in (path, *routes):
            archive.write(each, each.relative_to(path.parent))
    return packed
