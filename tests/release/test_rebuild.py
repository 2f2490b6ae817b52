"""A release's log means today what it meant then, corrections included."""

from tests.release import reading
from tests.release.comparing import PROCESSING_TIMES, assert_same, assert_same_rows

_MAY_CHANGE = (*PROCESSING_TIMES, "parser_version", "detail")


def test_a_rebuild_changes_no_row(opened):
    report = opened.json("rebuild")
    assert [report[each] for each in ("added", "changed", "withdrawn", "recovered")] == [0] * 4
    assert_same_rows(opened, opened.expected["rows"])
    assert_same(reading.letters(opened), opened.expected["letters"], _MAY_CHANGE)


def test_a_rebuild_fills_an_empty_database_with_all_that_was_not_trimmed(empty):
    trimmed = empty.expected["trimmed_rows"]
    rows = {
        feed: [row for row in rows if row["id"] not in trimmed]
        for feed, rows in empty.expected["rows"].items()
    }
    empty.unpack()
    with empty.servers():
        empty.run("rebuild")
        assert {each["feed"] for each in empty.json("feed", "list")} == rows.keys()
        assert_same_rows(empty, rows)
