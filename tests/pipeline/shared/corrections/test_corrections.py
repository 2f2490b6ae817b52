import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import sample, samples, stable, stamp, until

T = "2025-06-01T12:00:00Z"


def effect(report):
    return [report[key] for key in ("added", "changed", "withdrawn", "rejected")]


@pytest.fixture
def mapping(tmp_path):
    def write(value="value", more=""):
        path = tmp_path / "mapping.toml"
        path.write_text(f'[paths]\ntimestamp="t"\nvalue="{value}"\n[fixed]\nmetric="steps"\n{more}')
        return path

    return write


def test_a_zone_repairs_dead_letters_and_another_moves_the_rows(feed):
    feed.send([sample(f"2025-06-01T{hour:02}:00:00", hour) for hour in range(12)])
    [letter] = feed.letters()
    assert (letter["reason"], letter["count"]) == ("missing_zone", 12)
    feed.do("feed set", "--zone", "Europe/Berlin")
    assert feed.rows() == []
    assert effect(feed.do("replay", "--dead-letters")) == [12, 0, 0, 0]
    assert (feed.letters(), feed.status()["cause"]) == ([], "only_old")
    before = feed.rows()
    assert before[2]["event_time_utc"] == "2025-06-01T00:00:00Z"
    assert before[0]["received_at"] == letter["received_at"]

    feed.do("feed set", "--zone", "Europe/London")
    dry = feed.do("replay", "--dry-run")
    assert effect(dry) == [0, 12, 0, 0]
    assert dry["feeds"][0]["examples"][0]["kind"] == "changed"
    assert feed.rows() == before
    assert effect(feed.do("replay")) == [0, 12, 0, 0]
    after = feed.rows()
    assert [row["value"] for row in after] == list(range(12))
    assert after[1]["event_time_utc"] == "2025-06-01T00:00:00Z"
    assert effect(feed.do("replay")) == [0, 0, 0, 0]
    assert feed.rows() == after
    assert feed.status()["new_today"] == 12


def test_a_replay_with_a_wrong_zone_is_named_as_such(site):
    feed = site.add_feed("--zone", "Asia/Tokyo")
    for minutes in (540, 541):
        feed.send(sample(stamp(minutes=-minutes).removesuffix("Z")))
    for zone, cause in (("UTC", "only_future"), ("Asia/Tokyo", None)):
        feed.do("feed set", "--zone", zone)
        feed.do("replay")
        now = feed.status()
        assert now["cause"] == cause
        assert cause is None or "Deliveries since: 2 only_future" in now["evidence"]


def test_after_an_undo_the_repeat_is_the_last_fresh_data(feed):
    record = sample()
    first = feed.send(record)
    feed.send(record)
    feed.do("undo", "--delivery", first)
    now = feed.status()
    assert now["fresh_at"] == now["received_at"]


@pytest.mark.parametrize(("hours", "cause"), [(-9, "future_records"), (50, "old_records")])
@pytest.mark.parametrize("mend", ["undo", "repair-time"])
def test_the_audit_forgets_wrong_times_that_were_mended(site, mend, hours, cause):
    def found():
        return [each["cause"] for each in feed.do("audit", status=None)]

    feed = site.add_feed("--zone", "UTC")
    feed.send(sample(stamp(hours=hours).removesuffix("Z")), Arrivals_Batch="wrong")
    site.wait()
    assert found() == [cause]
    zone = ["--zone", "Asia/Tokyo" if hours < 0 else "Pacific/Honolulu"]
    feed.do(mend, "--batch", "wrong", *zone * (mend != "undo"))
    assert found() == []


def test_the_audits_advice_mends_local_time_that_was_sent_as_utc(site, feed):
    feed.send(sample(stamp(hours=-9)))
    site.wait()
    [found] = feed.do("audit", status=1)
    advice = found["evidence"].partition("use: arrivals ")[2].replace("ZONE", "Asia/Tokyo")
    assert site.json(*advice.split())["changed"] == 1
    assert feed.do("audit") == []


