"""A private PostgreSQL cluster, from the machine's own build."""

import asyncio
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from arrivals.services.cli.local.children import Child
from arrivals.shared.base.errors import Unavailable, WrongUse
from arrivals.shared.base.home import Instance, write_private
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.store import database

_OLDEST = 15
_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "on",
    "synchronous_commit": "on",
    "shared_buffers": "128MB",
    "max_wal_size": "4GB",
    # Or the kernel writes seconds of rows back at once, and the broker's fsync waits behind them.
    "backend_flush_after": "1MB",
    "track_wal_io_timing": "on",
    "max_locks_per_transaction": "512",
    "log_checkpoints": "off",
    # An error's detail and its statement can quote measured values.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
}


def find_programs(major: int | None = None) -> Path:
    """The folder of the newest installed server, or of the version that wrote a cluster."""
    folders = [folder for pattern in _PLACES for folder in Path("/").glob(pattern)]
    if on_path := shutil.which("postgres"):
        folders.append(Path(on_path).resolve().parent)
    found = {}
    for folder in dict.fromkeys(folders):
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            said = subprocess.run([folder / "postgres", "-V"], capture_output=True, text=True)
            if number := re.search(r"\) (\d+)", said.stdout):
                found[int(number[1])] = folder
    wanted = major or max(found, default=0)
    if wanted in found and wanted >= _OLDEST:
        return found[wanted]
    if sys.platform == "darwin":
        how = f"brew install postgresql@{major or 17}"
    elif shutil.which("dnf"):
        how = "sudo dnf install postgresql-server"
    else:
        how = "sudo apt-get install postgresql" + (f"-{major}" if major else "")
    version = f"{major}, which wrote this home," if major else f"{_OLDEST} or newer"
    raise WrongUse(f"PostgreSQL {version} is not installed; install it with: {how}")


def programs_for(home: Path) -> Path:
    version = home / "postgres" / "data" / "PG_VERSION"
    return find_programs(int(version.read_text()) if version.exists() else None)


def _owner(folder: Path, lock: int) -> tuple[str, dict[str, Any]]:
    """How the server names its folder, and how to start it. It refuses to run as root."""
    if os.geteuid() != 0:
        return str(folder), {"pass_fds": [lock]}
    names = {each.pw_name: each for each in pwd.getpwall()}
    user = names.get("postgres") or names["nobody"]
    os.chown(folder, user.pw_uid, user.pw_gid)
    options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "cwd": "/"}
    if sys.platform != "linux":
        folder.parent.chmod(0o711)
        return str(folder), options | {"pass_fds": [lock]}
    # Handing over the open folder lets the server reach it wherever the home is, with no
    # permission loosened on the way there.
    opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    return f"/proc/self/fd/{opened}", options | {"pass_fds": [lock, opened]}


def _create(folder: Path, seen_as: str, programs: Path, password: str, how: dict[str, Any]) -> None:
    """Built under another name, so that a crash never leaves half a cluster."""
    shutil.rmtree(folder / "new", ignore_errors=True)
    write_private(folder / "password", password.encode())
    os.chown(folder / "password", folder.stat().st_uid, folder.stat().st_gid)
    command = [
        str(programs / "initdb"), f"--pgdata={seen_as}/new", f"--pwfile={seen_as}/password",
        "--username=arrivals", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C",
        "--data-checksums",
    ]  # fmt: skip
    done = subprocess.run(command, capture_output=True, text=True, **how)
    (folder / "password").unlink()
    if done.returncode:
        raise Unavailable(f"initdb failed: {done.stderr.strip()}")
    (folder / "new").rename(folder / "data")


def postgres(home: Path, instance: Instance, lock: int) -> Child:
    folder = home / "postgres"
    programs = programs_for(home)
    folder.mkdir(0o700, exist_ok=True)
    seen_as, options = _owner(folder, lock)
    if not (folder / "data").exists():
        _create(folder, seen_as, programs, instance.database_password, options)
    # We hold the lock that every earlier server held, so its process id means nothing now.
    (folder / "data" / "postmaster.pid").unlink(missing_ok=True)

    async def answers() -> bool:
        try:
            async with database.connect(instance.database_url):
                return True
        except OUTAGES:
            await asyncio.sleep(0.03)
            return False

    settings = SETTINGS | {"port": str(instance.database_port)}
    command = [str(programs / "postgres"), "-D", f"{seen_as}/data"]
    command += [f"--{name}={value}" for name, value in settings.items()]
    return Child(
        "PostgreSQL", command, options, home / "logs" / "postgres.log", answers,
        stop_signal=signal.SIGINT, orphan_signal=signal.SIGQUIT,
    )  # fmt: skip
