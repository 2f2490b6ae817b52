"""Writes the generated files in schemas/. Run it after changing a message or an API model."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import msgspec
from faststream.nats import NatsBroker
from faststream.specification import AsyncAPI
from grpc_tools import protoc

from arrivals.schemas import api, archives, events, log
from arrivals.services.board.service import application

FOLDER = Path(__file__).resolve().parent.parent / "schemas"
CHANNELS = {
    "arrivals.dead.{person}.{name}": events.DeadLetter,
    "arrivals.events.committed": events.Committed,
    "arrivals.events.refused": events.Refused,
}


def asyncapi():
    """FastStream lays out the channels. Its handlers take raw bytes, so payloads are filled in."""
    broker = NatsBroker("nats://localhost:4222", logger=None)

    @broker.subscriber("arrivals.in.{person}.{name}", title="Delivery")
    async def delivery(body: api.NativeRecord | list[api.NativeRecord]):
        """A collector publishes a body in its feed's format. The PubAck is its receipt."""

    for subject, event in CHANNELS.items():
        broker.publisher(subject, title=event.__name__, description=event.__doc__, schema=dict)
    specification = AsyncAPI(broker, title="Arrivals", version=version("arrivals"))
    document = specification.to_specification().to_jsonable()
    components = document["components"]
    references, schemas = msgspec.json.schema_components(
        CHANNELS.values(), ref_template="#/components/schemas/{name}"
    )
    components["schemas"] |= schemas
    for event, reference in zip(CHANNELS.values(), references, strict=True):
        message = components["messages"][f"{event.__name__}:Message"]
        del components["schemas"][message["payload"]["$ref"].rpartition("/")[2]]
        message["payload"] = reference
    # FastStream lists its channels in no fixed order.
    return json.loads(json.dumps(document, sort_keys=True))


def documents():
    found = {
        "asyncapi.json": asyncapi(),
        "openapi.json": application().openapi(),
        "native-record.schema.json": api.NativeRecord.model_json_schema(),
        "delivery.schema.json": api.DeliveryReport.model_json_schema(),
        "dead-letter.schema.json": msgspec.json.schema(events.DeadLetter),
        "manifest.schema.json": msgspec.json.schema(archives.Manifest),
        "log-event.schema.json": msgspec.json.schema(log.Event),
    }
    return {FOLDER / name: json.dumps(each, indent=2) + "\n" for name, each in found.items()}


if __name__ == "__main__":
    for path, text in documents().items():
        path.write_text(text)
    outputs = [f"--{kind}_out={FOLDER}" for kind in ("python", "pyi")]
    sys.exit(protoc.main(["protoc", f"-I{FOLDER}", *outputs, "ingest.proto"]))
