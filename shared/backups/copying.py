"""Taking a backup while ingestion runs, and restoring one."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from nats.js.errors import NotFoundError

from arrivals.schemas.archives import BackupManifest
from arrivals.schemas.settings import Settings
from arrivals.shared.backups import files
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.broker import snapshots, streams, subjects
from arrivals.shared.corrections.applying import turn
from arrivals.shared.corrections.rebuild import reconcile
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.store import dump, removal

# Each is copied after whatever refers to it: the database and tokens to LOG, and LOG to bodies.
_STREAMS = (f"KV_{streams.ACCESS}", streams.LOG, f"OBJ_{streams.OBJECTS}", streams.DEAD)


async def back_up(settings: Settings, folder: Path, *, now: datetime) -> BackupManifest:
    async with Connections(settings) as via:
        connection, client = await via.database(), await via.client()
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
        now, migration, log["messages"], log["last_seq"], newest, requires, {}
    )
    files.finish(folder, manifest)
    return manifest


async def restore(via: Connections, folder: Path, manifest: BackupManifest) -> int:
    """Fill an empty broker and database. Returns how many deliveries only the log had."""
    settings, log, connection = via.settings, await via.log(), await via.database()
    await dump.check_empty(connection)
    with suppress(NotFoundError):
        if (await log.js.stream_info(streams.LOG)).state.messages:
            raise WrongUse("the broker's log is not empty; restore only into an empty one")
    for stream in _STREAMS:
        with suppress(NotFoundError):
            await log.js.delete_stream(stream)
        described = msgspec.json.decode((folder / f"stream.{stream}.json").read_bytes())
        described["config"]["num_replicas"] = settings.replicas
        with (folder / f"stream.{stream}.snapshot").open("rb") as file:
            await snapshots.load(log.client, described, file)
    await dump.load(connection, folder, manifest.migration)
    found = await reconcile(via)
    for feed in {
        e.subject.removeprefix(subjects.CORRECTION)
        async for e in log.following(subjects.CORRECTION + ">")
    }:
        async with turn(settings, log, feed) as held:
            await held.apply_due()
    await streams.ensure_consumer(log.js, streams.VALIDATION, after=found.through)
    await streams.ensure(log.js, settings)
    return found.recovered
