"""arrivals dead-letters."""

from typing import Any

import click

from arrivals.services.cli.command import Invocation, group, inert, listing
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import dead
from arrivals.shared.corrections.drift import groups
from arrivals.shared.store import feeds, letters


@group
def dead_letters() -> None:
    """Deliveries and records that validation rejected. The log keeps them for good."""


async def _pending(invocation: Invocation, name: str | None) -> list[dict[str, Any]]:
    connection = await invocation.database()
    names = [(await feeds.read(connection, name)).name] if name else None
    return await letters.pending(connection, names, now=utc_now())


@dead_letters.command("list")
@click.argument("name", metavar="[FEED]", required=False)
async def list_(invocation: Invocation, name: str | None) -> None:
    """List the letters that are not repaired, dismissed or expired."""
    found = [letters.public(each) for each in await _pending(invocation, name)]
    keys = ("id", "feed", "received_at", "reason", "detail")
    invocation.report_rows(found, *keys, empty="No dead letters.")


@dead_letters.command()
@click.argument("letter_id", metavar="ID")
async def show(invocation: Invocation, letter_id: str) -> None:
    """Show a letter with its payload, secrets redacted."""
    letter = await letters.find(await invocation.database(), letter_id)
    held = await dead.read(await invocation.client(), letter_id, letter["position"])
    payload = {"payload": held and held.payload, "truncated": bool(held and held.truncated)}
    shown = inert(held.payload) if held else "DEAD had no room for the payload; the log holds it."
    invocation.report(
        letters.public(letter) | payload, f"{listing(letters.public(letter))}\n\n{shown}"
    )


@dead_letters.command()
@click.argument("letter_ids", metavar="ID...", nargs=-1, required=True)
async def dismiss(invocation: Invocation, letter_ids: tuple[str, ...]) -> None:
    """Take letters off the list. Their deliveries stay in the log."""
    await letters.dismiss(await invocation.database(), letter_ids)
    invocation.report({"dismissed": letter_ids}, f"Dismissed {len(letter_ids)}.")


@dead_letters.command()
@click.argument("name", metavar="[FEED]", required=False)
async def drift(invocation: Invocation, name: str | None) -> None:
    """Group letters by reason and shape, and say what changed since the last accepted record."""
    pending = await _pending(invocation, name)
    connection, log = await invocation.database(), await invocation.log()
    found = await groups(connection, log, pending, now=utc_now())
    lines = [
        f"{each.feed}: {each.records:,} records, {each.reason}\n"
        + (f"  {each.change}\n" if each.change else "")
        + f"  {each.detail}\n  arrivals dead-letters show {each.example}"
        for each in found
    ]
    invocation.report(found, inert("\n".join(lines)) or "No dead letters.")
