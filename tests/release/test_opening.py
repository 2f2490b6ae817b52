"""Today's `arrivals up` on a release's home. No two tests write to the same feed."""

import json
import os
import shutil

import pytest

from tests.harness import sample, until
from tests.release import history, reading
from tests.release.comparing import PROCESSING_TIMES, assert_same

# A row keeps its earliest receipt, and this machine's clock may be behind the fixture's.
_TIMES_OF_TODAY = (*PROCESSING_TIMES, "received_at")


@pytest.fixture(scope="module", autouse=True)
def found(opened):
    """Read before any test changes it."""
    return reading.holdings(opened)


@pytest.fixture(scope="module")
def expected(release):
    return release.expected


def accepts(site, feed, token):
    status = reading.post(site, feed, token, json=[]).status_code
    assert status in (200, 202, 401)
    return status != 401


@pytest.mark.parametrize("what", ["rows", "deliveries"])
def test_what_was_committed_is_unchanged(found, expected, what):
    assert found[what].keys() == expected[what].keys()
    for feed in expected[what].keys() - expected["waiting_feeds"]:
        assert_same({feed: found[what][feed]}, {feed: expected[what][feed]})


def test_the_waiting_messages_are_committed(found, expected):
    for feed in expected["waiting_feeds"]:
        assert_same(found["rows"][feed], expected["rows"][feed], PROCESSING_TIMES)
        unpinned = (*PROCESSING_TIMES, "parser_version")
        assert_same(found["deliveries"][feed], expected["deliveries"][feed], unpinned)


def test_dead_letters_are_listed_with_their_payloads(opened, found, expected):
    assert_same(found["letters"], expected["letters"], ["expires_at"])
    for name, payload in expected["payloads"].items():
        assert payload and opened.json("dead-letters", "show", name)["payload"] == payload


def test_settings_are_kept(opened, found, expected):
    assert_same(found["feeds"], expected["feeds"], ["learned", "parser_version"])
    assert_same(found["routes"], expected["routes"], ["unsent", "failures"])
    assert_same(found["connectors"], expected["connectors"], ["state"])
    assert_same(found["archives"], expected["archives"], ["audited_at", "verdict"])
    metrics = {each["name"]: each for each in found["metrics"]}
    assert_same(metrics, {each["name"]: each for each in expected["metrics"]})


def test_the_pause_and_the_horizon_hold(opened, expected):
    feed = "dan.dropped"
    assert opened.json("status", feed)[0]["state"] == "paused"
    reading.post(opened, feed, expected["tokens"][feed], json=sample("2024-06-01T23:59:59Z"))
    opened.wait()
    assert reading.deliveries(opened, feed)[-1]["ignored"] == 1
    assert_same(reading.rows(opened, feed), expected["rows"][feed])


def test_a_feed_token_works_over_http_and_nats(opened, expected):
    feed, token = "ana.watch", expected["tokens"]["ana.watch"]
    assert accepts(opened, feed, token)
    credentials = {
        "nats_url": f"nats://{feed}:{token}@127.0.0.1:{opened.instance.nats_port}",
        "inbox_prefix": f"_INBOX.{feed}",
        "subject": f"arrivals.in.{feed}",
    }
    history.publish(credentials, json.dumps(sample("2024-07-01T12:00:00", 77)))
    opened.wait()
    newest = reading.rows(opened, feed)[-1]
    assert (newest["event_time_utc"][:16], newest["value"]) == ("2024-07-01T10:00", 77)


def test_a_rotation_ends_when_the_new_token_is_used(opened, expected):
    pair = expected["rotation"]
    answers = [accepts(opened, pair["feed"], pair[each]) for each in ("old", "new", "old", "new")]
    assert answers == [True, True, False, True]


def test_erased_and_revoked_tokens_stay_refused(opened, expected):
    assert not accepts(opened, **expected["erased"])
    assert opened.read("/v1/feeds", expected["readers"]["revoked"]).status_code == 401


def test_a_read_token_reads_its_person_alone(opened, expected):
    feeds = opened.read("/v1/feeds", expected["readers"]["read"]).json()
    assert {e["feed"] for e in feeds} == {e for e in expected["rows"] if e.startswith("ana.")}


