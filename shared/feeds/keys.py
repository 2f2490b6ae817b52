"""Rotating the key that seals stored secrets."""

from arrivals.shared.base import home
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.pairing import pair
from arrivals.shared.store import connectors


async def rotate_key(via: Connections) -> int:
    """Seal every stored secret with the newest key. A home makes one, and then drops the old."""
    settings, connection = via.settings, await via.database()
    await pair(via)
    instance = home.own_instance(settings) if not settings.keys else None
    if instance:
        instance.keys.insert(0, home.new_key())
        home.write_instance(settings.home, instance)
    sealer = Sealer(settings)
    for _ in range(2):  # the second pass catches what was being sealed as the key changed
        count = await connectors.reseal(connection, lambda sealed: sealer.seal(sealer.open(sealed)))
    await pair(via)  # the broker's copies too, before the old key goes
    if instance:
        del instance.keys[1:]
        home.write_instance(settings.home, instance)
    return count
