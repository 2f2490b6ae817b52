"""Writing pages of observations as files."""

import csv
import io
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO

import msgspec

from arrivals.shared.store.observations import FIELDS, Exported

Pages = AsyncIterator[list[Exported]]
_JSON = msgspec.json.Encoder()
_SENDERS_TEXT = (
    "timestamp_raw",
    "source_record_id",
    "workout",
    "origin",
    "metric",
    "unit",
    "sent_unit",
)


async def _json_lines(pages: Pages, out: BinaryIO) -> None:
    async for page in pages:
        out.write(_JSON.encode_lines(page))


def _not_a_formula(text: str | None) -> str | None:
    """A spreadsheet runs a cell that starts like a formula, unless it starts with a quote."""
    return "'" + text if text and text.lstrip()[:1] in "=+-@" else text


async def _csv(pages: Pages, out: BinaryIO) -> None:
    out.write(",".join(FIELDS).encode() + b"\r\n")
    async for page in pages:
        text = io.StringIO()
        for each in page:
            each.attributes = bytes(each.attributes).decode()
        rows = msgspec.to_builtins(page)
        for row in rows:
            row["flags"] = " ".join(row["flags"])
            for name in _SENDERS_TEXT:
                row[name] = _not_a_formula(row[name])
        csv.writer(text).writerows(row.values() for row in rows)
        out.write(text.getvalue().encode())


WRITERS: dict[str, Callable[[Pages, BinaryIO], Awaitable[None]]] = {
    "jsonl": _json_lines,
    "csv": _csv,
}
