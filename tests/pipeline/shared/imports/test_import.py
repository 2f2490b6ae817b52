import pytest

from tests import exports
from tests.exports import calendar, content, event
from tests.harness import until


def counts(report):
    return [report[key] for key in ("new", "updated", "duplicate", "rejected", "ignored")]


def test_importing_again_or_a_later_export_adds_only_what_is_new(site, tmp_path):
    feed, path = site.add_feed("--format", "owntracks"), tmp_path / "Records.json"
    path.write_bytes(content(exports.google(9000)))
    assert counts(feed.do("import", path, "--dry-run")) == [9000, 0, 0, 0, 0]
    assert feed.deliveries() == []
    assert counts(feed.do("import", path, "--batch", "first")) == [9000, 0, 0, 0, 0]
    stored = site.broker(lambda js: js.stream_info("OBJ_bodies")).state.bytes
    assert counts(feed.do("import", path, "--batch", "first")) == [0, 0, 9000, 0, 0]
    assert site.broker(lambda js: js.stream_info("OBJ_bodies")).state.bytes == stored
    path.write_bytes(content(exports.google(9010)))
    assert counts(feed.do("import", path, "--dry-run")) == [10, 0, 9000, 0, 0]
    later = feed.do("import", path)
    assert counts(later) == [10, 0, 9000, 0, 0]
    assert feed.do("replay")["changed"] == 0
    assert feed.do("undo", "--batch", later["batch"])["withdrawn"] == 10
    assert all(each["backfill"] for each in feed.deliveries())


def test_a_folder_with_an_unzipped_apple_export_and_strangers(site, feed, tmp_path):
    (tmp_path / "apple/workout-routes").mkdir(parents=True)
    (tmp_path / "apple/export.xml").write_text(
        '<HealthData><Record type="HKQuantityTypeIdentifierUV" unit="uv" value="3" startDate="2025-06-01T12:00:00Z"/>'
        '<Workout startDate="2025-06-01T11:00:00Z"><FileReference path="/workout-routes/r.gpx"/></Workout></HealthData>'
    )
    (tmp_path / "apple/workout-routes/r.gpx").write_bytes(content(exports.gpx(1)))
    (tmp_path / "ride.tcx").write_bytes(content(exports.tcx(2)))
    (tmp_path / "notes.txt").write_text("Nothing to see")
    report = feed.do("import", tmp_path)
    assert [each["format"] for each in report["files"]] == ["apple-health", None, "tcx"]
    rows = feed.rows()
    assert len([row for row in rows if row["workout"] == "2025-06-01T11:00:00Z"]) == 4
    assert [(row["value"], row["unit"]) for row in rows if row["metric"].startswith("HK")] == [
        (3, "uv")
    ]
    assert "no format" in site.run("import", feed.feed, tmp_path / "notes.txt", status=1).stdout


def test_a_newer_calendar_withdraws_what_its_series_lost_and_an_older_one_nothing(feed, tmp_path):
    def load(*events):
        (tmp_path / "c.ics").write_text(calendar(*events))
        feed.do("import", tmp_path / "c.ics")
        return [time[8:10] for time in feed.times()]

    older = event("a", "20250601T120000Z", "RRULE:FREQ=DAILY;COUNT=4")
    newer = event(
        "a", "20250601T120000Z", "RRULE:FREQ=DAILY;COUNT=3", "EXDATE:20250602T120000Z", "SEQUENCE:1"
    )
    assert load(older, event("b", "20250609T120000Z")) == ["01", "02", "03", "04", "09"]
    assert len(load(event("a", "20250601T130000Z", "RECURRENCE-ID:20250601T120000Z"))) == 5
    assert load(newer) == ["01", "03", "09"]
    assert load(older) == ["01", "03", "09"]
    emptied = ("RRULE:FREQ=DAILY;COUNT=1", "EXDATE:20250601T120000Z", "SEQUENCE:2")
    assert load(event("a", "20250601T120000Z", *emptied)) == ["09"]


def test_an_interrupted_import_is_finished_and_not_doubled(parts, tmp_path):
    parts.start("commit")
    validation = parts.start("validation")
    feed, path = parts.add_feed(), tmp_path / "export.xml"
    path.write_bytes(content(exports.apple(60_000)))
    command = parts.spawn("import", feed.feed, path)
    until(lambda: parts.sql("SELECT FROM delivery"))
    validation.kill()
    command.kill()
    parts.start("validation")
    assert counts(feed.do("import", path)) == [60_000, 0, 0, 0, 0]
    assert len(feed.deliveries()) == 1


@pytest.mark.parametrize(
    ("name", "make", "reply", "setting"),
    [
        ("overland", exports.overland, {"result": "ok"}, "overland://setup?url=http"),
        ("health-connect", exports.health_connect, {"result": "ok"}, "Authorization: Bearer arv_"),
    ],
)
def test_an_app_gets_its_settings_and_its_reply(site, name, make, reply, setting):
    added = site.run("feed", "add", f"apps.{name}", "--format", name)
    assert setting in added.stdout
    assert "A phone cannot reach 127.0.0.1" in added.stderr
    feed = site.add_feed("--format", name)
    assert feed.post(content(make(3))).json() == reply
    assert len(feed.rows()) == 3
