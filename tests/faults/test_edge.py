import json
import logging
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress

import httpx
import pytest

from arrivals.services.cli.local.instance import free_port
from arrivals.services.edge import BufferFull, Collector, inputs
from tests.faults.proxy import Proxy
from tests.harness import ARRIVALS, sample, samples, stamp, stop, until
from tests.targets import serving


@pytest.mark.parametrize("by", ["url", "nats_url"])
def test_the_outage_drill(site, feed, tmp_path, by):
    port = site.port if by == "url" else site.instance.nats_port
    relay, captured = free_port("127.0.0.1"), []

    def produce(count):
        def one():
            before = stamp()
            with suppress(httpx.TransportError):
                record = {"metric": "steps", "value": len(captured)}
                site.http.post(f"http://127.0.0.1:{relay}", json=record).raise_for_status()
                captured.append((before, stamp()))
                return True
            return False

        for _ in range(count):
            until(one)

    with Proxy(port) as proxy:
        url = getattr(feed, by).replace(f":{port}", f":{proxy.port}")
        options = ["edge", "--to", url, "--buffer", tmp_path / "buffer", "--relay", relay]
        edge = site.spawn(*options, ARRIVALS_TOKEN=feed.token)
        try:
            produce(5)
            until(lambda: len(feed.rows()) == 5)
            proxy.blocked = True
            produce(20)
            edge.kill()
            edge.wait()
            edge = site.spawn(*options, ARRIVALS_TOKEN=feed.token)
            produce(20)
            proxy.answers_to_drop, proxy.blocked = 2, False
            until(lambda: sum(each["duplicate"] for each in feed.deliveries()) >= 80)
        finally:
            stop(edge)
    rows = feed.rows()
    assert [row["value"] for row in rows] == list(range(45))
    assert all(a <= row["event_time_utc"] <= b for row, (a, b) in zip(rows, captured, strict=True))


def test_standard_input_goes_past_a_portal_to_the_next_endpoint(feed, tmp_path):
    first, edit = sample(value=1), {"value": 2}
    lines = [
        json.dumps(first),
        json.dumps(first | edit),
        "not JSON",
        *map(json.dumps, samples(1200)),
    ]
    with serving(lambda request: (200, b"<html>Sign in to the Wi-Fi")) as portal:
        command = [*ARRIVALS, "edge", "--to", portal, "--to", feed.url, "--token", feed.token]
        command += ["--buffer", tmp_path / "buffer"]
        subprocess.run(command, input="\n".join(lines).encode(), check=True, capture_output=True)
    assert (len(feed.rows()), feed.values()[-1]) == (1201, 2)
    assert [each["reason"] for each in feed.letters()] == ["invalid_json"]


def test_a_watched_folder_gives_up_only_files_at_rest(feed, tmp_path):
    (tmp_path / "in").mkdir()
    for name, record in zip(("a.json", "b.json", "c.part"), samples(3), strict=True):
        (tmp_path / "in" / name).write_text(json.dumps(record))
    for name in ("a.json", "c.part"):
        os.utime(tmp_path / "in" / name, (0, 0))
    with Collector(tmp_path / "buffer", [feed.url], feed.token) as collector:
        inputs.take_files(collector, tmp_path / "in", now=(tmp_path / "in/b.json").stat().st_mtime)
    assert feed.values() == [0]
    assert [each.name for each in (tmp_path / "in/taken").iterdir()] == ["a.json"]


def test_a_full_buffer_and_a_long_outage_are_loud_and_drop_nothing(feed, tmp_path, caplog):
    now, added = time.time(), 0
    with closing(Collector(tmp_path / "buffer", [feed.url], "wrong", most_bytes=2**16, clock=lambda: now)) as collector:  # fmt: skip
        with pytest.raises(BufferFull):
            for added in range(0, 10_000, 10):
                collector.add(*samples(10, added))
        now += 8 * 86400
        assert not collector.flush()
    assert caplog.record_tuples[-1][1] == logging.ERROR
    assert "8.0 days" in caplog.text
    with Collector(tmp_path / "buffer", [feed.url], feed.token):
        pass
    assert len(feed.rows()) == added > 0


@contextmanager
def relaying(feed, buffer, url, raw):
    with (
        Collector(buffer, [url], feed.token) as collector,
        inputs.relay(collector, 0, raw, b"") as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def test_the_relay_passes_on_a_query_or_refuses_it(site, tmp_path):
    feed = site.add_feed("--format", "osmand")
    fix = "?lat=1&lon=2&timestamp=178000000"
    with relaying(feed, tmp_path / "a", feed.url, True) as relay:
        assert httpx.post(relay + fix + "0").is_success and httpx.get(relay + fix + "1").is_success
        assert httpx.get(relay + fix + "2", headers={"Sec-Fetch-Site": "cross-site"}).is_error
    with relaying(feed, tmp_path / "b", feed.nats_url, True) as relay:
        assert "cannot carry a query" in httpx.get(relay + fix + "3").json()["error"]
    assert [row["lon"] for row in feed.rows()] == [2, 2]


@pytest.mark.parametrize("by", ["url", "nats_url"])
def test_the_relay_dates_only_what_has_no_time_and_keeps_a_label(feed, tmp_path, by):
    same = stamp(hours=1)
    lines = [{"Metric": "steps", "value": 1}, {"metric": "steps", "value": 2, "time": same}]
    with relaying(feed, tmp_path / "buffer", getattr(feed, by), False) as relay:
        httpx.post(
            relay, content="\n".join(map(json.dumps, lines)), headers={"Arrivals-Batch": "b"}
        )
        httpx.post(relay, json=[sample(same, 3), sample(same, 4)])
    assert (feed.values(), feed.deliveries()[0]["batch"]) == ([3, 1], "b")
    assert {each["reason"] for each in feed.letters()} == {"missing_field", "identity_conflict"}


def test_a_file_too_large_for_the_broker_holds_up_no_other(feed, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").write_bytes(random.Random(1).randbytes(5 * 2**20))
    (tmp_path / "in/b").write_text(json.dumps(sample()))
    with Collector(tmp_path / "buffer", [feed.nats_url]) as collector:
        inputs.take_files(collector, tmp_path / "in", now=time.time() + 9)
    assert feed.values() == [60] and (tmp_path / "in/too-large/a").exists()


def test_it_loads_none_of_the_servers_dependencies():
    script = (
        "import sys, arrivals.services.cli.main, arrivals.services.cli.edge\n"
        "print({'nats', 'asyncpg', 'pydantic', 'faststream', 'msgspec', 'uvloop'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == b"set()\n"
