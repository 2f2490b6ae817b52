"""What /readyz answers, for a process that does not run receipt."""

from time import monotonic

from arrivals.shared.hosting.asgi import Send, respond_readiness
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.instance.observing import Observer
from arrivals.shared.model.states import Cause

# Services start one by one, so at first each does without the others.
_STARTING_SECONDS = 15
_OTHERS_ABSENT = (Cause.RECEIPT_UNREACHABLE, Cause.BACKLOG, Cause.UNPROVEN)


class Readiness:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._started = runtime, monotonic()
        self.observer = Observer(runtime.settings, runtime.connected)
        runtime.stack.push_async_callback(self.observer.aclose)

    async def respond(self, send: Send, *parts: str) -> None:
        """`parts` are those of the process that count, if not all."""
        health = await self.observer.ask()
        problems = self._runtime.unready(*parts)
        starting = monotonic() - self._started < _STARTING_SECONDS
        if (failure := health.failure) and not (starting and failure.cause in _OTHERS_ABSENT):
            problems[failure.subject] = failure.cause
        await respond_readiness(send, problems, state=health.state, cause=health.cause)
