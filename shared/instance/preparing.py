"""Making both stores ready for this release."""

from contextlib import suppress

from arrivals.shared.base.errors import Mismatch, WrongUse
from arrivals.shared.broker import streams
from arrivals.shared.broker.connection import check_durable
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance import pairing, reader
from arrivals.shared.store.migrate import migrate


async def prepare(via: Connections) -> None:
    """A lost store is no error here. Services must start, to answer senders and to alert."""
    client = await via.client()
    await check_durable(client)
    await streams.ensure(client.jetstream(timeout=60), via.settings, update=True)
    await migrate(await via.database())
    with suppress(WrongUse):  # `arrivals sql` says why, if anyone wants it
        await reader.ensure(via)
    try:
        if (await pairing.pair(via)).catching_up:
            via.tell("The database was lost, or is an older copy. It will catch up from the log.")
    except Mismatch as error:
        via.tell(f"arrivals: {error}")
