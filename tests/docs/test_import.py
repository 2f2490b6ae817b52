import json
import zipfile

from tests import exports
from tests.docs.reader import follows

PAGE = "docs/import.md"


@follows(PAGE, "--dry-run")
def test_a_dry_run_counts_what_the_import_then_stores(site, reader):
    feed = site.add_feed(name="ana.health")
    with zipfile.ZipFile(reader.folder / "export.zip", "w") as archive:
        archive.writestr("apple_health_export/export.xml", exports.content(exports.apple(6)))
    reader.write("rides/monday.tcx", exports.content(exports.tcx(4)))
    counts = "15 new, 0 updated, 0 duplicate, 0 rejected, 0 ignored\n"
    assert reader.run("--dry-run").endswith(counts)
    assert feed.rows() == []
    assert reader.run("--batch").endswith(counts)
    assert len(feed.rows()) == 15
    feed.do("undo", "--batch", "apple-2026")
    assert feed.rows() == []


@follows(PAGE, "dateTime")
def test_the_mapping_reads_fitbits_steps(reader, feed):
    steps = reader.write(
        "steps.json", json.dumps([{"dateTime": "04/12/26 07:30:00", "value": "42"}])
    )
    feed.do("import", steps, "--mapping", reader.write("steps.toml", reader.take()))
    assert [(row["metric"], row["event_time_utc"], row["value"]) for row in feed.rows()] == [
        ("steps", "2026-04-12T07:30:00Z", 42)
    ]
