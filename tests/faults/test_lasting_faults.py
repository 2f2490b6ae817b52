import asyncio
from contextlib import ExitStack

import pytest

from arrivals.shared.store import database
from tests.faults.outages import Outages, on_small_disks
from tests.faults.surfaces import Surfaces
from tests.harness import Parts, sample, samples, until


@pytest.mark.timeout(400)
@pytest.mark.parametrize("third", range(3))
def test_every_lasting_fault_is_told_once_and_nothing_stays_green(tmp_path, inbox, third):
    with on_small_disks(tmp_path / "home") as parts, ExitStack() as stack:
        storm = Outages(parts, stack, inbox, seed=1)
        with storm.under_load():
            for name in Outages.LASTING[third::3]:
                storm.endure(name)
            if third == 1:
                storm.older_database()
        assert storm.broken == []
        assert storm.audit() == {}


def test_the_witness_catches_an_instance_that_says_nothing(tmp_path, inbox):
    patient = Parts(tmp_path / "home", ARRIVALS_OUTAGE_SECONDS="3600")
    with patient as parts, ExitStack() as stack:
        storm = Outages(parts, stack, inbox, seed=1)
        storm.endure("commit_suspended")
        expected = {"no alert", "status is green", "feed_health is green", "metrics is green"}
        assert {each.partition(": ")[2] for each in storm.broken} >= expected


def test_one_feeds_own_backlog_marks_that_feed_alone(parts, inbox):
    parts.run("alert", "add", inbox.route)
    parts.start("receipt", "validation", "commit", "watchdog", "board")
    locked, behind, free = (parts.add_feed("--every", "1h") for _ in range(3))
    large = [*samples(9000), sample()]  # so it queues behind the parked chunk
    for feed in (locked, behind, free):
        feed.send(sample())
    parts.wait()

    def while_locked():
        locked.send(sample())
        until(lambda: parts.sql("SELECT FROM waiting"))
        quick = parts.add_feed("--every", "3s", "--grace", "3s")
        for feed in (quick, behind):
            feed.send(large)
        until(lambda: free.send(sample()) and len(inbox.alerts) >= 3)
        for feed in (locked, behind, quick):
            shown = Surfaces(feed).of_feed()
            assert None not in shown.values()
            assert {shown[name] for name in ("status", "feed_health", "view")} == {"backlog"}
            assert "backlog" in parts.read("/", feed.read_token).text
        assert Surfaces(free).are_green()
        return quick

    async def hold():
        async with database.connect(parts.instance.database_url, database.UNHURRIED) as opened:
            await opened.execute("BEGIN")
            await opened.execute("SELECT FROM feed WHERE name = $1 FOR UPDATE", locked.feed)
            return await asyncio.to_thread(while_locked)

    quick = asyncio.run(hold())
    assert sorted(inbox.titles()[:3]) == sorted(
        f"{each.feed}: its data is waiting in a backlog" for each in (locked, behind, quick)
    )
    parts.wait()
    assert not any(Surfaces(behind).of_feed().values())
    assert len(behind.rows()) == 9002
