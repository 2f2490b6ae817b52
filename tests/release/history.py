"""What the invented people and their operator did with a release."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import nats

from tests.harness import own_port, sample, until
from tests.release import capture, inputs, reading
from tests.release.inputs import at, beats
from tests.release.program import dead_end, listens

WORKOUT = "run-1"


def write_files(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


def publish(added, body):
    """Straight to the broker, with the credentials that `feed add` printed."""

    async def send():
        async with await nats.connect(
            added["nats_url"], inbox_prefix=added["inbox_prefix"]
        ) as client:
            headers = {"Arrivals-Batch": "direct"}
            await client.jetstream().publish(added["subject"], body.encode(), headers=headers)

    asyncio.run(send())


def trim(site):
    """Returns the rows that only the database has from now on."""
    site.add("tim.scale")
    site.send("tim.scale", beats(0, 1))
    site.wait()
    trimmed = reading.rows(site, "tim.scale")
    site.run("trim-log", "--before", datetime.now(UTC).isoformat(), "--yes")
    site.send("tim.scale", beats(2))
    return [row["id"] for row in trimmed]


def erase(site):
    """Erase one of two people whose deliveries share a bundle."""
    feeds = ["eve.band", "ida.band"]
    for feed in feeds:
        site.add(feed)
    days = iter(range(1, 29))

    def share_a_bundle():
        day = next(days)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: site.send(feeds[n % 2], beats(n, day=day)), range(8)))
        log = capture.messages(site, "LOG")
        return any(all(feed.encode() in each.data for feed in feeds) for each in log)

    until(share_a_bundle)
    site.run("erase", "eve", "--yes")
    return {"feed": "eve.band", "token": site.tokens.pop("eve.band")}


def push(site):
    """Returns each request, by feed."""
    requests = {}
    for name, request in inputs.PUSHES.items():
        options = ["--mapping", "imports/good.toml"] if name == "mapped" else ["--format", name]
        site.add(f"ana.{name}", *options)
        site.send(f"ana.{name}", **request)
        requests[f"ana.{name}"] = request
    return requests


def use_the_rest_of_receipt(site):
    added = site.add("ana.watch", "--zone", "Europe/Berlin", "--every", "1h", "--quiet", "23:00-07:00")  # fmt: skip
    site.run("feed", "set", "ana.watch", "--metric", "sleep", "--cron", "0 9 * * *")
    publish(added, f'{{"metric":"steps","timestamp":"{at(0)}","value":12}}')
    site.send("ana.watch", content=inputs.large(beats(1, 2)))
    site.send("ana.watch", [sample(at(n), source_record_id=f"beat-{n}") for n in (3, 4)])
    site.send("ana.watch", sample(at(5, day=2), 70, source_record_id="beat-3"))
    site.send("ana.watch", {"source_record_id": "beat-4", "deleted": True})
    site.send("ana.watch", sample("2011-02-03T04:05:06.789012"), headers={"Arrivals-Backfill": "true"})  # fmt: skip
    site.send("ana.watch", [sample(at(6), None), sample(at(7), "high")])
    site.send("ana.watch", [sample(at(n), 1, "mood") for n in range(12)])
    site.send("ana.watch", content="not JSON")
    site.wait()
    site.run("dead-letters", "dismiss", site.json("dead-letters", "list", "ana.watch")[0]["id"])
    assert reading.post(site, "ana.watch", "wrong", json=[]).status_code == 401


def import_files(site):
    """Returns the arguments of the imports that add nothing when they are repeated."""
    site.add("ben.files")
    site.add("ben.mapped", "--mapping", "imports/good.toml")
    site.add("ben.calendar", "--expected-by", "2099-01-01")
    repeatable = [
        ["ben.files", "imports/headings.csv"],
        ["ben.files", "imports/by-option.csv", "--mapping", "imports/good.toml"],
        ["ben.mapped", "imports/by-feed.csv"],
        ["ben.files", "imports/track.gpx"],
        ["ben.calendar", "imports/two-weeks.ics"],
    ]
    for arguments in (["ben.calendar", "imports/three-weeks.ics"], *repeatable):
        site.run("import", *arguments)
    return repeatable


def import_against_the_feed(site):
    """Releases may differ in what comes of these, but each release's log must keep its meaning.

    In 0.1.0 an import's own mapping or zone outlasts a replay, and a feed's mapping rejects an
    imported deletion.
    """
    site.add("old.mapping")
    site.run("import", "old.mapping", "imports/by-option.csv", "--mapping", "imports/bad.toml", status=None)  # fmt: skip
    site.run("feed", "set", "old.mapping", "--mapping", "imports/good.toml")
    site.run("replay", "old.mapping")

    site.add("old.zone")
    site.run("import", "old.zone", "imports/wall-clock.csv", "--zone", "Asia/Tokyo")
    site.run("feed", "set", "old.zone", "--zone", "America/New_York")
    site.run("replay", "old.zone")

    site.add("old.deletion", "--mapping", "imports/with-ids.toml")
    site.send("old.deletion", {"key": "kept", "when": at(0), "bpm": 58})
    site.run("import", "old.deletion", "imports/deletion.json", status=None)


def correct(site):
    def changes(kind, *command):
        assert site.json(*command)[kind], command

    for feed, options, effect in (
        ("cy.replayed", [], "changed"),
        ("cy.withdrawn", ["--withdraw"], "withdrawn"),
    ):
        site.add(feed, "--mapping", "imports/good.toml")
        site.send(feed, [{"when": at(0), "bpm": 60, "pulse": 80}, {"when": at(1), "bpm": 61}])
        site.run("feed", "set", feed, "--mapping", "imports/renamed.toml")
        changes(effect, "replay", feed, *options)

    site.add("cy.grip")
    site.send("cy.grip", [*beats(0), sample(at(0), 41, "grip")])
    site.run("metric", "add", "grip", "--unit", "kg")
    changes("added", "replay", "cy.grip", "--dead-letters")

    site.add("cy.travel", "--mapping", "imports/local-time.toml")
    for day, batch in ((1, "tokyo"), (5, "lima"), (9, "home")):
        record = {"when": f"2024-06-0{day}T10:00:00+09:00", "bpm": 60 + day}
        site.send("cy.travel", record, headers={"Arrivals-Batch": batch})
    changes("changed", "repair-time", "cy.travel", "--batch", "tokyo", "--use-original-offset")
    changes("changed", "repair-time", "cy.travel", "--from", "2024-06-04", "--to", "2024-06-06", "--zone", "America/Lima")  # fmt: skip

    site.add("cy.undone")
    site.send("cy.undone", beats(0))
    site.send("cy.undone", [sample(at(0), 99), *beats(1)], headers={"Arrivals-Batch": "mistake"})
    changes("withdrawn", "undo", "cy.undone", "--batch", "mistake")


def drop_and_pause(site):
    site.add("dan.dropped")
    site.send("dan.dropped", [*beats(0), *beats(0, day=3)])
    site.run("drop", "dan.dropped", "--before", "2024-06-02", "--yes")
    site.send("dan.dropped", beats(1))
    site.run("feed", "pause", "dan.dropped", "--from", "2024-06-04")


def connect(site, provider):
    """The grant that is stored has been rotated once, so it is not the one in the file."""
    site.add("dan.ring")
    provider.data = lambda _: (200, beats(0, 1))
    config = site.home.with_suffix(".toml")
    config.write_text(provider.config())
    provider.expire()
    site.run("connector", "add", "dan.ring", "--config", config)
    until(lambda: any(run["outcome"] == "ok" for run in site.json("connector", "show", "dan.ring")["runs"]))  # fmt: skip
    assert provider.refreshes == 1
    return {"feed": "dan.ring", "refresh_token": provider.refresh}


def watch_archives(site):
    """One is sealed with the home's key, and one as in a deployment that was given no key."""
    deployed = {
        "ARRIVALS_HOME": str(site.home.with_name("none")),
        "ARRIVALS_NATS_URL": site.instance.nats_url,
        "ARRIVALS_DATABASE_URL": site.instance.database_url,
    }
    layout = ["--feed", "ana.watch", "--id-column", "id", "--ignore", "Note", "--every", "30d"]
    site.run("archive", "add", "nights.csv", "--path", "archives/nights.csv", *layout)
    site.run("archive", "add", "weights.json", "--path", "archives/weights.json", **deployed)
    audits = {name: site.json("archive", "audit", name) for name in inputs.ARCHIVES}
    assert {each["verdict"] for each in audits.values()} == {"first"}
    return audits


