from tests.docs.reader import follows
from tests.harness import sample, until

PAGE = "docs/home-server.md"


@follows(PAGE, "--public-url http")
def test_listening_on_a_tunnels_address(reader, other_site, tunnel):
    with reader.start("arrivals up") as up:
        assert any("ready" in line for line in up.stdout), up.stderr.read()
        feed = other_site.add_feed()
        assert feed.url == f"{tunnel}/v1/ingest/{feed.feed}"
        feed.send(sample(value=61))
        assert feed.values() == [61]


@follows(PAGE, "alert ping")
def test_alerts_a_ping_and_a_scheduled_backup(site, reader, inbox):
    reader.stand_ins |= {"ntfys://ntfy.sh": inbox.route, "https://hc-ping.com": inbox.url}
    reader.run("alert add")
    site.run("alert", "test")
    assert any("test" in title for title in inbox.titles())
    reader.run("alert ping")
    until(lambda: "/UUID" in inbox.pings)
    reader.run("--schedule")
    assert [(each["path"], each["schedule"]) for each in site.json("archive", "list")] == [
        (str(reader.folder / "mnt/usb/arrivals"), "0 2 * * *")
    ]
