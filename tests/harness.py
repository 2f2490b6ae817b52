"""Real servers and services for tests, and a user's ways of talking to them."""

import asyncio
import itertools
import json
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

import httpx
import psutil
from click.testing import CliRunner

from arrivals.schemas.settings import Settings
from arrivals.services.cli.local import instance as local
from arrivals.services.cli.main import main
from arrivals.shared.base.home import read_instance, write_instance
from arrivals.shared.broker import connection
from arrivals.shared.store import database

ROOT = Path(__file__).resolve().parents[1]
ARRIVALS = [sys.executable, "-P", "-m", "arrivals.services.cli"]
# How full the machine's own disk is must not decide a test.
_ANY_DISK = {"ARRIVALS_DISK_ALERT_PERCENT": "100"}
# A client takes long to make, so polls share one. Its servers come and go, so it keeps no connection.
HTTP = httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))


def until(condition, seconds=60):
    """Wait for a condition to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def stamp(moment=None, **ago):
    moment = (moment or datetime.now(UTC)) - timedelta(**ago)
    return moment.isoformat().replace("+00:00", "Z")


def sample(timestamp=None, value=60, metric="heart_rate", **more):
    return {"metric": metric, "timestamp": timestamp or stamp(), "value": value, **more}


def samples(count, start=0, **more):
    origin = datetime(2025, 3, 1, tzinfo=UTC)
    return [sample(stamp(origin, seconds=-n), n % 97, **more) for n in range(start, start + count)]


def stable(rows):
    """Rows without the two times that a rebuild may change."""
    return [
        {k: v for k, v in row.items() if k not in ("validated_at", "committed_at")} for row in rows
    ]


# A port may stay unused for long after it is chosen, so each of pytest's workers has its own.
_FIRST_PORT = 10_000 + 2000 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw3")[2:]) % 8000
_PORTS = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 2000))


def own_port():
    return next(each for each in _PORTS if local.is_free("127.0.0.1", each))


def ready(port, path="/readyz"):
    with suppress(httpx.TransportError):
        return HTTP.get(f"http://127.0.0.1:{port}{path}").status_code == 200
    return False


@dataclass
class Feed:
    site: "Site"
    feed: str
    url: str
    token: str
    subject: str
    nats_url: str
    inbox_prefix: str

    def post(self, body, url=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers.setdefault("Authorization", f"Bearer {self.token}")
        content = json.dumps(body) if isinstance(body, list | dict) else body
        return self.site.http.post(url or self.url, content=content, headers=headers)

    def send(self, body, **headers):
        """Post, expect success, and return the delivery's id."""
        response = self.post(body, **headers)
        assert response.is_success, response.text
        return response.headers["arrivals-delivery"]

    @cached_property
    def read_token(self):
        return self.site.json("token", "add", "--read", self.person)["token"]

    @property
    def person(self):
        return self.feed.partition(".")[0]

    def read(self, path, **query):
        """Ask the board as this feed's person."""
        return self.site.read(path.format(feed=self.feed), self.read_token, **query)

    def rows(self):
        self.site.wait()
        return [json.loads(line) for line in self.site.run("export", self.feed).stdout.splitlines()]

    def values(self):
        return [row["value"] for row in self.rows()]

    def times(self):
        return [row["event_time_utc"] for row in self.rows()]

    def letters(self):
        self.site.wait()
        return self.site.json("dead-letters", "list", self.feed)

    def deliveries(self):
        self.site.wait()
        return self.site.json("deliveries", self.feed, "--limit", "100000")[::-1]

    def status(self):
        return self.site.json("status", self.feed, status=None)[0]

    def do(self, command, *arguments, **options):
        """Run a command whose first argument is the feed."""
        return self.site.json(*command.split(), self.feed, *arguments, **options)


