import re

from tests.docs.reader import follows
from tests.harness import sample, stamp

PAGE = "docs/retention.md"


@follows(PAGE, "arrivals drop")
def test_dropping_old_rows(site, reader):
    feeds = [site.add_feed(name=name) for name in ("ana.location", "ben.heart")]
    for feed in feeds:
        feed.send(
            [sample("2023-12-31T23:59:59Z", 1), sample("2024-01-01T00:00:00Z", 2), sample(value=3)]
        )
    assert "Would drop 2 rows" in reader.run("--dry-run")
    assert [feed.values() for feed in feeds] == [[1, 2, 3]] * 2
    reader.run("--yes")
    assert [feed.values() for feed in feeds] == [[2, 3]] * 2


@follows(PAGE, "trim-log")
def test_a_trim_goes_by_receipt_and_a_dry_run_removes_nothing(reader, feed):
    feed.send(sample(stamp(days=400)))
    feed.site.wait()
    command = reader.take()
    assert "Would remove 0 deliveries" in reader.shell(command)
    listed = reader.shell(re.sub(r"--before \S+", f"--before {stamp()}", command))
    assert re.search(rf"{feed.feed} +1\n", listed)
    replayed = feed.do("replay")
    assert (replayed["deliveries"], replayed["missing"]) == (1, 0)


@follows(PAGE, "arrivals erase")
def test_erasing_one_person(site, reader, feed):
    erased = site.add_feed(name="ana.sleep")
    for each in (erased, feed):
        each.send(sample(value=61))
    reader.run()
    assert erased.post(sample()).status_code == 401
    assert site.sql("SELECT feed FROM public.observations") == [{"feed": feed.feed}]
    assert [each["feed"] for each in site.json("feed", "list")] == [feed.feed]
