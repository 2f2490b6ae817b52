"""The canary, and what failing routes do to the instance's health."""

import os
import pwd

import pytest

from arrivals.shared.base import home
from tests.harness import ready, sample, stop, until
from tests.targets import serving


def failed(site):
    return {e["name"]: e["found"] for e in site.json("doctor", status=None) if not e["ok"]}


def test_the_canary_proves_an_idle_instance_and_leaves_nothing_behind(parts):
    parts.start("receipt")
    assert failed(parts)["health"].endswith(("unproven", "backlog"))
    parts.start("validation", "commit", "watchdog")
    until(lambda: not failed(parts))

    def held():
        tables = parts.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'arrivals'")
        rows = {e["tablename"]: len(parts.sql(f"SELECT FROM {e['tablename']}")) for e in tables}
        parts.wait()
        states = parts.broker(lambda js: js.streams_info())
        return rows | {each.config.name: each.state.messages for each in states}

    def proof():
        return parts.sql("SELECT proven_at FROM instance")

    until(lambda: len(parts.sql("SELECT FROM job")) == 3)
    before = until(lambda: (now := held())["LOG"] == 1 and not now["VALID"] and now)
    first = proof()
    until(lambda: proof() != first)
    until(lambda: held() == before)
    assert (before["feed"], before["delivery"]) == (0, 0)
    assert parts.json("status") == []


def test_the_last_of_several_quick_writes_counts_as_proof(parts):
    """After a step of the clock, an earlier one proves nothing."""
    receipt = parts.start("receipt")
    parts.start("validation", "commit")
    feed = parts.add_feed()
    for count in range(1, 6):
        feed.send(sample())
        until(lambda sent=count: len(parts.sql("SELECT FROM delivery")) == sent)
    stop(receipt)  # so that no canary follows
    proven = "SELECT FROM instance WHERE proven_at >= (SELECT max(committed_at) FROM delivery)"
    until(lambda: parts.sql(proven), 20)


def test_receipt_stays_ready_while_only_the_database_is_away(parts):
    parts.start("receipt")
    commit = parts.start("validation", "commit")
    feed = parts.add_feed()
    parts.stop_server(parts.postgres)
    until(lambda: not ready(commit.health))
    feed.send(sample())
    assert ready(parts.port)
    assert feed.post(sample(), Authorization="Bearer wrong").status_code == 401


def test_without_a_store_the_board_and_the_commands_still_name_the_state_and_cause(parts):
    parts.start("receipt", "validation", "commit", "watchdog", "board")
    feed = parts.add_feed("--every", "1h")
    feed.send(sample())
    until(lambda: feed.read("/v1/health").json()["state"] == "ok")

    def says(path):
        answer = feed.read(path)
        return answer.status_code, answer.json().get("state"), answer.json().get("cause")

    parts.stop_server(parts.postgres)
    until(lambda: says("/v1/feeds/{feed}/health") == (503, "stale", "database_unreachable"))
    parts.start_server(parts.postgres)
    parts.stop_server(parts.nats)
    assert parts.json("status", feed.feed, status=1)[0]["cause"] == "broker_unreachable"
    assert parts.json("doctor", status=2)[0]["found"] == "failing: broker_unreachable"
    for path in ("/v1/health", "/readyz"):
        until(lambda path=path: says(path) == (503, "failing", "broker_unreachable"))


def test_a_log_with_room_only_for_a_canary_is_not_ready(parts):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()

    async def limit(js, room):
        info = await js.stream_info("LOG")
        await js.update_stream(info.config.evolve(max_bytes=room and info.state.bytes + room))

    parts.broker(lambda js: limit(js, 2000))
    assert feed.post(sample() | {"pad": "x" * 5000}).status_code == 503
    feed.send(sample())
    assert not ready(parts.port)
    assert "not_storing" in failed(parts)["receipt"]
    parts.broker(lambda js: limit(js, 10**9))
    until(lambda: ready(parts.port))


@pytest.fixture
def watched(parts):
    parts.start("receipt", "validation", "commit")
    return parts


def test_a_failing_route_fails_doctor_and_stops_the_pings(watched, inbox):
    pings = []
    watched.run("alert", "add", inbox.route)
    watchdog = watched.start("watchdog")
    inbox.broken = True
    feed = watched.add_feed("--every", "100ms")
    assert "did not take" in until(lambda: failed(watched).get("alerts"))
    with serving(lambda request: pings.append(request.path) or (200, b"OK")) as url:
        watched.run("alert", "ping", url)
        refused = inbox.refused
        until(lambda: inbox.refused > refused)
        assert pings == []
        inbox.broken = False
        watched.run("alert", "test", status=None)  # the watchdog may yet note its own failure
        until(lambda: pings and not failed(watched))
    until(lambda: f"{feed.feed} is stale" in str(inbox.titles()))
    stop(watchdog)
    assert "watchdog" in failed(watched)


def test_a_failed_test_alert_counts_too(watched, inbox):
    watched.run("alert", "add", inbox.route)
    watched.start("watchdog")
    for inbox.broken in (True, False):
        watched.run("alert", "test", status=int(inbox.broken))
        assert ("alerts" in failed(watched)) == inbox.broken


@pytest.mark.parametrize(
    ("answer", "error"),
    [((200, b"OK (not found)"), "no such check"), ((404, b"not found"), "404")],
)
def test_a_ping_that_is_not_counted_is_a_failure(watched, answer, error):
    watched.start("watchdog")
    with serving(lambda request: answer) as url:
        watched.run("alert", "ping", url + "/mistyped")
        found = until(lambda: failed(watched).get("alerts"))
    assert error in found and "mistyped" not in found
    assert error in watched.json("alert", "list")[0]["error"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another user's home")
def test_a_key_rotated_by_root_stays_the_services(watched, inbox):
    watched.run("alert", "add", inbox.route)
    path, nobody = watched.home / "instance.json", pwd.getpwnam("nobody")
    os.chown(path, nobody.pw_uid, nobody.pw_gid)
    before = watched.instance.keys
    watched.run("key", "rotate")
    assert watched.instance.keys != before
    assert (path.stat().st_uid, path.stat().st_gid) == (nobody.pw_uid, nobody.pw_gid)


def test_a_watchdog_without_the_key_fails_the_test_alert(watched, inbox):
    watched.start("watchdog", ARRIVALS_KEYS=home.new_key())
    watched.run("alert", "add", inbox.route)
    assert "key" in watched.json("alert", "test", status=1)[0]["error"]
    assert "key" in failed(watched)["alerts"]
