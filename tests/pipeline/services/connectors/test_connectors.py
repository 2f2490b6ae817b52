import gzip
import json
import operator
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from arrivals.services.cli.local.instance import free_port
from tests.exports import calendar, event
from tests.harness import Parts, sample, samples, stamp, stop, until
from tests.providers import Provider
from tests.targets import serving


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """No connectors service runs here, so each request to a provider is one that a test asked for."""
    with Parts(tmp_path_factory.mktemp("connectors") / "home") as parts:
        parts.start("receipt", "validation", "commit")
        yield parts


@pytest.fixture
def provider():
    provider = Provider()
    with serving(provider.answer) as provider.url:
        yield provider


@pytest.fixture
def connect(feed, tmp_path):
    def add(text, to=feed):
        (tmp_path / "connector.toml").write_text(text)
        to.do("connector add", "--config", tmp_path / "connector.toml")
        return to

    return add


def state(feed):
    found = feed.site.run("connector", "probe", feed.feed, "--json", status=None)
    assert found.exit_code == (json.loads(found.stdout)["state"] != "ok")
    return json.loads(found.stdout)["state"]


def causes(feed):
    return [each["cause"] for each in feed.do("incidents list")]


FIVE_WORKERS = """
import asyncio, sys
from arrivals.services.cli.command import Invocation
from arrivals.shared.connectors.managing import linked
from arrivals.shared.connectors.health import probe

async def main():
    invocation = Invocation(True)
    links = [await linked(invocation, sys.argv[1]) for _ in range(5)]
    print("loaded", flush=True)
    sys.stdin.read()
    print(*[each.state for each in await asyncio.gather(*map(probe, links))])

asyncio.run(main())
"""


def test_twenty_workers_meet_an_expired_token_and_refresh_it_once(site, provider, connect):
    feed = connect(provider.config())
    provider.expire()
    command = [sys.executable, "-P", "-c", FIVE_WORKERS, feed.feed]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = [
        subprocess.Popen(command, env=os.environ | site.environment, **pipes) for _ in range(4)
    ]
    assert [each.stdout.readline() for each in workers] == [b"loaded\n"] * 4
    for each in workers:
        each.stdin.close()
    assert b"".join(each.stdout.read() for each in workers).split() == [b"ok"] * 20
    assert [each.wait() for each in workers] == [0] * 4
    sent = [each.headers["Authorization"] for each in provider.requests]
    assert (sent.count(f"Bearer {provider.issued[0]}"), provider.refreshes) == (20, 1)
    provider.expire()
    assert (state(feed), provider.refreshes) == ("ok", 2)


GOOGLE_RATE = {"error": {"errors": [{"domain": "usageLimits", "reason": "userRateLimitExceeded"}]}}
GOOGLE_SCOPE = {
    "error": {
        "status": "PERMISSION_DENIED",
        "details": [{"reason": "ACCESS_TOKEN_SCOPE_INSUFFICIENT"}],
    }
}


@pytest.mark.parametrize(
    ("name", "answer", "expected", "refreshes"),
    [
        (None, (401, {}), "reauthorize", 1),
        (None, (403, b"", {"WWW-Authenticate": 'Bearer error="insufficient_scope"'}), "reauthorize", 0),
        (None, (401, {"error": "mfa_required"}), "reauthorize", 0),
        (None, (200, b"<html>Please solve this CAPTCHA"), "reauthorize", 0),
        (None, (429, {}, {"Retry-After": "120"}), "unavailable", 0),
        (None, (503, b"<html>Sign in later"), "unavailable", 0),
        (None, (200, b"[", {"Content-Length": 9}), "unavailable", 0),
        (None, (410, {}), "retired", 0),
        (None, (404, b"<html><script src=recaptcha.js>"), "misconfigured", 0),
        (None, (302, b"", {"Location": "http://127.0.0.1:port/"}), "misconfigured", 0),
        ("google-calendar", (403, {"error": {"errors": [{"domain": "usageLimits", "reason": "accessNotConfigured"}]}}), "misconfigured", 0),
        ("withings", (503, {"status": 503}), "unavailable", 0),
        ("oura-sleep", (422, {}), "misconfigured", 0),
        ("oura-sleep", (403, {"detail": "Subscription expired"}), "forbidden", 0),
        ("oura-sleep", (403, {"detail": "Missing permission"}), "reauthorize", 0),
        ("google-calendar", (403, GOOGLE_RATE), "unavailable", 0),
        ("google-health-steps", (403, GOOGLE_SCOPE), "reauthorize", 0),
        ("withings", (200, {"status": 0, "body": {}}), "ok", 0),
        *(("withings", (200, {"status": code}), "reauthorize", 1) for code in (100, 101, 102, 200, 401)),
        *(("withings", (200, {"status": code}), "reauthorize", 0) for code in (214, 277, 2553, 2554, 2555)),
        ("withings", (200, {"status": 503, "error": "Invalid Params"}), "misconfigured", 0),
        *(("withings", (200, {"status": code}), "unavailable", 0) for code in (522, 601)),
    ],
)  # fmt: skip
def test_each_answer_of_an_api_leads_to_its_state(
    provider, connect, name, answer, expected, refreshes
):
    feed = connect(provider.config(f'provider = "{name}"\nper_minute = 60000' if name else ""))
    provider.data = lambda request: answer
    if name == "withings":
        provider.wrap = lambda tokens: {"status": 0, "body": tokens}
    assert (state(feed), state(feed), provider.refreshes) == (expected, expected, refreshes)
    assert causes(feed) == [expected] * (expected not in ("ok", "unavailable"))
    provider.data = lambda request: (200, {"status": 0})
    assert (state(feed), causes(feed)) == ("ok", [])


