"""How an import's own options, its content and the feed's settings decide what a file means."""

import json

import pytest

from tests.harness import sample, stable

TABLE = "when,kg\n2026-03-11 08:00,70\n2026-03-12 08:00,71\n"


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


def weights(time="when", value="kg", more=""):
    return (
        f'paths = {{timestamp = "{time}", value = "{value}"{more}}}\nfixed = {{metric = "weight"}}'
    )


def rebuilds_the_same(feed):
    before = stable(feed.rows())
    feed.do("rebuild")
    return stable(feed.rows()) == before


@pytest.mark.parametrize("how", [(), ("--dead-letters",)])
@pytest.mark.parametrize("bad", [weights(value="mass"), weights(time="day")])
def test_a_replay_applies_a_later_mapping_as_trying_it_predicts(site, feed, file, how, bad):
    options = "--mapping", file("bad.toml", bad), "--zone", "Asia/Tokyo"
    assert feed.do("import", file("a.csv", TABLE), *options, status=1)["new"] == 0
    good = file("good.toml", weights())
    tried = site.json("mapping", "try", good, "--dead-letters", feed.feed)
    feed.do("feed set", "--mapping", good)
    assert feed.do("replay", *how)["added"] == tried["accepted"] == 2
    # The feed's zone has not changed, so the import's still holds.
    assert feed.times() == ["2026-03-10T23:00:00Z", "2026-03-11T23:00:00Z"]
    assert [each["event_time_utc"] for each in tried["observations"]] == feed.times()
    assert feed.letters() == []
    assert rebuilds_the_same(feed)


def test_an_option_yields_only_to_the_same_setting_changed_after_it(site, file):
    feed = site.add_feed("--zone", "Europe/Berlin", "--mapping", file("m.toml", weights(value="x")))
    options = "--mapping", file("own.toml", weights()), "--zone", "Asia/Tokyo"
    feed.do("import", file("a.csv", TABLE), *options)
    in_tokyo = feed.times()
    feed.do("feed set", "--every", "1h")
    feed.do("replay", "--withdraw")
    assert feed.times() == in_tokyo == ["2026-03-10T23:00:00Z", "2026-03-11T23:00:00Z"]
    feed.do("feed set", "--zone", "none")
    feed.do("replay", "--withdraw")
    assert feed.times() == in_tokyo
    feed.do("feed set", "--zone", "UTC")
    assert rebuilds_the_same(feed)
    assert feed.do("replay")["changed"] == 2
    assert (feed.times()[0], feed.values()) == ("2026-03-11T08:00:00Z", [70, 71])
    assert rebuilds_the_same(feed)
    versions = feed.do("provenance", "--at", "2026-03-11T08:00:00Z")["versions"]
    assert versions[-1]["correction"] == "replay"


def test_a_native_deletion_is_recognised_in_a_feed_that_has_a_mapping(site, file):
    mapping = file("m.toml", weights("timestamp", "value", ', id = "id"'))
    feed = site.add_feed("--mapping", mapping)
    feed.send([{"id": n, "timestamp": f"2026-03-1{n}T08:00Z", "value": 70 + n} for n in (1, 2)])
    site.wait()
    done = feed.do("import", file("gone.json", {"source_record_id": "1", "deleted": True}))
    assert (done["files"][0]["format"], done["updated"], feed.values()) == ("native", 1, [72])
    assert rebuilds_the_same(feed)


def test_the_feeds_mapping_keeps_its_own_files_and_takes_no_other_metric(site, file):
    feed = site.add_feed(
        "--mapping", file("m.toml", weights("timestamp", "value")[:-1] + ', unit = "lb"}')
    )
    feed.do("import", file("a.json", [sample("2026-03-11T08:00Z", 100, "weight")]))
    feed.do("import", file("b.json", [sample("2026-03-12T08:00Z", 61)]))
    found = [(row["metric"], row["value"]) for row in feed.rows()]
    assert found == [("weight", 45.359237), ("heart_rate", 61)]
    export = file("c.csv", site.run("export", feed.feed, "--format", "csv").stdout)
    assert feed.do("import", export)["duplicate"] == 2
