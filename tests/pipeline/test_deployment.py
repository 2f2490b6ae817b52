"""compose.yaml's own commands and environment, run as processes. Each host is a loopback address."""

import asyncio
import json
import os
import random
import re
import shutil
import ssl
import subprocess
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import grpc
import httpx
import nats
import pytest

from arrivals.services.cli.local.broker import find_program
from arrivals.services.cli.local.instance import free_port
from tests import certificates, rpc
from tests.harness import ARRIVALS, ROOT, Site, sample, samples, stop, until


def needs(*programs):
    missing = [each for each in programs if not shutil.which(each)]
    return pytest.mark.skipif(bool(missing), reason=f"install {missing}, such as from conda-forge")


def answers(url, client=httpx, **options):
    with suppress(httpx.TransportError):
        return client.get(url, **options).status_code == 200
    return False


class Compose(Site):
    def __init__(self, folder, stack, postgres, **variables):
        super().__init__(folder / "none")
        command = ["docker-compose", "-f", ROOT / "compose.yaml", "config", "--format", "json"]
        config = subprocess.run(
            command, env=os.environ | variables, capture_output=True, check=True
        )
        self.services, self._stack = json.loads(config.stdout)["services"], stack
        net = f"127.{random.randrange(1, 255)}.{random.randrange(255)}"
        self.hosts = {name: [f"{net}.{n}"] for n, name in enumerate(self.services, 1)}
        self.hosts["receipt"].append(f"{net}.100")
        self.hosts |= {"traefik": ["127.0.0.1"], "configure": self.hosts["nats"]}
        self.https, self.nats = free_port("127.0.0.1"), free_port("127.0.0.1")
        self._places = {
            "/secrets": folder / "secrets", "/data": folder / "data", "/tls": folder,
            "/routes": ROOT / "deploy/traefik", "postgres:5432": postgres,
            "nats:4222": f"{self.hosts['nats'][0]}:4222", ":8443": f":{self.https}",
            ":4223": f":{self.nats}", ":8080": f":{free_port('127.0.0.1')}",
        }  # fmt: skip
        (folder / "secrets").mkdir()
        self.environment |= self._environment("migrate", "127.0.0.1")

    def _here(self, text, host):
        places = self._places | {"0.0.0.0": host}
        return re.sub("|".join(map(re.escape, places)), lambda found: str(places[found[0]]), text)

    def _environment(self, name, host):
        return {
            key: " ".join(self.hosts[value]) if key.endswith("_HOSTS") else self._here(value, host)
            for key, value in self.services[name].get("environment", {}).items()
        }

    def launch(self, name):
        program = {"nats": [find_program()], "traefik": ["traefik"]}.get(name, ARRIVALS)
        for host in self.hosts[name]:
            command = [
                *program,
                *(self._here(each, host) for each in self.services[name]["command"]),
            ]
            with self.output.open("ab") as output:
                environment = os.environ | self._environment(name, host)
                process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
            self._stack.callback(stop, process)
        return process


