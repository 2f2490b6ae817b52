import json
import subprocess
from contextlib import ExitStack

from arrivals.services.cli.local.broker import find_program
from tests.docs.reader import follows
from tests.harness import Site, local, sample, stop, until

PAGE = "docs/deploying.md"


@follows(PAGE, "wg set")
def test_a_collector_sends_through_the_tunnel_first(reader, other_site, tunnel, inbox):
    inbox.broken, reader.stand_ins["https://arrivals.example"] = True, inbox.url
    with reader.start("arrivals up") as up:
        assert any("ready" in line for line in up.stdout), up.stderr.read()
        feed = other_site.add_feed(name="ana.scale")
        reader.stand_ins["arv_…"] = feed.token
        reader.run("export")
        reader.shell(f"sensor() {{ echo '{json.dumps(sample(value=61))}'; }}")
        reader.run("arrivals edge")
        assert (feed.values(), inbox.refused) == ([61], 0)


@follows(PAGE, "broker-config")
def test_three_brokers_each_hold_the_log(site, reader):
    nodes, ports = ("n1", "n2", "n3"), []
    for address in [f"{node}:{port}" for node in nodes for port in (4222, 6222)]:
        ports.append(local.free_port("127.0.0.1", besides=ports))
        reader.stand_ins[address] = here = f"127.0.0.1:{ports[-1]}"
        reader.stand_ins[f"nats://arrivals:PW@{address}"] = f"nats://arrivals:PW@{here}"
    site.sql("CREATE DATABASE cluster")
    reader.environment["ARRIVALS_DATABASE_URL"] = (
        site.instance.database_url.removesuffix("postgres") + "cluster"
    )
    reader.run("export ARRIVALS_NATS_URL")
    configure = reader.take("broker-config")
    with ExitStack() as stack:
        for node in nodes:
            clients, routes = (reader.stand_ins[f"{node}:{port}"] for port in (4222, 6222))
            local_options = (
                f"--listen {clients} --routes-listen {routes} --store {reader.folder / node}"
            )
            reader.shell(f"{configure.replace('n1', node)} {local_options}")
            command = [find_program(), "--config", f"{node}.conf", "--log", f"{node}.log"]
            stack.callback(stop, subprocess.Popen(command, cwd=reader.folder))
        logs = [reader.folder / f"{node}.log" for node in nodes]
        until(
            lambda: all(
                log.exists() and "metadata leader" in log.read_text().lower() for log in logs
            )
        )
        reader.run("migrate")
        url = reader.shell("printenv ARRIVALS_NATS_URL").strip()
        cluster = Site(reader.folder / "unused", ARRIVALS_NATS_URL=url)
        assert cluster.broker(lambda js: js.stream_info("LOG")).config.num_replicas == 3
