"""A release's backup, which was taken while messages were waiting."""

import json
import socket
from contextlib import ExitStack, suppress

from tests.harness import stop, until
from tests.release import reading
from tests.release.comparing import PROCESSING_TIMES, assert_same, assert_same_rows


def test_the_backup_restores_to_the_same_rows(empty):
    backup, expected = empty.release.folder / "backup", empty.expected
    saved = json.loads((backup / "instance.json").read_bytes())
    with ExitStack() as stack:
        # Every copy of the backup names the same ports. When they are taken, it gets others.
        for name in ("nats_port", "database_port"):
            with suppress(OSError):
                stack.enter_context(socket.create_server(("127.0.0.1", saved[name])))
        assert empty.json("restore", backup)["recovered"]

    # Not `up`: the restored connector and routes name an address that is not this test's.
    with empty.servers(), ExitStack() as stack:
        assert_same_rows(empty, expected["rows"])
        unpinned = (*PROCESSING_TIMES, "parser_version", "detail")
        assert_same(reading.letters(empty), expected["letters"], unpinned)
        for name in expected["audits"]:  # this opens the sealed path
            assert empty.json("archive", "set", name)["path"].endswith(name)
        stack.callback(stop, empty.spawn("run", "receipt", "--port", empty.port))
        until(empty.is_ready)
        assert reading.post(empty, "ana.native", expected["tokens"]["ana.native"], json=[]).is_success  # fmt: skip
