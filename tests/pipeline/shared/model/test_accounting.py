"""A dry run, a commit, a replay and a rebuild count alike, and leave the same watermarks."""

import json

import pytest

from tests.harness import sample, samples, stamp

OUTCOMES = ("new", "updated", "duplicate", "rejected", "ignored")


def counts(found):
    return [found[name] for name in OUTCOMES]


def written(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def test_records_behind_the_horizon_are_ignored_by_all_four(feed, tmp_path):
    feed.do("drop", "--before", "2026-01-01", "--yes")
    file = written(tmp_path / "old.jsonl", samples(5))
    assert counts(feed.do("import", file, "--dry-run")) == [0, 0, 0, 0, 5]
    assert counts(feed.do("import", file)) == [0, 0, 0, 0, 5]
    for command in ("replay", "rebuild"):
        feed.do(command)
        assert list(map(counts, feed.deliveries())) == [[0, 0, 0, 0, 5]]
        assert sum(day["ignored"] for day in feed.do("daily")) == 5


def test_a_dry_run_counts_as_the_import_does_across_parts_and_files(site, feed, tmp_path):
    feed.send(samples(10))
    site.wait()
    edits = [each | {"value": 500} for each in samples(3, start=20)]
    files = [
        written(tmp_path / "a.jsonl", [*samples(4500), *samples(100), sample(value="x")]),
        written(tmp_path / "b.jsonl", [*edits, *samples(7, start=4498)]),
    ]
    tried = feed.do("import", *files, "--dry-run", status=1)
    assert len(feed.rows()) == 10
    assert counts(tried) == counts(feed.do("import", *files, status=1)) == [4495, 3, 112, 1, 0]


def test_a_repeated_ping_stays_ignored_through_a_replay_and_a_rebuild(site):
    feed = site.add_feed("--format", "owntracks")
    ping = {"_type": "location", "t": "p", "lat": 52.5, "lon": 13.4, "tst": 1770000000}
    feed.send(ping)
    feed.send(ping)
    for command in ("replay", "rebuild"):
        feed.do(command)
        assert list(map(counts, feed.deliveries())) == [[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]


def test_what_was_counted_on_arrival_stands_after_a_drop(feed):
    feed.send(samples(5))
    feed.do("drop", "--before", "2026-01-01", "--yes")
    feed.do("rebuild")
    assert list(map(counts, feed.deliveries())) == [[5, 0, 0, 0, 0]]


def test_a_drop_leaves_the_watermarks_that_a_rebuild_does(site):
    feed = site.add_feed("--every", "1h")
    kept = stamp(minutes=1)
    feed.send([sample(stamp(minutes=30), 70, "weight"), sample(kept)])
    for before, newest in ((stamp(minutes=10), kept), (stamp(), None)):
        feed.do("drop", "--before", before, "--yes")
        dropped = feed.status()
        assert dropped["last_committed_event_time"] == newest
        assert dropped["state"] == ("fresh" if newest else "waiting")
        feed.do("rebuild")
        assert feed.status() == dropped


def agree(feed, expected):
    """Now and after a rebuild, by delivery and by day."""
    for _ in range(2):
        assert list(map(counts, feed.deliveries())) == expected
        days = map(counts, feed.do("daily"))
        assert list(map(sum, zip(*days, strict=True))) == list(
            map(sum, zip(*expected, strict=True))
        )
        feed.do("rebuild")


def test_misread_records_that_were_sent_again_are_new_once(site):
    feed = site.add_feed("--zone", "UTC")
    local = [sample(f"2026-03-0{day}T23:30:00") for day in (1, 2, 3)]
    feed.send(local)
    feed.do("feed set", "--zone", "Europe/Berlin")
    feed.send(local)
    assert feed.do("replay")["withdrawn"] == 3
    agree(feed, [[0, 0, 3, 0, 0], [3, 0, 0, 0, 0]])


@pytest.mark.parametrize("how", [(), ("--dead-letters",)])
@pytest.mark.parametrize("change", [{"value": 61}, {"source_record_id": "a", "deleted": True}])
def test_an_edit_that_a_replay_recovers_is_an_update(feed, how, change):
    first = sample("2026-03-01T10:00:00Z", source_record_id=change.get("source_record_id"))
    feed.send(first)
    feed.send(first | change | {"timestamp": "2026-03-01T10:00:00"})
    feed.do("feed set", "--zone", "UTC")
    feed.do("replay", *how)
    agree(feed, [[1, 0, 0, 0, 0], [0, 1, 0, 0, 0]])


def test_rows_that_outlive_an_undo_are_new_in_the_delivery_that_keeps_them(site, feed):
    first = feed.send(samples(4))
    site.wait()
    for _ in range(2):
        feed.send([*samples(2), *(each | {"value": 500} for each in samples(1, start=2))])
        site.wait()
    feed.do("undo", "--delivery", first)
    agree(feed, [[0, 0, 0, 0, 4], [3, 0, 0, 0, 0], [0, 0, 3, 0, 0]])


def test_a_days_counts_are_shown_even_if_that_day_has_not_come_in_the_new_zone(site):
    feed = site.add_feed("--zone", "+14:00")
    feed.send(samples(3))
    site.wait()
    feed.do("feed set", "--zone", "-12:00")
    assert sum(day["new"] for day in feed.do("daily")) == 3
