"""arrivals up and arrivals run."""

import asyncio
import gc
import signal
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from urllib.parse import urlsplit

import click

from arrivals.schemas.settings import Settings
from arrivals.services.cli.command import Invocation, invoked, options, tell
from arrivals.services.cli.local import instance as local
from arrivals.shared import home
from arrivals.shared.alerting import NO_ROUTE
from arrivals.shared.asgi import Receive, Scope, Send, respond_readiness
from arrivals.shared.errors import WrongUse
from arrivals.shared.incidents import by_scope
from arrivals.shared.store import database, incidents

# The three that carry the load get a process each; the others share one.
_BEHIND_RECEIPT = (
    ("validation",),
    ("commit",),
    ("watchdog", "backup-audit", "connectors", "board"),
)
SERVICES = ("receipt", *(name for names in _BEHIND_RECEIPT for name in names))
_PORT = click.IntRange(1, 65534)
_address_options = options(
    click.option("--port", type=_PORT, help="Receipt's port.  [default: 8470]"),
    click.option("--board-port", type=_PORT, help="The board's port.  [default: port + 1]"),
    click.option("--host", help="The address to listen on.  [default: 127.0.0.1]"),
)


def _given(settings: Settings, given: dict[str, object]) -> Settings:
    return settings.model_copy(update={k: v for k, v in given.items() if v is not None})


def _on_stop(callback: Callable[[], object]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(number, callback)


def _cancel_once() -> Callable[[], object]:
    task = asyncio.current_task()
    assert task is not None
    return lambda: task.cancelling() or task.cancel()


@click.command()
@_address_options
@click.option("--public-url", help="The address at which phones reach receipt.")
@click.option("--nats-port", type=_PORT, help="The broker's port.  [default: chosen once]")
@invoked
async def up(invocation: Invocation, nats_port: int | None, **given: object) -> None:
    """Run nats-server, PostgreSQL and all services from ARRIVALS_HOME, until stopped."""
    settings = _given(invocation.environment, given)
    settings.home = settings.home.expanduser().resolve()
    if settings.public_url and urlsplit(settings.public_url).scheme not in ("http", "https"):
        raise WrongUse("--public-url must begin with http:// or https://")
    _on_stop(_cancel_once())
    with suppress(asyncio.CancelledError):
        async with local.claimed(settings.home) as lock:
            instance = local.planned(settings, nats_port)
            ports = {"port": instance.port, "board-port": instance.board_port}
            for option, port in (ports | {"nats-port": instance.nats_port}).items():
                if not local.is_free(instance.host, port):
                    raise WrongUse(f"{instance.host}:{port} is in use; choose another --{option}")
            home.write_instance(settings.home, instance)
            async with local.everything(settings, instance, lock, _BEHIND_RECEIPT):
                _welcome(invocation, settings, instance)
                async with database.connect(instance.database_url) as connection:
                    if not by_scope(await incidents.routes(connection)):
                        tell(f"\n{NO_ROUTE}")
                await asyncio.Event().wait()


def _welcome(invocation: Invocation, settings: Settings, instance: home.Instance) -> None:
    address = f"http://{home.reachable(instance.host)}"
    places = {
        "home": str(settings.home),
        "receipt": instance.public_url or f"{address}:{instance.port}",
        "board": f"{address}:{instance.board_port}",
    }
    where = (
        f"  export ARRIVALS_HOME={settings.home}\n" if "home" in settings.model_fields_set else ""
    )
    invocation.report(
        places,
        "Arrivals is ready.\n"
        + "".join(f"  {name:8} {place}\n" for name, place in places.items())
        + f"\nNext, in another terminal:\n{where}"
        "  arrivals feed add me.heart --every 5m    # prints a URL and a token\n"
        "  arrivals status",
    )


@click.command()
@click.argument("names", metavar="SERVICE...", nargs=-1, required=True, type=click.Choice(SERVICES))
@_address_options
@click.option("--health-port", type=_PORT, help="Answer GET /readyz for the whole process here.")
@invoked
async def run(invocation: Invocation, names: tuple[str, ...], **given: object) -> None:
    """Run services in one process. Any number of copies may run side by side.

    SERVICE is one of: receipt, validation, commit, watchdog, backup-audit, connectors, board.
    """
    from arrivals.shared.runtime import running

    _on_stop(_cancel_once())
    with suppress(asyncio.CancelledError):
        async with running(_given(invocation.settings, given)) as runtime:

            async def health(scope: Scope, receive: Receive, send: Send) -> None:
                await respond_readiness(send, runtime.unready())

            modules = [
                import_module(f"arrivals.services.{name.replace('-', '_')}.service")
                for name in dict.fromkeys(names)
            ]
            for module in modules:
                if hasattr(module, "start_early"):
                    await module.start_early(runtime)
            await runtime.connect()
            _on_stop(runtime.stopping.set)
            for module in modules:
                if hasattr(module, "start"):
                    await module.start(runtime)
            if runtime.settings.health_port:
                runtime.serve(health, runtime.settings.health_port)
            await runtime.start()
            # Batches make many short-lived objects, and collecting after each 700 costs a tenth.
            gc.freeze()
            gc.set_threshold(50_000)
            while runtime.unready() and not await runtime.sleep(0.01):
                pass
            if not runtime.stopping.is_set():
                invocation.report({"ready": names}, f"Ready: {', '.join(names)}")
            await runtime.stopping.wait()
        if runtime.fatal:
            raise runtime.fatal