def test_a_crew_link_opens_its_workout_alone(opened, expected):
    token, workout = expected["readers"]["crew"], expected["workout"]
    assert opened.http.get(f"{opened.board}/crew/{token}").status_code == 200
    assert_same(opened.read(f"/v1/workouts/{history.WORKOUT}", token).json(), workout)
    assert opened.read("/v1/feeds", token).status_code == 403


def test_a_login_link_works_once(opened, expected):
    link = f"{opened.board}/login/{expected['readers']['login']}"
    answers = [opened.http.get(link).status_code for _ in range(2)]
    opened.http.cookies.clear()
    assert answers == [303, 401]


def test_an_operators_session_sees_everyone(opened, expected):
    cookie = f"arrivals_{opened.board_port}={expected['readers']['session']}"
    feeds = opened.http.get(f"{opened.board}/v1/feeds", headers={"Cookie": cookie}).json()
    assert {each["feed"] for each in feeds} == expected["rows"].keys()


def test_the_connector_refreshes_with_its_grant(opened, expected):
    feed = expected["grant"]["feed"]
    opened.provider.data = lambda _: (200, [sample("2024-07-01T12:00:00Z", 77)])
    assert opened.json("connector", "run", feed)["outcome"] == "ok"
    assert opened.provider.refreshes == 1
    opened.wait()
    before = [row["value"] for row in expected["rows"][feed]]
    assert [row["value"] for row in reading.rows(opened, feed)] == [*before, 77]


def test_the_ping_route_is_pinged(opened):
    assert until(lambda: opened.inbox.pings)[0] == "/alive"


def test_the_incident_is_open_until_data_comes_and_the_route_hears_of_that(opened, found, expected):
    incident = expected["incident"]
    feed = incident["feed"]
    still_open = {each["id"]: each for each in found["incidents"]}
    assert_same(still_open[incident["id"]], incident, ["alerted_at"])
    reading.post(opened, feed, expected["tokens"][feed], json=sample()).raise_for_status()
    until(lambda: incident["id"] not in [e["id"] for e in opened.json("incidents", "list", feed)])
    until(lambda: [e for e in opened.inbox.alerts if e["type"] == "success" and feed in e["title"]])


def test_an_unchanged_archive_is_frozen(opened, release, expected, tmp_path):
    folder = shutil.copytree(release.folder / "archives", tmp_path / "archives")
    for name, first in expected["audits"].items():
        os.utime(folder / name, (0, 0))
        opened.run("archive", "set", name, "--path", folder / name)
        audit = opened.json("archive", "audit", name, status=None)
        assert audit["verdict"] == "frozen"
        about_the_audit = ["id", "verdict", "ok", "fault", "detail", "downloaded_at", "files", "sidecar"]  # fmt: skip
        assert_same(audit, first, about_the_audit)


def test_a_resend_of_each_format_is_counted_as_duplicates(opened, expected):
    for feed, request in expected["pushes"].items():
        reading.post(opened, feed, expected["tokens"][feed], **request).raise_for_status()
        opened.wait()
        [first] = expected["deliveries"][feed]
        [again] = [each for each in reading.deliveries(opened, feed) if each["id"] != first["id"]]
        assert again["duplicate"] == again["records"] == first["new"] > 0, feed
        assert_same(reading.rows(opened, feed), expected["rows"][feed], _TIMES_OF_TODAY)


def test_an_import_again_is_counted_as_duplicates(opened, release, expected, monkeypatch):
    monkeypatch.chdir(release.folder)
    for feed, *arguments in expected["imports"]:
        counts = opened.json("import", feed, *arguments)
        assert counts["duplicate"] and not (counts["new"] or counts["updated"]), arguments
        assert_same(reading.rows(opened, feed), expected["rows"][feed], _TIMES_OF_TODAY)


def test_the_edge_buffers_are_sent(opened, release, expected, tmp_path):
    for feed, sent in expected["edge"].items():
        reading.send_buffer(
            opened, release.folder / "edge" / feed, expected["tokens"][feed], tmp_path
        )
        assert sent["rows"]
        assert_same(reading.rows(opened, feed), sent["rows"], [*_TIMES_OF_TODAY, "flags"])
        accounts = [{key: each[key] for key in ("batch", "sha256", "new")} for each in sent["deliveries"]]  # fmt: skip
        assert_same(reading.deliveries(opened, feed), accounts)
