"""arrivals up."""

import asyncio
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import click

from arrivals.schemas.settings import Settings
from arrivals.services.cli.command import Invocation, command
from arrivals.services.cli.local import instance as local
from arrivals.services.cli.local import room
from arrivals.services.cli.serving import PORT, address_options, cancel_once, on_stop, with_options
from arrivals.services.watchdog.emergency import Emergency
from arrivals.shared.base import home, limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.feeds.alerting import NO_ROUTE
from arrivals.shared.feeds.tokens import board_url, login_link
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.observing import health_of
from arrivals.shared.model.health import CERTAIN
from arrivals.shared.model.incidents import Finding, by_scope
from arrivals.shared.store import incidents

_LOOKS_AT_START = 10
# The three that carry the load get a process each; the others share one.
_BEHIND_RECEIPT = (
    ("validation",),
    ("commit",),
    ("watchdog", "backup-audit", "connectors", "derive", "board"),
)


@command()
@address_options
@click.option("--public-url", help="The address at which phones reach receipt.")
@click.option("--nats-port", type=PORT, help="The broker's port.  [default: chosen once]")
@click.option("--demo", is_flag=True, help="Fill a home of its own with invented data.")
async def up(invocation: Invocation, nats_port: int | None, demo: bool, **given: object) -> None:
    """Run nats-server, PostgreSQL and all services from ARRIVALS_HOME, until stopped."""
    settings = with_options(invocation.environment, given)
    named = "home" in settings.model_fields_set
    place = settings.home.expanduser().resolve()
    settings.home = place.with_name(place.name + "-demo") if demo and not named else place
    if (existing := home.read_instance(settings.home)) and existing.demo != demo:
        kind = "demo data" if existing.demo else "real data, which a demo must not mix with"
        raise WrongUse(f"{settings.home} holds {kind}; choose another ARRIVALS_HOME")
    if settings.public_url and urlsplit(settings.public_url).scheme not in ("http", "https"):
        raise WrongUse("--public-url must begin with http:// or https://")
    on_stop(cancel_once())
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
            emergency, needed = None, limits.MESSAGE_BYTES
            while True:
                if room.short_of(located, needed):
                    emergency = emergency or Emergency(located, lambda: None)
                    await room.wait_for_room(located, needed, emergency)
                try:
                    async with local.everything(settings, instance, lock, _BEHIND_RECEIPT):
                        await _attend(invocation, located, emergency, named or demo, demo)
                except OUTAGES:
                    if not room.short_of(located, needed := room.TO_START):
                        raise


async def _failure(via: Connections) -> Finding | None:
    """What waited while we were stopped gets a moment to land."""
    for _ in range(_LOOKS_AT_START):
        if (failure := (await health_of(via)).failure) is None or failure.cause in CERTAIN:
            break
        await asyncio.sleep(0.5)
    return failure


async def _attend(
    invocation: Invocation,
    settings: Settings,
    emergency: Emergency | None,
    name_home: bool,
    demo: bool,
) -> None:
    """Say what to do next, and then stay."""
    async with Connections(settings) as via:
        if emergency:
            await emergency.stand_down(await via.database(), now=utc_now())
        failure = await _failure(via)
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
