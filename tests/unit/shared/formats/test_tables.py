"""Imports, mappings and the backup audit read a table through one reader, and so agree."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arrivals.schemas.archives import Layout, Manifest
from arrivals.services.backup_audit import content
from arrivals.shared.base.timestamps import instant
from arrivals.shared.formats import tables
from arrivals.shared.formats.interface import BY_CONTENT
from tests.unit.parsing import read, reasons, times, values

ROWS = "2026-03-11,5\n2026-03-12,7\n"
NEWEST = datetime(2026, 3, 12, tzinfo=UTC)


def imported(text, **parsing):
    return read(text, "import", zone="UTC", hints=BY_CONTENT, **parsing)


def mapped(text, time):
    mapping = f'paths = {{timestamp = "{time}", value = "steps"}}\nfixed = {{metric = "steps"}}'
    return read(text, "mapped", zone="UTC", mapping=mapping)


@pytest.fixture
def audited(tmp_path):
    def of(text):
        (tmp_path / "export").write_text(text)
        content.describe([tmp_path / "export"], Layout(), found := Manifest(NEWEST))
        return found.record_count, found.max_event_timestamp

    return of


@pytest.mark.parametrize("time", ["date", "measured_at", "Recorded At", "startTime", "ts", "when"])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", ""),
        ("", "Average,6\n"),
        ("", "\nMean,6\nTotal steps,1234567\n"),
        ("Steps, by day\n\n", "Generated on 2026-03-13,\nEnd of report,\n"),
        ("# made by a script, version 2\n", "// the end\n"),
    ],
)
def test_what_one_reads_all_read(audited, time, above, below):
    text = f"{above}{time},steps\n{ROWS}{below}"
    if time == "when" and above.startswith("Steps"):
        text = text.replace("Steps, by day", "Steps by day")  # else either line may be the header
    for part in (imported(text), mapped(text, time)):
        assert (values(part), reasons(part)) == ([5, 7], [])
        assert instant(part.observations[-1].time) == NEWEST
    assert audited(text) == (2, NEWEST)


def test_a_title_that_names_a_time_is_no_header(audited):
    text = f"Date,2026-03-13\ndate,steps\n{ROWS}"
    assert values(imported(text)) == values(mapped(text, "date")) == [5, 7]
    assert audited(text) == (2, NEWEST)


def test_a_date_and_a_time_of_day_are_joined(audited):
    text = "date,start_time,steps\n2026-03-12,08:30,7\n"
    assert times(imported(text)) == ["2026-03-12T08:30:00Z"]
    assert audited(text) == (1, NEWEST.replace(hour=8, minute=30))


def test_flat_json_knows_the_same_names():
    assert values(imported([{"measured_at": "2026-03-12T00:00:00Z", "steps": 7}])) == [7]


@pytest.mark.parametrize("time", ["2026-03-12", "20260312", "12 Mar 2026", "1773273600"])
def test_a_record_that_begins_like_a_footer_is_kept(time):
    part = imported(f"metric,time,value\nTotal energy,{time},2100\nTotal,,2100\n")
    assert (values(part), reasons(part)) == ([2100], [])


@pytest.mark.parametrize(
    ("header", "reason"),
    [("updated_at,steps", "unknown_format"), ("measured_at,recorded_at,steps", "ambiguous_column")],
)
def test_a_time_that_is_in_doubt_is_not_guessed(header, reason):
    part = imported(f"{header}\n{'2026-03-12,' * header.count(',')}7\n")
    assert (values(part), [each.reason for each in part.rejected]) == ([], [reason])
    assert "--mapping" in part.rejected[0].message


def test_an_import_of_the_first_release_keeps_its_rules():
    assert values(read(f"measured_at,steps\n{ROWS}", "import", zone="UTC")) == []


@pytest.mark.parametrize("hints", [{}, BY_CONTENT])
@pytest.mark.parametrize(
    "text",
    [
        "date,logged_at,steps\n04/13/2026,2026-04-14T07:00:00Z,7\n",
        "date,logged_at,steps\npending,2026-04-13T07:00:00Z,\n2026-04-13,2026-04-14T07:00:00Z,7\n",
        "Date,Day,steps\n04/13/2026,Monday,7\n",
        "event,date,steps\nUpdated on,2026-04-13,7\n",
        "Export date,Time zone\ndate,7d avg,steps\n2026-04-13,6,7\n",
        "date,steps,7d avg\n2026-04-13,7,6\nReport,Date\n",
    ],
)
def test_what_the_first_release_imported_gives_the_same_row(text, hints):
    part = read(text, "import", zone="UTC", hints=hints)
    assert (values(part), times(part)) == ([7], ["2026-04-13T00:00:00Z"])


@pytest.mark.parametrize("label", ["Download", "Updated on", "Total energy", "#12"])
def test_a_mapped_event_with_nothing_but_a_label_and_a_time_is_kept(label):
    mapping = 'paths = {timestamp = "at"}\nfixed = {metric = "visit"}\ntime = {format = "%d %m %Y"}'
    part = read(f"what,at,note\n{label},13 04 2026,\n", "mapped", zone="UTC", mapping=mapping)
    assert times(part) == ["2026-04-13T00:00:00Z"]


@pytest.mark.parametrize("ending", ["\ntotal_count,2\n", "\nTotalRows: 2\n", ",,,\n"])
def test_what_the_first_release_audited_is_still_readable(audited, ending):
    assert audited(f"date,steps\n{ROWS.rstrip()}{ending}") == (2, NEWEST)


def test_an_absent_column_with_a_unit_in_its_name_is_missing_or_optional():
    mapping = """
        paths = {timestamp = "date"}
        metrics = [
            {name = "steps", value = "steps"},
            {name = "body_fat", value = "Fat (pc)", optional = true},
            {name = "weight", value = "Weight (kg)"},
        ]
    """
    part = read("date,steps\n2026-03-12,7\n", "mapped", zone="UTC", mapping=mapping)
    assert (values(part), len(part.ignored)) == ([7], 1)
    assert reasons(part) == [(0, "missing_field", "Weight (kg)")]


LINES = ["2026-03-11,5", "2026-03-12,", "Average,6", "", "date,steps", '2026-03-13,"1\n2"', "# a"]


@given(st.lists(st.sampled_from(LINES), max_size=12), st.sampled_from(["\n", "\r\n"]), st.data())
def test_blocks_hold_the_same_rows_wherever_they_end(lines, newline, data):
    body = newline.join(["date,steps", "2026-03-10,1", *lines, ""]).encode()
    table = tables.find_table(body)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "_BLOCK_CHARACTERS", data.draw(st.integers(1, 80)))
        in_blocks = [list(row) for block in table.blocks(body) for row in zip(*block, strict=True)]
    assert in_blocks == list(map(table.cells, table.rows(body)))
