"""Everything that a release encoded, without the help of today's types."""

import json
from dataclasses import dataclass

import msgspec

from tests.release.fixture import RELEASES


@dataclass(frozen=True)
class Document:
    data: bytes

    @property
    def codec(self):
        return msgspec.json if self.data.startswith(b"{") else msgspec.msgpack

    @property
    def plain(self):
        return self.codec.decode(self.data)

    @property
    def tag(self):
        plain = self.plain
        return plain.get("type") if isinstance(plain, dict) else plain[0]


def _compact(data):
    return msgspec.json.format(data, indent=-1)


def _sidecar(path):
    """It is a manifest with the verdict added."""
    fields = json.loads(path.read_bytes())
    del fields["verdict"]
    return msgspec.json.encode(fields)


def documents(release):
    """A direct publish is the sender's own bytes, and a removed key has none."""
    stored = [e.data for e in release.stored() if e.data and not e.subject.startswith("arrivals.in.")]  # fmt: skip
    files = ("home/instance.json", "backup/instance.json", "backup/backup.json")
    stored += [_compact((release.folder / name).read_bytes()) for name in files]
    stored += map(_sidecar, release.folder.glob("archives/*.manifest.json"))
    return list(map(Document, stored))


def _tags_in(value):
    if isinstance(value, dict):
        return {value.get("type"), *_tags_in(list(value.values()))}
    return {tag for each in value for tag in _tags_in(each)} if isinstance(value, list) else set()


def released_tags():
    """Also those of messages inside others."""
    found = [each for release in RELEASES for each in documents(release)]
    return {tag for each in found for tag in (each.tag, *_tags_in(each.plain))} - {None}
