import asyncio
import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from arrivals.schemas.log import Delivery
from arrivals.services.cli.local.postgres import find_programs
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import connection
from arrivals.shared.broker.log import Log
from arrivals.shared.retention import erasure, trimming
from arrivals.shared.store import database, removal
from tests.harness import sample, samples, stable, stamp, until

MARKER = "Zq9Xv7Kj3Wm5Pb1Y"
IDS = DeliveryIds()


def with_servers(site, action):
    async def run():
        async with (
            connection.connect(site.instance.nats_url) as client,
            database.connect(site.instance.database_url) as opened,
        ):
            return await action(Log(client), opened)

    return asyncio.run(run())


def bundle(site, *sent):
    deliveries = [Delivery(IDS.next(), feed.feed, json.dumps(body).encode()) for feed, body in sent]
    with_servers(site, lambda log, _: log.append_deliveries(deliveries))
    return [each.id.hex() for each in deliveries]


def marked_files(site):
    def is_marked(path):
        return path.is_file() and MARKER.encode() in path.read_bytes()

    return [path for path in (site.home / "nats").rglob("*") if is_marked(path)]


def dump(site):
    command = [find_programs() / "pg_dump", site.instance.database_url]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def test_an_erased_person_is_nowhere_and_the_others_are_unchanged(parts):
    parts.start("receipt", "validation", "commit", "derive", "board")
    ana, ben = (
        parts.add_feed(name="ana.data"),
        parts.add_feed("--zone", "Asia/Tokyo", name="anabel.data"),
    )
    marked = [sample(workout=MARKER, attributes={"note": MARKER}), sample(value=MARKER)]
    bundle(parts, (ben, sample("2025-01-01T09:00:00", 1)), (ana, marked), (ben, sample(value=None)))
    *_, undone = bundle(parts, (ana, marked), (ben, sample(value=2)))
    ben.do("undo", "--delivery", undone)
    ben.do("feed set", "--zone", "UTC")
    for _ in range(24):  # so that the first block of the log is full, and compressed
        ben.send(
            sample(value=3, attributes={"n": 1}, timestamp="2025-02-02T00:00:00Z")
            | {"pad": os.urandom(200_000).hex()}
        )
    ana.send(samples(9000, origin=MARKER), Arrivals_Batch=MARKER)
    parts.broker(lambda js: js.publish(ana.subject, json.dumps(marked).encode()))
    before, letters, token = stable(ben.rows()), ben.letters(), ana.read_token
    until(lambda: parts.sql("SELECT FROM workout"))
    assert marked_files(parts) and MARKER in dump(parts)

    assert "--yes" in parts.run("erase", "ana", status=2).stderr
    assert parts.json("erase", "ana", "--yes")["deliveries"] == 4
    assert marked_files(parts) == []
    assert MARKER not in dump(parts) and ana.feed not in dump(parts)
    assert ana.post(sample()).status_code == parts.read("/v1/feeds", token).status_code == 401
    assert ben.letters() == letters
    assert not [each for each in parts.json("audit", status=None) if "lacks" in each["cause"]]
    parts.run("rebuild")
    assert stable(ben.rows()) == before
    parts.sql("TRUNCATE observation, delivery, correction, dead_letter, feed_day")
    parts.run("rebuild")
    assert stable(ben.rows()) == before
    assert [each["feed"] for each in parts.json("status", status=None)] == [ben.feed]


def test_the_others_survive_a_crash_at_any_step_of_an_erasure(parts, monkeypatch):
    parts.start("validation", "commit")
    ben, remove, expected = parts.add_feed(), erasure.remove, []
    for step in range(6):
        gone, left = parts.add_feed(), [step]
        for _ in range(2):
            expected.append(len(expected))
            bundle(
                parts,
                (gone, sample(origin=MARKER)),
                (ben, sample(stamp(hours=99 - expected[-1]), expected[-1])),
            )

        async def crashing(*arguments, left=left, **options):
            """Before and after each deletion, which is also after and before each append."""
            for action in (lambda: remove(*arguments, **options), lambda: asyncio.sleep(0)):
                left[0] -= 1
                if left[0] < 0:
                    raise SystemError
                await action()

        with monkeypatch.context() as patch, pytest.raises(SystemError):
            patch.setattr(erasure, "remove", crashing)
            parts.run("erase", gone.person, "--yes")
        assert "erase" in parts.run("rebuild", status=1).stderr
        assert ben.do("replay", "--dry-run")["missing"] == 0
        parts.run("erase", gone.person, "--yes")
    parts.sql("TRUNCATE observation, delivery")
    parts.run("rebuild")
    assert ben.values() == expected and marked_files(parts) == []


