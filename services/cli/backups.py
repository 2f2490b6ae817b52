"""arrivals backup, restore and recover."""

import shutil
from pathlib import Path

import click

from arrivals.schemas.archives import ArchiveSettings, BackupManifest
from arrivals.services.backup_audit.locating import Location
from arrivals.services.cli.archives import save
from arrivals.services.cli.cadence_options import CRON
from arrivals.services.cli.command import Invocation, command
from arrivals.services.cli.local import instance as local
from arrivals.shared.backups import copying, files, recovering
from arrivals.shared.base import home, limits
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.model.states import Cause
from arrivals.shared.store import archives

_ARCHIVE = "arrivals-backup"
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option(
    "--schedule", type=CRON, help="Instead, write dated backups under DIR at these UTC times."
)
@click.option(
    "--keep", type=click.IntRange(1), default=7, show_default=True, help="With --schedule."
)
async def backup(invocation: Invocation, folder: Path, schedule: str | None, keep: int) -> None:
    """Copy the log, bodies, feeds, keys and database into an empty folder, while ingestion runs."""
    if schedule:
        known = [each.name for each in await archives.listed(await invocation.database())]
        settings = ArchiveSettings(schedule, rolling=True, keep=keep)
        return await save(
            invocation, _ARCHIVE, Location(str(folder)), settings, new=_ARCHIVE not in known
        )
    manifest = await copying.back_up(invocation.settings, folder, now=utc_now())
    size = sum(each.byte_count for each in manifest.files.values()) / limits.MB
    needed = ", ".join(manifest.requires)
    keys = f"A restore needs {needed}." if needed else "It holds the instance's keys."
    return invocation.report(manifest, f"Wrote {size:,.1f} MB to {folder}. {keys}")


async def _fill_home(via: Invocation, folder: Path, manifest: BackupManifest) -> int:
    settings = via.environment
    place = settings.home = settings.home.expanduser().resolve()
    if place.exists() and any(each.name != "lost+found" for each in place.iterdir()):
        raise WrongUse(f"{place} is not empty; restore only into an empty ARRIVALS_HOME")
    async with local.claimed(place) as lock:
        try:
            if saved := home.read_instance(folder):
                home.write_instance(place, saved)
            instance = local.planned(settings)
            home.write_instance(place, instance)
            async with local.running(local.servers(place, instance, lock)), via:
                return await copying.restore(via, folder, manifest)
        except BaseException:
            for each in place.iterdir():  # all ours, and half a home must not look like a whole one
                if each.name != "lost+found":
                    shutil.rmtree(each) if each.is_dir() else each.unlink()
            raise


@command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
async def restore(invocation: Invocation, folder: Path) -> None:
    """Verify a backup, and restore it into an empty home, or an empty broker and database."""
    manifest, settings = files.verify(folder), invocation.environment
    fill = copying.restore if settings.nats_url else _fill_home
    recovered = await fill(invocation, folder, manifest)
    if manifest.requires or settings.nats_url:
        needed = ", ".join(manifest.requires) or f"ARRIVALS_KEYS from the backup's {files.INSTANCE}"
        invocation.tell(f"Alert routes, archives and connectors need {needed} as it was.")
    invocation.report(
        {"restored": True, "started_at": manifest.started_at, "recovered": recovered},
        f"Restored the backup of {manifest.started_at:%F %R} UTC. Start Arrivals as usual.",
    )


@command()
@click.option("--from", "folder", metavar="DIR", type=_FOLDER, help="Take it from this backup.")
@click.option("--yes", is_flag=True, help="Do it. Without this, only say what is lost.")
async def recover(invocation: Invocation, folder: Path | None, yes: bool) -> int:
    """Go on after the broker's store was lost, or a database whose log had been trimmed.

    The broker gets its feeds, tokens and corrections back from the database, and no row is deleted.
    """
    report = await (
        recovering.recover(invocation, folder) if yes else recovering.diagnose(invocation)
    )
    lines = [report.found]
    if report.cause is Cause.BROKER_LOST and not yes:
        lines.append(
            "arrivals recover --yes gives the broker its feeds, tokens and corrections back. All "
            "rows stay, but those whose deliveries are lost cannot be replayed or rebuilt. Add "
            "--from DIR to take the log from a backup first."
        )
    elif report.cause is Cause.BROKER_LOST:
        lines = [
            "The broker has its feeds, tokens and corrections back, and senders can go on.",
            "Make a backup now.",
        ]
        lines += [
            f"{feed} keeps all its rows, but {n:,} of its deliveries cannot be replayed."
            for feed, n in report.lost.items()
        ]
        lines += [
            f"{feed} needs a token: arrivals feed rotate-token {feed}"
            for feed in report.without_token
        ]
    elif report.cause and yes and not folder:
        lines = ["Arrivals goes on without the missing deliveries."]
    invocation.report(report, "\n".join(lines))
    return int(
        bool(report.cause and (not yes or (folder and report.cause is not Cause.BROKER_LOST)))
    )
