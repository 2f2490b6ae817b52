"""A release's log means today what it meant then, corrections included."""

import shutil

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


def test_what_the_release_kept_only_in_its_database_outlives_that_after_an_upgrade(stopped):
    def listed(site):
        keys = {"alert": "id", "connector": "feed", "archive": "archive"}
        return {kind: [e[key] for e in site.json(kind, "list")] for kind, key in keys.items()}

    with stopped() as site:
        with site.up():
            site.wait()
            before = listed(site)
        shutil.rmtree(site.home / "postgres")
        with site.up():
            site.wait()
            assert listed(site) == before and all(before.values())
            grant = site.expected["grant"]["feed"]
            site.provider.data = lambda _: (200, [])
            assert site.json("connector", "probe", grant)["state"] == "ok"
            assert site.json("recover", status=1)["cause"] == "history_missing"
