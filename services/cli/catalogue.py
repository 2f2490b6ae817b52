"""arrivals metric."""

from typing import Any

import click
from msgspec.structs import asdict

from arrivals.schemas.log import Metric
from arrivals.services.cli.command import Invocation, group
from arrivals.shared.feeds import settings


@group
def metric() -> None:
    """Every feed shares one catalogue of metrics, with one unit each."""


@metric.command("list")
async def list_(invocation: Invocation) -> None:
    """List the metrics."""
    found = await settings.catalogue(invocation)
    invocation.report_rows([asdict(found[name]) for name in sorted(found)])


@metric.command()
@click.argument("name")
@click.option("--unit", help="Other units are converted to this one.")
@click.option(
    "--kind",
    type=click.Choice(["measurement", "position", "event"]),
    default="measurement",
    help="A measurement needs a value, a position coordinates, and an event neither.",
)
async def add(invocation: Invocation, **given: Any) -> None:
    """Add a metric. Replay dead letters to take in records that were sent before."""
    await settings.add_metric(invocation, wanted := Metric(**given))
    invocation.report(asdict(wanted), f"{wanted.name} is in the catalogue.")
