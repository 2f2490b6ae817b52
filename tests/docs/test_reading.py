import csv

from tests.docs.pages import spans, table
from tests.harness import sample

PAGE = "docs/reading.md"


def fields():
    return sorted(name for row in table(PAGE, "Export") for name in spans(row[0]))


def test_an_export_has_the_documented_fields(site, feed):
    feed.send(sample())
    assert sorted(feed.rows()[0]) == fields()
    header = next(csv.reader(site.run("export", feed.feed, "--format", "csv").stdout.splitlines()))
    assert sorted(header) == fields()
    assert sorted(feed.read("/v1/feeds/{feed}/observations").json()["observations"][0]) == fields()


def test_the_public_views_have_the_documented_columns(site, feed):
    feed.send(sample())
    site.wait()
    for view, columns in table(PAGE, "SQL"):
        (row,) = site.sql(f"SELECT * FROM {spans(view)[0]} WHERE feed = $1", feed.feed)
        assert sorted(row) == (sorted(spans(columns)) or fields()), view
