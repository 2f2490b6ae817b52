"""arrivals import."""

from pathlib import Path
from typing import Any

import click

from arrivals.services.cli.command import FEED, ZONE, Invocation, command, inert
from arrivals.services.cli.mappings import MAPPING
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.feeds.changes import ParsingChange
from arrivals.shared.imports.importing import import_files
from arrivals.shared.model.accounting import Counts


@command("import")
@FEED
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option("--batch", help="A label for replay and undo.  [default: import-TIME-RANDOM]")
@click.option("--zone", type=ZONE, help="For times without an offset.  [default: the feed's]")
@click.option("--mapping", type=MAPPING, help="Read CSV or JSON through this TOML file.")
@click.option("--dry-run", is_flag=True, help="Count, and store nothing.")
async def import_(invocation: Invocation, name: str, paths: tuple[Path, ...], **given: Any) -> int:
    """Import files, folders, gzip and zip, recognised by content. Exits 1 on a rejection."""
    own = ParsingChange(zone=given.pop("zone"), mapping=given.pop("mapping"))
    done = await import_files(invocation, name, paths, own, now=utc_now(), **given)
    named_and_unread = any(file.skipped and Path(file.path) in paths for file in done.files)
    lines = []
    for file in done.files:
        file.path = inert(file.path)
        lines.append(f"{file.path} {file.skipped or f'({file.format}): {_in_words(file)}'}")
        lines += [f"  {each}" for each in file.rejections]
        if file.unread_columns:
            lines.append(f"  Not read, for want of a mapping: {', '.join(file.unread_columns)}")
    lines.append(f"{'Dry run' if done.dry_run else f'Batch {done.batch}'}: {_in_words(done)}")
    invocation.report(done, inert("\n".join(lines)))
    return int(named_and_unread or all(file.skipped for file in done.files) or done.rejected > 0)


def _in_words(counts: Counts) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.outcomes().items())