@pytest.mark.parametrize(
    ("name", "answer", "expected"),
    [
        *((None, (400, {"error": code}), "reauthorize") for code in ("invalid_grant", "access_denied", "login_required", "consent_required")),
        *((None, (400, {"error": code}), "misconfigured") for code in ("unauthorized_client", "invalid_scope", "unsupported_grant_type", "invalid_request")),
        (None, (401, {"error": "invalid_client"}), "misconfigured"),
        *((None, (400, {"error": code}), "unavailable") for code in ("server_error", "temporarily_unavailable")),
        (None, (502, b""), "unavailable"),
        (None, (200, {"error": "mfa_required"}), "reauthorize"),
        (None, (200, {"error": "invalid_client"}), "misconfigured"),
        ("withings", (200, {"status": 503, "error": "Invalid Params: invalid refresh_token"}), "reauthorize"),
    ],
)  # fmt: skip
def test_each_answer_of_a_token_endpoint_leads_to_its_state(
    provider, connect, name, answer, expected
):
    feed = connect(provider.config(f'provider = "{name}"' if name else ""))
    provider.expire()
    provider.token_failure = answer
    assert state(feed) == expected
    provider.token_failure, provider.rotates = None, False
    assert state(feed) == ("reauthorize" if expected == "reauthorize" else "ok")
    provider.expire()
    assert state(feed) == ("reauthorize" if expected == "reauthorize" else "ok")


def test_a_grant_survives_a_corrected_file_and_a_firewalls_challenge(provider, connect):
    text = provider.config()
    feed = connect(text)
    for change, failure, expected in (
        (text, None, "ok"),
        (text.replace("client-secret", "mistyped"), None, "misconfigured"),
        (re.sub(r"\w+_token = .*", "", text), None, "ok"),
        (text.partition("access_token")[0], (403, b"<html>CAPTCHA"), "reauthorize"),
        (text, None, "ok"),
    ):
        provider.expire()
        provider.token_failure = failure
        assert state(connect(change)) == expected
    provider.refresh = "issued-elsewhere"
    provider.expire()
    connect(provider.config())
    provider.expire()
    assert state(feed) == "ok"


def test_authorizing_by_code_with_pkce_and_state(site, provider, connect):
    port = free_port("127.0.0.1")
    feed = connect(provider.config(tokens=False) + f'redirect_uri = "http://127.0.0.1:{port}/back"')
    assert feed.feed in site.run("connector", "list", "--reauthorize").stdout
    back = site.http.get(feed.do("connector authorize", "--no-wait")["url"]).headers["location"]
    site.run("connector", "authorize", feed.feed, "--redirected", back + "x", status=2)
    assert feed.do("connector authorize", "--redirected", back)["state"] == "ok"
    site.run("connector", "authorize", feed.feed, "--redirected", back, status=2)

    waiting = site.spawn("connector", "authorize", feed.feed)
    url = until(lambda: re.search(r"Open (\S+)\n", site.output.read_text()))[1]
    site.http.get(url, follow_redirects=True)
    assert waiting.wait(60) == 0