def open_an_incident(site, inbox):
    """Unlike a stale feed, a shortfall does not depend on today's date."""
    site.run("alert", "add", inbox.route, "--person", "flo")
    site.run("alert", "ping", f"{inbox.url}/alive")
    site.add("flo.phone")
    site.send("flo.phone", [], headers={"Arrivals-Declared-New": "3"})
    until(lambda: inbox.alerts and inbox.pings)
    [incident] = site.json("incidents", "list", "flo.phone")
    return incident


def run_a_workout(site, token):
    site.add("ana.run")
    track = [
        {"metric": "location", "timestamp": at(n), "lat": 10.5 + n / 500, "lon": 20.25, "workout": WORKOUT}
        for n in range(5)
    ]  # fmt: skip
    whole = sample(at(0), 240, "workout", end=at(4), workout=WORKOUT, attributes={"sport": "running"})  # fmt: skip
    site.send("ana.run", [*track, *beats(0, 2, 4, workout=WORKOUT), whole])
    until(lambda: site.read(f"/v1/workouts/{WORKOUT}", token).is_success)
    return site.read(f"/v1/workouts/{WORKOUT}", token).json()


def give_out_tokens(site):
    def login_link():
        return site.json("login")["url"].rpartition("/")[2]

    site.add("flo.rotated")
    [session] = site.http.get(f"{site.board}/login/{login_link()}").cookies.values()
    site.http.cookies.clear()
    readers = {
        "read": site.json("token", "add", "--read", "ana")["token"],
        "crew": site.json("token", "add", "--read", "ana", "--workout", WORKOUT)["token"],
        "login": login_link(),
        "session": session,
        "revoked": site.json("token", "add", "--read", "ana")["token"],
    }
    site.run("token", "revoke", readers["revoked"])
    _put_off_expiries(site)
    new = site.json("feed", "rotate-token", "flo.rotated")["token"]
    return readers, {"feed": "flo.rotated", "old": site.tokens.pop("flo.rotated"), "new": new}


