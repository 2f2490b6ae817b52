"""Writing pages of observations as files."""

import csv
import io
from collections.abc import AsyncIterator, Awaitable, Callable
from decimal import Decimal
from html import escape
from typing import BinaryIO

import msgspec

from arrivals.shared.formats.tables import FORMULA
from arrivals.shared.store.observations import FIELDS, Exported

Pages = AsyncIterator[list[Exported]]
_JSON = msgspec.json.Encoder()
_SENDERS_NAMES = ("source_record_id", "workout", "origin", "metric", "unit", "sent_unit")
_SENDERS_TEXT = ("timestamp_raw", *_SENDERS_NAMES)


async def _json_lines(pages: Pages, out: BinaryIO) -> None:
    async for page in pages:
        out.write(_JSON.encode_lines(page))


def _not_a_formula(text: str | None) -> str | None:
    return "'" + text if text and FORMULA.match(text) else text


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


async def _gpx(pages: Pages, out: BinaryIO) -> None:
    """Locations only, with a track for each stretch of one workout."""
    out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    out.write(b'<gpx version="1.1" creator="Arrivals" xmlns="http://www.topografix.com/GPX/1/1">\n')
    track = None
    async for page in pages:
        lines = []
        for each in (each for each in page if each.metric == "location"):
            if track != (name := each.workout or each.feed):
                shown = escape("".join(filter(str.isprintable, name)))
                lines.append(
                    f"{'</trkseg></trk>' if track else ''}<trk><name>{shown}</name><trkseg>"
                )
                track = name
            altitude = msgspec.json.decode(each.attributes).get("altitude")
            height = f"<ele>{altitude}</ele>" if type(altitude) in (int, float) else ""
            time = each.event_time_utc.isoformat().replace("+00:00", "Z")
            lat, lon = (format(Decimal(repr(degrees)), "f") for degrees in (each.lat, each.lon))
            lines.append(f'<trkpt lat="{lat}" lon="{lon}">{height}<time>{time}</time></trkpt>\n')
        out.write("".join(lines).encode())
    out.write(b"</trkseg></trk></gpx>\n" if track else b"</gpx>\n")


async def _geojson(pages: Pages, out: BinaryIO) -> None:
    """Every observation that has a position."""
    out.write(b'{"type":"FeatureCollection","features":[')
    comma = b""
    async for page in pages:
        features = [
            {
                "type": "Feature",
                "id": each.id,
                "geometry": {"type": "Point", "coordinates": (each.lon, each.lat)},
                "properties": each,
            }
            for each in page
            if each.lat is not None
        ]
        if features:
            out.write(comma + _JSON.encode(features)[1:-1])
            comma = b","
    out.write(b"]}\n")


async def _parquet(pages: Pages, out: BinaryIO) -> None:
    import pyarrow as arrow
    from pyarrow.parquet import ParquetWriter

    types = dict.fromkeys(FIELDS, arrow.string()) | {"flags": arrow.list_(arrow.string())}
    types |= {
        name: arrow.timestamp("us", "UTC") for name in FIELDS if name.endswith(("_utc", "_at"))
    }
    types |= dict.fromkeys(("value", "lat", "lon"), arrow.float64())
    types |= dict.fromkeys(("source_sequence", "bucket_seconds"), arrow.int64())
    schema = arrow.schema(types)
    with ParquetWriter(out, schema, compression="zstd") as writer:
        async for page in pages:
            columns = dict(
                zip(FIELDS, zip(*map(msgspec.structs.astuple, page), strict=True), strict=True)
            )
            columns["attributes"] = tuple(bytes(each).decode() for each in columns["attributes"])
            writer.write_table(arrow.table(columns, schema))


WRITERS: dict[str, Callable[[Pages, BinaryIO], Awaitable[None]]] = {
    "jsonl": _json_lines,
    "csv": _csv,
    "gpx": _gpx,
    "geojson": _geojson,
    "parquet": _parquet,
}