def test_a_capped_oldest_first_source_is_caught_up_after_30_days(site, provider, connect):
    now = datetime.now(UTC).replace(microsecond=0)
    held = [sample(stamp(now, hours=hours), hours) for hours in range(32 * 24, 0, -1)]
    feed = connect(
        provider.config('params = {from = "{since}"}\nwindow = {first = "40d", overlap = "2d"}')
    )

    def up_to(count):
        provider.data = lambda request: (
            200,
            [r for r in held[:count] if r["timestamp"] >= request.query["from"]][:25],
        )
        return feed.do("connector run")["stored"]

    assert [up_to(48), up_to(48), up_to(len(held))] == [48, 0, 30 * 24]
    assert feed.values() == [each["value"] for each in held]


@pytest.mark.parametrize(
    ("since", "is_after", "each_time", "cap"),
    [("{since}", operator.gt, 2, 5), ("{since:%Y-%m-%d}", operator.ge, 1, 3)],
)
def test_a_cap_loses_nothing_at_its_edge(provider, connect, since, is_after, each_time, cap):
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    times = [stamp(midnight, hours=12 * n) for n in range(8, 0, -1)]
    held = [sample(time, source_sequence=n) for time in times for n in range(each_time)]
    feed = connect(provider.config(f'params.from = "{since}"'))
    provider.data = lambda request: (
        200,
        [each for each in held if is_after(each["timestamp"], request.query["from"])][:cap],
    )
    assert feed.do("connector run")["stored"] == len(held)


def test_a_catch_up_goes_on_from_where_a_quota_stopped_it(provider, connect):
    held = [sample(stamp(days=days)) for days in range(20, 0, -2)]
    feed = connect(provider.config('params.from = "{since}"'))
    provider.data = lambda request: (
        (200, [each for each in held if each["timestamp"] >= request.query["from"]][:4])
        if len(provider.requests) % 2
        else (429, {})
    )
    assert [feed.do("connector run", status=1)["stored"] for _ in range(3)] == [4, 3, 3]


def test_a_gap_is_still_read_after_a_newest_first_source_fails_halfway(provider, connect):
    text = provider.config('params.from = "{since}"\nwindow = {capped = false}')
    feed, held = connect(text), [sample(stamp(days=days), days) for days in (50, 20, 10, 0)]

    def run(pages, second=200):
        def data(request):
            if "page" in request.query:
                return second, [each for each in pages[1] if each["timestamp"] >= since[-1]]
            since.append(request.query["from"])
            return 200, pages[0], {"Link": "</data?page=2>; rel=next"}

        since, provider.data = [], data
        return feed.do("connector run", status=int(second != 200))["stored"]

    assert run([[], held[:2]]) == 1
    assert run([held[3:], []], second=503) == 1
    assert run([held[3:], held[:3]]) == 1
    connect(text.replace("capped", 'first = "60d", capped'))
    assert run([held[3:], held[:3]]) == 1


def test_a_run_stops_when_its_connector_is_replaced(site, provider, connect):
    feed = connect(provider.config())
    provider.data = lambda request: connect(provider.config()) and (200, samples(1))
    assert site.spawn("connector", "run", feed.feed).wait(60) == 2
    assert (feed.rows(), feed.do("connector show")["runs"][0]["outcome"]) == ([], "superseded")


def test_a_poll_is_the_probe_when_one_is_due(site, provider, connect):
    feed = connect(provider.config())
    provider.data = lambda request: (204, b"")
    feed.do("connector run")
    site.sql("UPDATE connector SET probe_at = now() WHERE feed = $1", feed.feed)
    for _ in range(2):
        feed.do("connector run")
    assert len(feed.do("connector show")["probes"]) == 2


def test_a_run_fails_when_the_only_new_item_is_rejected(provider, connect):
    feed, bad = connect(provider.config()), [sample(value=None)]
    for page, status in ((samples(1), 0), (samples(1) + bad, 1), (samples(1) + bad, 0)):
        provider.data = lambda request, page=page: (200, page)
        feed.do("connector run", status=status)
    assert causes(feed) == ["nothing_stored"]


