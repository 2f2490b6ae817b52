import json
import tomllib

import pytest

from tests.docs.reader import follows
from tests.harness import Feed

PAGE = "docs/mappings.md"


@follows(PAGE, "data.samples", "mapping try")
def test_a_json_mapping_is_tried_and_then_used(site, reader):
    feed, common = site.add_feed(name="ana.watch"), {"type": "hr", "unit": "bpm"}
    samples = [
        common | {"time": "12.04.2026 07:30", "val": 61, "uuid": "a"},
        common | {"time": "12.04.2026 07:31", "value": 62, "uuid": "b"},
    ]
    body = {"device": {"name": "Wrist"}, "data": {"samples": samples}}
    reader.write("sample.json", json.dumps(body))
    reader.write("watch.toml", reader.take("records"))
    assert "2 accepted, 0 rejected" in reader.run("mapping try")
    assert feed.deliveries() == []
    reader.run("feed set")
    feed.send(body)
    keys = ("metric", "event_time_utc", "value", "source_record_id", "origin")
    assert [tuple(row[key] for key in keys) for row in feed.rows()] == [
        ("heart_rate", "2026-04-12T05:30:00Z", 61, "a", "Wrist"),
        ("heart_rate", "2026-04-12T05:31:00Z", 62, "b", "Wrist"),
    ]


@follows(PAGE, "[[metrics]]")
def test_several_metrics_come_from_each_row(site, reader):
    feed = site.add_feed("--mapping", reader.write("scale.toml", reader.take()))
    feed.send("Date,Weight (lb),Fat %\n2026-04-10T07:00:00Z,100,20\n2026-04-11T07:00:00Z,,21\n")
    feed.send("Date,Weight (lb)\n2026-04-12T07:00:00Z,200\n")
    feed.send("Date,Mass\n2026-04-13T07:00:00Z,200\n")
    assert sorted((row["metric"], row["value"]) for row in feed.rows()) == [
        ("body_fat", 20),
        ("body_fat", 21),
        ("weight", pytest.approx(45.359237)),
        ("weight", pytest.approx(90.718474)),
    ]
    assert ["Weight (lb)" in letter["detail"] for letter in feed.letters()] == [True]


@follows(PAGE, "project.entry-points", "def parse")
def test_a_package_adds_a_format(reader, other_site):
    ((group, points),) = tomllib.loads(reader.take())["project"]["entry-points"].items()
    ((name, target),) = points.items()
    installed = reader.write(f"packages/{target.partition(':')[0]}.py", reader.take()).parent
    reader.write("packages/plugin-1.dist-info/METADATA", "Name: plugin\nVersion: 1\n")
    reader.write("packages/plugin-1.dist-info/entry_points.txt", f"[{group}]\n{name} = {target}\n")
    other_site.environment["PYTHONPATH"] = str(installed)
    reader.environment |= other_site.environment
    with other_site.up():
        added = json.loads(reader.shell(f"arrivals feed add ana.pulse --format {name} --json"))
        feed = Feed(other_site, **{key: added[key] for key in Feed.__match_args__[1:]})
        feed.send("2026-04-12T07:30:00Z 61\nnonsense\n2026-04-12T07:31:00Z 62\n")
        assert [(row["metric"], row["value"]) for row in feed.rows()] == [
            ("heart_rate", 61),
            ("heart_rate", 62),
        ]
        assert [letter["reason"] for letter in feed.letters()] == ["parser_error"]
