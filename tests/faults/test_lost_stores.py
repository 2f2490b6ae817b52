"""`arrivals up` on a home in which one store's folder is gone, or is an older copy."""

import json
import shutil
from dataclasses import dataclass

import httpx
import pytest

from tests.harness import Site, ready, sample, samples, stable, stamp, stop, until


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "home")


def put_back(site, store, older):
    shutil.rmtree(site.home / store)
    if older:
        site.copy(site.home.with_name(store), site.home / store)


@dataclass
class Lived:
    """A home with a copy of each store from half-way, and what was true at the end."""

    ana: object
    erased: object
    late: object
    revoked: str
    seen: dict


def everything(site, feeds):
    listed = {
        name: [{key: each[key] for key in keys} for each in site.json(*name.split())]
        for name, keys in {
            "alert list": ("id", "kind", "scope", "target"),
            "connector list": ("feed",),
            "archive list": ("archive",),
            "feed list": ("feed", "zone", "watch", "created_at"),
        }.items()
    }
    return listed | {each.feed: stable(each.rows()) for each in feeds}


def live(site, inbox, provider, tmp_path):
    (tmp_path / "a.csv").write_text("date,steps\n2026-01-01,5\n")
    with site.up():
        site.run("alert", "add", inbox.route)
        gone_route = site.json("alert", "add", inbox.route + "/old")["id"]
        ana, erased = site.add_feed(name="ana.watch"), site.add_feed(name="ben.watch")
        undone = ana.send(samples(5))
        ana.send([*samples(3, start=10), sample("2020-01-01T00:00:00Z")])
        erased.send(samples(4))
        for feed in (ana, erased):
            (tmp_path / "c.toml").write_text(provider.config(tokens=feed is ana))
            feed.do("connector add", "--config", tmp_path / "c.toml")
        site.run("archive", "add", "old.one", "--path", tmp_path / "a.csv")
        revoked = ana.read_token
        site.wait()
    for store in ("nats", "postgres"):
        site.copy(site.home / store, site.home.with_name(store))
    with site.up():
        ana.do("undo", "--delivery", undone)
        ana.send(samples(9000, start=100))
        ana.do("drop", "--before", "2021-01-01", "--yes")
        ana.do("feed pause")
        ana.token = ana.do("feed rotate-token", "--now")["token"]
        site.run("token", "revoke", revoked)
        del ana.read_token
        late = site.add_feed("--zone", "Asia/Tokyo", name="cara.phone")
        late.send(sample("2026-01-01T09:00:00"))
        site.run("erase", "ben", "--yes")
        site.run("alert", "remove", gone_route)
        site.run("archive", "remove", "old.one")
        site.run("archive", "add", "new.one", "--path", tmp_path / "a.csv")
        provider.expire()
        assert ana.do("connector probe")["state"] == "ok"
        assert ana.read_token
        seen = everything(site, [ana, late])
    inbox.alerts.clear()
    return Lived(ana, erased, late, revoked, seen)


def check_as_it_was(site, lived, provider):
    assert everything(site, [lived.ana, lived.late]) == lived.seen
    assert lived.ana.status()["state"] == "paused"
    assert lived.erased.post(sample()).status_code == 401
    assert site.read("/v1/feeds", lived.revoked).status_code == 401
    assert lived.ana.read("/v1/feeds").status_code == 200
    provider.expire()
    assert lived.ana.do("connector probe")["state"] == "ok"
    lived.late.do("feed set", "--zone", "UTC")
    lived.late.send(sample("2026-01-02T09:00:00"))
    assert lived.late.times() == ["2026-01-01T00:00:00Z", "2026-01-02T09:00:00Z"]
    assert site.json("feed", "list")[1]["zone"] == "UTC"
    site.run("rebuild")
    assert stable(lived.ana.rows()) == lived.seen["ana.watch"]
    assert not [each for each in site.json("audit", status=None) if "lacks" in each["cause"]]
    until(lambda: site.run("doctor", status=None).exit_code == 0)


@pytest.mark.parametrize("older", [False, True], ids=["gone", "older"])
def test_a_lost_database_catches_up_by_itself(site, inbox, provider, tmp_path, older):
    lived = live(site, inbox, provider, tmp_path)
    reader = site.json("sql")["database_url"]
    put_back(site, "postgres", older)
    site.environment["ARRIVALS_OUTAGE_SECONDS"] = "60"  # a slow start is not what this is about
    with site.up():
        assert "ben.watch" not in site.run("feed", "list").stdout
        site.wait()
        check_as_it_was(site, lived, provider)
        until(lambda: len(inbox.alerts) >= 2)
        assert len(site.sql("SELECT FROM public.observations", url=reader)) == 9005
    assert "It will catch up from the log" in site.output.read_text()
    assert inbox.titles() == [
        "Arrivals: the database was lost, or is an older copy",
        "Recovered: database",
    ]


def starting(site):
    process = site.spawn("up", "--port", site.port, "--board-port", site.board_port)

    def answers():
        try:
            return site.http.get(f"http://127.0.0.1:{site.port}/readyz")
        except httpx.TransportError:
            return None

    until(answers)
    return process


