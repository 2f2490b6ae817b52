import os
import subprocess
import textwrap
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from arrivals.services.cli.local.instance import free_port
from tests.harness import ARRIVALS, Parts, Site, kill_tree, ready, sample, samples, stop, until


def assert_landed_once(feed, count):
    assert len(feed.rows()) == count
    assert sum(each["new"] for each in feed.deliveries()) == count


def test_receipt_accepts_while_postgres_is_down_even_across_its_own_restart(parts):
    receipt = parts.start("receipt")
    worker = parts.start("validation", "commit")
    parts.stop_server(parts.postgres)
    feed = parts.add_feed()
    feed.send(samples(100))
    assert stop(receipt) == 0
    parts.start("receipt")
    feed.send(samples(100, 100))
    until(lambda: not ready(worker.health))
    assert ready(parts.port)
    assert parts.json("wait", "--timeout", 0.3, status=1)["waiting"].keys() == {"commit"}
    parts.run("status", status=2)
    parts.start_server(parts.postgres)
    assert_landed_once(feed, 200)
    assert [each["duplicate"] + each["rejected"] for each in feed.deliveries()] == [0, 0]


def test_two_copies_of_each_service_with_one_killed_mid_batch(parts):
    ports = [parts.port, free_port("127.0.0.1")]
    doomed = parts.start("receipt", "validation", "commit", port=ports[0])
    parts.start("receipt", "validation", "commit", port=ports[1])
    feeds = [parts.add_feed() for _ in range(3)]
    sent = []

    def send(number):
        feed = feeds[number % 3]
        for port in (ports[number % 2], ports[1]):
            try:
                url = feed.url.replace(str(parts.port), str(port))
                if feed.post(samples(200, number * 200), url).is_success:
                    return sent.append(number)
            except httpx.TransportError:
                continue
        raise AssertionError("the surviving copy refused")

    parts.stop_server(parts.postgres)
    with ThreadPoolExecutor(6) as pool:
        done = pool.map(send, range(150))
        until(lambda: len(sent) > 40)
        parts.start_server(parts.postgres)
        until(lambda: parts.sql("SELECT FROM delivery LIMIT 1"))
        doomed.kill()
        list(done)
    for feed in feeds:
        assert_landed_once(feed, 10_000)


def test_a_broker_outage_is_a_503_and_then_over(parts):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    feed.send(samples(10))
    parts.nats.process.kill()
    until(lambda: not ready(parts.port))
    for token in (feed.token, "wrong"):
        response = feed.post(sample(), Authorization=f"Bearer {token}")
        assert (response.status_code, response.headers["retry-after"]) == (503, "5")
    parts.start_server(parts.nats)
    until(lambda: feed.post(samples(10, 10)).is_success)
    assert_landed_once(feed, 20)


def test_a_deleted_consumer_is_noticed_and_made_again(parts):
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    feed.send(samples(10))
    parts.wait()
    parts.broker(lambda js: js.delete_consumer("LOG", "validation"))
    feed.send(samples(10, 10))
    until(lambda: "consumer validation was lost" in parts.output.read_text())
    assert_landed_once(feed, 20)


def test_a_full_dead_letter_stream_does_not_block_validation(tmp_path):
    with Parts(tmp_path / "home", ARRIVALS_DEAD_LETTER_LIMIT="1KiB") as parts:
        parts.start("receipt", "validation", "commit")
        feed = parts.add_feed()
        for record in samples(5):
            feed.send([record, {"metric": "steps"}])
        assert len(feed.rows()) == len(feed.letters()) == 5
        assert parts.json("dead-letters", "show", feed.letters()[-1]["id"])["payload"] is None


def test_a_full_log_is_a_503(tmp_path):
    with Parts(tmp_path / "home", ARRIVALS_LOG_LIMIT="20KiB") as parts:
        parts.start("receipt", "validation", "commit")
        feed = parts.add_feed()
        answers = [feed.post(samples(100, n * 100)).status_code for n in range(5)]
        assert answers == [202, 202, 503, 503, 503]
        assert_landed_once(feed, 200)