def test_a_run_fails_when_new_items_are_reported_and_none_is_stored(provider, connect):
    feed = connect(provider.config('new_items = "length(@)"'))
    for page, status in (([sample(value=None)], 1), (samples(1), 0), (samples(1), 1)):
        provider.data = lambda request, page=page: (200, page)
        assert feed.do("connector run", status=status)["reported"] == 1
        assert causes(feed) == ["nothing_stored"] * status


def test_credentials_stay_with_their_origin_and_out_of_everything_stored(
    site, provider, connect, tmp_path
):
    seen = []
    with serving(lambda request: seen.append(request.headers) or (200, samples(1))) as elsewhere:
        feed = connect(provider.config('headers = {X-Key = "static-secret"}'))
        provider.expire()
        provider.data = lambda request: (302, b"", {"Location": elsewhere})
        assert feed.do("connector run")["stored"] == 1
        provider.data = lambda request: (200, [{"echo": provider.access, "k": "static-secret"}], {"Link": f"<{elsewhere}>; rel=next"})  # fmt: skip
        assert feed.do("connector run", status=1)["outcome"] == "misconfigured"
    assert [(each["Authorization"], each["X-Key"]) for each in seen] == [(None, None)]
    provider.data = lambda request: (
        403,
        {"error": provider.access},
        {"WWW-Authenticate": f"Bearer {provider.access}"},
    )
    assert feed.do("connector probe", status=1)["www_authenticate"] == "Bearer [redacted]"

    old_key = site.instance.keys[0]
    site.run("key", "rotate")
    provider.data = lambda request: (200, [])
    assert (state(feed), old_key in site.instance.keys) == ("ok", False)
    site.run("backup", tmp_path / "dump")
    places = [gzip.decompress(each.read_bytes()) for each in (tmp_path / "dump").glob("*.gz")]
    for each in (site.output, *site.home.glob("logs/*"), *site.home.glob("nats/**/*.blk")):
        with suppress(FileNotFoundError):  # a work queue deletes the blocks it is done with
            places.append(each.read_bytes())
    assert any(b"[redacted]" in each for each in places)
    for secret in (*provider.issued, "static-secret", "client-secret"):
        assert not any(secret.encode() in each for each in places)


def test_what_is_sent_and_is_no_secret_stays_in_the_data(provider, connect):
    sent = (
        'headers = {X-Version = "2025-03-01"}\nparams = {sort_key = "timestamp", key = "k-81723"}'
    )
    feed = connect(provider.config(sent))
    provider.data = lambda request: (200, [sample("2025-03-01T00:00:00Z", origin="k-81723")])
    feed.do("connector run")
    assert [(row["event_time_utc"], row["origin"]) for row in feed.rows()] == [
        ("2025-03-01T00:00:00Z", "[redacted]")
    ]


def test_retry_after_is_waited_out_and_the_budget_is_shared(site, provider, connect):
    feeds = [connect(provider.config("per_minute = 300"), site.add_feed()) for _ in range(2)]
    times, answers = [], iter([(429, {}, {"Retry-After": "1"})])
    provider.data = lambda request: times.append(time.monotonic()) or next(answers, (200, [], {"Sunset": "Sat, 01 Jan 2028 00:00:00 GMT"}))  # fmt: skip
    for feed in feeds * 2:
        feed.do("connector run")
    assert times[1] - times[0] > 0.95
    assert times[4] - times[0] > 0.95 + 3 * 0.2
    assert causes(feeds[0]) == ["retiring"]


T = "2025-06-01T12:00:00Z"
NIGHT = {
    "id": "n",
    "bedtime_start": T,
    "bedtime_end": "2025-06-01T20:00:00Z",
    "total_sleep_duration": 25200,
}
SPAN = {"startTime": T, "endTime": "2025-06-01T20:00:00Z"}


