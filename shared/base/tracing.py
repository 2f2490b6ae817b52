"""One trace for each delivery. Its context travels in the delivery and in its chunks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from arrivals.schemas.log import Delivery
from arrivals.schemas.work import Chunk
from arrivals.shared.base import telemetry
from arrivals.shared.base.names import received_micros

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer


def _variable(name: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")


@cache
def _tracer(service: str) -> "Tracer | None":
    """Without an endpoint, the SDK is not even loaded."""
    if not _variable("ENDPOINT") or os.getenv("OTEL_TRACES_EXPORTER") == "none":
        return None
    from importlib.metadata import entry_points

    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    protocol = "grpc" if _variable("PROTOCOL") == "grpc" else "http"
    exporter = entry_points(group="opentelemetry_traces_exporter")[f"otlp_proto_{protocol}"].load()
    name = os.getenv("OTEL_SERVICE_NAME") or f"arrivals-{service}"
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(exporter()))
    return provider.get_tracer("arrivals")


@contextmanager
def stage(service: str, batch: Sequence[Delivery] | Sequence[Chunk]) -> Iterator[None]:
    """Measure a batch, and give each item a span, which becomes the parent of its next."""
    tracer, spans, first = _tracer(service), [], service == "receipt"
    if tracer:
        from opentelemetry.trace import StatusCode, set_span_in_context
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        w3c = TraceContextTextMapPropagator()
        for each in batch if first else [each for each in batch if each.trace]:
            delivery = each.id if isinstance(each, Delivery) else each.delivery
            span = tracer.start_span(
                service,
                w3c.extract({"traceparent": each.trace or ""}),
                attributes={"arrivals.delivery": delivery.hex()},
                start_time=received_micros(delivery) * 1000 if first else None,
            )
            carrier: dict[str, str] = {}
            if span.is_recording():
                w3c.inject(carrier, set_span_in_context(span))
                spans.append(span)
            each.trace = carrier.get("traceparent")
    try:
        with telemetry.stage(service, len(batch)):
            yield
    except Exception as error:
        for span in spans:
            span.set_status(StatusCode.ERROR, type(error).__name__)  # its text may quote a record
        raise
    finally:
        for span in spans:
            span.end()
