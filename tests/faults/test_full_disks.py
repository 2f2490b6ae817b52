"""`arrivals up` on disks that another program fills."""

import os

from tests.faults import disks
from tests.harness import Site, ready, sample, stop, until


def causes(inbox):
    failures = [each["message"] for each in inbox.alerts if each["type"] == "failure"]
    return [each.split("Cause: ")[1].split()[0] for each in failures]


def padded(value):
    return sample(value=value) | {"pad": os.urandom(20_000).hex()}


def test_the_brokers_disk_fills_is_told_and_up_recovers_by_itself(tmp_path, inbox):
    site = Site(tmp_path / "home", ARRIVALS_DISK_ALERT_PERCENT="")
    with (
        disks.small_disk(site.home / "nats", 100) as disk,
        disks.small_disk(site.home / "postgres", 400),
        site.up(),
    ):
        site.run("alert", "add", inbox.route)
        feed = site.add_feed()
        disks.fill(disk, 83)
        site.run("doctor")
        disks.fill(disk, 86)
        until(lambda: inbox.alerts)
        assert inbox.titles() == ["Arrivals: the broker's disk is nearly full"]
        feed.send(padded(1))

        disks.fill(disk)
        until(lambda: causes(inbox) == ["nearly_full", "disk_full"])
        assert feed.post(padded(2)).status_code == 503
        assert not ready(site.port)
        site.run("doctor", status=1)
        site.run("alert", "ping", inbox.url + "/switch", status=None)
        assert inbox.pings == []

        disks.make_room(disk)
        until(lambda: feed.post(padded(3)).is_success)
        until(lambda: inbox.pings and "Recovered: disk" in inbox.titles())
        assert [each for each in feed.values() if each != 2] == [1, 3]
        assert causes(inbox) == ["nearly_full", "disk_full"]


def test_a_home_that_starts_on_a_full_disk_alerts_and_waits_for_room(tmp_path, inbox):
    site = Site(tmp_path / "home", ARRIVALS_OUTAGE_SECONDS="60")  # so a slow start is no outage
    with disks.small_disk(site.home, 300) as disk:
        with site.up():
            site.run("alert", "add", inbox.route)
            feed = site.add_feed()
            feed.send(sample(value=1))
            until(lambda: "sealed" in "".join(e.read_text() for e in disk.glob("routes.json")))
        disks.fill(disk)
        process = site.spawn("up", "--port", site.port, "--board-port", site.board_port)
        try:
            until(lambda: inbox.alerts)
            assert process.poll() is None and not ready(site.port)
            disks.make_room(disk)
            until(lambda: ready(site.port) and len(inbox.alerts) > 1)
            feed.send(sample(value=2))
            assert feed.values() == [1, 2]
        finally:
            stop(process)
    assert inbox.titles() == ["Arrivals: the disk is full", "Recovered: disk"]


def test_up_gets_over_a_full_disk_that_both_stores_share(tmp_path, inbox):
    site = Site(tmp_path / "home")
    with disks.small_disk(site.home, 300) as disk, site.up():
        site.run("alert", "add", inbox.route)
        feed, acknowledged = site.add_feed(), []
        until(lambda: "sealed" in "".join(e.read_text() for e in disk.glob("routes.json")))
        disks.fill(disk)

        def refused():
            answer = feed.post(padded(len(acknowledged)))
            acknowledged.extend([len(acknowledged)] * answer.is_success)
            return answer.status_code == 503

        until(refused)
        until(lambda: inbox.alerts)
        disks.make_room(disk)
        until(lambda: not refused() and "Recovered: disk" in inbox.titles(), 90)
        assert set(feed.values()) >= set(acknowledged)
    assert causes(inbox) == ["disk_full"]
