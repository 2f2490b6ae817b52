"""Waiting out an outage."""

import sys
from collections.abc import AsyncIterable, Callable

import stamina

# stamina's own hooks would write each error's text, which may quote a row, to the journal.
stamina.instrumentation.set_on_retry_hooks([])


def retries(
    on: tuple[type[Exception], ...] | Callable[[BaseException], bool], attempts: int = sys.maxsize
) -> AsyncIterable[stamina.Attempt]:
    """Attempts with pauses that grow to a second, so that the end of an outage is soon noticed."""
    return stamina.retry_context(
        on, attempts, None, wait_initial=0.05, wait_max=1, wait_jitter=0.05
    )