@pytest.mark.parametrize("older", [False, True], ids=["gone", "older"])
def test_a_lost_broker_refuses_nobody_until_it_is_recovered(site, inbox, provider, tmp_path, older):
    lived = live(site, inbox, provider, tmp_path)
    put_back(site, "nats", older)
    process = starting(site)
    try:
        for feed in (lived.ana, lived.late, lived.erased):
            assert feed.post(sample()).status_code == 503
        assert site.read("/v1/feeds", lived.revoked).status_code == 503
        assert not ready(site.port)
        for command in ("feed add dan.new", "feed pause ana.watch", "rebuild", "erase ana --yes"):
            assert "arrivals recover" in site.run(*command.split(), status=2).stderr
        assert "recover" in site.run("backup", tmp_path / "backup", status=2).stderr
        [alert] = until(lambda: inbox.alerts)
        assert "Cause: broker_lost" in alert["message"] and "arrivals recover" in alert["message"]
        assert "receipt" not in [
            each["name"] for each in site.json("doctor", status=1) if each["ok"]
        ]
        assert site.json("recover", status=1)["cause"] == "broker_lost"

        report = site.json("recover", "--yes")
        assert report["lost"].keys() == {"ana.watch", "cara.phone"}
        until(lambda: ready(site.port))
        check_as_it_was(site, lived, provider)
        until(lambda: "Recovered: broker" in inbox.titles())
    finally:
        stop(process)
    put_back(site, "postgres", older=False)
    with site.up():
        site.wait()
        assert [each["feed"] for each in site.json("feed", "list")] == ["ana.watch", "cara.phone"]
        assert [each["archive"] for each in site.json("archive", "list")] == ["new.one"]


def test_a_backup_gives_a_lost_broker_its_log_back(site, tmp_path):
    with site.up():
        feed = site.add_feed()
        feed.send(samples(3))
        site.wait()
        site.run("backup", tmp_path / "backup")
        feed.send(samples(2, start=3))
        rows = stable(feed.rows())
    put_back(site, "nats", older=False)
    process = starting(site)
    try:
        assert site.json("recover", "--from", tmp_path / "backup", "--yes")["lost"] == {
            feed.feed: 1
        }
        until(lambda: feed.post(samples(1)).is_success)
        assert stable(feed.rows()) == rows
        replayed = feed.do("replay", status=None)
        assert (replayed["deliveries"], replayed["missing"]) == (3, 1)
    finally:
        stop(process)


@pytest.mark.parametrize("backed_up", [True, False])
def test_what_a_trimmed_log_cannot_supply_is_named(site, inbox, tmp_path, backed_up):
    with site.up():
        site.run("alert", "add", inbox.route)
        feed, whole = site.add_feed(name="ana.old"), site.add_feed(name="ana.new")
        for start in (0, 10):
            feed.send(samples(3, start))
        received = [each["received_at"] for each in feed.deliveries()]
        site.run("backup", tmp_path / "backup")
        site.run("trim-log", "--before", stamp(), "--yes")
        for each in (feed, whole):
            each.send(samples(1, start=20))
        rows = stable(feed.rows())
    put_back(site, "postgres", older=False)
    with site.up():
        assert len(feed.rows()) == 1
        [alert] = until(lambda: [e for e in inbox.alerts if "history_missing" in e["message"]])
        assert f"ana.old lacks 2 of 2 deliveries from {received[0][:19]}" in alert["message"]
        assert "ana.new" not in alert["message"] and "recover --from DIR" in alert["message"]
        site.run("doctor", status=1)
        said = site.run("recover", *(["--from", tmp_path / "backup"] * backed_up), "--yes").stdout
        assert ("Nothing is missing now" if backed_up else "goes on without") in said
        until(lambda: "Recovered: history" in inbox.titles())
        feed.send(samples(1, start=20))
        assert stable(feed.rows()) == (rows if backed_up else rows[-1:])
        until(lambda: site.run("doctor", status=None).exit_code == 0)


def test_another_instances_broker_changes_nothing(site, tmp_path):
    other = Site(tmp_path / "other" / "home")
    other.home.parent.mkdir()
    feeds = []
    for each in (site, other):
        with each.up():
            feeds.append(each.add_feed())
            feeds[-1].send(samples(2))
            each.wait()
    shutil.rmtree(site.home / "nats")
    site.copy(other.home / "nats", site.home / "nats")
    process = starting(site)
    try:
        assert feeds[0].post(sample()).status_code == 503
        result = site.run("status", "--json", status=1)
        assert [(e["feed"], e["cause"]) for e in json.loads(result.stdout)] == [
            (feeds[0].feed, "wrong_store")
        ]
        assert "mix" in site.run("recover", "--yes", status=2).stderr
    finally:
        stop(process)


def test_a_feed_in_trouble_is_not_fresh_for_a_moment_after_catching_up(site):
    with site.up():
        sleepless, rejected = site.add_feed(), site.add_feed()
        sleepless.send([*(sample(stamp(days=n), 9, "sleep") for n in range(5, 26)), sample()])
        rejected.send([sample(), *(each | {"value": "?"} for each in samples(50))])
        site.wait()
    put_back(site, "postgres", older=False)
    with site.up():
        site.wait()
        causes = [each.status()["cause"] for each in (sleepless, rejected)]
    assert causes == ["metric_stopped", "many_rejected"]
