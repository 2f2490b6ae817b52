"""Instruments for Prometheus. Labels come from our own fixed lists, never from a feed or sender."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300)

DELIVERIES = Counter("arrivals_deliveries", "Deliveries that a stage has passed on.", ["stage"])
RECORDS = Counter("arrivals_records", "Committed records, by what became of them.", ["outcome"])
FAILURES = Counter("arrivals_failures", "Batches that a stage failed to pass on.", ["stage"])
STAGE_SECONDS = Histogram(
    "arrivals_stage_seconds", "A stage's time for one batch.", ["stage"], buckets=_SECONDS
)
GRPC_SECONDS = Histogram("arrivals_grpc_seconds", "From a batch to its ack.", buckets=_SECONDS)
COMMIT_LAG = Histogram(
    "arrivals_commit_lag_seconds", "From receipt to commit, for a batch's oldest.", buckets=_SECONDS
)
SSE_LAG = Histogram(
    "arrivals_sse_lag_seconds", "From a commit to handing it to streams.", buckets=_SECONDS
)
FEEDS = Gauge("arrivals_feeds", "Feeds in each state.", ["state"])
HEALTH = Gauge("arrivals_health", "1 for the present state and cause.", ["state", "cause"])
BACKLOG = Gauge("arrivals_backlog_seconds", "How long work has been waiting.", ["stage"])
SIGNAL = Gauge("arrivals_pressure", "Counters of the kernel and of PostgreSQL.", ["signal"])
SIGNAL_AVAILABLE = Gauge(
    "arrivals_pressure_available", "0 for a counter that cannot be read.", ["signal"]
)


@contextmanager
def stage(name: str, deliveries: int) -> Iterator[None]:
    with STAGE_SECONDS.labels(name).time(), FAILURES.labels(name).count_exceptions():
        yield
    DELIVERIES.labels(name).inc(deliveries)


def show_pressure(signals: dict[str, float | None]) -> None:
    SIGNAL.clear()
    for name, value in signals.items():
        SIGNAL_AVAILABLE.labels(name).set(value is not None)
        if value is not None:
            SIGNAL.labels(name).set(value)