def test_after_an_undo_an_old_repeat_counts_once_in_the_evidence(feed):
    first = feed.send(sample(T))
    for _ in range(2):
        feed.send(sample(T))
    feed.do("undo", "--delivery", first)
    counted = re.findall(r"\d+ only_\w+", feed.status()["evidence"])
    assert sorted(counted) == ["1 only_duplicates", "1 only_old"]


def test_replaying_dead_letters_leaves_accepted_records_alone(site):
    feed = site.add_feed("--zone", "Asia/Tokyo")
    feed.send([sample("2025-06-01T09:00:00", 1), sample("2025-06-01T10:00:00", 2, "alertness")])
    site.run("metric", "add", "alertness")
    feed.do("feed set", "--zone", "UTC")
    assert effect(feed.do("replay", "--dead-letters")) == [1, 0, 0, 0]
    assert feed.times() == ["2025-06-01T00:00:00Z", "2025-06-01T10:00:00Z"]


def test_a_new_mapping_loses_no_older_rows_unless_told_to(site, mapping):
    feed = site.add_feed("--mapping", mapping())
    feed.send({"t": T, "value": 1})
    feed.send({"t": "2025-06-02T12:00:00Z", "val": 2})
    site.wait()
    [group] = feed.do("dead-letters drift")
    assert group["change"].startswith("`value` is missing since ")
    assert group["change"].endswith("; new field `val`")
    tried = site.json("mapping", "try", mapping("val"), "--dead-letters", feed.feed)
    assert [each["value"] for each in tried["observations"]] == [2]
    assert feed.do("feed set", "--mapping", mapping("val"))["parser_version"] == "mapped/2.2"
    report = feed.do("replay")
    assert (effect(report), report["kept"]) == ([1, 0, 0, 0], 1)
    assert (feed.values(), feed.letters()) == ([1, 2], [])
    feed.do("rebuild")
    assert feed.values() == [1, 2]
    assert effect(feed.do("replay", "--withdraw")) == [0, 0, 1, 1]
    assert (feed.values(), len(feed.letters())) == ([2], 1)


def test_an_expired_letter_is_still_repaired_from_the_log(site, feed):
    feed.send(sample("2025-06-01T12:00:00"))
    [letter] = feed.letters()
    site.sql("DELETE FROM dead_letter WHERE id = $1", letter["id"])
    site.broker(lambda js: js.purge_stream("DEAD", subject=f"arrivals.dead.{feed.feed}"))
    feed.do("feed set", "--zone", "UTC")
    feed.do("replay", "--dead-letters")
    assert feed.times() == [T]


def test_replay_selects_by_subject_receipt_batch_and_parser_version(site):
    first, second = (site.add_feed(name=f"selective.{name}") for name in ("a", "b"))
    first.send(sample(T), Arrivals_Batch="x")
    between = stamp()
    first.do("feed set", "--zone", "UTC")
    first.send(sample())
    first.send(sample(), Arrivals_Batch="x")
    second.send(sample())

    def chosen(*arguments):
        return site.json("replay", *arguments, "--dry-run")["deliveries"]

    assert chosen("arrivals.in.selective.*") == chosen("selective.>") == 4
    assert chosen("selective.a", "--since", between) == 2
    assert chosen("selective.*", "--until", between) == 1
    assert chosen("selective.a", "--batch", "x") == 2
    assert chosen("selective.*", "--parser-version", "native/1.1") == 2
    site.run("replay", "nobody.*", status=2)


