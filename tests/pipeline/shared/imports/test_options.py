"""How an import's own options, its content and the feed's settings decide what a file means."""

import json
import zipfile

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


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return path


def march(time, days):
    return f"{time},kg\n" + "".join(f"2026-03-{day}T08:00Z,{day + 60}\n" for day in days)


@pytest.mark.parametrize("how", [(), ("--dead-letters",)])
@pytest.mark.parametrize("first, then", [("when", "day"), ("day", "when")])
def test_a_replay_joins_the_files_of_a_zip_that_each_mapping_reads(
    feed, file, tmp_path, how, first, then
):
    files = {
        "a": march("when", (11, 12, 13)),
        "b": march("day", (14, 15)),
        "c": march("when", (16, 17)),
    }
    archive = zipped(tmp_path / "all.zip", **files)
    feed.do("import", archive, "--mapping", file("m.toml", weights(first)), status=1)
    feed.do("feed set", "--mapping", file("n.toml", weights(then)))
    report = feed.do("replay", *how)
    assert [report[key] for key in ("added", "changed", "withdrawn")] == [
        2 if first == "when" else 5,
        0,
        0,
    ]
    assert (feed.values(), feed.letters()) == ([71, 72, 73, 74, 75, 76, 77], [])
    assert rebuilds_the_same(feed)


def test_a_later_mapping_that_cannot_read_a_file_loses_none_of_its_rows(feed, file):
    feed.do(
        "import", file("a.csv", march("when", (11, 12, 13))), "--mapping", file("m.toml", weights())
    )
    feed.do("feed set", "--mapping", file("n.toml", weights("day")))
    assert feed.do("replay")["kept"] == 3
    assert (feed.values(), feed.letters()) == ([71, 72, 73], [])
    assert rebuilds_the_same(feed)


@pytest.mark.parametrize("how", [(), ("--dead-letters",)])
def test_a_zips_unknown_file_is_read_whole_by_a_later_mapping(feed, file, tmp_path, how):
    odd = "n,kg\n1773216000,71\n1773302400,72\nsoon,73\n1773475200,74\n"
    known = "timestamp,weight (kg)\n2026-04-01T08:00Z,75\n2026-04-02T08:00Z,much\n2026-04-03T08:00Z,76\n"
    feed.do("import", zipped(tmp_path / "odd.zip", a=odd, b=known), status=1)
    assert feed.values() == [75, 76]
    feed.do("feed set", "--mapping", file("n.toml", weights("n")))
    feed.do("replay", *how)
    assert (feed.values(), len(feed.letters())) == ([71, 72, 74, 75, 76], 2)
    assert rebuilds_the_same(feed)


@pytest.mark.parametrize("way", ["post", "import", "zip"])
@pytest.mark.parametrize(
    ("listed_first", "how"), [(False, ()), (False, ("--dead-letters",)), (True, ())]
)
def test_a_mapping_that_misses_the_list_of_records_loses_none(site, file, way, listed_first, how):
    body = {"data": [{"when": f"2026-03-1{n}T08:00Z", "kg": 70 + n} for n in (1, 2, 3)]}
    mappings = [file("flat.toml", weights()), file("listed.toml", 'records = "data"\n' + weights())]
    feed, expected = site.add_feed("--mapping", mappings[listed_first]), [71, 72, 73]
    if way == "post":
        feed.send(body)
        site.wait()
    elif way == "import":
        feed.do("import", file("a.json", body), status=None)
    else:
        both = zipped(file("a.zip", ""), a=json.dumps(body), b=march("when", (14, 15)))
        feed.do("import", both, status=None)
        expected += [74, 75]
        assert site.json("mapping", "try", mappings[True], both)["accepted"] == 5
    feed.do("feed set", "--mapping", mappings[not listed_first])
    assert feed.do("replay", *how)["withdrawn"] == 0
    assert (feed.values(), feed.letters()) == (expected, [])
    assert rebuilds_the_same(feed)


def test_a_rejection_that_moves_to_another_number_spares_no_other_row(site, file, tmp_path):
    feed = site.add_feed("--zone", "UTC")
    pulses = [sample(f"2026-04-0{n}T09:00:00", value) for n, value in ((1, 61), (2, "x"), (3, 63))]
    odd = "n,kg\n1773216000,71\n1773302400,72\n"
    feed.do("import", zipped(tmp_path / "a.zip", a=odd, b=json.dumps(pulses)), status=1)
    feed.do("feed set", "--mapping", file("n.toml", weights("n")), "--zone", "Asia/Tokyo")
    feed.do("replay")
    assert feed.values() == [71, 72, 61, 63]
    assert feed.times()[2:] == ["2026-04-01T00:00:00Z", "2026-04-03T00:00:00Z"]
    assert rebuilds_the_same(feed)


def test_a_replay_counts_on_the_day_that_the_delivery_was_counted_on(site, file):
    feed = site.add_feed("--zone", "-12:00")  # always another date than +14:00
    feed.do(
        "import", file("a.csv", TABLE), "--mapping", file("m.toml", weights(value="x")), status=1
    )
    feed.do("feed set", "--mapping", file("n.toml", weights()), "--zone", "+14:00")
    feed.do("replay")
    counted = [(e["deliveries"], e["new"], e["rejected"]) for e in feed.do("daily")]
    assert [each for each in counted if any(each)] == [(1, 2, 0)]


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


@pytest.mark.parametrize("how", [(), ("--dead-letters",)])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("whole", [True, False], ids=["same zip", "one file"])
def test_a_record_that_was_sent_again_before_its_repair_is_new_once(
    feed, file, tmp_path, how, zone, whole
):
    known = "timestamp,weight (kg)\n2026-04-01 08:00,75\n2026-04-03 08:00,76\n"
    odd = march("n", (11, 12, 13))
    archive = zipped(tmp_path / "odd.zip", a=odd, b=known)
    feed.do("feed set", "--zone", "UTC")
    feed.do("import", archive, status=None)
    feed.do("feed set", "--mapping", file("n.toml", weights("n")))
    feed.do("import", archive if whole else file("a.csv", odd), status=None)
    feed.do("feed set", "--zone", zone)
    for command in (("replay", *how), ("rebuild",)):
        feed.do(" ".join(command))
        assert sum(each["new"] for each in feed.deliveries()) == len(feed.rows()) == 5
        assert sum(day["new"] for day in feed.do("daily")) == 5
