"""What a sender may say about a delivery, and keeping its other headers away from the client."""

import re
from collections.abc import Iterable

from nats.aio.client import Client

from arrivals.schemas.log import Delivery
from arrivals.shared.base import limits
from arrivals.shared.broker import subjects

BATCH = b"arrivals-batch"
BACKFILL = b"arrivals-backfill"
DECLARED = b"arrivals-declared-new"
# Health Auto Export says how wide its buckets are only here.
AGGREGATION = b"automation-aggregation"
TRACE = b"traceparent"
_TRACE_PARENT = re.compile(rb"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_OURS = re.compile(
    rb"\r\n(arrivals-[a-z-]+|traceparent|automation-aggregation):[ \t]*([^\r\n]*)", re.I
)
_DIRECT = subjects.DIRECT.encode()
_RAW = "Arrivals-Raw"


def describe(delivery: Delivery, headers: Iterable[tuple[bytes, bytes]]) -> Delivery:
    """Take the few headers that we keep, by their lower-case names. None can refuse the data."""
    for name, value in headers:
        if name == BATCH:
            label = "".join(filter(str.isprintable, value.decode(errors="replace").strip()))
            delivery.batch = label[: limits.LABEL_LENGTH] or None
        elif name == BACKFILL:
            delivery.backfill = value.strip().lower() in (b"true", b"1", b"yes")
        elif name == DECLARED and value.strip().isdigit():
            delivery.declared = min(int(value.strip()[:10]), 2**31 - 1)
        elif name == TRACE and _TRACE_PARENT.fullmatch(value):
            delivery.trace = value.decode()
        elif name == AGGREGATION:
            delivery.hints["aggregation"] = value[:20].decode("ascii", "replace").strip()
    return delivery


def in_block(block: bytes) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in _OURS.findall(block)]


def block_of(headers: dict[str, str] | None) -> bytes:
    """A collector's header block, as `shield` passed it on."""
    return bytes.fromhex(headers.get(_RAW, "")) if headers else b""


def shield(client: Client) -> None:
    """Wrap each collector's header block in one harmless header before nats-py parses it.

    The broker stores any bytes as headers. nats-py stops reading its socket at a block that is
    too short, and takes `Status: 404` for the broker's own word that there are no messages.
    """
    process = client._process_msg

    async def process_shielded(
        sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes
    ) -> None:
        if headers and subject.startswith(_DIRECT):
            headers = f"NATS/1.0\r\n{_RAW}: {headers.hex()}\r\n\r\n".encode()
        await process(sid, subject, reply, data, headers)

    client._process_msg = process_shielded  # type: ignore[method-assign]
