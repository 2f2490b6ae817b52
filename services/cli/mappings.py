"""arrivals mapping."""

from pathlib import Path

import click

from arrivals.services.cli.command import ZONE, Invocation, Parsed, group, read_text, table
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.corrections.trying import try_mapping
from arrivals.shared.feeds.changes import ParsingChange
from arrivals.shared.formats.mapping import parse_mapping


def _read_mapping(path: str) -> str:
    parse_mapping(text := read_text(path))
    return text


MAPPING = Parsed("file", _read_mapping)


@group
def mapping() -> None:
    """Mappings say where a webhook's JSON or CSV keeps each field."""


@mapping.command("try")
@click.argument("mapping", type=MAPPING)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dead-letters", "name", metavar="FEED", help="Try the feed's rejected deliveries.")
@click.option("--zone", type=ZONE, help="For times without an offset.  [default: the feed's]")
@click.option("--limit", type=click.IntRange(0), default=20, help="Show this many of each kind.")
async def try_(
    invocation: Invocation, files: tuple[Path, ...], name: str | None, limit: int, **change: str
) -> int:
    """Show what a mapping makes of files or dead letters. Exits 1 if it rejects any."""
    if not files and not name:
        raise WrongUse("give files to read, or --dead-letters FEED")
    it = await try_mapping(invocation, ParsingChange(**change), files, name, limit)
    keys = ("metric", "event_time_utc", "value", "lat", "lon", "source_record_id", "deleted")
    lines = [table(it.observations, *keys)] if it.observations else []
    lines += [f"record {each['record']}: {each['detail']}" for each in it.rejections]
    lines.append(f"{it.accepted:,} accepted, {it.rejected:,} rejected, {it.ignored:,} ignored")
    invocation.report(it, "\n".join(lines))
    return int(it.rejected > 0)
