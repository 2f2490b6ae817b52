import itertools
import subprocess
import threading
from contextlib import ExitStack

from arrivals.services.cli.local.broker import find_program
from arrivals.services.cli.local.instance import free_port
from arrivals.services.edge.buffer import Request
from arrivals.services.edge.endpoints import Endpoint
from tests import certificates
from tests.harness import samples, stop, until


def without_a_broker(parts):
    """The database starts anew too, or it would miss the broker that it knew."""
    parts.stop_server(parts.nats)
    parts.sql("DROP SCHEMA arrivals CASCADE")


def broker(site, stack, name, port, *options):
    config = site.home / f"{name}.conf"
    site.run(
        "broker-config",
        config,
        "--listen",
        f"127.0.0.1:{port}",
        "--store",
        site.home / name,
        *options,
    )
    process = subprocess.Popen(
        [find_program(), "--config", config, "--log", site.home / f"{name}.log"]
    )
    stack.callback(stop, process)
    return process


def test_killing_the_leader_of_three_under_load_loses_and_doubles_nothing(parts):
    without_a_broker(parts)
    ports = []
    for _ in range(6):
        ports.append(free_port("127.0.0.1", besides=ports))
    parts.environment |= {
        "ARRIVALS_NATS_URL": ",".join(
            f"nats://arrivals:secret@127.0.0.1:{port}" for port in ports[:3]
        ),
        "ARRIVALS_DATABASE_URL": parts.instance.database_url,
        "ARRIVALS_PORT": str(parts.port),
        "ARRIVALS_REPLICAS": "3",
    }
    peers = [f"--peer=127.0.0.1:{port}" for port in ports[3:]]
    with ExitStack() as stack:
        nodes = {
            f"n{n}": broker(parts, stack, f"n{n}", ports[n], "--node", f"n{n}", "--routes-listen", f"127.0.0.1:{ports[n + 3]}", *peers)
            for n in range(3)
        }  # fmt: skip
        for name in ("commit", "validation", "receipt"):
            stack.callback(stop, parts.start(name))
        feed, acknowledged, numbers, done = (
            parts.add_feed(),
            [],
            itertools.count(),
            threading.Event(),
        )

        def send():
            while not done.is_set():
                body = samples(10, 10 * next(numbers))
                until(lambda body=body: feed.post(body).is_success)
                acknowledged.extend(each["timestamp"] for each in body)

        senders = [threading.Thread(target=send) for _ in range(4)]
        for each in senders:
            each.start()
        try:
            until(lambda: len(acknowledged) > 2000)
            cluster = parts.broker(lambda js: js.stream_info("LOG")).cluster
            assert len(cluster.replicas) == 2
            nodes[cluster.leader].kill()
            so_far = len(acknowledged)
            until(lambda: len(acknowledged) > so_far + 2000, 90)
        finally:
            done.set()
            for each in senders:
                each.join()
        until(lambda: parts.run("wait", status=None).exit_code == 0)
        assert feed.times() == sorted(acknowledged)
        assert sum(each["new"] for each in feed.deliveries()) == len(acknowledged)


def test_a_collector_publishes_over_the_brokers_own_tls(parts, monkeypatch):
    without_a_broker(parts)
    certificate, key = certificates.write(parts.home)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    instance = parts.instance
    parts.environment |= {
        "ARRIVALS_NATS_URL": f"tls://arrivals:secret@localhost:{instance.nats_port}",
        "ARRIVALS_DATABASE_URL": instance.database_url,
    }
    with ExitStack() as stack:
        broker(parts, stack, "secure", instance.nats_port, "--tls", certificate, key)
        stack.callback(stop, parts.start("receipt", "validation", "commit"))
        feed = parts.add_feed()
        assert feed.nats_url.startswith("tls://")
        Endpoint(feed.nats_url, None).send(
            Request(b'{"metric":"steps","timestamp":1700000000,"value":5}')
        )
        assert feed.values() == [5]