def _put_off_expiries(site):
    """No option makes a link or a session last, so the century of its stored expiry is changed."""
    for entry in capture.messages(site, "KV_access"):
        later = re.sub(rb'(?<="expires_at":")20', b"21", entry.data)
        if later != entry.data:
            site.broker(lambda js, key=entry.subject, data=later: js.publish(key, data))


def fill_edge_buffers(site, folder):
    """Lines from standard input, and through the relay a body with a header, and a query."""
    site.add("gus.lines")
    site.add("gus.tracker", "--format", "osmand")
    lines = f'{{"metric":"weight","value":70.4}}\n{{"metric":"steps","value":7,"timestamp":"{at(0)}"}}\n'
    with dead_end() as nowhere:

        def edge(feed):
            url = f"http://{nowhere}/v1/ingest/{feed}"
            return "edge", "--to", url, "--token", site.tokens[feed], "--buffer", folder / feed / "buffer.sqlite"  # fmt: skip

        def relay(feed, *options, **request):
            port = own_port()
            with site.running(*edge(feed), "--relay", port, *options):
                until(lambda: listens(port))
                site.http.post(f"http://127.0.0.1:{port}/", **request).raise_for_status()

        site.run(*edge("gus.lines"), "--timeout", 0, stdin=lines, status=1)
        relay("gus.lines", json=beats(1, 2), headers={"Arrivals-Batch": "relayed"})
        relay("gus.tracker", "--raw", params=inputs.osmand(3))
