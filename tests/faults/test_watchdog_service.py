"""The watchdog as a process, on the real clock."""

import asyncio
import signal
import threading

import psutil

from arrivals.services.watchdog.emergency import Claim, Emergency
from arrivals.services.watchdog.service import Watchdog
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker.access import Access
from arrivals.shared.hosting.pools import open_pool
from arrivals.shared.hosting.runtime import running
from arrivals.shared.model.health import unreachable
from arrivals.shared.store import database
from tests.harness import sample, stop, until
from tests.targets import Inbox, serving


def test_wrong_credentials_reach_a_person_and_an_uptime_monitor(site, inbox):
    def told():
        """Another test may have left this site a backlog, which is told on the same route."""
        return [each for each in inbox.alerts if feed.feed in each["title"]]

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
    until(lambda: feed.post(sample(), Authorization="Bearer wrong").is_error and told())
    assert "Cause: wrong_credentials" in told()[0]["message"]
    assert health() == 503
    until(lambda: feed.send(sample()) and health() == 200 and len(told()) > 1)
    assert told()[1]["title"] == f"Recovered: {feed.feed}"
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


def test_a_database_that_fails_in_the_middle_of_an_alert_doubles_it_on_no_route(parts, inbox):
    def answer(request):
        """The first route takes the alert, and the database goes before it can note that."""
        if not first.alerts:
            until(lambda: inbox.refused)
            arrived.set()
            assert database_gone.wait(60)
        return first.answer(request)

    first, arrived, database_gone = Inbox(), threading.Event(), threading.Event()
    with serving(answer) as first.url:
        for each in (first, inbox):
            parts.run("alert", "add", each.route + "?rto=60")
        parts.start("receipt", "validation", "commit")
        parts.start("watchdog", ARRIVALS_OUTAGE_SECONDS="3")
        until(lambda: parts.run("doctor", status=None).exit_code == 0)
        inbox.broken = True
        parts.stop_server(parts.nats)
        assert arrived.wait(60)
        parts.stop_server(parts.postgres)
        database_gone.set()
        inbox.broken = False
        until(lambda: inbox.alerts)
        for server in (parts.nats, parts.postgres):
            parts.start_server(server)
        until(lambda: all("Recovered: broker" in each.titles() for each in (first, inbox)))
    for each in (first, inbox):
        assert each.titles().count("Arrivals: the broker is unreachable") == 1


def test_a_copy_does_not_repeat_what_another_recorded_when_the_database_came_back(parts, inbox):
    parts.run("alert", "add", inbox.route)
    parts.start("receipt")  # with no commit, the outage goes on as a backlog
    parts.stop_server(parts.postgres)
    parts.start("watchdog", wait=False, ARRIVALS_OUTAGE_SECONDS="0")
    until(lambda: inbox.alerts)

    async def look_before_and_after():
        async with running(parts.settings.model_copy(update={"outage_seconds": 0})) as runtime:
            await runtime.connect()
            no_lease = await database.pool(parts.instance.database_url, 1)
            await no_lease.close()
            copy = Watchdog(runtime, no_lease)
            await copy.look()
            copy._unrecorded -= 10
            await asyncio.to_thread(parts.start_server, parts.postgres)
            await asyncio.to_thread(until, lambda: parts.sql("SELECT FROM incident"))
            while await Access(runtime.client).read("outage.database", Claim):
                pass
            await copy.look()
            assert not copy._health.landing

    asyncio.run(look_before_and_after())
    assert inbox.titles() == ["Arrivals: the database is unreachable"]


def test_an_outage_that_ended_while_the_broker_was_away_does_not_silence_the_next(parts, inbox):
    parts.run("alert", "add", inbox.route)

    async def two_outages(js):
        now, client = utc_now(), js._nc
        copy = Emergency(parts.settings, lambda: client)
        async with database.connect(parts.instance.database_url) as connection:
            await copy.stand_down(connection, now=now)
            await copy.speak_up(unreachable("database", now), now=now)
            client = None
            await copy.stand_down(connection, now=now)
            client = js._nc
            await copy.stand_down(connection, now=now)
        await copy.speak_up(unreachable("database", now), now=now)

    parts.broker(two_outages)
    assert inbox.titles() == ["Arrivals: the database is unreachable"] * 2


def test_an_outage_on_the_heels_of_a_recovery_is_told_too(parts, inbox):
    parts.run("alert", "add", inbox.route)
    parts.start("receipt", "validation", "commit")

    async def two_outages():
        async with running(parts.settings.model_copy(update={"outage_seconds": 0})) as runtime:
            await runtime.connect()
            watchdog = Watchdog(runtime, await open_pool(runtime, 3))

            async def look_until(condition):
                async with asyncio.timeout(40):
                    await watchdog.look()
                    while not condition():
                        await watchdog.look()

            for count in (1, 2):
                await asyncio.to_thread(parts.stop_server, parts.postgres)
                await look_until(lambda n=count: inbox.titles().count(told) == n)
                await asyncio.to_thread(parts.start_server, parts.postgres)
                await look_until(lambda: watchdog._health.landing)
                async with watchdog._pool.acquire() as connection:
                    assert await watchdog._lease.renew(connection)
                await watchdog.tell()  # records the outage and its end in one pass
                await asyncio.gather(*watchdog._outbox.tasks.values())

    told = "Arrivals: the database is unreachable"
    asyncio.run(two_outages())
    assert inbox.titles().count(told) == 2
