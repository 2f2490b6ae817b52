import csv
import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arrivals.schemas.archives import Layout, Manifest
from arrivals.services.backup_audit import cells, content
from arrivals.services.backup_audit.verdicts import judge
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import tables
from arrivals.shared.formats.containers import Unpacker

HEADER = ["id", "timestamp", "value", "note"]
ROWS = [[n, f"2026-03-{n + 10}T08:00:00Z", n + 0.5, f"night {n}"] for n in range(1, 6)]
NEWEST = datetime(2026, 3, 15, 8, tzinfo=UTC)


def as_csv(rows=ROWS, above="", header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return above + text.getvalue()


def as_records(rows=ROWS):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def as_zip(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("README.txt", "Your export")
        archive.writestr("export/data.csv", data)
    return packed.getvalue()


@pytest.fixture
def manifest(tmp_path):
    def of(data, **layout):
        path = tmp_path / "export"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        found = Manifest(NEWEST)
        content.describe([path], Layout(**layout), found)
        return found

    return of


@pytest.mark.parametrize(
    "data",
    [
        as_csv(ROWS[::-1], "# generated at 2026-03-16 02:00\n"),
        as_csv(above="\ufeffSleep, by night\n\n", quoting=csv.QUOTE_ALL) + "\n,,,\nTotal,,17.5,\n",
        as_csv(delimiter=";").replace(".5", ",50").replace("T08:00:00Z", " 09:00+01:00"),
        as_csv([[*row[::-1], "2026-03-16"] for row in ROWS], header=["Note", "VALUE", "Timestamp", " id", "exported_at"]),
        as_csv() + "Generated at,2026-05-01T02:00:00Z,,\n",
        as_csv(lineterminator="\r").rstrip(),
        gzip.compress(as_csv().encode()),
        as_zip(as_csv()),
    ],
    ids=range(8),
)  # fmt: skip
def test_the_same_rows_saved_another_way_are_frozen(manifest, data):
    clean, other = manifest(as_csv()), manifest(data)
    assert (other.record_count, other.max_event_timestamp) == (5, NEWEST)
    assert other.sha256 != clean.sha256
    assert judge(other, clean)[0] == "frozen"


def test_json_layouts_and_sqlite_agree(manifest, tmp_path):
    stamped = [each | {"exportedAt": "2026-03-16T02:00:00Z"} for each in as_records()]
    with closing(sqlite3.connect(tmp_path / "db")) as database, database:
        database.execute("CREATE TABLE nights (id, timestamp, value, note)")
        database.execute("CREATE TABLE units AS SELECT 'h' AS name")
        database.execute("CREATE TABLE meta AS SELECT 'exported_at' AS key, '2026-03-16T02:00:00Z'")
        database.executemany("INSERT INTO nights VALUES (?, ?, ?, ?)", ROWS)
    clean = manifest(json.dumps(as_records()))
    for data in (
        json.dumps({"meta": {"generated_at": "2026-03-16T02:00:00Z"}, "data": as_records()[::-1]}, indent=1),
        "\n".join(map(json.dumps, [{"exported_at": 1773626400}, *as_records()])),
        json.dumps(stamped, sort_keys=True),
        (tmp_path / "db").read_bytes(),
    ):  # fmt: skip
        found = manifest(data)
        assert (found.canonical_digest, found.max_event_timestamp) == (
            clean.canonical_digest,
            NEWEST,
        )
        assert found.export_generated_at == datetime(2026, 3, 16, 2, tzinfo=UTC)
    with pytest.raises(Invalid, match="damaged"):
        manifest(data[:-3000])


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([*ROWS, [6, "2026-03-16T08:00:00Z", 1, ""]], "advanced"),
        ([*ROWS, [0, "2026-03-01T08:00:00Z", 1, ""]], "advanced"),
        ([[1, ROWS[0][1], 9, "night 1"], *ROWS[1:]], "changed"),
        ([*ROWS, ROWS[0]], "changed"),
        (ROWS[1:], "shrunk"),
        ([*ROWS[:4], [5, "2026-03-01T08:00:00Z", 5.5, ""]], "regressed"),
        ([], "empty"),
    ],
)
def test_verdicts(manifest, rows, verdict):
    assert judge(manifest(as_csv(rows)), manifest(as_csv()))[0] == verdict


