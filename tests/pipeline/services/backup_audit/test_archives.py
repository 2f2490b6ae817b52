import asyncio
import json
import os
import shutil
import uuid
from datetime import timedelta

import pytest

from arrivals.services.backup_audit import locating
from arrivals.services.backup_audit.service import audit_due
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.store import database
from arrivals.shared.store.leases import Lease
from tests.bench.sites import in_background
from tests.harness import Site, sample, samples, stable, until
from tests.targets import serving
from tests.unit.services.backup_audit.test_content import ROWS, as_csv


def write(path, rows=ROWS, above=""):
    """As if a few seconds ago, and later than every file before it."""
    path.write_text(as_csv(rows, above))
    os.utime(path, (path.stat().st_mtime - 5,) * 2)


@pytest.fixture
def watch(site):
    def add(path, *options):
        name = uuid.uuid4().hex
        site.run("archive", "add", name, "--path", path, *options)

        def audit(status=None):
            return site.json("archive", "audit", name, status=status)

        audit.name = name
        return audit

    return add


def test_a_frozen_export_alerts_and_a_bad_snapshot_is_never_the_reference(
    site, routed, watch, inbox, tmp_path
):
    feed = routed()
    audit = watch(tmp_path / "export-*", "--feed", feed.feed)
    write(tmp_path / "export-1.csv")
    first = audit(0)
    assert (first["verdict"], first["fault"]) == ("first", "parser_stuck")
    sidecar = json.loads((tmp_path / "export-1.csv.manifest.json").read_text())
    assert sidecar == first["manifest"] | {"verdict": "first"}

    feed.send(sample(ROWS[-1][1]))
    site.wait()
    write(tmp_path / "export-2.csv", ROWS[::-1], "Generated at: 2026-03-17T02:00:00Z\n")
    frozen = audit(1)
    assert (frozen["verdict"], frozen["fault"]) == ("frozen", "source_quiet")
    assert frozen["export_generated_at"] == "2026-03-17T02:00:00Z"
    feed.send(sample())
    site.wait()
    assert audit(1)["fault"] == "export_stuck"

    write(tmp_path / "export-3.csv", ROWS[2:])
    assert [audit(1)["verdict"], audit(1)["verdict"]] == ["shrunk", "shrunk"]
    site.run("archive", "accept", audit.name)
    write(tmp_path / "export-4.csv", [*ROWS[2:], [9, "2026-04-01T00:00:00Z", 1, ""]])
    assert audit(0)["verdict"] == "advanced"
    until(lambda: len(inbox.alerts) >= 2)
    assert inbox.titles() == [f"Archive {audit.name} is frozen", f"Recovered: {feed.feed}"]


def test_a_slow_archive_is_judged_only_against_its_date(site, watch, tmp_path):
    write(tmp_path / "labs.csv")
    audit = watch(tmp_path, "--expected-by", "30d")
    assert [audit(0)["verdict"], audit(0)["verdict"]] == ["first", "frozen"]
    site.run("archive", "set", audit.name, "--expected-by", "2026-01-01")
    assert audit(1)["verdict"] == "frozen"
    (tmp_path / "labs.csv").unlink()
    assert audit(1)["verdict"] == "missing"


def test_a_file_that_is_being_written_is_not_judged(watch, tmp_path, monkeypatch):
    monkeypatch.setattr(locating, "_PATIENCE_SECONDS", 0.2)
    write(tmp_path / "export.csv")
    audit = watch(tmp_path / "export.csv")
    with (tmp_path / "export.csv").open("a"):
        assert audit(0)["verdict"] is None
    assert audit(0)["verdict"] == "first"


