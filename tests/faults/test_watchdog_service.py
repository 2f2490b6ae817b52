"""The watchdog as a process, on the real clock."""

import signal

import psutil

from arrivals.services.watchdog.emergency import Emergency
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.model.health import unreachable
from arrivals.shared.store import database
from tests.harness import sample, stop, until


def test_wrong_credentials_reach_a_person_and_an_uptime_monitor(site, inbox):
    feed = site.add_feed("--every", "2s", "--grace", "1s")
    feed.post(sample(), Authorization="Bearer wrong")
    feed.do("feed pause")  # until it has a route
    assert "No one will be alerted" in site.run("status", feed.feed).stderr
    assert "No one will be alerted" in site.output.read_text()
    route = site.json("alert", "add", inbox.route, "--feed", feed.feed)["id"]
    token = site.json("token", "add", "--read", feed.feed.split(".")[0])["token"]

    def health():
        url = f"http://127.0.0.1:{site.board_port}/v1/feeds/{feed.feed}/health"
        return site.http.get(url, headers={"Authorization": f"Bearer {token}"}).status_code

    feed.do("feed resume")
    until(lambda: feed.post(sample(), Authorization="Bearer wrong").is_error and inbox.alerts)
    assert "Cause: wrong_credentials" in inbox.alerts[0]["message"]
    assert health() == 503
    until(lambda: feed.send(sample()) and health() == 200 and len(inbox.alerts) > 1)
    assert inbox.titles()[1] == f"Recovered: {feed.feed}"
    site.run("alert", "test", route)
    assert "Arrivals: test" in inbox.titles()
    site.run("alert", "remove", route)


def test_outages_of_either_server_are_told_once_even_from_a_cold_start(parts, inbox):
    parts.run("alert", "add", inbox.route)
    parts.start("receipt", "validation", "commit")
    expected = []
    for server, name in ((parts.postgres, "database"), (parts.nats, "broker")):
        parts.stop_server(server)
        copies = [
            parts.start("watchdog", wait=False, ARRIVALS_OUTAGE_SECONDS="3") for _ in range(2)
        ]
        expected.append(f"Arrivals: the {name} is unreachable")
        until(lambda: len(inbox.alerts) >= len(expected))
        parts.start_server(server)
        expected.append(f"Recovered: {name}")
        until(lambda: len(inbox.alerts) >= len(expected))
        # One that is stopped between sending and noting it rightly sends again.
        until(lambda: not parts.sql("SELECT FROM alert"))
        for copy in copies:
            stop(copy)
    assert inbox.titles() == expected


def test_a_suspended_copy_is_replaced_and_a_crash_loses_no_alert(parts, inbox):
    parts.run("alert", "add", inbox.route)
    parts.start("receipt", "validation", "commit")
    first = parts.start("watchdog")
    [lease] = until(lambda: parts.sql("SELECT holder FROM lease"))
    inbox.broken = True
    feed = parts.add_feed("--every", "100ms")
    until(lambda: inbox.refused)
    psutil.Process(first.pid).suspend()
    parts.start("watchdog")
    until(lambda: parts.sql("SELECT holder FROM lease") != [lease])
    inbox.broken = False
    until(lambda: inbox.alerts and not parts.sql("SELECT FROM alert"))
    first.send_signal(signal.SIGCONT)
    assert stop(first) == 0
    assert inbox.titles() == [f"{feed.feed} is stale: nothing is being received"]


def test_an_outage_that_one_copy_has_stored_is_not_stored_again_by_another(parts):
    async def both_stand_down(js):
        now = utc_now()
        copies = [Emergency(parts.settings, lambda: js._nc) for _ in range(2)]
        for copy in copies:
            await copy.speak_up(unreachable("database", now), now=now)
        async with database.connect(parts.instance.database_url) as connection:
            for copy in copies:
                await copy.stand_down(connection, now=now)
                await connection.execute("UPDATE incident SET closed_at = now()")

    parts.broker(both_stand_down)
    assert len(parts.sql("SELECT FROM incident")) == 1
