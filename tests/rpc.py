"""A gRPC client for schemas/ingest.proto."""

import json

from arrivals.schemas.ingest_pb2 import Ack, Batch

_CODEC = (Batch.SerializeToString, Ack.FromString)


def batch(feed, records, **more):
    return Batch(feed=feed.feed, body=json.dumps(records).encode(), **more)


def send(channel, token, one):
    call = channel.unary_unary("/arrivals.v1.Ingest/Send", *_CODEC)
    return call(one, metadata=[("authorization", f"Bearer {token}")], timeout=30)


def stream(channel, token, batches):
    call = channel.stream_stream("/arrivals.v1.Ingest/Stream", *_CODEC)
    return call(iter(batches), metadata=[("authorization", f"Bearer {token}")], timeout=300)
