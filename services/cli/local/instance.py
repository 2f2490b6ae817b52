"""Claiming a home, choosing its ports, and running everything in it."""

import asyncio
import fcntl
import os
import random
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path

import asyncpg
import click

from arrivals.schemas.settings import Settings
from arrivals.services.cli.local.broker import broker
from arrivals.services.cli.local.children import Child
from arrivals.services.cli.local.postgres import postgres
from arrivals.services.cli.local.room import thaw
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.home import Instance, new_key, read_instance, with_instance
from arrivals.shared.base.journal import journal
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.preparing import prepare

# Below the range that the system hands out to outgoing connections.
_PRIVATE_PORTS = range(20000, 32000)
_ORPHAN_SECONDS = 20


def is_free(host: str, port: int) -> bool:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with closing(socket.create_server((host, port), family=family)):
            return True
    except OSError:
        return False


def free_port(host: str, *, besides: Iterable[int] = ()) -> int:
    for port in random.SystemRandom().sample(_PRIVATE_PORTS, 200):
        if port not in besides and is_free(host, port):
            return port
    raise WrongUse(f"cannot listen on {host}; is it an address of this machine?")


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def claimed(home: Path) -> AsyncIterator[int]:
    """Yields a lock for children to inherit, once the children of an earlier run are gone."""
    home.mkdir(0o700, parents=True, exist_ok=True)  # noqa: ASYNC240
    for private in ("logs", "nats"):
        (home / private).mkdir(0o700, exist_ok=True)
    ours, theirs = (os.open(home / n, os.O_CREAT, 0o600) for n in ("up.lock", "children.lock"))
    try:
        for attempt in range(_ORPHAN_SECONDS * 20):
            if _try_lock(ours) and _try_lock(theirs):
                break
            if attempt > 10 and not _try_lock(ours):
                raise WrongUse(f"arrivals up is already running in {home}")
            await asyncio.sleep(0.05)
        else:
            raise WrongUse(f"servers from an earlier run are still using {home}; stop them first")
        yield theirs
    finally:
        os.close(ours)
        os.close(theirs)


def planned(settings: Settings, nats_port: int | None = None) -> Instance:
    """The home's saved secrets and ports, with this run's addresses."""
    host, port = settings.host, settings.port
    board_port = settings.board_port or port + 1
    instance = read_instance(settings.home)
    if instance is None and (settings.home / "postgres" / "data").exists():
        raise WrongUse(f"{settings.home} has data but no instance.json, which holds its passwords")
    instance = instance or Instance(secrets.token_hex(24), secrets.token_hex(24), 0, 0)
    instance.keys = instance.keys or [new_key()]
    taken = [port, board_port]
    if nats_port:
        instance.nats_port = nats_port
    elif instance.nats_port in (0, *taken) or not is_free(host, instance.nats_port):
        before, instance.nats_port = instance.nats_port, free_port(host, besides=taken)
        if before:
            journal.warning("broker_port_taken", before=before, now=instance.nats_port)
    taken.append(instance.nats_port)
    if instance.database_port in (0, *taken) or not is_free("127.0.0.1", instance.database_port):
        instance.database_port = free_port("127.0.0.1", besides=taken)
    instance.host, instance.port, instance.board_port = host, port, board_port
    instance.public_url = settings.public_url
    return instance


@asynccontextmanager
async def running(children: list[Child]) -> AsyncIterator[None]:
    """Start these together, keep them running, and stop them together."""
    keepers: list[asyncio.Task[None]] = []
    try:
        await asyncio.gather(*(child.start() for child in children))
        keepers += [asyncio.create_task(child.keep_running()) for child in children]
        yield
    finally:
        for keeper in keepers:
            keeper.cancel()
        await asyncio.gather(*(child.stop() for child in children))


def servers(home: Path, instance: Instance, lock: int) -> list[Child]:
    return [broker(home, instance, lock), postgres(home, instance, lock)]


def service(
    number: int, names: Iterable[str], settings: Settings, instance: Instance, lock: int
) -> Child:
    environment = os.environ | {
        "ARRIVALS_HOME": str(settings.home),
        "ARRIVALS_NATS_URL": instance.nats_url,
        "ARRIVALS_DATABASE_URL": instance.database_url,
        "ARRIVALS_HOST": instance.host,
        "ARRIVALS_PORT": str(instance.port),
        "ARRIVALS_BOARD_PORT": str(instance.board_port),
        "ARRIVALS_PUBLIC_URL": instance.public_url or "",
        "ARRIVALS_GRPC_PORT": str(settings.grpc_port or ""),
        "ARRIVALS_HEALTH_PORT": str(settings.health_port + number if settings.health_port else ""),
    }
    command = [sys.executable, "-P", "-m", "arrivals.services.cli", "run", *names]
    return Child("+".join(names), command, {"env": environment, "pass_fds": [lock]})


class _Starting(Connections):
    def tell(self, message: str) -> None:
        click.echo(message, err=True)


async def _prepare(settings: Settings) -> None:
    async with _Starting(settings) as via:
        with suppress(asyncpg.ReadOnlySQLTransactionError):  # the watchdog says so
            await prepare(via)


@asynccontextmanager
async def everything(
    settings: Settings, instance: Instance, lock: int, behind_receipt: Iterable[Iterable[str]]
) -> AsyncIterator[None]:
    """Receipt starts last and stops first, so its readiness speaks for the rest."""
    async with AsyncExitStack() as stack:
        nats, cluster = servers(settings.home, instance, lock)
        await stack.enter_async_context(running([nats, cluster]))
        await _prepare(with_instance(settings, instance))
        stack.callback(asyncio.create_task(thaw(nats, settings.home, instance)).cancel)
        for processes in (enumerate(behind_receipt, 1), enumerate([["receipt"]])):
            children = [service(*each, settings, instance, lock) for each in processes]
            await stack.enter_async_context(running(children))
        yield
