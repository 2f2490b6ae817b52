"""arrivals metric."""

from typing import Literal

import click

from arrivals.schemas.log import Metric
from arrivals.services.cli.command import Invocation, invoked, table
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import METRIC
from arrivals.shared.broker import subjects
from arrivals.shared.broker.timeline import Timeline


@click.group()
def metric() -> None:
    """Every feed shares one catalogue of metrics, with one unit each."""


async def _catalogue(invocation: Invocation) -> dict[str, Metric]:
    return dict((await Timeline.of_feed(await invocation.log(), None)).layer("").metrics)


def _described(each: Metric) -> dict[str, str | None]:
    return {"name": each.name, "unit": each.unit, "kind": each.kind}


@metric.command("list")
@invoked
async def list_(invocation: Invocation) -> None:
    """List the metrics."""
    found = [_described(each) for _, each in sorted((await _catalogue(invocation)).items())]
    invocation.report(found, table(("NAME", "UNIT", "KIND"), (list(e.values()) for e in found)))


@metric.command()
@click.argument("name")
@click.option("--unit", help="Other units are converted to this one.")
@click.option(
    "--kind",
    type=click.Choice(["measurement", "position", "event"]),
    default="measurement",
    help="A measurement needs a value, a position coordinates, and an event neither.",
)
@invoked
async def add(
    invocation: Invocation,
    name: str,
    unit: str | None,
    kind: Literal["measurement", "position", "event"],
) -> None:
    """Add a metric. Replay dead letters to take in records that were sent before."""
    if not METRIC.fullmatch(name):
        raise WrongUse("a metric's name is up to 64 lower-case letters, digits and _")
    if unit is not None and not (0 < len(unit) <= 32 and unit.isprintable()):
        raise WrongUse("a unit is 1 to 32 printable characters")
    wanted = Metric(name, unit, kind)
    if name not in await _catalogue(invocation):
        await (await invocation.log()).append(subjects.METRIC + name, wanted, after=0)
    if (held := (await _catalogue(invocation))[name]) != wanted:
        raise WrongUse(f"{name} exists with unit {held.unit}; stored values depend on that")
    invocation.report(_described(wanted), f"{name} is in the catalogue.")