class Site:
    """A home, and the commands that a user runs against it."""

    def __init__(self, home, **environment):
        self.home = home
        self.port, self.board_port = own_port(), own_port()
        self.environment = {"ARRIVALS_HOME": str(home), **_ANY_DISK, **environment}
        self.http = httpx.Client(timeout=60)
        self.output = home.with_suffix(".log")

    @property
    def instance(self):
        return read_instance(self.home)

    @property
    def settings(self):
        instance = self.instance
        return Settings(
            home=self.home,
            nats_url=instance.nats_url,
            database_url=instance.database_url,
            disk_alert_percent=100,
        )

    def run(self, *arguments, status=0, stdin=None):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), stdin, self.environment, catch_exceptions=False
        )
        assert status in (None, result.exit_code), result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    @property
    def board(self):
        return f"http://127.0.0.1:{self.board_port}"

    def read(self, path, token, **query):
        headers = {"Authorization": f"Bearer {token}"}
        return self.http.get(self.board + path, params=query or None, headers=headers)

    def wait(self):
        self.run("wait", "--timeout", 90)

    def add_feed(self, *options, name=None):
        name = name or f"p{uuid.uuid4().hex[:8]}.data"
        added = self.json("feed", "add", name, *options)
        return Feed(self, **{key: added[key] for key in Feed.__match_args__[1:]})

    def sql(self, query, *arguments, url=None):
        async def fetch():
            async with database.connect(url or self.instance.database_url) as opened:
                return [dict(row) for row in await opened.fetch(query, *arguments)]

        return asyncio.run(fetch())

    def copy(self, source, target):
        """A store's folder, with its owner."""
        subprocess.run(["cp", "-a", source, target], check=True)

    def broker(self, action):
        """Run a coroutine function that takes an administrator's JetStream context."""

        async def act():
            url = self.environment.get("ARRIVALS_NATS_URL") or self.instance.nats_url
            async with connection.connect(url) as client:
                return await action(client.jetstream())

        return asyncio.run(act())

    def spawn(self, *arguments, **environment):
        with self.output.open("ab") as output:
            return subprocess.Popen(
                [*ARRIVALS, *map(str, arguments)],
                env=os.environ | self.environment | environment,
                stdout=output,
                stderr=output,
            )

    @contextmanager
    def up(self, *options):
        process = self.spawn("up", "--port", self.port, "--board-port", self.board_port, *options)
        try:
            until(lambda: process.poll() is not None or ready(self.port))
            assert process.poll() is None, self.output.read_text()
            yield process
        finally:
            stop(process)


def stop(process):
    process.send_signal(signal.SIGTERM)
    process.send_signal(signal.SIGCONT)
    return process.wait(60)


def kill_tree(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    until(lambda: not any(map(_alive, family)))


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Parts(Site):
    """A site whose servers and services the test starts and stops one by one."""

    def __enter__(self):
        self._stack = ExitStack()
        for folder in ("logs", "nats"):
            (self.home / folder).mkdir(parents=True, exist_ok=True)
        settings = Settings(home=self.home, port=self.port, board_port=self.board_port)
        instance = local.planned(settings)
        write_instance(self.home, instance)
        lock = self._stack.enter_context((self.home / "lock").open("w")).fileno()
        self.nats, self.postgres = local.servers(self.home, instance, lock)
        for server in (self.nats, self.postgres):
            self._stack.callback(self.stop_server, server)
            self.start_server(server)
        self.run("migrate")
        return self

    def __exit__(self, *error):
        self._stack.close()

    def start_server(self, server):
        asyncio.run(server.start())

    def stop_server(self, server):
        asyncio.run(server.stop())

    def start(self, *services, port=None, wait=True, **environment):
        health = own_port()
        options = [
            "--health-port",
            health,
            "--port",
            port or self.port,
            "--board-port",
            self.board_port,
        ]
        process = self.spawn("run", *services, *options, **environment)
        process.health = health
        self._stack.callback(stop, process)
        if wait:
            until(lambda: process.poll() is not None or ready(health, "/livez"))
            assert process.poll() is None, self.output.read_text()
        return process
