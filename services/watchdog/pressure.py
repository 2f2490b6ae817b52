"""Pressure from outside the application, and slowdowns. A counter that is unreadable is None."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind

MINUTES = 15
_SLOW_SECONDS = 0.25
_FLAT = 1.25


def _retransmits(text: str) -> float:
    names, values = (line.split() for line in text.splitlines() if line.startswith("Tcp:"))
    return int(values[names.index("RetransSegs")])


def _run_queue(text: str) -> float:
    """The time for which some task was ready to run and had no core."""
    return int(text.splitlines()[0].rpartition("total=")[2]) / 1e6


def _conntrack(text: str) -> float:
    names, *cores = map(str.split, text.splitlines())
    wanted = [names.index(name) for name in ("drop", "early_drop", "insert_failed")]
    return sum(int(core[column], 16) for core in cores for column in wanted)


_KERNEL: dict[str, tuple[str, Callable[[str], float]]] = {
    "tcp_retransmits": ("net/snmp", _retransmits),
    "run_queue_wait_seconds": ("pressure/cpu", _run_queue),
    "conntrack_drops": ("net/stat/nf_conntrack", _conntrack),
}


def kernel(proc: Path = Path("/proc")) -> dict[str, float | None]:
    found: dict[str, float | None] = {}
    for name, (file, parse) in _KERNEL.items():
        try:
            found[name] = parse((proc / file).read_text())
        except (OSError, ValueError, IndexError):
            found[name] = None
    return found


@dataclass(frozen=True, slots=True)
class Minute:
    """Live records a second, the 95th percentile of receipt to commit, and the counters."""

    rate: float
    latency: float
    signals: dict[str, float | None]


def slowdown(minutes: Sequence[Minute], *, now: datetime) -> list[Finding]:
    """Latency has risen in each third of the window and doubled, while throughput stayed flat."""
    if len(minutes) < MINUTES:
        return []
    window, third = list(minutes)[-MINUTES:], MINUTES // 3
    thirds = [window[start : start + third] for start in range(0, MINUTES, third)]
    rates = [median(each.rate for each in part) for part in thirds]
    early, middle, late = (median(each.latency for each in part) for part in thirds)
    flat = 0 < max(rates) <= _FLAT * min(rates)
    if not (flat and early < middle < late and late >= max(2 * early, _SLOW_SECONDS)):
        return []
    grown = []
    for name, last in window[-1].signals.items():
        first = window[0].signals.get(name)
        growth = "unavailable" if first is None or last is None else f"+{last - first:,.1f}"
        grown.append(f"{name} {growth}")
    evidence = (
        f"At a steady {rates[-1]:,.0f} records a second, p95 from receipt to commit rose from "
        f"{early:.2f} s to {late:.2f} s in {MINUTES} minutes. Meanwhile: {', '.join(grown)}."
    )
    return [
        Finding(
            Kind.SLOWDOWN, "pipeline", None, Cause.SLOWDOWN,
            "Arrivals: slowing down under a steady load", evidence, "arrivals doctor",
            now - timedelta(minutes=MINUTES),
        )
    ]  # fmt: skip
