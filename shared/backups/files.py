"""A backup's folder. The manifest is written last, so one that has it is complete."""

import hashlib
import os
from pathlib import Path

import msgspec

from arrivals.schemas.archives import BackupFile, BackupManifest
from arrivals.shared.base.errors import BadData, WrongUse
from arrivals.shared.base.home import write_private

MANIFEST = "backup.json"
_CHECKSUM = "backup.sha256"
INSTANCE = "instance.json"


def _described(path: Path) -> BackupFile:
    with path.open("rb") as file:
        return BackupFile(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())


def _checksum(manifest: bytes) -> bytes:
    return f"{hashlib.sha256(manifest).hexdigest()}  {MANIFEST}\n".encode()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def begin(folder: Path) -> None:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if any(each.name != "lost+found" for each in folder.iterdir()):
            raise WrongUse(f"{folder} is not empty; give each backup a folder of its own")
    except OSError as error:
        raise WrongUse(f"cannot write to {folder}: {error.strerror}") from error


def create(path: Path) -> int:
    """A descriptor for a new file that only its owner can read."""
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)


def finish(folder: Path, manifest: BackupManifest) -> None:
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        _sync(path)
        manifest.files[path.name] = _described(path)
    text = msgspec.json.format(msgspec.json.encode(manifest))
    write_private(folder / _CHECKSUM, _checksum(text))
    write_private(folder / MANIFEST, text)
    _sync(folder)


def verify(folder: Path) -> BackupManifest:
    name = MANIFEST
    try:
        text = (folder / MANIFEST).read_bytes()
        if (folder / (name := _CHECKSUM)).read_bytes() != _checksum(text):
            raise BadData(f"the backup is damaged: {MANIFEST} does not match its checksum")
        manifest = msgspec.json.decode(text, type=BackupManifest)
        for name, expected in manifest.files.items():
            if _described(folder / Path(name).name) != expected:
                raise BadData(f"the backup is damaged: {name} does not match its checksum")
    except FileNotFoundError:
        raise BadData(f"{folder} is not a complete backup: {name} is missing") from None
    except msgspec.DecodeError as error:
        raise WrongUse(f"the backup was written by a newer release: {error}") from error
    return manifest