@pytest.mark.parametrize(
    ("name", "param", "empty", "page", "expected"),
    [
        ("oura-sleep", "next_token", {"data": [], "next_token": "2"}, {"data": [NIGHT, NIGHT | {"id": "m", "type": "deleted"}], "next_token": None}, ("sleep", 25200)),
        ("oura-heart-rate", "next_token", {"data": [], "next_token": "2"}, {"data": [{"bpm": 60, "timestamp": T}]}, ("heart_rate", 60)),
        ("withings", "offset", {"status": 0, "body": {"measuregrps": [], "more": 1, "offset": 2}},
         {"status": 0, "body": {"more": 0, "offset": 0, "measuregrps": [{"grpid": 1, "date": 1748779200, "measures": [{"type": 1, "value": 70123, "unit": -3}]}]}}, ("weight", 70.123)),
        ("google-health-steps", "pageToken", {"nextPageToken": "2"}, {"dataPoints": [{"steps": {"count": "9", "interval": SPAN}}]}, ("steps", 9)),
        ("google-health-heart-rate", "pageToken", {"nextPageToken": "2"}, {"dataPoints": [{"heartRate": {"beatsPerMinute": "60", "sampleTime": {"physicalTime": T}}}]}, ("heart_rate", 60)),
        ("google-health-sleep", "pageToken", {"nextPageToken": "2"}, {"dataPoints": [{"sleep": {"interval": SPAN, "summary": {"minutesAsleep": "420"}}}]}, ("sleep", 25200)),
    ],
)  # fmt: skip
def test_each_definition_reads_past_an_empty_page(
    provider, connect, name, param, empty, page, expected
):
    feed = connect(provider.config(f'provider = "{name}"\nwindow.first = "1d"'))
    provider.data = lambda request: (
        200,
        page if (request.query | request.form).get(param) == "2" else empty,
    )
    assert feed.do("connector run")["pages"] == 2
    assert [(row["metric"], row["value"], row["event_time_utc"]) for row in feed.rows()] == [
        (*expected, T)
    ]
    assert feed.letters() == []


def test_google_calendar_syncs_deletions_and_starts_over_on_410(provider, connect):
    feed = connect(provider.config('provider = "google-calendar"'))
    day = {
        "id": "a",
        "status": "confirmed",
        "start": {"date": "2025-06-01"},
        "end": {"date": "2025-06-02"},
    }
    answers = {
        None: (200, {"timeZone": "Asia/Tokyo", "items": [day], "nextSyncToken": "1"}),
        "1": (200, {"items": [{"id": "a", "status": "cancelled"}], "nextSyncToken": "2"}),
        "2": (410, {}),
    }
    provider.data = lambda request: answers[request.query.get("syncToken")]
    seen = [feed.do("connector run") and feed.times() for _ in range(3)]
    assert seen == [["2025-05-31T15:00:00Z"], [], ["2025-05-31T15:00:00Z"]]


def test_a_subscribed_calendar_loses_what_leaves_it(connect):
    pages = iter(
        [
            calendar(event("a"), event("b")),
            calendar(event("a"), event("b"))[:-40],
            calendar(event("b")),
        ]
    )
    with serving(lambda request: (200, next(pages).encode())) as url:
        feed = connect(f'provider = "icalendar"\nurl = "{url}"')
        assert [feed.do("connector run", status=None) and len(feed.rows()) for _ in range(3)] == [
            2,
            2,
            1,
        ]


def test_the_service_finalises_an_orphaned_run_and_leaves_the_manual_queue_alone(
    parts, provider, connect
):
    parts.start("validation", "commit")
    feed, waiting = connect(provider.config('every = "1s"'), parts.add_feed()), parts.add_feed()
    connect(provider.config(tokens=False).replace("/data", "/waiting"), waiting)
    release = threading.Event()
    provider.data = lambda request: release.wait(60) and (200, samples(1))
    first = parts.start("connectors")
    until(lambda: provider.requests)
    first.kill()
    first.wait()
    parts.sql("UPDATE lease SET expires_at = now() - $1::interval", timedelta(seconds=1))
    release.set()
    parts.start("connectors")
    until(lambda: len(parts.sql("SELECT FROM run WHERE finished_at IS NOT NULL")) >= 3)
    runs = parts.sql("SELECT outcome FROM run ORDER BY id LIMIT 3")
    assert [run["outcome"] for run in runs] == ["orphaned", "ok", "ok"]
    assert len(feed.rows()) == 1
    assert {each.path for each in provider.requests} == {"/data"}


def test_a_connector_whose_key_is_lost_says_so(site, provider, connect):
    feed = connect(provider.config())
    site.sql(
        "UPDATE connector SET poll_at = 'infinity', probe_at = 'infinity' WHERE feed <> $1",
        feed.feed,
    )
    site.sql("UPDATE connector SET sealed = reverse(sealed) WHERE feed = $1", feed.feed)
    service = site.start("connectors")
    try:
        assert until(lambda: causes(feed)) == ["misconfigured"]
    finally:
        stop(service)
    connect(provider.config())
    assert (state(feed), causes(feed)) == ("ok", [])
