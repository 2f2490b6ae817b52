"""Summarising an app's or a device's export, through the parsers that import it."""

from datetime import UTC, datetime

from arrivals.schemas.log import Delivery, Parsing
from arrivals.services.backup_audit.summary import Summary
from arrivals.shared.base.errors import Invalid
from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.timestamps import instant, micros
from arrivals.shared.formats import Body
from arrivals.shared.formats.files.importing import members
from arrivals.shared.model.catalogue import CATALOGUE
from arrivals.shared.model.merge import content
from arrivals.shared.parsing.parts import Layer, parts

# These are better judged by all of their columns than by the few that we import.
_GENERIC = ("native", "json", "csv", "garmin-csv", "withings-csv", "arrivals-export")
_DAMAGE = ("invalid_xml", "invalid_json", "invalid_zip", "invalid_gzip", "invalid_fit", "too_large")


def summarise(body: Body, summary: Summary, *, now: datetime) -> bool:
    """False, with nothing added, if the file is in no vendor's format."""
    layout = summary.layout
    layer = Layer(Parsing("import", layout.zone or "UTC"), CATALOGUE)
    # A calendar's endless rules are expanded from the receipt on, so that must not move each night.
    delivery = Delivery(delivery_id(micros(datetime(now.year + 1, 1, 1, tzinfo=UTC))), "", b"")
    kind = next((kind for kind, _, _ in members(body, layer.context(delivery)) if kind), "")
    if not kind or kind in _GENERIC or layout.time_column or layout.records:
        return False
    problem = None
    for part in parts(body, layer, delivery):
        for each in part.rejected:
            problem = Invalid(each.reason, each.field, each.message)
            if each.rest or each.reason in _DAMAGE or "cut short" in each.message:
                raise problem
        found = part.observations
        summary.add(
            ((each.source_id, content(each) if each.raw else None) for each in found),
            (each.source_id or each.time for each in found),
        )
        times = [each.time for each in found if each.raw]
        summary.add_times([instant(max(times))] if times else [])
    if problem and not summary.count:
        raise problem
    return True
