"""arrivals edge. Unlike the other commands, it imports nothing of the server."""

import json
import logging
import signal
import sys
import threading
import time
from io import BufferedReader
from pathlib import Path
from typing import cast

import click

from arrivals.services.edge import BufferFull, Collector, inputs
from arrivals.services.edge.collector import journal


@click.command()
@click.option(
    "--to",
    "endpoints",
    multiple=True,
    required=True,
    envvar="ARRIVALS_EDGE_TO",
    metavar="URL",
    help="A feed's url or nats_url. Repeat it for fallbacks, in order.",
)
@click.option("--token", envvar="ARRIVALS_TOKEN", help="The feed's token, or set ARRIVALS_TOKEN.")
@click.option(
    "--buffer",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A SQLite file for this feed alone.",
)
@click.option(
    "--watch",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Send each file put here.",
)
@click.option(
    "--relay", type=click.IntRange(1, 65535), metavar="PORT", help="Take POSTs on loopback."
)
@click.option("--reply", default="[]", show_default=True, help="What the relay answers.")
@click.option(
    "--raw", is_flag=True, help="Send everything unchanged, for a feed that is not native."
)
@click.option(
    "--most-mb", default=1024, type=click.IntRange(1), show_default=True, help="The buffer's limit."
)
@click.option(
    "--timeout", type=click.FloatRange(0), help="At the end of input, try for this many seconds."
)
@click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
def edge(
    endpoints: tuple[str, ...],
    token: str | None,
    buffer: Path,
    watch: Path | None,
    relay: int | None,
    reply: str,
    raw: bool,
    most_mb: int,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Buffer data on disk, and send it when a server can be reached.

    Without --watch or --relay it reads JSON Lines from standard input, and ends when all is sent.
    Exits 1 if it ends with data still in the buffer.
    """
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        collector = Collector(buffer, endpoints, token, most_bytes=most_mb * 2**20).__enter__()
        if relay:
            server = inputs.relay(collector, relay, raw, reply.encode())
            threading.Thread(target=server.serve_forever, daemon=True).start()
    except (ValueError, OSError) as error:
        raise click.UsageError(str(error)) from error
    try:
        while watch or relay:
            try:
                if watch:
                    inputs.take_files(collector, watch, now=time.time())
            except (BufferFull, OSError) as error:
                journal.error("%s; files stay where they are", error)
            time.sleep(1)
        inputs.read_lines(collector, cast(BufferedReader, sys.stdin.buffer), raw)
        give_up = time.monotonic() + (float("inf") if timeout is None else timeout)
        while collector.waiting() and time.monotonic() < give_up:
            time.sleep(0.02)
    except KeyboardInterrupt:
        pass
    except ValueError as error:
        raise click.UsageError(f"{error}. What came before it is buffered.") from error
    left = collector.waiting()
    click.echo(
        json.dumps({"waiting": left}) if as_json else f"{left} entries are still in {buffer}."
    )
    sys.exit(int(left > 0))
