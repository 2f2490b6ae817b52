"""Merging as a commit would, for a dry run that stores nothing and locks nothing."""

import msgspec

from arrivals.schemas.work import Chunk
from arrivals.shared.model.accounting import Counts
from arrivals.shared.model.freshness import FeedState, Series
from arrivals.shared.model.merge import Row, identity_of, merge
from arrivals.shared.store.database import Connection
from arrivals.shared.store.finding import find
from arrivals.shared.store.rows import Incoming

# The rows that earlier chunks of the dry run would have written. They end with the connection.
_BEGIN = "CREATE TEMP TABLE IF NOT EXISTS rehearsed (identity bytea PRIMARY KEY, row bytea)"
# Those of them that a chunk meets.
_MET = "SELECT row FROM unnest($1::bytea[]) AS k(identity) JOIN rehearsed USING (identity)"
# Keep a chunk's winners for the chunks that follow.
_KEEP = """
INSERT INTO rehearsed SELECT * FROM unnest($1::bytea[], $2::bytea[])
ON CONFLICT (identity) DO UPDATE SET row = excluded.row
"""
_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Row).decode


async def rehearse(connection: Connection, feed: FeedState, chunk: Chunk) -> Counts:
    for metric in (chunk.extent.metrics if chunk.extent else set()) - feed.series.keys():
        feed.series[metric] = Series(-len(feed.series) - 1, feed.id, metric)
    incoming = Incoming(feed, chunk, -1)
    rows = (await find(connection, [(feed, incoming.observations)])).rows[feed.id]
    keys = {identity: _encode(identity) for identity in map(identity_of, incoming.observations)}
    await connection.execute(_BEGIN)
    for (packed,) in await connection.fetch(_MET, list(keys.values())):
        row = _decode(packed)
        rows[identity_of(row.observation)] = row
    incoming.tally = merge(rows, chunk.delivery, incoming.observations, -1)
    await connection.execute(_KEEP, list(keys.values()), [_encode(rows[each]) for each in keys])
    return incoming.counts()