@needs("docker-compose", "traefik")
def test_the_compose_file_serves_every_protocol_through_traefik(tmp_path, parts):
    certificate, key = certificates.write(tmp_path)
    anonymous, known = (ssl.create_default_context(cafile=certificate) for _ in range(2))
    known.load_cert_chain(certificate, key)
    parts.sql("CREATE DATABASE arrivals")
    with ExitStack() as stack:
        postgres = f"127.0.0.1:{parts.instance.database_port}"
        site = Compose(tmp_path, stack, postgres, ARRIVALS_CLIENT_CA=certificate.name)
        for name in ("secrets", "configure"):
            assert site.launch(name).wait() == 0, site.output.read_text()
        # What the official image does with this file.
        parts.sql(
            f"ALTER ROLE arrivals PASSWORD '{(tmp_path / 'secrets/postgres_password').read_text()}'"
        )
        site.launch("nats")
        until(lambda: "Server is ready" in site.output.read_text())
        assert site.launch("migrate").wait() == 0, site.output.read_text()
        ours = [name for name, each in site.services.items() if each["command"][0] == "run"]
        for name in (*ours, "traefik"):
            site.launch(name)
        health = [f"http://{host}:8479" for name in ours for host in site.hosts[name]]
        until(lambda: all(answers(f"{each}/readyz") for each in health), 120)
        site.http, base = httpx.Client(verify=known), f"https://localhost:{site.https}"
        until(lambda: answers(f"{base}/readyz", site.http))

        pem, batches = certificate.read_bytes(), [samples(5, start) for start in range(0, 100, 5)]
        channel = grpc.secure_channel(
            base[8:], grpc.ssl_channel_credentials(pem, key.read_bytes(), pem)
        )
        feeds = by_http, by_call, by_stream, by_nats = [site.add_feed() for _ in range(4)]
        for each in batches:
            by_http.send(each, url=base + urlsplit(by_http.url).path)
            rpc.send(channel, by_call.token, rpc.batch(by_call, each))
        sent = [rpc.batch(by_stream, each, number=n) for n, each in enumerate(batches)]
        assert [ack.number for ack in rpc.stream(channel, by_stream.token, sent)] == list(range(20))

        async def publish(context):
            url = by_nats.nats_url.replace(":4222", f":{site.nats}")
            options = {
                "allow_reconnect": False,
                "max_reconnect_attempts": 1,
                "reconnect_time_wait": 0,
            }
            client = await nats.connect(
                url,
                tls=context,
                tls_handshake_first=True,
                inbox_prefix=by_nats.inbox_prefix,
                **options,
            )
            await client.jetstream().publish(by_nats.subject, json.dumps(samples(100)).encode())
            await client.close()

        asyncio.run(publish(known))
        rows = [[(row["event_time_utc"], row["value"]) for row in feed.rows()] for feed in feeds]
        assert rows == [rows[0]] * 4 and len(rows[0]) == 100
        for host in site.hosts["receipt"]:
            metrics = httpx.get(f"http://{host}:8479/metrics").text
            assert (
                'deliveries_total{stage="receipt"}' in metrics
                and "grpc_seconds_count 0" not in metrics
            )

        board = {
            "headers": {"Host": "board.localhost"},
            "extensions": {"sni_hostname": "board.localhost"},
        }
        browser = httpx.Client(verify=anonymous)
        path = f"/v1/feeds/{by_call.feed}/stream?token={by_call.read_token}"
        with browser.stream("GET", base + path, timeout=30, **board) as response:
            rpc.send(channel, by_call.token, rpc.batch(by_call, sample(value=4321)))
            assert any("4321" in line for line in response.iter_lines())

        with pytest.raises(httpx.TransportError):
            httpx.get(f"{base}/readyz", verify=anonymous)
        with httpx.Client(verify=anonymous) as fronting:
            assert fronting.get(f"{base}/readyz", extensions=board["extensions"]).status_code == 421
        with pytest.raises(grpc.RpcError):
            rpc.send(
                grpc.secure_channel(base[8:], grpc.ssl_channel_credentials(pem)),
                by_call.token,
                sent[0],
            )
        with pytest.raises((nats.errors.Error, OSError)):
            asyncio.run(publish(anonymous))
        with pytest.raises(grpc.RpcError) as refused:
            list(rpc.stream(channel, by_call.token, sent))
        assert refused.value.code() == grpc.StatusCode.UNAUTHENTICATED


@needs("promtool")
def test_alert_rules_and_dashboard_are_valid_and_name_real_metrics(tmp_path):
    from prometheus_client import REGISTRY

    panels = json.loads((ROOT / "deploy/grafana.json").read_text())["panels"]
    rules = [
        {
            "record": "panel",
            "labels": {"id": str(each["id"])},
            "expr": each["targets"][0]["expr"].replace("$__rate_interval", "1m"),
        }
        for each in panels
    ]
    (tmp_path / "panels.yaml").write_text(
        json.dumps({"groups": [{"name": "panels", "rules": rules}]})
    )
    for path in (ROOT / "deploy/alerts.yaml", tmp_path / "panels.yaml"):
        subprocess.run(["promtool", "check", "rules", path], check=True)
        used = {
            re.sub("_(total|bucket)$", "", name)
            for name in re.findall(r"arrivals_\w+", path.read_text())
        }
        assert used <= {family.name for family in REGISTRY.collect()}
