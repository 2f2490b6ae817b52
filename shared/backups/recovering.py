"""An operator's choice after a loss: take what is missing from a backup, or go on without it."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from arrivals.schemas.archives import BackupManifest
from arrivals.schemas.log import Erasure, Event, FeedConfigured, Parsing, Trim
from arrivals.shared.backups import copying, files
from arrivals.shared.backups.catching_up import catch_up, fill
from arrivals.shared.base import home
from arrivals.shared.base.errors import Mismatch, WrongUse
from arrivals.shared.base.names import person_of
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import access as bucket
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.access import MARK, FeedAccess
from arrivals.shared.broker.log import Log, matching
from arrivals.shared.feeds import settings
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance import copies, pairing
from arrivals.shared.model.incidents import Finding, Transitions
from arrivals.shared.model.pairing import MISMATCHES, Mark
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.retention import erasure
from arrivals.shared.store import dump, feeds, incidents, instance, inventory, status


@dataclass(slots=True)
class Recovery:
    """`lost` counts, by feed, the deliveries whose rows stay but can no longer be replayed."""

    cause: Cause | None
    found: str
    done: bool = False
    lost: dict[str, int] = field(default_factory=dict)
    without_token: list[str] = field(default_factory=list)


async def diagnose(via: Connections) -> Recovery:
    via.careful = False
    await streams.ensure((await via.log()).js, via.settings)
    try:
        ours = await pairing.pair(via)
    except Mismatch:
        ours = await instance.read(await via.database())
    if ours.mismatch:
        what, effect, _ = MISMATCHES[ours.mismatch]
        return Recovery(ours.mismatch, f"{what.capitalize()}. {effect}")
    if ours.missing:
        return Recovery(Cause.HISTORY_MISSING, ours.missing)
    if ours.catching_up:
        return Recovery(None, "The database is catching up by itself; see arrivals wait.")
    return Recovery(None, "The broker and the database agree. There is nothing to recover.")


async def recover(via: Connections, backup: Path | None) -> Recovery:
    connection = await via.database()
    await instance.take_turn(connection)
    report = await diagnose(via)
    if report.cause is Cause.WRONG_STORE:
        raise WrongUse(f"{report.found} Recovering would mix two instances' data")
    if report.cause is Cause.BROKER_LOST:
        await _broker(via, backup, report)
    elif report.cause and backup:
        report = await _database(via, backup)
    elif report.cause:
        await _accept_missing(via)
    report.done = True
    return report


async def _database(via: Connections, backup: Path) -> Recovery:
    connection, manifest = await via.database(), await _checked(via, backup)
    trimmed = await (await via.log()).trimmed_through()
    if await inventory.committed_since(connection, trimmed, manifest.started_at):
        raise WrongUse(
            "the database has trimmed deliveries that this backup lacks; use a later one"
        )
    told = await incidents.open_now(connection, [Kind.HISTORY])
    await dump.load(connection, backup, manifest.migration)
    await pairing.pair(via, expected=True)
    await catch_up(via)
    # The incident went with the database that was replaced, and its end must still be told.
    async with connection.transaction():
        again = Transitions([msgspec.convert(e, Finding, from_attributes=True) for e in told])
        everyone = [each.id for each in await incidents.routes(connection)]
        await incidents.record(connection, again, now=utc_now(), already_told=everyone)
    report = await diagnose(via)
    left = f"Some is still missing. {report.found}" if report.cause else "Nothing is missing now."
    report.found = f"The database is now the backup's, and has caught up from the log. {left}"
    return report


async def _checked(via: Connections, backup: Path) -> BackupManifest:
    manifest, ours = files.verify(backup), await instance.read(await via.database())
    homes = home.read_instance(backup), home.own_instance(via.settings)
    other_home = len({each.nats_password for each in homes if each}) > 1
    if manifest.instance != ours.id and (manifest.instance or other_home):
        raise WrongUse(f"{backup} is a backup of another instance")
    return manifest


async def _accept_missing(via: Connections) -> None:
    connection, client = await via.database(), await via.client()
    for person in {person_of(each.feed) for each in await copies.trimmed(client)}:
        await copies.forget_trimmed(client, person)
    await copies.note_trimmed(connection, client, await Log(client).trimmed_through())
    async with connection.transaction():
        ours = await instance.read(connection, lock=True)
        await instance.save(connection, msgspec.structs.replace(ours, missing=None))


async def _broker(via: Connections, backup: Path | None, report: Recovery) -> None:
    """Give the broker back all that the database knows. Senders get 503 until the last step."""
    log, connection, access = await via.log(), await via.database(), await via.access()
    if backup:
        held = (await log.js.stream_info(streams.LOG)).state
        if (await _checked(via, backup)).log_position < held.last_seq and await log.has_feeds():
            raise WrongUse("the broker holds more than that backup; leave out --from")
        await copying.load_streams(via, backup, copying.LOG_STREAMS)
        await streams.ensure(log.js, via.settings)

    async def settled() -> int:
        """Old work may be an erased person's. Whatever of it counts is read from the log below."""
        last = (await log.js.stream_info(streams.LOG)).state.last_seq
        await log.js.delete_consumer(streams.LOG, streams.VALIDATION.name)
        await streams.ensure_consumer(log.js, streams.VALIDATION, after=last)
        for queue in (streams.VALID, streams.BULK):
            await log.js.purge_stream(queue)
        return last

    log_end = await settled()
    await _restore_events(via, settled)
    report.without_token = await _restore_tokens(via)
    report.lost = (await fill(via)).lost
    await inventory.give_up(connection, log_end)
    await copies.copy_all_again(connection, log.client)
    async with connection.transaction():
        ours = await instance.read(connection, lock=True)
        await instance.forget_copies(connection)
        ours.mismatch, ours.copied_log, ours.copied_access = None, 0, 0
        await instance.save(connection, ours)
        await access.update(MARK, Mark, lambda _: ours.mark)
    await pairing.pair(via)


