"""What a release left behind, in a folder named after its version.

home/           instance.json, the broker's store as nats.zip, and a plain dump of the database
backup/         `arrivals backup` of that home, with the same messages waiting
edge/FEED/      an edge buffer that could reach no server
archives/       two watched exports, with their sidecars
imports/        the files that were imported, and their mappings
stored.json     the bytes of the broker's messages, and of the JSON in the database
expected.json   the invented credentials, and what the release itself made of all this
"""

import json
from base64 import b64decode
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

# Otherwise DEAD would empty itself, and the letters expire, two weeks after a fixture is made.
LASTING = {"ARRIVALS_DEAD_LETTER_DAYS": "36500"}


@dataclass(frozen=True)
class Stored:
    """`place` is a stream or a column. `time` is the broker's, in microseconds."""

    place: str
    data: bytes
    subject: str = ""
    position: int = 0
    time: int = 0


@dataclass(frozen=True)
class Release:
    folder: Path

    def __str__(self):
        return self.folder.name

    @cached_property
    def expected(self):
        return json.loads((self.folder / "expected.json").read_bytes())

    def stored(self, *places):
        """From these places, or from all."""
        found = []
        for each in json.loads((self.folder / "stored.json").read_bytes()):
            data = each.pop("text").encode() if "text" in each else b64decode(each.pop("base64"))
            found.append(Stored(data=data, **each))
        return [each for each in found if not places or each.place in places]


RELEASES = [Release(each) for each in sorted(Path(__file__).parent.glob("[0-9]*"))]
