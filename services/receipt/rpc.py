"""Receipt over gRPC, as schemas/ingest.proto describes it."""

import asyncio
from collections.abc import AsyncIterator
from time import perf_counter
from typing import Any

import grpc

from arrivals.schemas.ingest_pb2 import Ack, Batch
from arrivals.services.receipt.desk import Desk, TooLarge, is_large
from arrivals.shared.base import limits, telemetry
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.broker import headers
from arrivals.shared.hosting.runtime import DRAIN_SECONDS, Runtime

Context = grpc.aio.ServicerContext[Batch, Ack]
_IN_FLIGHT = 16
_OPTIONS = [
    ("grpc.max_receive_message_length", limits.GRPC_BYTES),
    # Or a second instance on the same port would silently take half of the calls.
    ("grpc.so_reuseport", 0),
]


class _Refusal(Exception):
    """Its arguments are a status code and a message."""


class _Ingest:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    async def _store(self, batch: Batch, metadata: dict[str, Any], turn: asyncio.Lock) -> Ack:
        """Batches that share `turn` get their ids in order, so a later edit wins."""
        started, body, delivery = perf_counter(), batch.body, None
        token = metadata.get("authorization", "").rpartition(" ")[2]
        sent = [
            (headers.BATCH, batch.label.encode()),
            (headers.BACKFILL, b"%d" % batch.backfill),
            (headers.TRACE, metadata.get("traceparent", "").encode()),
        ]
        if batch.HasField("declared_new"):
            sent.append((headers.DECLARED, b"%d" % batch.declared_new))
        try:
            async with turn:
                admitted = await self._desk.admit(batch.feed, [token])
                if admitted and is_large(body):
                    delivery = await self._desk.store(batch.feed, body, sent)
            if admitted and delivery is None:
                delivery = await self._desk.store(batch.feed, body, sent)
        except TooLarge:
            message = f"a body may have at most {limits.BODY_BYTES // limits.MB} MB, decompressed"
            raise _Refusal(grpc.StatusCode.INVALID_ARGUMENT, message) from None
        except Exception as error:
            journal.warning("receipt_unavailable", error=describe(error))
            raise _Refusal(grpc.StatusCode.UNAVAILABLE, "not acknowledged; send again") from None
        if delivery is None:
            raise _Refusal(grpc.StatusCode.UNAUTHENTICATED, "no such feed, or a wrong token")
        telemetry.GRPC_SECONDS.observe(perf_counter() - started)
        return Ack(delivery=delivery.hex(), number=batch.number)

    async def send(self, batch: Batch, context: Context) -> Ack:
        try:
            return await self._store(
                batch, dict(context.invocation_metadata() or ()), asyncio.Lock()
            )
        except _Refusal as refusal:
            await context.abort(*refusal.args)

    async def stream(self, batches: AsyncIterator[Batch], context: Context) -> AsyncIterator[Ack]:
        """Batches are stored while earlier ones wait for the disk, so they can share an fsync."""
        metadata = dict(context.invocation_metadata() or ())
        storing: asyncio.Queue[asyncio.Task[Ack] | None] = asyncio.Queue()
        room, turn = asyncio.Semaphore(_IN_FLIGHT), asyncio.Lock()

        async def read() -> None:
            try:
                async for batch in batches:
                    storing.put_nowait(asyncio.create_task(self._store(batch, metadata, turn)))
                    await room.acquire()
            finally:
                storing.put_nowait(None)

        reader = asyncio.create_task(read())
        try:
            while task := await storing.get():
                yield await task
                room.release()
            await reader
        except _Refusal as refusal:
            await context.abort(*refusal.args)
        finally:
            reader.cancel()
            while not storing.empty():
                if task := storing.get_nowait():
                    task.cancel()


async def serve(runtime: Runtime, desk: Desk, port: int) -> None:
    ingest, codec = _Ingest(desk), (Batch.FromString, Ack.SerializeToString)
    methods: dict[str, Any] = {
        "Send": grpc.unary_unary_rpc_method_handler(ingest.send, *codec),
        "Stream": grpc.stream_stream_rpc_method_handler(ingest.stream, *codec),
    }
    service = grpc.method_handlers_generic_handler("arrivals.v1.Ingest", methods)
    server, host = grpc.aio.server(handlers=[service], options=_OPTIONS), runtime.settings.host
    try:
        server.add_insecure_port(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    except RuntimeError as error:
        raise WrongUse(f"cannot listen on {host}:{port}") from error
    await server.start()
    runtime.stack.push_async_callback(server.stop, DRAIN_SECONDS / 2)
