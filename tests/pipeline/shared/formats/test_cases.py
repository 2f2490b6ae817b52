"""Invented inputs in the shape of public bug reports against collector apps and their receivers."""

import gzip
import json

import pytest

from tests.harness import ROOT

CASES = ROOT / "tests/cases"
T = "2025-06-01T12:00:00Z"


def case(number):
    return next(CASES.glob(f"{number:02}_*"))


def brief(feed, *keys):
    return [
        (row["metric"], row["event_time_utc"][11:19], *map(row.get, keys)) for row in feed.rows()
    ]


def test_owntracks(site):
    feed = site.add_feed("--format", "owntracks")
    bodies = [
        case(1).read_bytes(),
        *case(2).read_bytes().splitlines(),
        case(4).read_bytes(),
        case(5).read_bytes(),
    ]
    assert {(each.status_code, each.text) for each in map(feed.post, bodies)} == {(200, "[]")}
    assert feed.times() == ["2025-06-01T11:50:00Z", T]
    assert [each["reason"] for each in feed.letters()] == ["implausible_time"] * 2


def test_traccars_three_forms_are_one_point_and_no_token_is_stored(site):
    feed = site.add_feed("--format", "osmand")
    for request in map(json.loads, case(7).read_text().splitlines()):
        url = f"{feed.url}/{feed.token}{request['target'][1:]}"
        response = site.http.post(
            url, content=request["body"], headers={"Content-Type": request["content_type"]}
        )
        assert (response.status_code, response.text) == (200, "")
    [row] = feed.rows()
    assert (row["event_time_utc"], row["attributes"]["battery"]) == (T, 50)
    assert row["attributes"]["speed"] == pytest.approx(5, abs=0.01)
    assert (
        site.http.get(f"{feed.url}?id={feed.token}&lat=1&lon=2&timestamp=1748779300").status_code
        == 200
    )
    assert len(feed.rows()) == 2
    stored = site.broker(lambda js: js.get_last_msg("LOG", "arrivals.log.bundle"))
    assert b"lat=1" in stored.data
    assert feed.token.encode() not in stored.data


def test_health_auto_exports_twelve_hour_clock_and_growing_total(site):
    feed = site.add_feed("--format", "health-auto-export")
    feed.send(case(11).read_bytes())
    clock = ["22:05:00", "05:05:00", "10:05:00", "17:05:00", "19:05:00"]
    assert brief(feed, "value") == [("heart_rate", time, 62 + n) for n, time in enumerate(clock)]
    for headers in ({}, {"automation_aggregation": "Days"}):
        feed = site.add_feed("--format", "health-auto-export")
        for body in case(12).read_bytes().splitlines():
            feed.send(body, **headers)
        assert brief(feed, "value", "bucket_seconds") == [
            ("steps", "22:00:00", 8150.5, 86400 if headers else None)
        ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("number", "keys", "expected"),
    [
        (8, ("lat", "lon"), [("location", "12:00:00", 10.5, 20.25), ("workout", "12:00:00", None, None), ("location", "12:00:10", 10.5004, 20.2503)]),
        (10, (), [("heart_rate", "12:00:00"), ("workout", "12:00:00"), ("heart_rate", "12:00:10"), ("location", "12:00:10")]),
        (14, ("value",), [("heart_rate", "12:00:00", 61), ("heart_rate", "12:05:00", 63)]),
        (15, ("value",), [("heart_rate", "12:00:00", 66)]),
        (17, ("lat", "lon"), [("location", "12:00:00", 10.5, -20.25), ("location", "12:01:00", -10.5, 20.25)]),
        (18, (), [("location", f"12:0{n}:00") for n in range(3)]),
    ],
)  # fmt: skip
def test_files(feed, tmp_path, number, keys, expected, pack):
    (tmp_path / "file").write_bytes(pack(case(number).read_bytes()))
    feed.do("import", tmp_path / "file")
    assert brief(feed, *keys) == expected


def test_a_repeated_hour_needs_a_zone_and_then_loses_nothing(site, feed):
    assert "--zone" in site.run("import", feed.feed, case(20), status=1).stdout
    feed.do("import", case(20), "--zone", "Europe/Berlin")
    clock = ["23:30:00", "00:00:00", "00:30:00", "01:00:00", "01:30:00", "02:00:00"]
    assert brief(feed, "value") == [("heart_rate", time, 55 - n) for n, time in enumerate(clock)]
