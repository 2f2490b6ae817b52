"""Someone who follows a page step by step, in a terminal and a folder of their own."""

import functools
import os
import shlex
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

from tests.docs.not_run import is_excused
from tests.docs.pages import blocks
from tests.docs.stand_ins import localised


def claimed(page, contents):
    """For each of `contents`, the one block that holds it. With none, all of the page's."""
    everything, chosen = blocks(page), []
    for content in contents:
        found = [block for block in everything if content in block]
        assert len(found) == 1, f"{len(found)} blocks of {page} hold {content!r}"
        chosen += found
    return chosen or everything


def follows(page, *contents):
    """Give a test's `reader` these blocks. The test fails unless it takes every step of them."""

    def decorate(test):
        @functools.wraps(test)
        def checked(*, reader, **fixtures):
            steps = [step for block in claimed(page, contents) for step in block.steps]
            reader.steps = [step for step in steps if not is_excused(page, step)]
            test(reader=reader, **fixtures)
            assert not reader.steps, f"{page} has steps that the test does not take: {reader.steps}"

        checked.follows = page, contents
        return checked

    return decorate


class Reader:
    """Steps are taken in order. `expected` is some text by which a test knows the next one."""

    def __init__(self, folder, environment):
        self.folder, self.steps, self.stand_ins = folder, [], {}
        inherited = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment = inherited | {"PATH": path} | environment
        self._session = self.write(".session", "")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def take(self, expected=""):
        assert self.steps, f"the page has no step left for {expected!r}"
        assert expected in self.steps[0], f"expected {expected!r}, but next is:\n{self.steps[0]}"
        return localised(self.steps.pop(0), self.stand_ins)

    def run(self, expected="", status=0):
        return self.shell(self.take(expected), status)

    def shell(self, command, status=0):
        """What it prints. Exported variables and functions last, as in one terminal."""
        keep = f"{{ export -p; declare -f; }} > {shlex.quote(str(self._session))}"
        with self._bash(f"trap {shlex.quote(keep)} EXIT\n{command}") as process:
            printed, errors = process.communicate()
        assert process.returncode == status, f"{command}\n{printed}{errors}"
        return printed

    def start(self, expected):
        """A command that stays, as a context manager that gives its process."""
        return self._bash(f"exec {self.take(expected)}")

    def python(self, expected, before):
        """Run a block as a program, after the lines that it takes for granted."""
        body = textwrap.indent(f"{before}\n{self.take(expected)}", "    ")
        self.write("example.py", f"import asyncio\nasync def main():\n{body}\nasyncio.run(main())")
        return self.shell("python example.py")

    @contextmanager
    def _bash(self, script):
        with subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", f". ./{self._session.name}\n{script}"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGTERM)
                    process.communicate()
