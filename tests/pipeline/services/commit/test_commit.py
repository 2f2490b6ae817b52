import csv
import hashlib
import io
import json

import pytest

from tests.harness import sample, samples, stamp

T = "2025-06-01T12:00:00Z"


def public_id(*parts):
    return hashlib.sha256(json.dumps(parts, separators=(",", ":")).encode()).hexdigest()


def counts(delivery):
    return [delivery[key] for key in ("new", "updated", "duplicate", "rejected", "ignored")]


def test_a_row_keeps_the_evidence_of_its_time(site, feed):
    feed.send(sample("2026-04-12T07:30:00.25+09:00", 61, unit="bpm", timezone="asia/tokyo"))
    [row] = feed.rows()
    assert row["id"] == public_id(feed.feed, "heart_rate", "2026-04-11T22:30:00.250000Z", 0)
    assert row["event_time_utc"] == "2026-04-11T22:30:00.250000Z"
    assert row["timestamp_raw"] == "2026-04-12T07:30:00.25+09:00"
    assert (row["source_utc_offset"], row["timezone"]) == ("+09:00", "Asia/Tokyo")
    [seen] = site.sql("SELECT * FROM public.observations WHERE feed = $1", feed.feed)
    assert list(seen) == list(row)
    assert seen["received_at"] <= seen["validated_at"] <= seen["committed_at"]


def test_whatever_tells_records_apart_is_in_the_id(feed):
    extras = [{"source_sequence": 2}, {"origin": 'a"b'}, {"workout": "w", "lat": 1.5, "lon": -2.25}]
    feed.send([sample(T, **extra) for extra in [*extras, {"source_record_id": "n"}]])
    start = feed.feed, "heart_rate", "2025-06-01T12:00:00.000000Z"
    assert {row["id"] for row in feed.rows()} == {
        public_id(*start, 2),
        public_id(*start, 0, ["origin", 'a"b']),
        public_id(*start, 0, ["workout", "w"], ["position", 1.5, -2.25]),
        public_id(feed.feed, "n"),
    }


def test_a_later_delivery_is_an_edit_and_a_repeat_changes_nothing(feed):
    for value in (1, 2, 1):
        feed.send(sample(T, value))
    before = feed.rows()
    feed.send(sample(T, 1))
    assert feed.rows() == before
    assert before[0]["value"] == 1
    deliveries = feed.deliveries()
    assert [counts(each)[:3] for each in deliveries] == [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]]
    assert before[0]["received_at"] == deliveries[0]["received_at"]


def test_an_edit_by_source_id_moves_the_row_and_a_delete_holds(feed):
    def version(timestamp, day):
        return sample(timestamp, day, source_record_id=7, updated_at=f"2025-09-0{day}T00:00:00Z")

    feed.send(version("2025-08-01T00:00:00Z", 1))
    assert feed.times() == ["2025-08-01T00:00:00Z"]
    feed.send(version("2024-02-01T00:00:00Z", 3))
    feed.send(version("2025-08-15T00:00:00Z", 2))
    assert feed.times() == ["2024-02-01T00:00:00Z"]
    assert feed.status()["last_committed_event_time"] == "2024-02-01T00:00:00Z"
    feed.send({"source_record_id": "7", "deleted": True})
    feed.send(version("2024-02-01T00:00:00Z", 3))
    assert feed.rows() == []
    assert feed.status()["last_committed_event_time"] is None


def test_any_plausible_date_finds_a_partition(feed):
    times = [f"{year}-12-31T23:59:59Z" for year in (1900, 1969, 1999, 2024, 2099)]
    feed.send([sample(time) for time in [*times, stamp(minutes=-4), stamp(hours=47)]])
    rows = feed.rows()
    assert [row["event_time_utc"] for row in rows if row["flags"]] == times
    assert [row["flags"] for row in rows] == [*[["late"]] * 4, [], [], ["future"]]


def test_three_bad_records_do_not_sink_the_other_497(site, feed):
    records = samples(500)
    records[3]["value"] = float("nan")
    records[250] |= {"timestamp": "yesterday", "password": "hunter2"}
    records[499]["origin"] = "a\x00b"
    body = json.dumps(records).encode()
    feed.send(body)
    assert len(feed.rows()) == 497
    assert counts(feed.deliveries()[0]) == [497, 0, 0, 3, 0]
    letters = feed.letters()
    assert [(each["record"], each["field"]) for each in letters] == [
        (4, "value"),
        (251, "timestamp"),
        (500, "origin"),
    ]
    assert {each["sha256"] for each in letters} == {hashlib.sha256(body).hexdigest()}
    shown = site.json("dead-letters", "show", letters[1]["id"])
    assert json.loads(shown["payload"]) == records[250] | {"password": "[redacted]"}
    stored = site.broker(lambda js: js.get_last_msg("DEAD", f"arrivals.dead.{feed.feed}"))
    assert json.loads(stored.data)["parser_version"] == "native/1.1"
    site.run("dead-letters", "dismiss", letters[0]["id"])
    assert feed.letters() == letters[1:]


