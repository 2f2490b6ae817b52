"""arrivals up and arrivals run."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from time import monotonic
from urllib.parse import urlsplit

import click

from arrivals.schemas.settings import Settings
from arrivals.services.cli.command import Invocation, command, options
from arrivals.services.cli.local import instance as local
from arrivals.services.cli.local import room
from arrivals.services.watchdog.emergency import Emergency
from arrivals.shared.base import home, limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.feeds.alerting import NO_ROUTE
from arrivals.shared.feeds.tokens import board_url, login_link
from arrivals.shared.hosting.asgi import Receive, Scope, Send, respond_readiness
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.observing import health_of
from arrivals.shared.model.incidents import by_scope
from arrivals.shared.store import incidents

# The three that carry the load get a process each; the others share one.
_BEHIND_RECEIPT = (
    ("validation",),
    ("commit",),
    ("watchdog", "backup-audit", "connectors", "derive", "board"),
)
SERVICES = ("receipt", *(name for names in _BEHIND_RECEIPT for name in names))
_READY_SECONDS = 5
_PORT = click.IntRange(1, 65534)
_address_options = options(
    click.option("--port", type=_PORT, help="Receipt's port.  [default: 8470]"),
    click.option("--board-port", type=_PORT, help="The board's port.  [default: port + 1]"),
    click.option("--grpc-port", type=_PORT, help="Take gRPC on this port.  [default: none]"),
    click.option("--health-port", type=_PORT, help="/readyz and /metrics, a port a process."),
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


@command()
@_address_options
@click.option("--public-url", help="The address at which phones reach receipt.")
@click.option("--nats-port", type=_PORT, help="The broker's port.  [default: chosen once]")
@click.option("--demo", is_flag=True, help="Fill a home of its own with invented data.")
async def up(invocation: Invocation, nats_port: int | None, demo: bool, **given: object) -> None:
    """Run nats-server, PostgreSQL and all services from ARRIVALS_HOME, until stopped."""
    settings = _given(invocation.environment, given)
    named = "home" in settings.model_fields_set
    place = settings.home.expanduser().resolve()
    settings.home = place.with_name(place.name + "-demo") if demo and not named else place
    if (existing := home.read_instance(settings.home)) and existing.demo != demo:
        kind = "demo data" if existing.demo else "real data, which a demo must not mix with"
        raise WrongUse(f"{settings.home} holds {kind}; choose another ARRIVALS_HOME")
    if settings.public_url and urlsplit(settings.public_url).scheme not in ("http", "https"):
        raise WrongUse("--public-url must begin with http:// or https://")
    _on_stop(_cancel_once())
    with suppress(asyncio.CancelledError):
        async with local.claimed(settings.home) as lock:
            instance = local.planned(settings, nats_port)
            instance.demo = demo
            ports = {"port": instance.port, "board-port": instance.board_port}
            for option, port in (ports | {"nats-port": instance.nats_port}).items():
                if not local.is_free(instance.host, port):
                    raise WrongUse(f"{instance.host}:{port} is in use; choose another --{option}")
            home.write_instance(settings.home, instance)
            located = home.with_instance(settings, instance)
            emergency, needed = Emergency(located, lambda: None), limits.MESSAGE_BYTES
            while True:
                await room.wait_for_room(located, needed, emergency)
                try:
                    async with local.everything(settings, instance, lock, _BEHIND_RECEIPT):
                        await _attend(invocation, located, emergency, named or demo, demo)
                except OUTAGES:
                    if not room.short_of(located, needed := room.TO_START):
                        raise


async def _attend(
    invocation: Invocation, settings: Settings, emergency: Emergency, name_home: bool, demo: bool
) -> None:
    """Say what to do next, and then stay."""
    async with Connections(settings) as via:
        await emergency.stand_down(await via.database(), now=utc_now())
        failure = (await health_of(via)).failure
        unrouted = not by_scope(await incidents.routes(await via.database()))
        if demo:
            from arrivals.services.cli.demo import Demo

            sender = await Demo.start(via)
        places = {
            "home": str(settings.home),
            "receipt": settings.public_url
            or f"http://{home.reachable(settings.host)}:{settings.port}",
            "board": board_url(settings),
        }
        opening = "Arrivals is ready. To sign in to the board, run arrivals login."
        if failure:
            opening = f"{failure.summary}. {failure.evidence} Next: {failure.next_command}"
        elif sys.stdout.isatty():  # anywhere else, the link would be kept in a journal
            places["board"] = await login_link(via, None, now=utc_now())
            opening = (
                "Arrivals is ready. The board's link works once; arrivals login prints another."
            )
        steps = [f"export ARRIVALS_HOME={settings.home}"] * name_home
        if not demo:
            steps.append("arrivals feed add me.heart --every 5m    # prints a URL and a token")
        invocation.report(
            places,
            f"{opening}\n"
            + "".join(f"  {name:8} {place}\n" for name, place in places.items())
            + "\n  ".join(["\nNext, in another terminal:", *steps, "arrivals status"]),
        )
        if unrouted:
            invocation.tell(f"\n{NO_ROUTE}")
        if demo:
            await sender.keep_going()
    await asyncio.Event().wait()


@command()
@click.argument("names", metavar="SERVICE...", nargs=-1, required=True, type=click.Choice(SERVICES))
@_address_options
async def run(invocation: Invocation, names: tuple[str, ...], **given: object) -> None:
    """Run services in one process. Any number of copies may run side by side.

    SERVICE is receipt, validation, commit, watchdog, backup-audit, connectors, derive or board.
    """
    from prometheus_client import make_asgi_app

    from arrivals.shared.hosting.runtime import running
    from arrivals.shared.hosting.serving import serve
    from arrivals.shared.instance.readiness import Readiness

    _on_stop(_cancel_once())
    with suppress(asyncio.CancelledError):
        async with running(_given(invocation.settings, given)) as runtime:
            readiness = Readiness(runtime)

            async def health(scope: Scope, receive: Receive, send: Send) -> None:
                if scope["path"] == "/metrics":
                    await make_asgi_app()(scope, receive, send)
                elif scope["path"] == "/livez":
                    await respond_readiness(send, runtime.unready())
                elif runtime.storing:
                    await respond_readiness(send, runtime.storing())
                else:
                    await readiness.respond(send)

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
                serve(runtime, health, runtime.settings.health_port)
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
