"""A site that is driven through a given release's own `arrivals` program."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.harness import Site, stop, until
from tests.release.fixture import LASTING
from tests.release.reading import post


class Program(Site):
    def __init__(self, program, home):
        super().__init__(home, **LASTING)
        self.program, self.tokens = program, {}

    def _start(self, arguments, environment, **options):
        outside = {k: v for k, v in os.environ.items() if not k.startswith("ARRIVALS_")}
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            env=outside | self.environment | environment,
            cwd=self.home.parent,
            **options,
        )

    def run(self, *arguments, status=0, stdin=None, **environment):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self._start(arguments, environment, text=True, **pipes)
        printed, told = process.communicate(stdin)
        assert status in (None, process.returncode), (arguments, printed, told)
        return subprocess.CompletedProcess(arguments, process.returncode, printed, told)

    def spawn(self, *arguments, **environment):
        with self.output.open("ab") as output:
            return self._start(arguments, environment, stdout=output, stderr=output)

    @contextmanager
    def running(self, *arguments, **environment):
        process = self.spawn(*arguments, **environment)
        try:
            yield
        finally:
            stop(process)

    @contextmanager
    def broker_alone(self):
        """The release's own nats-server on the home's store, with no service behind it."""
        instance, config = self.instance, self.home.with_suffix(".conf")
        self.run(
            "broker-config", config, "--listen", f"127.0.0.1:{instance.nats_port}",
            "--store", self.home / "nats", ARRIVALS_NATS_URL=instance.nats_url,
        )  # fmt: skip
        server = shutil.which("nats-server", path=self.program.parent) or "nats-server"
        with self.output.open("ab") as output:
            process = subprocess.Popen([server, "--config", config], stderr=output)
        try:
            until(lambda: listens(instance.nats_port))
            yield
        finally:
            stop(process)

    def add(self, feed, *options):
        added = self.json("feed", "add", feed, *options)
        self.tokens[feed] = added["token"]
        return added

    def send(self, feed, json=None, **request):
        response = post(self, feed, self.tokens[feed], json=json, **request)
        assert response.is_success, response.text


def listens(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def dead_end():
    """An address that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
