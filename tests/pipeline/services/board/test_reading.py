import io
import json

import pyarrow.parquet
import pytest
from lxml import etree

from tests.harness import Site, sample, samples, stamp


def test_paging_gives_each_row_once_even_when_many_share_a_time(feed):
    same = [sample("2025-03-01T00:00:05Z", n, source_sequence=n) for n in range(1, 9)]
    feed.send([*samples(20), *samples(20, metric="cadence"), *same])
    rows, paged, query = feed.rows(), [], {"limit": 7}
    while True:
        page = feed.read("/v1/feeds/{feed}/observations", **query).json()
        paged += page["observations"]
        if page["next"] is None:
            break
        query["after"] = page["next"]
    assert len(paged) == 48
    assert sorted(paged, key=lambda r: r["id"]) == sorted(rows, key=lambda r: r["id"])
    assert [row["event_time_utc"] for row in paged] == feed.times()


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        ("Europe/Berlin", [("2025-03-28T23:00:00Z", 1), ("2025-03-29T23:00:00Z", 6), ("2025-03-30T22:00:00Z", 8)]),
        ("CET", [("2025-03-28T23:00:00Z", 1), ("2025-03-29T23:00:00Z", 6), ("2025-03-30T22:00:00Z", 8)]),
        ("+09:00", [("2025-03-29T15:00:00Z", 3), ("2025-03-30T15:00:00Z", 12)]),
    ],
)  # fmt: skip
def test_a_series_goes_by_the_local_day(site, zone, expected):
    feed = site.add_feed("--zone", zone)
    times = ["29T22:30", "29T23:30", "30T21:30", "30T22:30"]
    feed.send([sample(f"2025-03-{at}:00Z", 2**n, "steps") for n, at in enumerate(times)])
    site.wait()
    span = {"since": "2025-03-20T00:00:00Z", "until": "2025-04-02T00:00:00Z"}
    days = feed.read("/v1/feeds/{feed}/series", metric="steps", **span).json()
    assert [(day["start"], day["sum"]) for day in days] == expected


def test_a_zone_that_the_database_lacks_goes_by_its_offset(site):
    query = "SELECT usable_zone($1, '-03:00') AS zone"
    assert site.sql(query, "Nowhere/Known") == [{"zone": "-03:00"}]
    assert site.sql(query, "Asia/Tokyo") == [{"zone": "Asia/Tokyo"}]


@pytest.mark.parametrize(
    ("value", "average"), [(1.5e308, None), (-1.5e308, None), (5e-324, 5e-324)]
)
def test_an_absurd_value_breaks_no_series_or_page(site, feed, value, average):
    feed.send([sample(at, value, source_sequence=n) for at in [stamp(hours=1)] for n in (1, 2)])
    site.wait()
    [bucket] = feed.read("/v1/feeds/{feed}/series", metric="heart_rate").json()
    assert (bucket["max"], bucket["average"]) == (value, average)
    assert feed.read("/feeds/{feed}").status_code == 200


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_an_export_imports_as_the_same_rows(site, kind, tmp_path):
    feed, copy = site.add_feed("--zone", "Asia/Tokyo"), site.add_feed()
    feed.send([
        sample("2025-03-01T09:00:00.5+09:00", 1.5, unit="Hz", origin="=watch", source_sequence=2**62),
        sample("2025-03-01 10:00", 0, "sleep", end="2025-03-01 11:00", attributes={"a": [1, "é,"]}),
        {"metric": "location", "timestamp": 1740800000, "lat": 1e-7, "lon": -3, "workout": "-w"},
        sample("2025-03-02T00:00:00-03:30", source_record_id="007"),
        *(sample(source_record_id=text, origin=text) for text in (" a ", "null", "'=1", "'", "-")),
    ])  # fmt: skip
    assert len(feed.rows()) == 9
    (tmp_path / "file").write_text(site.run("export", feed.feed, "--format", kind).stdout)
    assert copy.do("import", tmp_path / "file")["new"] == 9
    own = ("id", "feed", "received_at", "validated_at", "committed_at")
    kept = [
        [{k: v for k, v in row.items() if k not in own} for row in f.rows()] for f in (feed, copy)
    ]
    assert kept[0] == kept[1]
    assert feed.do("import", tmp_path / "file")["duplicate"] == 9


def test_a_token_reads_its_own_person_and_no_other(site, feed):
    other = site.add_feed(name=f"{feed.person}x.data")
    delivery = other.send([sample(workout="w"), sample(value=None)])
    site.wait()
    for tail in ("observations", "series?metric=steps", "stream", "dead-letters", "health"):
        assert feed.read(f"/v1/feeds/{other.feed}/{tail}").status_code == 404
        assert site.read(f"/v1/feeds/{other.feed}/{tail}", other.token).status_code == 401
    assert feed.read(f"/v1/deliveries/{delivery}").status_code == 404
    assert feed.read("/v1/workouts/w", person=other.person).status_code == 404
    assert feed.read("/v1/workouts").json() == []
    assert [each["feed"] for each in feed.read("/v1/feeds").json()] == [feed.feed]
    assert other.read("/v1/feeds/{feed}/dead-letters").json() == other.letters()
    site.run("token", "revoke", other.read_token)
    assert other.read("/v1/feeds").status_code == 401


def test_exports_open_in_other_programs(site, feed):
    name = '=<b>"&'
    feed.send([
        {"metric": "location", "timestamp": stamp(minutes=1), "lat": 0.00001, "lon": -3.5, "workout": name},
        sample(origin=name),
    ])  # fmt: skip
    rows = feed.rows()

    def export(kind):
        return site.run("export", feed.feed, "--format", kind).stdout_bytes

    gpx = etree.fromstring(export("gpx"))
    assert gpx.findtext(".//{*}name") == name
    assert [dict(each.attrib) for each in gpx.iter("{*}trkpt")] == [
        {"lat": "0.00001", "lon": "-3.5"}
    ]
    [feature] = json.loads(export("geojson"))["features"]
    assert (feature["geometry"]["coordinates"], feature["properties"]) == ([-3.5, 0.00001], rows[0])
    table = pyarrow.parquet.read_table(io.BytesIO(export("parquet"))).to_pylist()
    assert [(r["id"], r["value"], r["origin"]) for r in table] == [
        (r["id"], r["value"], r["origin"]) for r in rows
    ]


def test_a_demo_is_refused_in_a_real_home(site):
    assert "must not mix" in Site(site.home).run("up", "--demo", status=2).stderr
