"""Serving HTTP from a runtime."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.hosting.runtime import DRAIN_SECONDS, Runtime


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the runtime handles signals for all of its services


def serve(runtime: Runtime, app: Any, port: int, unread_seconds: float = 0) -> None:
    """With `unread_seconds`, the kernel ends a connection that is not read for so long."""
    host = runtime.settings.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise WrongUse(f"cannot listen on {host}:{port}: {error.strerror}") from error
    if unread_seconds and hasattr(socket, "TCP_USER_TIMEOUT"):
        milliseconds = int(unread_seconds * 1000)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    # Access lines would show tokens in URLs.
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        access_log=False,
        log_level="critical",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))

    async def stop() -> None:
        server.should_exit = True
        await serving

    runtime.intakes.append(stop)