def test_after_kill_9_of_everything_up_has_its_data(tmp_path):
    site = Site(tmp_path / "home")
    with site.up() as process:
        feed = site.add_feed()
        for start in range(0, 5000, 500):
            feed.send(samples(500, start))
        kill_tree(process)
    with site.up() as process:
        assert_landed_once(feed, 5000)
        assert "already running" in site.run("up", status=2).stderr
        children = psutil.Process(process.pid).children()
        for child in children:
            child.kill()
        until(lambda: not any(child.is_running() for child in children) and ready(site.port))
        until(lambda: feed.post(samples(1, 5000)).is_success)
        assert_landed_once(feed, 5001)
        family = psutil.Process(process.pid).children(recursive=True)
        assert stop(process) == 0
        assert not psutil.wait_procs(family, timeout=10)[1]


def refusal(parts, service):
    command = [*ARRIVALS, "run", service]
    done = subprocess.run(
        command, env=os.environ | parts.environment, capture_output=True, text=True
    )
    assert done.returncode == 2
    return done.stderr


def test_services_refuse_servers_that_acknowledge_before_fsync(parts):
    parts.stop_server(parts.postgres)
    parts.postgres.command.append("--synchronous_commit=off")
    parts.start_server(parts.postgres)
    assert "synchronous_commit = on" in refusal(parts, "commit")
    parts.stop_server(parts.nats)
    config = parts.home / "nats.conf"
    config.write_text(config.read_text().replace("sync_interval: always", ""))
    parts.start_server(parts.nats)
    assert "sync_interval: always" in refusal(parts, "receipt")


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A package that plugs in the format `fragile`. Rewriting its module is a parser fix."""
    folder = tmp_path / "packages"
    (folder / "fragile-1.dist-info").mkdir(parents=True)
    (folder / "fragile-1.dist-info/METADATA").write_text("Name: fragile\nVersion: 1\n")
    points = "[arrivals.formats]\nfragile = fragile:FORMAT\n"
    (folder / "fragile-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def write(version, line):
        source = f"""
            import json, os
            from arrivals.shared.formats import Format, each_record

            def parse(body, context):
                def convert(number, record):
                    {line}
                    yield context.observation(number, **record)
                return each_record(json.loads(body[:]), convert)

            FORMAT = Format("fragile", {version}, parse)
        """
        (folder / "fragile.py").write_text(textwrap.dedent(source))

    return write


def add_plugged_feed(parts):
    feed = parts.add_feed()
    assert parts.spawn("feed", "set", feed.feed, "--format", "fragile").wait() == 0
    return feed


def test_a_parser_that_kills_its_process_is_dead_lettered(parts, plugin):
    plugin(1, "record['value'] == 1 and os._exit(9); 1 / (record['value'] - 2)")
    parts.start("receipt", "commit")
    feed = add_plugged_feed(parts)
    for record in samples(4):
        feed.send([record])
    for _ in range(2):
        assert parts.start("validation", wait=False).wait(60) == 9
    parts.start("validation")
    assert feed.values() == [0, 3]
    assert [each["reason"] for each in feed.letters()] == ["parser_error"] * 2


def test_replay_after_a_fix_to_a_parsers_code(parts, plugin):
    plugin(1, "record['timestamp'] = record['timestamp'][:19] + 'Z'")
    worker = parts.start("receipt", "validation", "commit")
    feed = add_plugged_feed(parts)
    feed.send([sample(f"2025-06-01T{hour}:00:00+01:00", hour) for hour in (11, 12, 13)])
    feed.send([sample("2025-06-01T13:00:00+01:00", 14)], Arrivals_Batch="edit")
    assert feed.values() == [11, 12, 14]
    stop(worker)
    plugin(2, "assert record['value'] != 11")
    parts.start("receipt", "validation", "commit")
    report = feed.do("replay", "--batch", "edit")
    assert (report["deliveries"], report["kept"], report["rejected"]) == (2, 1, 1)
    times = [(row["event_time_utc"][11:13], row["value"]) for row in feed.rows()]
    assert times == [("11", 12), ("12", 14)]
    assert {each["parser_version"] for each in feed.deliveries()} == {"fragile/2.2"}
