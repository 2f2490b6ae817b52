"""Stores that change under services that go on running."""

import asyncio
import shutil

import pytest

from arrivals.shared.base.errors import Mismatch
from arrivals.shared.broker.access import Access
from arrivals.shared.instance import pairing
from arrivals.shared.store import database
from tests.faults.disks import fill, make_room, small_disk
from tests.harness import sample, samples, stamp, stop, until


def swap_broker(parts, change):
    parts.stop_server(parts.nats)
    change(parts.home / "nats" / "jetstream")
    parts.start_server(parts.nats)


def test_services_that_outlive_their_broker_read_by_the_right_settings(parts, tmp_path):
    parts.start("receipt", "validation")
    commit = parts.start("commit")
    erased = parts.add_feed()
    parts.wait()
    stop(commit)
    erased.send(samples(3))
    until(lambda: parts.broker(lambda js: js.stream_info("VALID")).state.messages)
    swap_broker(parts, lambda store: parts.copy(store, tmp_path / "older"))
    parts.start("commit")
    parts.run("erase", erased.person, "--yes")
    for _ in range(20):  # so that the settings lie beyond the older log's end
        parts.broker(lambda js: js.publish("arrivals.in.no.one", b"[]"))
    parts.run("erase", "no", "--yes")
    feed = parts.add_feed("--zone", "Asia/Tokyo")
    until(lambda: feed.post(sample("2026-01-01T09:00:00")).is_success)
    until(
        lambda: (
            len(parts.sql("SELECT FROM broker_copy WHERE strpos(subject, $1) > 0", feed.feed)) == 2
        )
    )

    swap_broker(parts, lambda store: shutil.rmtree(store) or parts.copy(tmp_path / "older", store))
    assert {each.post(sample()).status_code for each in (feed, erased)} == {503}
    until(lambda: parts.sql("SELECT FROM instance WHERE mismatch IS NOT NULL"))
    parts.run("recover", "--yes")
    until(lambda: feed.post(sample("2026-01-02T09:00:00")).is_success)
    assert feed.times() == ["2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"]
    assert [each["feed"] for each in parts.json("feed", "list")] == [feed.feed]


def test_a_beat_that_wakes_late_does_not_set_the_broker_back(parts, monkeypatch):
    update, url = Access.update, parts.instance.database_url

    async def beat(client):
        async with database.connect(url) as opened:
            await pairing.beat(opened, client)

    async def overtaken(js):
        async def late(self, *arguments, **options):
            monkeypatch.setattr(Access, "update", update)
            for _ in range(5):
                await beat(js._nc)
            return await update(self, *arguments, **options)

        monkeypatch.setattr(Access, "update", late)
        await beat(js._nc)
        await beat(js._nc)

    parts.broker(overtaken)
    assert parts.json("recover")["cause"] is None
    parts.sql("UPDATE instance SET beat = beat + 2")
    with pytest.raises(Mismatch):
        parts.broker(lambda js: asyncio.wait_for(beat(js._nc), 10))


def test_a_backup_that_lacks_trimmed_rows_replaces_nothing(parts, tmp_path):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    parts.run("backup", tmp_path / "early")
    feed.send(samples(3))
    parts.wait()
    parts.run("trim-log", "--before", stamp(), "--yes")
    parts.sql("UPDATE instance SET missing = 'some'")
    refused = parts.run("recover", "--from", tmp_path / "early", "--yes", status=2)
    assert "this backup lacks" in refused.stderr
    assert len(feed.rows()) == 3


def test_a_full_temporary_folder_shows_until_it_has_room(parts, tmp_path):
    with small_disk(tmp_path / "spool", 20) as folder:
        parts.start("receipt", "validation", "commit", TMPDIR=str(folder))
        feed = parts.add_feed()
        feed.send(samples(9000))
        until(lambda: fill(folder) or feed.post(samples(9000)).status_code == 503)
        feed.send(sample())
        assert "for a large body" in parts.run("status", status=None).stderr
        make_room(folder)
        until(lambda: "not_storing" not in parts.run("status", status=None).stderr)


def test_a_read_only_database_shows_what_waits_and_can_be_backed_up(parts, tmp_path):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    parts.wait()
    parts.sql("ALTER SYSTEM SET default_transaction_read_only = on")
    parts.sql("SELECT pg_reload_conf()")
    feed.send(sample())
    until(lambda: "FAIL commit: running, with" in parts.run("doctor", status=1).stdout)
    parts.run("backup", tmp_path / "backup")