def test_a_url_keeps_its_secrets_and_its_failures_are_named(site, watch):
    data, seen = as_csv().encode(), []
    with serving(lambda request: seen.append(request.headers["X-Key"]) or (200, data)) as elsewhere:
        answers = iter([
            (302, b"", {"Location": elsewhere}), (200, b"<html><form>Sign in"), (404, b""),
            (200, data[:60], {"Content-Length": len(data)}),
        ])  # fmt: skip
        with serving(lambda request: seen.append(request.headers["X-Key"]) or next(answers)) as url:
            audit = watch(f"{url}/export?token=SECRET", "--header", "X-Key: SECRET")
            verdicts = [audit()["verdict"] for _ in range(4)]
    assert verdicts == ["first", "unreadable", "missing", "unreadable"]
    assert seen[:2] == ["SECRET", None]
    assert "SECRET" not in str(
        [site.sql(f"TABLE {name}") for name in ("archive", "snapshot", "incident")]
    )


def test_scheduled_backups_are_taken_pruned_and_audited(parts, tmp_path):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    parts.run("backup", tmp_path / "backups", "--schedule", "0 2 * * *", "--keep", 2)

    async def night(number):
        async with database.pool(parts.instance.database_url, 2) as pool, pool.acquire() as opened:
            await lease.renew(opened)
            await audit_due(parts.settings, pool, lease, now=utc_now() + timedelta(days=number))

    lease = Lease("backup-audit", 600)
    for number in (0, 1, 1, 2, 3):
        if number < 3:
            feed.send(sample())
        asyncio.run(night(number))
    verdicts = [each["verdict"] for each in parts.json("archive", "show", "arrivals-backup")]
    assert verdicts == ["frozen", "advanced", "first"]
    assert len(list((tmp_path / "backups").glob("*/backup.json"))) == 2


def test_a_backup_under_load_restores_all_that_was_acknowledged(tmp_path, inbox):
    site, folder = Site(tmp_path / "home"), tmp_path / "backup"
    with site.up():
        busy, mended = site.add_feed(), site.add_feed("--zone", "UTC")
        site.run("alert", "add", inbox.route)
        mended.send([*samples(20_000), sample("2025-06-01T12:00:00"), {"metric": "steps"}])
        mended.do("repair-time", "--from", "2025-06-01", "--zone", "+02:00")
        before, starts = stable(mended.rows()), iter(range(0, 10**9, 50))
        with in_background(lambda: busy.send(samples(50, next(starts))), 0) as acknowledged:
            until(lambda: len(acknowledged) > 20)
            promised = list(acknowledged)
            site.run("backup", folder)
    shutil.rmtree(site.home)

    for path in sorted(folder.iterdir()):
        whole = path.read_bytes()
        middle = len(whole) // 2
        path.write_bytes(whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :])
        assert "damaged" in site.run("restore", folder, status=1).stderr
        path.write_bytes(whole)
    assert not site.home.exists()

    site.run("restore", folder)
    site.run("restore", folder, status=2)
    with site.up():
        deliveries = busy.deliveries()
        assert set(promised) <= {each["id"] for each in deliveries}
        assert len(busy.rows()) == 50 * len(deliveries) == sum(each["new"] for each in deliveries)
        assert site.json("rebuild")["changed"] == 0
        assert stable(mended.rows()) == before
        assert site.json("dead-letters", "show", mended.letters()[0]["id"])["payload"]
        busy.send(sample())
        site.add_feed().send(sample())
        site.run("alert", "test")
        assert len(busy.rows()) == 50 * len(deliveries) + 1


def test_an_archive_takes_its_feeds_zone_once(feed, site, watch, tmp_path):
    (file := tmp_path / "export.csv").write_text("timestamp,steps\n2026-04-13 08:00,7\n")
    os.utime(file, (file.stat().st_mtime - 5,) * 2)
    audit = watch(file, "--feed", feed.feed)
    feed.do("feed set", "--zone", "Asia/Tokyo")
    site.run("archive", "set", audit.name, "--every", "30d")
    assert audit()["max_event_timestamp"] == "2026-04-13T08:00:00Z"
    assert watch(file, "--feed", feed.feed)()["max_event_timestamp"] == "2026-04-12T23:00:00Z"
