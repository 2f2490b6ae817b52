"""Grouping dead letters, and saying how their shape differs from what was last accepted."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from msgspec import Struct

from arrivals.shared.broker.log import Log
from arrivals.shared.corrections.sources import Source
from arrivals.shared.parsing.layers import read
from arrivals.shared.parsing.letters import Texts
from arrivals.shared.parsing.shapes import shape
from arrivals.shared.store import deliveries
from arrivals.shared.store.database import Connection

_MOST_COMPARED = 50


class Group(Struct):
    """Letters of one feed with one reason and shape. `change` is None if no field differs."""

    feed: str
    reason: str
    field: str | None
    letters: int
    records: int
    first_received_at: datetime
    last_received_at: datetime
    example: str
    detail: str
    shape: list[str]
    accepted_shape: list[str] | None = None
    change: str | None = None


def difference(accepted: list[str], rejected: list[str], since: datetime, *, now: datetime) -> str:
    was, has = (dict(entry.rsplit(":", 1) for entry in each) for each in (accepted, rejected))
    when = f"since {since:%H:%M}" if since.date() == now.date() else f"since {since:%Y-%m-%d %H:%M}"
    changes = [f"`{name}` is missing" for name in was if name not in has]
    changes += [
        f"`{name}` is {has[name]} instead of {kind}"
        for name, kind in was.items()
        if has.get(name, kind) != kind
    ]
    changes += [f"new field `{name}`" for name in has if name not in was]
    return "; ".join([f"{changes[0]} {when} UTC", *changes[1:]]) if changes else ""


async def groups(
    connection: Connection,
    log: Log,
    letters: list[dict[str, Any]],
    limit: int | None = None,
    *,
    now: datetime,
) -> list[Group]:
    """Largest first. `letters` are in order of receipt."""
    alike = defaultdict(list)
    for letter in letters:
        alike[letter["feed"], letter["reason"], letter["field"], *letter["shape"]].append(letter)
    found: list[Group] = []
    for same in sorted(alike.values(), key=lambda same: -sum(each["count"] for each in same))[
        :limit
    ]:
        first, last = same[0], same[-1]
        group = Group(
            first["feed"], first["reason"], first["field"], len(same),
            sum(each["count"] for each in same), first["received_at"], last["received_at"],
            last["id"], last["detail"], first["shape"],
        )  # fmt: skip
        if group.shape and len(found) < _MOST_COMPARED:
            group.accepted_shape = await _accepted_shape(connection, log, first)
        if group.accepted_shape:
            since = group.first_received_at
            group.change = difference(group.accepted_shape, group.shape, since, now=now) or None
        found.append(group)
    return found


async def _accepted_shape(
    connection: Connection, log: Log, letter: dict[str, Any]
) -> list[str] | None:
    """Of the last delivery with accepted records, the record most like the rejected one."""
    account = await deliveries.last_accepted(
        connection, letter["feed"], bytes.fromhex(letter["delivery"])
    )
    source = await Source.load(log, letter["feed"])
    async for found, delivery, opened in source.bodies([account] if account else []):
        recipe = source.recipe(found)
        texts = Texts(opened.body, recipe.newest, delivery)
        for part in read(opened.body, recipe.layers, delivery):
            partly = {each.record for each in part.rejected}
            records = sorted({each.record for each in part.observations} - partly)[:200]
            if shapes := [shape(texts.of(record) or b"") for record in records]:
                return min(shapes, key=lambda each: len(set(each) ^ set(letter["shape"])))
    return None
