"""Every version of one observation, found by parsing its deliveries again."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from arrivals.schemas.log import Delivery
from arrivals.schemas.work import Observation
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import received_at
from arrivals.shared.base.timestamps import instant
from arrivals.shared.corrections.sources import Source
from arrivals.shared.formats.registry import parser_version
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.model.accounting import Account
from arrivals.shared.model.merge import is_deleted, version
from arrivals.shared.parsing.bodies import Opened
from arrivals.shared.store import corrections, feeds, observations


class Standing(StrEnum):
    CURRENT = auto()
    SUPERSEDED = auto()
    UNDONE = auto()
    CORRECTED = auto()  # an earlier parse of a record


class Version(Struct):
    state: Standing
    delivery: str
    record: int
    received_at: datetime
    batch: str | None
    parser_version: str
    correction: str | None
    timestamp_raw: str
    event_time_utc: datetime | None
    value: float | None
    lat: float | None
    lon: float | None
    deleted: bool


def _is_same(each: Observation, row: dict[str, Any]) -> bool:
    if row["source_record_id"] is not None:
        return bool(each.source_id == row["source_record_id"])
    key = each.metric, each.variant, instant(each.time)
    return key == (row["metric"], row["variant"], row["event_time_utc"])


class Provenance(Struct):
    """`versions` are oldest first, so the current one is last unless a later one was undone."""

    id: str
    feed: str
    metric: str
    versions: list[Version]


async def trace(via: Connections, name: str, wanted: str | None, at: datetime | None) -> Provenance:
    """Of the one observation with this id or source id, at this time, or both."""
    if wanted is None and at is None:
        raise WrongUse("give an ID, or an event time with --at")
    connection = await via.database()
    feed = await feeds.read(connection, name)
    rows = await observations.find(connection, feed, wanted, at)
    if len(rows) != 1:
        others = "".join(f"\n  {row['id']}  {row['metric']}" for row in rows)
        raise WrongUse(f"several match; choose one:{others}" if rows else "no such observation")
    row, source, found = rows[0], await Source.load(await via.log(), name), []
    by_id = row["source_record_id"] is not None
    accounts = await corrections.overlapping(connection, feed.id, row["event_time_utc"], by_id)
    async for account, delivery, opened in source.bodies(accounts):
        found += _in_delivery(source, account, delivery, opened, row)
    found.sort(key=lambda pair: pair[0])
    return Provenance(row["id"], name, row["metric"], [each for _, each in found])


def _in_delivery(
    source: Source, account: Account, delivery: Delivery, opened: Opened, row: dict[str, Any]
) -> list[tuple[tuple[object, ...], Version]]:
    covering = source.covering(account)
    records: dict[int, tuple[Observation, int]] = {}
    found: list[tuple[tuple[object, ...], Version]] = []
    # From the latest parse back, since an earlier one may have put the record elsewhere.
    for count in range(len(covering), -1, -1):
        recipe = source.recipe(account, count)
        for part in recipe.parts(opened.body, delivery):
            for each in part.observations:
                later = records.get(each.record)
                if later is None and not _is_same(each, row):
                    continue
                if later and later[0].metric != each.metric:
                    continue
                action = covering[count - 1][0].action if count else None
                described = _described(
                    account, each, parser_version(recipe.newest.parsing_of(delivery))
                )
                if action:
                    described.correction = str(action.__struct_config__.tag).partition(".")[0]
                if later and later[0] == each:
                    held = found[later[1]][1]
                    held.parser_version, held.correction = (
                        described.parser_version,
                        described.correction,
                    )
                    continue
                if later or count < len(covering):
                    described.state = Standing.CORRECTED
                elif account.undone:
                    described.state = Standing.UNDONE
                elif (account.id, each.record) == (row["delivery"], row["record"]):
                    described.state = Standing.CURRENT
                rank = found[later[1]][0][0] if later else version(each, account.id)
                records[each.record] = each, len(found)
                found.append(((rank, count), described))
    return found


def _described(account: Account, each: Observation, parser: str) -> Version:
    detail = each.detail
    return Version(
        Standing.SUPERSEDED, account.id.hex(), each.record + 1, received_at(account.id),
        account.batch, parser, None, each.raw, instant(each.time) if each.raw else None, each.value,
        detail.lat if detail else None, detail.lon if detail else None, is_deleted(each),
    )  # fmt: skip