def test_repair_time_by_the_original_offset(site, mapping):
    feed = site.add_feed("--mapping", mapping(more='[time]\nzone="+03:00"\nignore_offset=true'))
    feed.send({"t": "2026-04-12T07:30:00+09:00", "value": 1}, Arrivals_Batch="tokyo-arrival")
    just_now = datetime.now(UTC).replace(microsecond=0)
    in_tokyo = (just_now + timedelta(hours=9)).strftime("%Y-%m-%dT%H:%M:%S+09:00")
    feed.send({"t": in_tokyo, "value": 2}, Arrivals_Batch="tokyo-arrival")
    assert feed.times()[0] == "2026-04-12T04:30:00Z"
    assert (feed.rows()[1]["flags"], feed.status()["state"]) == (["future"], "waiting")
    report = feed.do("repair-time", "--batch", "tokyo-arrival", "--use-original-offset")
    assert effect(report) == [0, 2, 0, 0]
    assert feed.times() == ["2026-04-11T22:30:00Z", stamp(just_now)]
    assert (feed.rows()[1]["flags"], feed.status()["state"]) == ([], "fresh")
    assert feed.status()["last_committed_event_time"] == stamp(just_now)
    assert effect(feed.do("replay")) == [0, 0, 0, 0]
    versions = feed.do("provenance", "--at", "2026-04-11T22:30:00Z")["versions"]
    assert [(each["state"], each["event_time_utc"], each["correction"]) for each in versions] == [
        ("corrected", "2026-04-12T04:30:00Z", None),
        ("current", "2026-04-11T22:30:00Z", "time_repair"),
    ]


def test_an_hourly_series_shifts_by_an_hour_without_colliding(site):
    feed = site.add_feed("--zone", "+02:00")
    for hour in range(10):
        feed.send(sample(f"2025-06-01T{hour + 10}:00:00", hour), Arrivals_Batch="b")
    refusal = site.run(
        "repair-time", feed.feed, "--to", "2025-06-01T12:00", "--zone", "+01:00", status=1
    )
    assert "--merge" in refusal.stderr
    assert effect(feed.do("repair-time", "--batch", "b", "--zone", "+01:00")) == [0, 10, 0, 0]
    assert [(row["event_time_utc"][11:13], row["value"]) for row in feed.rows()] == [
        (f"{hour + 9:02}", hour) for hour in range(10)
    ]


def test_repairs_resolve_or_report_daylight_saving_hours(site):
    feed = site.add_feed("--zone", "UTC")
    walls = ["2025-03-30T02:30:00", "2025-10-26T02:30:00", "2025-10-26T09:00:00"]
    feed.send([sample(wall, value) for value, wall in enumerate(walls)], Arrivals_Batch="b")
    offsets = ["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"]
    feed.send([sample(each, 5) for each in offsets], Arrivals_Batch="b")
    report = feed.do("repair-time", "--batch", "b", "--zone", "Europe/Berlin")
    assert (effect(report), report["kept"]) == ([0, 3, 0, 0], 2)
    assert len(feed.rows()) == 5
    site.run("repair-time", feed.feed, "--batch", "b", "--zone", "Asia/Tokyo", status=1)


def test_a_neighbour_that_moves_onto_a_kept_row_is_not_merged_with_it(site):
    feed = site.add_feed("--zone", "UTC")
    for hours in ((0, 1, 2), (3, 4, 5)):
        feed.send([sample(f"2026-03-29T0{hour}:30:00", hour) for hour in hours])
    feed.do("feed set", "--zone", "Europe/Berlin")
    assert (feed.do("replay")["withdrawn"], feed.do("rebuild")["changed"]) == (0, 0)
    assert sorted(feed.values()) == [0, 1, 2, 3, 4, 5]


def test_an_edit_or_deletion_by_id_is_not_reported_as_records_that_share_a_time(feed):
    feed.send([sample(T, 1, source_record_id="gone"), sample(T, 2, source_record_id="edited")])
    later = {"timestamp": "2025-06-01T12:00:00", "updated_at": "2030-01-01T00:00:00"}
    feed.send(
        [
            {"source_record_id": "gone", "deleted": True, **later},
            sample(value=3, source_record_id="edited", **later),
        ]
    )
    assert sorted(feed.values()) == [1, 2]
    feed.do("feed set", "--zone", "UTC")
    said = feed.site.run("replay", feed.feed).stdout
    assert "1 withdrawn" in said and "share one time" not in said
    assert feed.values() == [3]


