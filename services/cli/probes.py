"""arrivals probes: eBPF tracepoints, limited to one instance's processes and ports."""

import asyncio
import shutil
from collections.abc import Iterable

import click
import msgspec

from arrivals.services.cli.command import Invocation, command, listing
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse

_SCRIPTS = {
    "tcp_retransmits": """
        BEGIN { @result = sum(0); }
        tracepoint:tcp:tcp_retransmit_skb /PORTS/ { @result = sum(1); }""",
    "run_queue_microseconds": """
        tracepoint:sched:sched_switch /PROCESSES/ { @ours[tid] = 1; }
        tracepoint:sched:sched_wakeup /@ours[args->pid]/ { @woken[args->pid] = nsecs; }
        tracepoint:sched:sched_switch /@woken[args->next_pid]/ {
            @result = stats((nsecs - @woken[args->next_pid]) / 1000);
            delete(@woken[args->next_pid]);
        }
        END { clear(@ours); clear(@woken); }""",
    "fsync_microseconds": """
        tracepoint:syscalls:sys_enter_fsync, tracepoint:syscalls:sys_enter_fdatasync /PROCESSES/ {
            @began[tid] = nsecs;
        }
        tracepoint:syscalls:sys_exit_fsync, tracepoint:syscalls:sys_exit_fdatasync /@began[tid]/ {
            @result = stats((nsecs - @began[tid]) / 1000);
            delete(@began[tid]);
        }
        END { clear(@began); }""",
}


def script(name: str, pids: Iterable[int], ports: Iterable[int], seconds: int) -> str:
    processes = " || ".join(f"pid == {pid}" for pid in pids)
    ends = " || ".join(f"args->{end} == {port}" for port in ports for end in ("sport", "dport"))
    text = _SCRIPTS[name].replace("PROCESSES", processes).replace("PORTS", ends)
    return f"{text}\ninterval:s:{seconds} {{ exit(); }}"


async def _measure(text: str) -> object:
    if shutil.which("bpftrace") is None:
        return "unavailable: bpftrace is not installed"
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        "bpftrace", "-f", "json", "-e", text, stdout=pipe, stderr=pipe
    )
    output, errors = await process.communicate()
    if process.returncode:
        reasons = [line for line in errors.decode().splitlines() if "ERROR" in line] or ["failed"]
        return f"unavailable: {reasons[-1].rpartition('ERROR: ')[2]}"
    reports = [msgspec.json.decode(e)["data"] for e in output.splitlines() if b"@result" in e]
    return reports[-1]["@result"] if reports else "unavailable: no such event was seen"


@command()
@click.option("--pid", "pids", type=int, multiple=True, required=True, help="A process of ours.")
@click.option("--port", "ports", type=int, multiple=True, help="[default: the local instance's]")
@click.option("--seconds", type=click.IntRange(1, 3600), default=10, show_default=True)
async def probes(
    invocation: Invocation, pids: tuple[int, ...], ports: tuple[int, ...], seconds: int
) -> None:
    """Measure retransmits, run-queue latency and fsync time. It needs bpftrace, and root."""
    if not ports:
        if (it := home.read_instance(invocation.environment.home)) is None:
            raise WrongUse("there is no local instance; name the ports with --port")
        ports = (it.port, it.board_port, it.nats_port, it.database_port)
    found = await asyncio.gather(*(_measure(script(n, pids, ports, seconds)) for n in _SCRIPTS))
    results = dict(zip(_SCRIPTS, found, strict=True))
    invocation.report(results, listing(results))
