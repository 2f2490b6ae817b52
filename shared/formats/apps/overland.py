"""Overland: batches of GeoJSON features. `current` and `trip` are previews, and are not read."""

from collections.abc import Iterator

from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import json_records
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Record, of_records
from arrivals.shared.formats.vendors import fix, known, present, span


def _records(body: Body, context: Context) -> Iterator[Record]:
    if json_records.is_empty_batch(body):
        return
    at = json_records.find(body, 0, "locations")
    if at is None:
        raise Invalid("missing_field", "locations", "is missing; set Logging Mode to All Data")
    for text in json_records.elements(body, at):
        yield text, _feature


def _feature(context: Context, number: int, text: bytes) -> Iterator[Item]:
    feature = json_records.load(text)
    about = json_records.part(feature, "properties")
    point = json_records.part(feature, "geometry").get("coordinates")
    lon, lat, *_ = [*point, None, None] if isinstance(point, list) else (None, None)
    origin = about.get("device_id") or about.get("unique_id") or None
    if about.get("type") == "trip":
        attributes = present(mode=about.get("mode"), distance=known(about.get("distance")))
        start, end = about.get("start"), about.get("end")
        yield span(context, number, "trip", start, end=end, origin=origin, attributes=attributes)
    elif about.get("action") == "visit" and about.get("arrival_date"):
        # The same visit comes again on leaving, with better coordinates.
        arrival = about["arrival_date"]
        yield span(
            context, number, "visit", arrival, end=about.get("departure_date"), lat=lat, lon=lon,
            origin=origin, source_record_id=f"visit:{origin or ''}:{arrival}",
        )  # fmt: skip
    elif "action" in about:
        yield Ignored(number, "app_event")
    elif lat == 0 and lon == 0:
        yield Ignored(number, "no_fix")
    else:
        motion = about.get("motion")
        attributes = present(
            accuracy=known(about.get("horizontal_accuracy")),
            vertical_accuracy=known(about.get("vertical_accuracy")),
            altitude=known(about.get("altitude"), signed=True),
            speed=known(about.get("speed")),
            course=known(about.get("course")),
            battery=known(about.get("battery_level"), 100),
            motion=motion or None,
        )
        yield fix(context, number, about.get("timestamp"), lat, lon, origin, attributes)


OVERLAND: Format = of_records("overland", 1, _records, reply=b'{"result":"ok"}')
