"""Files as people, Windows and spreadsheets save them."""

import pytest

from arrivals.schemas.archives import Layout, Manifest
from arrivals.services.backup_audit.content import describe
from arrivals.shared.base.errors import Invalid
from tests.exports import FORMATS, START, content, fit, iso
from tests.unit.parsing import read, reasons, times, values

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


@pytest.mark.parametrize("units", [",lb,bpm", "UTC,[lb],-", "yyyy-mm-dd,(lb),"])
def test_a_row_of_units_gives_the_units_and_is_no_record(units, audit):
    rows = f"{iso(0)},100,61\n"
    part = read(f"time,weight,pulse\n{units}\n{rows}", "import")
    assert (values(part), part.rejected) == ([61, 45.359237], [])
    assert audit(f"time,weight,pulse\n{units}\n{rows}") == audit(f"time,weight,pulse\n{rows}")


def test_a_fix_keeps_no_attribute_in_another_unit():
    part = read(f"time,lat,lon,speed\n,deg,deg,km/h\n{iso(0)},1,2,36", "import")
    assert (values(part), part.observations[0].detail.attributes) == ([None, 10], None)


def test_a_bad_first_record_is_not_taken_for_units():
    part = read(f"time,steps,note\nsoon,many,kg\n{iso(0)},5,x", "import")
    assert (values(part), reasons(part)) == ([5], [(0, "invalid_timestamp", "time")])


def test_dashes_and_remarks_are_no_records(audit):
    plain = f"time,steps\n{iso(0)},5\n"
    dressed = f"```csv\ntime,steps\n-,-\n{iso(0)},\uff15\n# the end\n```\n"
    assert read(dressed, "import") == read(plain, "import")
    assert audit(plain.replace("\n", "\n-,-\n", 1)) == audit(plain)


@pytest.mark.parametrize("heading", ["Time (UTC)", "timestamp_utc", "Date [UTC]", "event_time_utc"])
def test_a_heading_that_says_utc_outranks_the_feeds_zone(heading):
    part = read(f"{heading},steps\n2025-06-01 12:00:00,5", "import", zone="Asia/Tokyo")
    assert times(part) == [iso(0)]


def test_json_under_a_comment_is_refused_by_name(audit):
    body = f'// exported\n[\n  {{\n    "time": "{iso(0)}",\n    "steps": 5\n  }}\n]'
    assert "comment" in read(body, "import").rejected[0].message
    with pytest.raises(Invalid, match="comment"):
        audit(body)


def test_garmins_counts_have_thousands_in_any_locale():
    body = "Activity Type;Date;Time;Steps\nRunning;2025-06-01 12:00:00;00:31:24;4.808"
    assert '"steps":4808' in read(body, "import", zone="UTC").observations[0].detail.attributes


@pytest.mark.parametrize("table", ["time,steps\n{0},5", "timestamp,time,steps\n{0},14:00,5"])
def test_a_unix_time_needs_no_time_of_day(table):
    assert times(read(table.format(int(START.timestamp())), "import")) == [iso(0)]


def test_flat_json_is_read_by_the_keys_of_more_than_its_first_record():
    day = {"date": "2025-06-01"}
    records = [day | {"time": "12:00", "steps": 5}, day | {"time": "12:01", "pulse": 61}]
    for body in (records, {"data": records}):
        part = read(body, "import", zone="UTC")
        assert (values(part), times(part)) == ([5, 61], [iso(0), iso(60)])


@pytest.mark.parametrize("gap", ["\nSleep", ",\nSleep,", ""])
def test_a_second_table_is_not_read_under_the_first_ones_headings(gap):
    body = f"Date,Steps\n{iso(0)},5\n{gap}\nStart Time,Minutes Asleep\n{iso(60)},420"
    part = read(body, "import")
    assert (values(part), "second table" in part.rejected[-1].message) == ([5], True)


def test_a_column_of_whole_series_is_left_unread():
    part = read(f'time;heart_rate;steps\n{iso(0)};;5\n{iso(1)};"{{""items"": [55]}}";6', "import")
    assert (values(part), part.rejected) == ([5, 6], [])
