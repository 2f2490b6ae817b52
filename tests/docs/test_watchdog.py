import re

from tests.docs.reader import follows
from tests.harness import sample, stamp, until


@follows("docs/watchdog.md", "alert test")
def test_alerts_status_and_daily_counts(site, reader, inbox):
    reader.stand_ins["ntfys://ntfy.sh"] = inbox.route
    silent = site.add_feed("--every", "1s", "--grace", "1s", name="ana.phone")
    site.add_feed(name="ana.sleep").send([sample(stamp(), source_sequence=n) for n in range(3)])
    reader.run("alert add")
    reader.run("alert test")
    assert any("test" in title for title in inbox.titles())
    site.wait()
    until(lambda: silent.status()["state"] == "stale")
    printed = reader.run("status", status=1)
    assert re.search(r"ana\.phone +stale", printed) and re.search(r"ana\.sleep +fresh", printed)
    new = re.findall(r"^\d{4}-\d\d-\d\d +(\d+)", reader.run("daily"), re.M)
    assert sum(map(int, new)) == 3


@follows("docs/watchdog.md", "end-metric")
def test_ending_a_metric(site, reader):
    feed = site.add_feed("--metric", "sleep", "--every", "1ms", name="ana.band")
    reader.stand_ins["ana.phone"] = feed.feed
    feed.send(sample(metric="steps"))
    site.wait()
    assert feed.status()["state"] == "stale"
    reader.run("end-metric")
    assert feed.status()["state"] == "fresh"
