"""A dry run, a commit, a replay and a rebuild count alike, and leave the same watermarks."""

import json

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
