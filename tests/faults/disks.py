"""Small disks that a test can fill."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

MB = 2**20
_AS_ROOT = [] if os.geteuid() == 0 else ["sudo", "-n"]


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(parents=True, exist_ok=True)
    options = f"size={megabytes}m,mode=700,uid={os.geteuid()}"
    mount = [*_AS_ROOT, "mount", "-t", "tmpfs", "-o", options, "arrivals-test", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs needs Linux, and root or sudo")
    try:
        yield folder
    finally:
        subprocess.run([*_AS_ROOT, "umount", "--lazy", folder], check=True)


def fill(folder, percent=100):
    """With another program's file."""
    usage = os.statvfs(folder)
    left = int((usage.f_bavail - usage.f_blocks * (100 - percent) / 100) * usage.f_frsize)
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as file:
        while percent == 100 or left > 0:
            left -= file.write(bytes(MB))


def make_room(folder):
    (folder / "filler").unlink()


@contextmanager
def kept_full(folder):
    """A server that dies of a full disk may free some of it, which the other program then takes."""

    def top_up():
        while not over.wait(0.05):
            fill(folder)

    over = threading.Event()
    fill(folder)
    with ThreadPoolExecutor(1) as pool:
        filling = pool.submit(top_up)
        try:
            yield
        finally:
            over.set()
    filling.result()
    make_room(folder)
