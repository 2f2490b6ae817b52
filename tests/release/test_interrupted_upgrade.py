"""The first start on a release's home is killed half-way, and the second has to finish."""

import shutil
from contextlib import suppress
from pathlib import Path

import asyncpg
import pytest

import arrivals
from tests.harness import kill_tree
from tests.release import reading
from tests.release.comparing import PROCESSING_TIMES, assert_same, assert_same_rows

# Whoever calls pass_gate() waits there, for as long as the table has its row.
_GATE = """
CREATE TABLE public.gate AS SELECT true AS closed;
CREATE FUNCTION public.pass_gate() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    WHILE EXISTS (SELECT FROM public.gate) LOOP PERFORM pg_sleep(0.05); END LOOP;
END $$;
"""
# Its first half, kept or run twice, would show in every value.
_MIGRATION = """
CREATE TABLE IF NOT EXISTS public.applied (at timestamptz);
INSERT INTO public.applied VALUES (now());
UPDATE observation SET value = value * 2;
SELECT public.pass_gate();
UPDATE observation SET value = value / 2;
"""
_GATE_IN_COMMIT = """
CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM public.pass_gate();
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON arrivals.delivery INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION public.hold();
"""
_STALL_AT_BULK = """
import asyncio, pathlib
from nats.js.manager import JetStreamManager

update = JetStreamManager.update_stream

async def stalling(self, config, **more):
    if config.name == "BULK":
        pathlib.Path(__file__).with_name("stalled").touch()
        await asyncio.Event().wait()
    return await update(self, config, **more)

JetStreamManager.update_stream = stalling
"""


def at_gate(site):
    with suppress(OSError, asyncpg.PostgresError):
        return site.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    return None


def kill_at_gate(site):
    with site.starting() as process:
        site.until(lambda: at_gate(site), process)
        site.sql("CHECKPOINT")  # so that the unfinished work is on disk
        kill_tree(process)


def open_gate(site, process):
    site.until(lambda: at_gate(site), process)
    site.sql("DELETE FROM public.gate")
    site.until(site.is_ready, process)


def assert_whole(site):
    site.wait()
    assert_same_rows(site, site.expected["rows"])
    assert_same(reading.letters(site), site.expected["letters"], PROCESSING_TIMES)
    for feed in site.expected["waiting_feeds"]:
        counts = [{key: each[key] for key in ("id", "state", "records", "new")} for each in site.expected["deliveries"][feed]]  # fmt: skip
        assert_same(reading.deliveries(site, feed), counts)


@pytest.fixture
def next_release(tmp_path):
    """A copy of the package with one more migration: where it is, and that migration's number."""
    shutil.copytree(Path(next(iter(arrivals.__path__))), tmp_path / "next/arrivals")
    [first] = (tmp_path / "next").rglob("0001_*.sql")
    number = len(list(first.parent.glob("*.sql"))) + 1
    first.with_name(f"{number:04}_slow.sql").write_text(_MIGRATION)
    return tmp_path / "next", number


def test_killed_in_a_migration(stopped, next_release):
    package, number = next_release
    with stopped(then=_GATE) as site:
        site.environment["PYTHONPATH"] = str(package)
        kill_at_gate(site)
        with site.starting() as process:
            open_gate(site, process)
            assert len(site.sql("SELECT * FROM public.applied")) == 1
            applied = site.sql("SELECT number FROM migration ORDER BY number")
            assert [row["number"] for row in applied] == list(range(1, number + 1))
            assert_whole(site)


def test_killed_between_the_updates_of_two_streams(stopped, tmp_path):
    def limits():
        infos = [site.broker(lambda js, name=name: js.stream_info(name)) for name in ("VALID", "BULK")]  # fmt: skip
        return [each.config.max_bytes for each in infos]

    (tmp_path / "sitecustomize.py").write_text(_STALL_AT_BULK)
    limit = 100_000_000
    with stopped() as site:
        site.environment |= {"ARRIVALS_QUEUE_LIMIT": str(limit), "PYTHONPATH": str(tmp_path)}
        with site.starting() as process:
            site.until((tmp_path / "stalled").exists, process)
            assert [each == limit for each in limits()] == [True, False]
            kill_tree(process)
        del site.environment["PYTHONPATH"]
        with site.up():
            assert limits() == [limit, limit]
            assert_whole(site)


def test_killed_while_committing_the_waiting_messages(stopped):
    with stopped(then=_GATE + _GATE_IN_COMMIT) as site:
        kill_at_gate(site)
        with site.starting() as process:
            open_gate(site, process)
            assert_whole(site)
