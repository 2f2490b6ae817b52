"""arrivals run, and the options and signals that it shares with arrivals up."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING

import click

from arrivals.schemas.settings import Settings
from arrivals.services.cli.command import Invocation, command, options
from arrivals.shared.hosting.asgi import Receive, Scope, Send, respond_readiness

if TYPE_CHECKING:
    from arrivals.shared.hosting.runtime import Runtime

SERVICES = (
    "receipt", "validation", "commit", "watchdog", "backup-audit", "connectors", "derive", "board",
)  # fmt: skip
_READY_SECONDS = 5


PORT = click.IntRange(1, 65534)


address_options = options(
    click.option("--port", type=PORT, help="Receipt's port.  [default: 8470]"),
    click.option("--board-port", type=PORT, help="The board's port.  [default: port + 1]"),
    click.option("--grpc-port", type=PORT, help="Take gRPC on this port.  [default: none]"),
    click.option("--health-port", type=PORT, help="/readyz and /metrics, a port a process."),
    click.option("--host", help="The address to listen on.  [default: 127.0.0.1]"),
)


def with_options(settings: Settings, given: dict[str, object]) -> Settings:
    return settings.model_copy(update={k: v for k, v in given.items() if v is not None})


def on_stop(callback: Callable[[], object]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(number, callback)


def cancel_once() -> Callable[[], object]:
    task = asyncio.current_task()
    assert task is not None
    return lambda: task.cancelling() or task.cancel()


def _health_port(runtime: "Runtime") -> Callable[[Scope, Receive, Send], Awaitable[None]]:
    from prometheus_client import make_asgi_app

    from arrivals.shared.instance.readiness import Readiness

    readiness = Readiness(runtime)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/metrics":
            await make_asgi_app()(scope, receive, send)
        elif scope["path"] == "/livez":
            await respond_readiness(send, runtime.unready())
        elif runtime.storing:
            await respond_readiness(send, runtime.storing())
        else:
            await readiness.respond(send)

    return answer


@command()
@click.argument("names", metavar="SERVICE...", nargs=-1, required=True, type=click.Choice(SERVICES))
@address_options
async def run(invocation: Invocation, names: tuple[str, ...], **given: object) -> None:
    """Run services in one process. Any number of copies may run side by side.

    SERVICE is receipt, validation, commit, watchdog, backup-audit, connectors, derive or board.
    """
    from arrivals.shared.hosting.runtime import running

    on_stop(cancel_once())
    with suppress(asyncio.CancelledError):
        async with running(with_options(invocation.settings, given)) as runtime:
            modules = [
                import_module(f"arrivals.services.{name.replace('-', '_')}.service")
                for name in dict.fromkeys(names)
            ]
            for module in modules:
                if hasattr(module, "start_early"):
                    await module.start_early(runtime)
            await runtime.connect()
            on_stop(runtime.stopping.set)
            for module in modules:
                if hasattr(module, "start"):
                    await module.start(runtime)
            if runtime.settings.health_port:
                from arrivals.shared.hosting.serving import serve  # megabytes that few need

                serve(runtime, _health_port(runtime), runtime.settings.health_port)
            await runtime.start()
            # Batches make many short-lived objects, and collecting after each 700 costs a tenth.
            gc.freeze()
            gc.set_threshold(50_000)
            # Under `up`, receipt starts after this line, and it must start whatever else is wrong.
            patience = monotonic() + _READY_SECONDS
            while (waiting := runtime.unready()) and monotonic() < patience:
                if await runtime.sleep(0.01):
                    break
            if not runtime.stopping.is_set():
                said = f"Started, and waiting for {', '.join(waiting)}" if waiting else "Ready"
                invocation.report(
                    {"ready": () if waiting else names}, f"{said}: {', '.join(names)}"
                )
            await runtime.stopping.wait()
        if runtime.fatal:
            raise runtime.fatal
