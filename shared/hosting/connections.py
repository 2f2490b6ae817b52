"""How a use case reaches an instance, whether a command or a page calls it."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from functools import cached_property

from nats.aio.client import Client

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.base.errors import Unavailable, reason_of
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import connection as broker
from arrivals.shared.broker.access import Access
from arrivals.shared.broker.log import Log
from arrivals.shared.model.pairing import refusal
from arrivals.shared.store import database
from arrivals.shared.store.database import Connection


class Connections(AsyncExitStack):
    """A server that is not given is connected to when first asked for, until this is closed."""

    def __init__(
        self, given: Settings, client: Client | None = None, connection: Connection | None = None
    ) -> None:
        super().__init__()
        self.environment, self._client, self._connection = given, client, connection
        self._access: Access | None = None
        self.careful = True

    @cached_property
    def settings(self) -> Settings:
        return home.locate(self.environment)

    async def client(self) -> Client:
        if self._client is None:
            connecting = broker.connect(home.nats_url(self.settings))
            self._client = await self.enter_async_context(connecting)
        return self._client

    async def log(self) -> Log:
        await self.access()
        return Log(await self.client())

    async def access(self) -> Access:
        """Refuses a broker that has lost data, where a change would be ignored or do harm."""
        if self._access is None:
            access = Access(await self.client())
            if self.careful and (mark := await access.check_whole()) and mark.mismatch:
                raise Unavailable(refusal(mark.mismatch))
            self._access = access
        return self._access

    async def database(self) -> Connection:
        if self._connection is None:
            connecting = database.connect(home.database_url(self.settings), database.UNHURRIED)
            try:
                self._connection = await self.enter_async_context(connecting)
            except OUTAGES as error:
                raise Unavailable(f"cannot reach PostgreSQL: {reason_of(error)}") from error
        return self._connection

    def tell(self, message: str) -> None:
        """A remark for a person at a terminal, if there is one."""

    def showing(self, line: Callable[[], str]) -> AbstractAsyncContextManager[None]:
        """While long work runs, such a person is shown how far it is."""
        return nullcontext()
