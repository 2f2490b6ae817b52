"""Getting over a full disk, while running and at the start."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from arrivals.schemas.settings import Settings
from arrivals.services.cli.local.children import Child
from arrivals.services.watchdog.emergency import Emergency
from arrivals.shared.base import limits
from arrivals.shared.base.home import Instance
from arrivals.shared.base.journal import journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import connection
from arrivals.shared.instance.observing import disks
from arrivals.shared.model.health import Room, disk_full

# PostgreSQL needs two new segments of its WAL to finish a recovery.
TO_START = 48 * limits.MB
_LOOK_SECONDS = 3


async def thaw(broker: Child, home: Path, instance: Instance) -> None:
    """Restart a broker that has failed to write, once there is room again."""
    while True:
        with suppress(*OUTAGES):
            async with connection.connect(instance.nats_url) as client:
                while True:
                    await asyncio.sleep(_LOOK_SECONDS)
                    has_room = shutil.disk_usage(home / "nats").free >= limits.MESSAGE_BYTES
                    if has_room and await connection.has_write_error(client):
                        journal.warning("broker_has_room_again")
                        await broker.stop()  # its keeper starts it again
        await asyncio.sleep(_LOOK_SECONDS)


def short_of(settings: Settings, needed: int) -> Room | None:
    return next((each for each in disks(settings) if each.free < needed), None)


async def wait_for_room(settings: Settings, needed: int, emergency: Emergency) -> None:
    """No server runs, so this raises the alert itself."""
    since, said = utc_now(), False
    while disk := short_of(settings, needed):
        if not said:
            said = True
            journal.warning("waiting_for_room", disk=disk.name, megabytes=needed // limits.MB)
        await emergency.speak_up(disk_full(disk, since), now=utc_now())
        await asyncio.sleep(_LOOK_SECONDS)
