"""The receipt service. It needs the broker and nothing else."""

from urllib.parse import unquote, urlsplit

import msgspec
from nats.aio.msg import Msg

from arrivals.services.receipt.callout import answer_callouts
from arrivals.services.receipt.desk import Desk
from arrivals.services.receipt.http import Ingest
from arrivals.shared.base import home
from arrivals.shared.broker import subjects
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.hosting.serving import serve


async def start(runtime: Runtime) -> None:
    desk = Desk(runtime.client)
    await desk.access.follow()
    password = urlsplit(home.nats_url(runtime.settings).split(",")[0]).password or ""
    await answer_callouts(runtime.client, desk, unquote(password))

    async def pong(message: Msg) -> None:
        await message.respond(msgspec.json.encode(desk.proof.refusing()))

    await runtime.client.subscribe(subjects.RECEIPT_PING, queue="receipt", cb=pong)
    runtime.every("canary", 1, desk.proof.one_pass)

    def unready() -> dict[str, str]:
        """A proxy must go on routing while the database is down, so only storing counts."""
        return runtime.unready("broker") | ({} if desk.proof.can_store else {"log": "no write"})

    runtime.storing = unready
    serve(runtime, Ingest(desk, unready), runtime.settings.port)
    if runtime.settings.grpc_port:
        from arrivals.services.receipt import rpc

        await rpc.serve(runtime, desk, runtime.settings.grpc_port)