def test_equal_rows_do_not_cancel_and_long_ids_keep_their_last_digit(manifest):
    exports = [ROWS, [*ROWS, ROWS[0]], [*ROWS, ROWS[0], ROWS[0]]]
    exports += [[[10**18 + n, *ROWS[0][1:]]] for n in (1, 2)]
    assert len({manifest(as_csv(rows)).canonical_digest for rows in exports}) == 5


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("<!DOCTYPE html><title>Sign in</title>", "login page"),
        (as_csv()[:-14], "cut short"),
        (json.dumps({"data": as_records()})[:-1], "cut short"),
        (json.dumps(as_records())[:-30], "not JSON"),
        (gzip.compress(as_csv().encode())[:-5], "cut short"),
        (as_zip(as_csv())[:-30], "cut short"),
        ('{"error": "expired", "timestamp": "2026-03-01"}', "error message"),
        (json.dumps({"a": as_records(), "b": as_records()}), "--records"),
        ("created_at,updated_at\n2026-01-01,2026-01-02\n", "--time-column"),
        ("id,date\n1,01/02/2026\n", "--time-format"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named(manifest, data, complaint):
    with pytest.raises(Invalid, match=complaint):
        manifest(data)


def test_options_settle_what_is_not_plain(manifest):
    found = manifest("when,at\n15/03/26 09h,1\n", time_column="When", time_format="%d/%m/%y %Hh", zone="Europe/Berlin")  # fmt: skip
    assert found.max_event_timestamp == NEWEST
    assert manifest("Date,Time,kg\n2026-03-15,08:00,70\n").max_event_timestamp == NEWEST
    assert (
        manifest('[{"t": {"utc": 1773561600}}]', time_column="t.utc").max_event_timestamp == NEWEST
    )


def test_where_blocks_end_does_not_matter(manifest, monkeypatch):
    data = as_csv([*ROWS, [], *ROWS, [7, ROWS[0][1], "", 'said "a,\nb"'], *ROWS])
    whole = manifest(data)
    for size in (1, 40, 100):
        monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", size)
        assert manifest(data) == whole


texts = st.text("0123456789-+.,e: TZnaNtrue\n", max_size=20) | st.sampled_from(
    [row[1] for row in ROWS]
)


@given(st.lists(texts, min_size=1, max_size=3), st.sampled_from([None, ".", ",", "?"]))
def test_a_column_is_spelled_as_its_cells_are(column, decimal):
    assert list(cells.column(column, decimal, None)) == [
        cells.cell(each, decimal, None) for each in column
    ]


def test_expansion_is_limited():
    with pytest.raises(Invalid, match="expands to more"):
        list(Unpacker(bytes_left=2**21).files(gzip.compress(bytes(2**20)) * 3))
    with pytest.raises(Invalid, match="nested"):
        list(Unpacker().files(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"x"))))))


@pytest.mark.parametrize(
    "rest", [{"data": []}, {"data": None, "owner": "a"}, {"nights": []}, {"count": 0}, {"data": {}}]
)
def test_an_empty_export_with_a_time_of_its_own_holds_no_record(manifest, rest):
    envelope = {"timestamp": "2026-05-01T00:00:00Z", "status": "ok"}
    assert manifest(json.dumps(envelope | rest)).record_count == 0
    assert manifest(json.dumps(envelope | {"weight": 70, "tags": []})).record_count == 1


@pytest.mark.parametrize(
    "label",
    ["Report generated on:", "Exported", "Export date", "As of", "Last updated:", "Printed"],
)
def test_a_dated_footer_is_no_record(manifest, label):
    found = manifest(as_csv([*ROWS, [label, "2026-05-01T00:00:00Z", "", ""]]))
    assert (found.record_count, found.max_event_timestamp) == (5, NEWEST)
    assert found.canonical_digest == manifest(as_csv()).canonical_digest


@pytest.mark.parametrize(
    "name", ["export", "Total sleep time", "Total fat", "Download time", "updated"]
)
def test_a_record_that_is_named_like_a_footer_counts(manifest, name):
    assert manifest(as_csv([*ROWS, [name, "2026-05-01T00:00:00Z", 1, ""]])).record_count == 6


def test_a_download_time_inside_each_record_changes_no_digest(manifest):
    def on(day):
        about = {"meta": {"exportedAt": f"2026-05-0{day}T00:00:00Z", "device": "ring"}}
        return manifest(json.dumps([each | about for each in as_records()])).canonical_digest

    assert on(1) == on(2)
