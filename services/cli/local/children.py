"""Child processes that are restarted when they die and do not outlive their parent."""

import asyncio
import ctypes
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

from arrivals.shared.base.errors import Unavailable
from arrivals.shared.base.journal import journal

_PR_SET_PDEATHSIG = 1
_START_SECONDS = 600  # crash recovery of a large store
_STOP_SECONDS = 20
_JOURNAL_BYTES = 16 * 2**20


@dataclass
class Child:
    """Without `answers`, a child is ready when it prints a line."""

    name: str
    command: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    journal_file: Path | None = None
    answers: Callable[[], Awaitable[bool]] | None = None
    before_start: Callable[[], None] = lambda: None
    stop_signal: int = signal.SIGTERM
    orphan_signal: int = signal.SIGKILL
    process: subprocess.Popen[bytes] | None = None

    def spawn(self) -> subprocess.Popen[bytes]:
        self.before_start()
        options = self.options.copy()
        options.update(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        if sys.platform == "linux":
            # In a session of its own, a child hears of Ctrl-C from us and in the right order.
            prctl = ctypes.CDLL(None).prctl
            options["start_new_session"] = True
            options["preexec_fn"] = lambda: prctl(_PR_SET_PDEATHSIG, int(self.orphan_signal))
        with ExitStack() as stack:
            if self.journal_file:
                large = (
                    self.journal_file.exists() and self.journal_file.stat().st_size > _JOURNAL_BYTES
                )
                file = stack.enter_context(self.journal_file.open("wb" if large else "ab"))
                options.update(stdout=file, stderr=file)
            self.process = subprocess.Popen(self.command, **options)
        return self.process

    async def start(self) -> None:
        process = self.spawn()
        spoke = asyncio.Event()
        loop = asyncio.get_running_loop()
        if process.stdout:
            loop.add_reader(process.stdout.fileno(), spoke.set)
        try:
            async with asyncio.timeout(_START_SECONDS):
                while process.poll() is None:
                    if await self.answers() if self.answers else spoke.is_set():
                        if process.stdout is None or process.stdout.readline():
                            return
                    await asyncio.sleep(0.02)
        finally:
            if process.stdout:
                loop.remove_reader(process.stdout.fileno())
        said = self.journal_file.read_text(errors="replace") if self.journal_file else ""
        lines = said.splitlines()[-5:]
        raise Unavailable("\n  ".join([f"{self.name} stopped while starting", *lines]))

    async def keep_running(self) -> None:
        pause = 0.0
        while True:
            started = monotonic()
            while self.process and self.process.poll() is None:
                await asyncio.sleep(0.75)
            journal.warning(
                "restarting", part=self.name, status=self.process and self.process.poll()
            )
            pause = 0 if monotonic() - started > 30 else min(pause * 2 + 0.1, 5)
            await asyncio.sleep(pause)
            with suppress(OSError):  # as on a full disk; the next round tries again
                self.spawn()

    async def stop(self) -> None:
        process = self.process
        if process is None:
            return
        process.send_signal(self.stop_signal)
        process.send_signal(signal.SIGCONT)
        with suppress(TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS):
                while process.poll() is None:
                    await asyncio.sleep(0.02)
        process.kill()
        process.wait()
