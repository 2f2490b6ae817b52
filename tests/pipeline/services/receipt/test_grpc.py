import grpc
import pytest

from arrivals.schemas.ingest_pb2 import Batch
from arrivals.services.cli.local.instance import free_port
from arrivals.shared.base import limits
from tests import rpc
from tests.harness import sample


def test_a_stream_keeps_the_order_of_edits_and_the_limit_on_size(parts):
    port = free_port("127.0.0.1")
    parts.start("receipt", "validation", "commit", ARRIVALS_GRPC_PORT=str(port))
    feed, channel = parts.add_feed(), grpc.insecure_channel(f"127.0.0.1:{port}")
    padding = {"padding": "x" * limits.MB}
    edits = [sample(value=n, source_record_id="a") | (padding if n < 20 else {}) for n in range(21)]
    sent = [rpc.batch(feed, each, label="edits") for each in edits]
    acknowledged = [ack.delivery for ack in rpc.stream(channel, feed.token, sent)]
    assert feed.values() == [20]
    assert [(each["id"], each["batch"]) for each in feed.deliveries()] == [
        (n, "edits") for n in acknowledged
    ]
    with pytest.raises(grpc.RpcError) as refused:
        rpc.send(channel, feed.token, Batch(feed=feed.feed, body=bytes(limits.GRPC_BYTES)))
    assert refused.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