def test_undo_brings_back_what_was_replaced(feed):
    first = feed.send([sample(T, 1), sample(T, 10, source_record_id="r")])
    before = stable(feed.rows())
    edit = [sample(T, 2), sample("2024-01-01T00:00:00Z", 20, source_record_id="r"), sample()]
    second = feed.send(edit, Arrivals_Batch="oops")
    feed.send({"source_record_id": "r", "deleted": True}, Arrivals_Batch="oops")
    assert feed.values() == [2, 60]
    assert effect(feed.do("undo", "--batch", "oops")) == [1, 1, 1, 0]
    assert stable(feed.rows()) == before
    assert feed.status()["last_committed_event_time"] == T
    versions = feed.do("provenance", "r")["versions"]
    assert [(each["delivery"], each["state"], each["value"]) for each in versions[:2]] == [
        (first, "current", 10),
        (second, "undone", 20),
    ]
    feed.do("replay")
    assert stable(feed.rows()) == before
    feed.site.run("undo", feed.feed, status=2)


def test_rebuild_mends_rows_while_ingestion_goes_on(site, feed):
    feed.send(samples(20_000))
    site.wait()
    series = "(SELECT s.id FROM series s JOIN feed f ON f.id = feed_id WHERE name = $1)"
    site.sql(
        f"UPDATE observation SET value = -1 WHERE record = 7 AND series_id = {series}", feed.feed
    )
    count = "SELECT count(*) FROM public.observations WHERE feed = $1"
    rebuilding = site.spawn("rebuild", feed.feed)
    edits = 0
    while rebuilding.poll() is None:
        feed.send([*samples(1, 20_000 + edits), samples(1, edits + 10)[0] | {"value": 500}])
        edits += 1
        assert site.sql(count, feed.feed)[0]["count"] >= 20_000
    assert rebuilding.returncode == 0
    expected = [500 if 10 <= n < edits + 10 else n % 97 for n in range(20_000 + edits)]
    assert feed.values() == expected


def test_rebuild_fills_an_empty_database_and_refuses_when_the_log_has_lost_data(parts):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed("--zone", "UTC", "--every", "1h")
    feed.send([sample("2025-06-01T12:00:00"), {"metric": "steps"}])
    undone = feed.send(sample(T, 1))
    feed.send(samples(20_000))
    feed.do("undo", "--delivery", undone)
    feed.do("repair-time", "--from", "2025-06-01", "--zone", "+02:00")
    before, letters = stable(feed.rows()), [each["id"] for each in feed.letters()]
    parts.sql("DROP SCHEMA arrivals CASCADE")
    assert parts.json("rebuild")["recovered"] == 3
    assert stable(feed.rows()) == before
    assert [each["id"] for each in feed.letters()] == letters

    [first] = parts.sql("SELECT min(position) FROM delivery")
    parts.broker(lambda js: js.delete_msg("LOG", first["min"]))
    assert "no longer holds" in parts.run("rebuild", status=1).stderr
    assert parts.json("rebuild", "--keep-lost")["missing"] == 1
    assert stable(feed.rows()) == before


def test_a_replay_survives_the_death_of_the_command_and_the_service(parts):
    parts.start("receipt", "validation")
    commit = parts.start("commit")
    feed = parts.add_feed("--zone", "UTC")
    records = [each | {"timestamp": each["timestamp"][:-1]} for each in samples(60_000)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(feed.send, [json.dumps(records[n::12]) for n in range(12)]))
    feed.do("feed set", "--zone", "+01:00")
    command = parts.spawn("replay", feed.feed)
    busy = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2"
    until(lambda: parts.sql(busy))
    commit.kill()
    command.kill()
    parts.start("commit")
    parts.wait()
    query = "SELECT count(*), min(event_time_utc)::text FROM public.observations"
    assert parts.sql(query) == [{"count": 60_000, "min": "2025-02-28 23:00:00+00"}]
