import gzip
import os
import time
from dataclasses import replace

from tests import exports
from tests.docs.reader import follows
from tests.harness import sample, stable

PAGE = "docs/archives.md"


@follows(PAGE, "archive add")
def test_a_new_file_with_the_same_records_is_frozen(site, reader):
    def download(day, seconds_ago):
        content = gzip.compress(exports.content(exports.csv(5)))
        path = reader.write(f"srv/exports/sleep-{day}.csv.gz", content)
        os.utime(path, (time.time() - seconds_ago,) * 2)

    site.add_feed(name="ana.sleep")
    download(1, 600)
    reader.run("archive add")
    audit = reader.take("archive audit")
    assert "first" in reader.shell(audit)
    download(2, 300)
    assert "frozen" in reader.shell(audit, status=1)


@follows(PAGE, "arrivals restore")
def test_a_backup_restores_rows_and_tokens(site, reader, feed, other_site):
    feed.send(sample(value=61))
    rows = feed.rows()
    reader.run("arrivals backup")
    assert (reader.folder / "mnt/backups/today/backup.json").exists()
    reader.run("--schedule")
    assert [
        (each["archive"], each["path"], each["schedule"]) for each in site.json("archive", "list")
    ] == [("arrivals-backup", str(reader.folder / "mnt/backups"), "0 2 * * *")]
    reader.run("arrivals restore")
    with other_site.up():
        url = feed.url.replace(f":{site.port}/", f":{other_site.port}/")
        restored = replace(feed, site=other_site, url=url)
        assert stable(restored.rows()) == stable(rows)
        restored.send(sample(value=62))
        assert restored.values() == [61, 62]