@pytest.mark.parametrize(
    ("body", "reasons"),
    [(b"", ["empty_body"]), (b"null", ["null_body"]), (b" {} ", ["empty_object"]), (b"[]", [])],
)
def test_empty_bodies_are_acknowledged_and_named(feed, body, reasons):
    assert feed.post(body).status_code == 202
    assert [letter["reason"] for letter in feed.letters()] == reasons
    assert feed.deliveries()[0]["note"] == (None if reasons else "empty_batch")


def test_an_unknown_metric_commits_after_adding_it_and_replaying(site, feed):
    feed.send([sample(T, 2, "grip_strength", unit="kN"), sample(T)])
    [letter] = feed.letters()
    assert letter["reason"] == "unknown_metric"
    site.run("metric", "add", "grip_strength", "--unit", "kg")
    site.run("metric", "add", "grip_strength", "--unit", "g", status=2)
    feed.send(sample(stamp(), 2000, "grip_strength", unit="g"))
    feed.send(sample(T, 3, "mood"))
    site.run("metric", "add", "mood")
    report = feed.do("replay", "--dead-letters")
    assert (report["added"], report["rejected"]) == (1, 1)
    assert sorted(feed.values()) == [2, 3, 60]
    [again] = feed.letters()
    assert (again["id"], again["expires_at"]) == (letter["id"], letter["expires_at"])
    assert again["reason"] == "unknown_unit"
    assert counts(feed.deliveries()[2]) == [1, 0, 0, 0, 0]


def test_owntracks_repeats_pings_and_impossible_times(site):
    feed = site.add_feed("--format", "owntracks")
    fix = {"_type": "location", "lat": 10.5, "lon": 20.25, "tst": 1748779200, "batt": 80}
    bodies = [
        b"",
        fix | {"created_at": 1748779201},
        fix | {"created_at": 1748779201},
        fix | {"created_at": 1748780100, "batt": 79, "t": "p"},
        fix | {"lat": 10.49, "tst": 1748778600, "vel": 36},
        {"_type": "lwt", "tst": "1748779300"},
        fix | {"tst": 770472000},
        fix | {"tst": 1129464000, "created_at": 1748779205},
    ]
    for body in bodies:
        response = feed.post(body)
        assert (response.status_code, response.text) == (200, "[]")
    assert [(row["event_time_utc"], row["attributes"]) for row in feed.rows()] == [
        ("2025-06-01T11:50:00Z", {"battery": 80, "speed": 10}),
        (T, {"battery": 80}),
    ]
    assert [counts(each).index(1) for each in feed.deliveries()] == [4, 0, 2, 4, 0, 4, 3, 3]
    assert [each["reason"] for each in feed.letters()] == ["implausible_time"] * 2
    assert feed.status()["last_committed_event_time"] == T


def test_csv_export_keeps_a_formula_as_text(site, feed):
    feed.send(sample(T, -1.5, origin="=1+1", attributes={"a": "b,c"}))
    site.wait()
    [row] = csv.DictReader(io.StringIO(site.run("export", feed.feed, "--format", "csv").stdout))
    assert (row["origin"], row["value"], row["event_time_utc"]) == ("'=1+1", "-1.5", T)
    assert json.loads(row["attributes"]) == {"a": "b,c"}


def test_a_record_deleted_twice_and_sent_again_has_one_row(site, feed):
    for metric in ("heart_rate", "heart_rate", "steps"):
        feed.send({"metric": metric, "source_record_id": "a", "deleted": True})
        site.wait()
    feed.send(sample(value=7, source_record_id="a"))
    assert feed.values() == [7]
    held = "SELECT FROM observation_detail WHERE feed = $1"
    assert len(site.sql(held, feed.feed)) == 1


@pytest.mark.parametrize("with_ids", [False, True])
def test_long_batches_that_overlap_touch_only_their_own_rows(feed, with_ids):
    expected = {}
    everything = samples(600)
    for value, (numbers, new) in enumerate([
        (range(300), 300), (range(300), 0), (range(200, 500), 200), (range(0, 600, 3), 33),
        ([n for n in range(400) if n != 250], 0),
    ]):  # fmt: skip
        named = {n: {"source_record_id": str(n)} if with_ids else {} for n in numbers}
        feed.send([everything[n] | {"value": value // 2} | named[n] for n in numbers])
        expected |= dict.fromkeys(numbers, value // 2)
        assert feed.values() == [expected[n] for n in sorted(expected)]
        assert feed.deliveries()[-1]["new"] == new
    feed.do("undo", "--delivery", feed.deliveries()[-1]["id"])
    assert feed.values()[:400] == [int(n >= 200 or n % 3 == 0) for n in range(400)]


@pytest.mark.parametrize("year", [1900, 1969, 2038, 2099])
def test_a_repeat_is_found_to_the_microsecond(feed, year):
    records = [sample(f"{year}-12-30T23:59:59.{n:06}Z") for n in range(999_880, 1_000_000)]
    for _ in range(2):
        feed.send(records)
    assert counts(feed.deliveries()[-1]) == [0, 0, 120, 0, 0]
