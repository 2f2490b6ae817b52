"""A working copy of a release's home, which reaches nothing but what the test has opened."""

import asyncio
import json
import re
import shutil
from contextlib import ExitStack, contextmanager

import asyncpg
from cryptography.fernet import Fernet, InvalidToken

from arrivals.services.cli.local.instance import servers
from tests.harness import Site, own_port, ready, stop, until
from tests.release.fixture import LASTING

_SEALED = re.compile(r"(?<=')gAAAAA[\w=-]+(?=')")
# The broker's copy of the routes keeps the old address. Only an outage's alert would go there.
_NO_OUTAGE = {"ARRIVALS_OUTAGE_SECONDS": "86400"}


class Home(Site):
    def __init__(self, release, folder):
        super().__init__(folder / "home", **LASTING, **_NO_OUTAGE)
        self.release, self.expected = release, release.expected

    def unpack(self):
        """All but the database. The ports are new, since other copies may be running."""
        source = self.release.folder / "home"
        shutil.unpack_archive(source / "nats.zip", self.home / "nats")
        instance = json.loads((source / "instance.json").read_bytes())
        instance["nats_port"], instance["database_port"] = own_port(), own_port()
        (self.home / "instance.json").write_text(json.dumps(instance))
        (self.home / "logs").mkdir()

    def load_database(self, address, then=""):
        """No migration runs. The connector and the routes are pointed at `address`."""
        dump = (self.release.folder / "home/database.sql").read_bytes().decode()

        async def load():
            connection = await asyncpg.connect(self.instance.database_url)
            await connection.execute(self._redirected(dump, address) + then)
            await connection.close()

        with self.servers(broker=False):
            asyncio.run(load())

    def _redirected(self, dump, address):
        """Sealed again as the release sealed them, without the help of today's code."""
        key = Fernet(json.loads((self.home / "instance.json").read_bytes())["keys"][0])
        old, moved = self.expected["third_parties"].encode(), 0
        for sealed in _SEALED.findall(dump):
            try:
                secret = key.decrypt(sealed)
            except InvalidToken:  # an archive's path, under the key from the broker's password
                continue
            if old in secret:
                again = key.encrypt(secret.replace(old, address.encode())).decode()
                dump, moved = dump.replace(sealed, again), moved + 1
        assert moved == len(self.expected["routes"]) + len(self.expected["connectors"])
        return dump

    @contextmanager
    def servers(self, *, broker=True):
        """With no service."""
        with ExitStack() as stack:
            lock = stack.enter_context((self.home / "lock").open("w")).fileno()
            nats, postgres = servers(self.home, self.instance, lock)
            for server in (nats, postgres) if broker else (postgres,):
                stack.callback(lambda server=server: asyncio.run(server.stop()))
                asyncio.run(server.start())
            yield

    @contextmanager
    def starting(self):
        """`arrivals up`, without waiting for it to be ready."""
        process = self.spawn("up", "--port", self.port, "--board-port", self.board_port)
        try:
            yield process
        finally:
            stop(process)

    def until(self, condition, process):
        until(lambda: process.poll() is not None or condition())
        assert process.poll() is None, self.output.read_text()

    def is_ready(self):
        return ready(self.port)


@contextmanager
def home_of(release, folder):
    """Still empty."""
    site = Home(release, folder)
    try:
        yield site
    finally:
        site.http.close()
        shutil.rmtree(site.home, ignore_errors=True)
