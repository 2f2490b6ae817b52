import gzip
from datetime import UTC, datetime, timedelta

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from arrivals.services.watchdog import pressure
from arrivals.services.watchdog.checks import clock
from tests.harness import sample, until
from tests.targets import serving

TRACE, CALLER = "ab" * 16, "cd" * 8


def test_one_trace_spans_three_services_and_telemetry_names_no_one(parts):
    spans, raw = {}, []

    def collect(request):
        raw.append(
            gzip.decompress(request.body) if request.body[:2] == b"\x1f\x8b" else request.body
        )
        for each in ExportTraceServiceRequest.FromString(raw[-1]).resource_spans:
            [service] = [
                a.value.string_value for a in each.resource.attributes if a.key == "service.name"
            ]
            [spans[service]] = each.scope_spans[0].spans
        return 200, b""

    with serving(collect) as url:
        exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        processes = [parts.start(name, **exporting) for name in ("receipt", "validation", "commit")]
        feed = parts.add_feed()
        feed.send([sample("2025-01-01T00:00:00Z")] * 2, traceparent=f"00-{TRACE}-{CALLER}-01")
        until(lambda: len(spans) == 3)
    chain = [spans[f"arrivals-{name}"] for name in ("receipt", "validation", "commit")]
    assert {span.trace_id.hex() for span in chain} == {TRACE}
    assert [span.parent_span_id.hex() for span in chain] == [
        CALLER,
        *(s.span_id.hex() for s in chain[:2]),
    ]
    processes.append(parts.start("watchdog"))

    def metrics():
        return "".join(
            httpx.get(f"http://127.0.0.1:{each.health}/metrics").text for each in processes
        )

    until(lambda: 'arrivals_pressure_available{signal="wal_fsync_seconds"} 1' in metrics())
    for outcome in ("new", "duplicate"):
        assert f'arrivals_records_total{{outcome="{outcome}"}} 1.0' in metrics()
    assert feed.person.encode() not in b"".join(raw) + metrics().encode()


def test_a_counter_that_cannot_be_read_is_unavailable_and_not_zero(tmp_path):
    (tmp_path / "net/stat").mkdir(parents=True)
    (tmp_path / "net/snmp").write_text("Tcp: InSegs RetransSegs\nTcp: 90 7\n")
    assert pressure.kernel(tmp_path) == {
        "tcp_retransmits": 7,
        "run_queue_wait_seconds": None,
        "conntrack_drops": None,
    }
    (tmp_path / "net/stat/nf_conntrack").write_text(
        "entries insert_failed drop early_drop\n9 0a 1 0\n9 0 0 2\n"
    )
    assert pressure.kernel(tmp_path)["conntrack_drops"] == 13


def test_a_slowdown_is_rising_latency_at_a_flat_rate():
    def found(rate, latency):
        minutes = [pressure.Minute(rate(n), latency(n), {"a": n, "b": None}) for n in range(15)]
        return pressure.slowdown(minutes, now=datetime.now(UTC))

    [tired] = found(lambda n: 1000, lambda n: 0.05 * (n + 1))
    assert "a +14.0, b unavailable" in tired.evidence
    assert not found(lambda n: 1000 * (n + 1), lambda n: 0.05 * (n + 1))
    assert not found(lambda n: 1000, lambda n: 9 if n == 13 else 0.3)
    assert not found(lambda n: 1000, lambda n: 0.001 * (n + 1))


def test_doctor_names_each_fault_with_its_fix(parts, inbox):
    def faults(status):
        return {
            each["name"]: each["fix"]
            for each in parts.json("doctor", status=status)
            if not each["ok"]
        }

    parts.add_feed()
    assert faults(1).keys() == {
        "health",
        "receipt",
        "validation",
        "commit",
        "watchdog",
        "alerts",
    }
    parts.start("receipt", "validation", "commit", "watchdog")
    parts.run("alert", "add", inbox.url.replace("http", "json"))
    until(lambda: not faults(None))
    parts.sql("ALTER DATABASE postgres SET synchronous_commit = off")
    assert faults(1)["database"] == "set synchronous_commit = on"
    parts.stop_server(parts.nats)
    assert "broker" in faults(2)
    now = datetime.now(UTC)
    assert [clock("x", now + timedelta(seconds=n), now, now).ok for n in (-5, 1, 5)] == [
        False,
        True,
        False,
    ]
