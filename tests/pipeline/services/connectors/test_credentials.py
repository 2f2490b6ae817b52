import gzip
import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from arrivals.services.cli.local.instance import free_port
from tests.harness import sample, samples, stop, until
from tests.pipeline.services.connectors.asking import causes, state
from tests.targets import serving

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
