"""Taking a backup while ingestion runs, and restoring one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from nats.js.errors import NotFoundError

from arrivals.schemas.archives import BackupManifest
from arrivals.schemas.settings import Settings
from arrivals.shared.backups import files
from arrivals.shared.backups.catching_up import catch_up, fill
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.broker import snapshots, streams, subjects
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.pairing import pair, pair_whole
from arrivals.shared.store import dump, removal

# Each is copied after whatever refers to it: the database and tokens to LOG, and LOG to bodies.
LOG_STREAMS = (streams.LOG, f"OBJ_{streams.OBJECTS}", streams.DEAD)
_STREAMS = (f"KV_{streams.ACCESS}", *LOG_STREAMS)


async def back_up(settings: Settings, folder: Path, *, now: datetime) -> BackupManifest:
    async with Connections(settings) as via:
        connection, client = await via.database(), await via.client()
        ours = await pair_whole(via)  # or a backup of what is left could push the good ones out
        await removal.hold_off(connection)
        files.begin(folder)
        migration, newest = await dump.dump(connection, folder, files.create)
        states = {}
        for stream in _STREAMS:
            with os.fdopen(files.create(folder / f"stream.{stream}.snapshot"), "wb") as file:
                described = await snapshots.save(client, stream, file)
            home.write_private(folder / f"stream.{stream}.json", msgspec.json.encode(described))
            states[stream] = described["state"]
    requires = ["ARRIVALS_KEYS" if settings.keys else "the password in ARRIVALS_NATS_URL"]
    if instance := home.own_instance(settings):
        home.write_private(folder / files.INSTANCE, msgspec.json.encode(instance))
        requires = requires if settings.keys else []
    log = states[streams.LOG]
    manifest = BackupManifest(
        now, migration, log["messages"], log["last_seq"], newest, requires, {}, ours.id
    )
    files.finish(folder, manifest)
    return manifest


async def load_streams(via: Connections, folder: Path, names: Iterable[str]) -> None:
    """Replace streams by the backup's."""
    log = await via.log()
    for stream in names:
        with suppress(NotFoundError):
            await log.js.delete_stream(stream)
        described = msgspec.json.decode((folder / f"stream.{stream}.json").read_bytes())
        described["config"]["num_replicas"] = via.settings.replicas
        with (folder / f"stream.{stream}.snapshot").open("rb") as file:
            await snapshots.load(log.client, described, file)


async def restore(via: Connections, folder: Path, manifest: BackupManifest) -> int:
    """Fill an empty broker and database. Returns how many deliveries only the log had."""
    via.careful = False
    log, connection = await via.log(), await via.database()
    await dump.check_empty(connection)
    with suppress(NotFoundError):
        state = (await log.js.stream_info(streams.LOG, subjects_filter=subjects.CANARY)).state
        if state.messages > sum((state.subjects or {}).values()):
            raise WrongUse("the broker's log is not empty; restore only into an empty one")
    await load_streams(via, folder, _STREAMS)
    await dump.load(connection, folder, manifest.migration)
    await pair(via, expected=True)
    found = await catch_up(via) or await fill(via)
    await streams.ensure_consumer(log.js, streams.VALIDATION, after=found.through)
    await streams.ensure(log.js, via.settings)
    return found.recovered
