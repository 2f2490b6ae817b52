"""Probes, and what an answer does to a connector's state, schedule and incidents."""

from datetime import datetime, timedelta

from arrivals.shared.connectors.answers import Answer
from arrivals.shared.connectors.config import filled, length
from arrivals.shared.connectors.link import Link
from arrivals.shared.model.incidents import CONNECTOR, Finding
from arrivals.shared.parsing.redaction import redact
from arrivals.shared.store import connectors, incidents
from arrivals.shared.store.connectors import Probe
from arrivals.shared.store.database import Connection

PROBE_EVERY = timedelta(hours=6)
RETIRING = "connector_retiring"
_LONGEST_BACKOFF = timedelta(hours=1)
_PASSING = ("unavailable", "rate_limited")
_NEEDS_A_PERSON = {
    "reauthorize": ("must be authorized again", "arrivals connector authorize {feed}"),
    "forbidden": ("is refused by its provider's account", "arrivals connector probe {feed}"),
    "misconfigured": ("has a wrong configuration", "arrivals connector add {feed} --config FILE"),
    "retired": ("uses an endpoint that is retired", "arrivals connector add {feed} --config FILE"),
}


def next_poll(answer: Answer, every: timedelta, failures: int, *, now: datetime) -> datetime:
    if answer.meaning == "ok":
        return now + every
    if answer.meaning not in _PASSING:
        return now + PROBE_EVERY
    backoff = min(every, timedelta(seconds=30)) * 2 ** min(failures - 1, 12)
    return max(now + min(backoff, _LONGEST_BACKOFF), answer.retry_at or now)


def _shown(link: Link, text: str | None) -> str | None:
    if text is None:
        return None
    return ascii(redact(link.hidden(text.encode(errors="replace")))[:300].decode(errors="replace"))[
        1:-1
    ]


async def note(
    connection: Connection, link: Link, answer: Answer, *, polled_at: datetime | None, now: datetime
) -> Probe:
    """Record an answer in the caller's transaction. A poll counts as a probe when it has news."""
    feed = link.feed
    before = await connectors.read(connection, feed)  # a probe may have come during a long poll
    state: str = "unavailable" if answer.meaning in _PASSING else answer.meaning
    if before.state == "reauthorize" and state == "unavailable" and not link.refreshed:
        state = before.state  # an outage says nothing about the grant
    failures = 0 if state == "ok" else before.failures + 1
    code = answer.code or ("rate_limited" if answer.meaning == "rate_limited" else None)
    probe = Probe(
        feed,
        now,
        state,
        answer.status,
        _shown(link, answer.challenge),
        _shown(link, code),
        link.refreshed,
    )
    news = polled_at is None or link.refreshed or state != "ok" or before.state != "ok"
    news = news or before.probe_at <= now  # or one that is always due would never be probed
    if news:
        await connectors.add_probe(connection, probe)
    poll_at: datetime | None = next_poll(
        answer, length(link.config.every), failures, now=polled_at or now
    )
    if polled_at is None and state == "ok":
        poll_at = None if before.state == "ok" else now
    probe_at = max(now + PROBE_EVERY, poll_at or now) if state != "ok" else now + PROBE_EVERY
    await connectors.set_state(
        connection, feed, state, failures, poll_at, probe_at if news else None
    )

    if state in _NEEDS_A_PERSON:
        what, command = _NEEDS_A_PERSON[state]
        if state == "reauthorize" and not (link.config.oauth and link.config.oauth.authorize_url):
            command = _NEEDS_A_PERSON["misconfigured"][1]
        evidence = f"{before.shown} answered {probe.status} ({probe.error_code or 'no code'})."
        evidence += " It is not retried until then." if state == "reauthorize" else ""
        finding = Finding(
            CONNECTOR,
            feed,
            feed,
            state,
            f"{feed}: its connector {what}",
            evidence,
            command.format(feed=feed),
            now,
        )
        await incidents.report(connection, CONNECTOR, feed, finding, now=now)
    elif state == "ok":
        if before.state != "ok":
            await incidents.report(connection, CONNECTOR, feed, None, now=now)
        if news or answer.sunset:
            await incidents.report(
                connection, RETIRING, feed, _retiring(link, answer, now), now=now
            )
    return probe


async def note_lost_key(connection: Connection, feed: str, cause: str, *, now: datetime) -> None:
    """It stays due, so it recovers by itself once the key is back."""
    summary = f"{feed}: its connector cannot be opened"
    evidence = f"{cause[0].upper()}{cause[1:]}. Restore the key, or add the connector again."
    command = _NEEDS_A_PERSON["misconfigured"][1].format(feed=feed)
    finding = Finding(CONNECTOR, feed, feed, "misconfigured", summary, evidence, command, now)
    async with connection.transaction():
        await connectors.set_state(connection, feed, "misconfigured", 0, None, None)
        await incidents.report(connection, CONNECTOR, feed, finding, now=now)


def _retiring(link: Link, answer: Answer, now: datetime) -> Finding | None:
    if answer.sunset is None:
        return None
    summary = f"{link.feed}: its provider is retiring the endpoint"
    command = f"arrivals connector add {link.feed} --config FILE"
    return Finding(
        RETIRING,
        link.feed,
        link.feed,
        "retiring",
        summary,
        _shown(link, answer.sunset) or "",
        command,
        now,
    )


async def probe(link: Link) -> Probe:
    """A small read of the very data that is polled. One in the manual queue is not refreshed."""
    config, clock = link.config, link.resources.transport.clock
    since, until = clock() - timedelta(days=1), clock()
    params = {
        name: filled(each, since, until) for name, each in (config.params | config.probe).items()
    }
    may_refresh = link.connector.state != "reauthorize"
    answer = await link.read(filled(config.url, since, until), params, may_refresh=may_refresh)
    if answer.meaning == "resync":  # we sent no sync token that could have expired
        answer.meaning = "retired"
    async with link.resources.pool.acquire() as connection, connection.transaction():
        return await note(connection, link, answer, polled_at=None, now=clock())