async def _restore_events(via: Connections, settled: erasure.Settled) -> None:
    """Append, in their order, the settings, corrections and erasures that the log lacks."""
    log, connection = await via.log(), await via.database()
    held = {each.data async for each in log.following(subjects.LOG_EVENTS)}
    for row in await instance.copies(connection):
        if row["position"] == 0 or row["data"] in held:
            continue
        event = msgspec.json.decode(row["data"], type=Event)
        if isinstance(event, Erasure) and event.done:
            await erasure.from_broker(via, erasure.Erased(event.person), settled)
        if not isinstance(event, Trim):  # its position was the lost log's
            await log.append(row["subject"], event)
    # The database may be from a release that kept no copies. It still has all but a mapping.
    for each in await status.described(connection):
        if (await settings.current(log, each.feed))[0] is None:
            feed = await feeds.read(connection, each.feed)
            revision, parsing = (
                await feeds.revision(connection, feed.id),
                Parsing(each.format, each.zone),
            )
            event = FeedConfigured(
                feed.name, revision, feed.created_at, parsing, each.watch, feed.horizon
            )
            await log.append(subjects.FEED_SETTINGS + each.feed, event)


async def _restore_tokens(via: Connections) -> list[str]:
    """Returns the feeds for which we know none. Their senders go on getting 503."""
    log, connection, access = await via.log(), await via.database(), await via.access()
    wanted = {
        e["subject"]: e["data"] for e in await instance.copies(connection) if not e["position"]
    }
    async for entry in matching(log.client, bucket.STREAM, ">"):
        if wanted and entry.subject.startswith(copies.TOKENS):
            wanted.setdefault(entry.subject, b"")
    for subject, data in wanted.items():
        await log.js.publish(subject, data)
    without = []
    for each in await status.described(connection):
        await access.update_feed(each.feed, lambda e, to=each: e or FeedAccess(to.format, ()))  # type: ignore[misc]
        if (found := await access.feed(each.feed)) and not found.tokens:
            without.append(each.feed)
    return without
