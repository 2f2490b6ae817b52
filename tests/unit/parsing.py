"""Reading a body without any server."""

import json
from datetime import UTC, datetime

from arrivals.schemas.log import Delivery, Parsing
from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.timestamps import instant, micros
from arrivals.shared.model.catalogue import CATALOGUE
from arrivals.shared.parsing.parts import Layer, Part, parts

RECEIVED = micros(datetime(2026, 6, 1, tzinfo=UTC))


def read(body, format="native", received=RECEIVED, hints=None, **parsing):  # noqa: A002
    if isinstance(body, list | dict):
        body = json.dumps(body)
    body = body.encode() if isinstance(body, str) else body
    found = list(
        parts(
            body,
            Layer(Parsing(format, **parsing), CATALOGUE),
            Delivery(delivery_id(received), "a.b", b"", hints=hints or {}),
        )
    )
    whole = Part.of([item for part in found for item in part.items()])
    whole.note = found[0].note
    return whole


def times(part):
    return [instant(each.time).isoformat().replace("+00:00", "Z") for each in part.observations]


def values(part):
    return [each.value for each in part.observations]


def reasons(part):
    return [(each.record, each.reason, each.field) for each in part.rejected]


def seen(part, *names):
    """Each observation's metric and value, and these of its details."""
    return [
        (each.metric, each.value, *(getattr(each.detail, name, None) for name in names))
        for each in part.observations
    ]


def attributes(part, index=0):
    return json.loads(part.observations[index].detail.attributes)
