"""Files as people, Windows and spreadsheets save them."""

import pytest

from arrivals.schemas.archives import Layout, Manifest
from arrivals.shared.archives.content import describe
from tests.exports import FORMATS, START, content, fit, iso
from tests.unit.parsing import read, values

TABLE = f"time\theart_rate\tdevice\n{iso(0)}\t61\tZoë\n"
MAPPING = 'paths = {timestamp = "time", value = "heart_rate"}\nfixed = {metric = "heart_rate"}'


@pytest.fixture
def audit(tmp_path):
    def of(body):
        (tmp_path / "export").write_bytes(body.encode() if isinstance(body, str) else body)
        describe([tmp_path / "export"], Layout(), found := Manifest(START))
        return found.record_count, found.max_event_timestamp, found.canonical_digest

    return of


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_reads_as_utf8_does(encoding, audit):
    for text in (TABLE, *(content(make(3)).decode() for make in FORMATS if make is not fit)):
        body = ("\ufeff" + text).encode(encoding)
        assert read(body, "import").observations == read(text, "import").observations != []
        assert audit(body) == audit(text)
    assert values(read(("\ufeff" + TABLE).encode(encoding), "mapped", mapping=MAPPING)) == [61]


def test_another_encoding_is_not_guessed():
    (rejected,) = read(TABLE.encode("cp1252"), "import").rejected
    assert (rejected.field, "UTF-8" in rejected.message) == ("device", True)
