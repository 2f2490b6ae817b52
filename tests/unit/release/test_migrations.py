"""A released migration never runs again on a user's database, so a change needs a new one."""

import hashlib
import json
import os
from pathlib import Path

import pytest

import arrivals
from tests.release.fixture import RELEASES

# As sha256sum prints them.
_LINES = Path(__file__).with_name("migrations.sha256").read_text().splitlines()
RELEASED = {name: digest for digest, name in map(str.split, _LINES)}


def migrations():
    folders = [each for root in arrivals.__path__ for each in os.walk(root, followlinks=True)]
    [folder] = {Path(path).resolve() for path, _, names in folders if min(RELEASED) in names}
    return sorted(folder.glob("*.sql"))


@pytest.mark.parametrize(("place", "name"), list(enumerate(RELEASED)))
def test_a_released_migration_keeps_its_place_and_its_bytes(place, name):
    file = migrations()[place]
    assert (file.name, hashlib.sha256(file.read_bytes()).hexdigest()) == (name, RELEASED[name])


def test_every_released_migration_is_pinned():
    backups = [json.loads((each.folder / "backup/backup.json").read_bytes()) for each in RELEASES]
    assert max(each["migration"] for each in backups) == len(RELEASED)