def test_dropped_rows_stay_dropped(parts):
    parts.start("receipt", "validation", "commit")
    feed, other = parts.add_feed(), parts.add_feed()
    old = [
        sample("2020-05-01T00:00:00Z", 1),
        sample("2020-06-01T00:00:00Z", 2, source_record_id="a"),
    ]
    for each in (feed, other):
        each.send([*old, sample("2021-01-01T00:00:00Z", 3)])
    before = ("--before", "2021-01-01")
    assert feed.do("drop", *before, "--dry-run")["rows"] == {feed.feed: 2}
    parts.run("drop", feed.feed, *before, status=2)
    assert feed.values() == [1, 2, 3]
    assert feed.do("drop", *before, "--yes")["partitions"] == 0
    feed.send(old)
    assert feed.deliveries()[-1]["ignored"] == 1
    for year in (2022, 2020):
        feed.send(sample(f"{year}-02-02T00:00:00Z", 4, source_record_id="moves"))
    feed.do("feed set", "--zone", "UTC")
    for command in (["replay", ">"], ["rebuild"]):
        parts.run(*command)
        assert (feed.values(), other.values()) == ([3], [1, 2, 3])
    assert parts.json("drop", ">", *before, "--yes")["partitions"] == 1
    assert other.values() == [3]


def test_trimming_takes_only_what_is_committed_and_keeps_the_rows(parts):
    parts.start("receipt", "validation")
    commit, feed = parts.start("commit"), parts.add_feed()
    feed.send(samples(9000))
    feed.send(sample(value=100))
    parts.wait()
    commit.kill()
    feed.send(samples(9000, 9000))
    before = ("--before", stamp())
    for option in ("--dry-run", "--yes"):
        done = parts.json("trim-log", *before, option)
        assert (done["deliveries"], done["stopped_at_uncommitted"]) == ({feed.feed: 2}, True)
    later = datetime.now(UTC) + timedelta(days=3)
    done = with_servers(parts, lambda *both: trimming.trim(*both, later, dry_run=False, now=later))
    assert (done.deliveries, done.objects) == ({}, 1)
    parts.start("commit")
    rows = stable(feed.rows())
    parts.run("rebuild")
    assert stable(feed.rows()) == rows and len(rows) == 18_001
    assert not [each for each in parts.json("audit", status=None) if "lacks" in each["cause"]]


def test_a_full_log_can_be_trimmed_and_undo_spares_the_rows_that_it_left(parts):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    first = feed.send(samples(3000))
    parts.wait()
    parts.environment["ARRIVALS_LOG_LIMIT"] = "10kB"
    assert "too much for its new limit" in parts.run("migrate", status=2).stderr

    async def fill(js):
        info = await js.stream_info("LOG")
        await js.update_stream(info.config.evolve(max_bytes=info.state.bytes + 10))

    parts.broker(fill)
    assert feed.post(sample()).status_code == 503
    assert parts.json("trim-log", "--before", stamp(), "--yes")["deliveries"] == {feed.feed: 1}
    again, apart = feed.send(samples(5)), feed.send(sample())
    for delivery in (first, again):
        assert "trimmed" in parts.run("undo", feed.feed, "--delivery", delivery, status=2).stderr
    feed.do("undo", "--delivery", apart)
    parts.run("rebuild")
    assert len(feed.rows()) == 3000


def test_an_upload_that_outlasts_an_erasure_is_refused(parts):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()

    def slowly():
        yield b"["
        parts.run("erase", feed.person, "--yes")
        yield json.dumps(sample()).encode() + b"]"

    assert not feed.post(slowly()).is_success
    parts.wait()
    assert not parts.sql("SELECT FROM feed")


def test_a_tombstone_that_lands_during_a_drop_blocks_nothing(site, feed):
    old = sample("2020-06-01T00:00:00Z", source_record_id="old")
    feed.send(old | {"source_record_id": "other"})
    feed.do("drop", "--before", "2021-01-01", "--yes")

    class Interrupted:
        def __init__(self, connection):
            self.connection = connection

        def __getattr__(self, name):
            return getattr(self.connection, name)

        async def execute(self, query, *arguments):
            if query.startswith("DELETE FROM source_record"):
                await asyncio.to_thread(lambda: (feed.send(old), site.wait()))
            return await self.connection.execute(query, *arguments)

    async def drop():
        async with database.connect(site.instance.database_url) as connection:
            before = datetime(2021, 1, 1, tzinfo=UTC)
            await removal.drop_old(Interrupted(connection), feed.feed, before, now=utc_now())

    asyncio.run(drop())
    feed.send([old, sample(value=1)])
    assert (feed.values(), len(feed.deliveries())) == ([1], 3)
