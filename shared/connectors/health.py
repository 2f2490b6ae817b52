"""Probes, and what an answer does to a connector's state, schedule and incidents."""

from datetime import datetime, timedelta

from arrivals.shared.connectors.answers import Answer
from arrivals.shared.connectors.config import filled, length
from arrivals.shared.connectors.link import Link
from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind, Reach
from arrivals.shared.parsing.redaction import redact
from arrivals.shared.store import connectors, incidents
from arrivals.shared.store.connectors import Probe
from arrivals.shared.store.database import Connection

PROBE_EVERY = timedelta(hours=6)
_LONGEST_BACKOFF = timedelta(hours=1)
_PASSING = (Reach.UNAVAILABLE, Reach.RATE_LIMITED)
_ADD_AGAIN = "add {} --config FILE"
_TROUBLE = {
    Cause.REAUTHORIZE: ("its connector must be authorized again", "authorize {}"),
    Cause.FORBIDDEN: ("its connector is refused by its provider's account", "probe {}"),
    Cause.MISCONFIGURED: ("its connector has a wrong configuration", _ADD_AGAIN),
    Cause.RETIRED: ("its connector uses an endpoint that is retired", _ADD_AGAIN),
    Cause.RETIRING: ("its provider is retiring the endpoint", _ADD_AGAIN),
}


def next_poll(answer: Answer, every: timedelta, failures: int, *, now: datetime) -> datetime:
    """Not stamina: this time is stored, so that the back-off outlives the process."""
    if answer.meaning is Reach.OK:
        return now + every
    if answer.meaning not in _PASSING:
        return now + PROBE_EVERY
    backoff = min(every, timedelta(seconds=30)) * 2 ** min(failures - 1, 12)
    return max(now + min(backoff, _LONGEST_BACKOFF), answer.retry_at or now)


def _shown(link: Link, text: str | None) -> str | None:
    hidden = text and redact(link.hidden(text.encode(errors="replace")))[:300]
    return ascii(hidden.decode(errors="replace"))[1:-1] if hidden else None


def _finding(feed: str, cause: Cause, evidence: str, now: datetime) -> Finding:
    what, command = _TROUBLE[cause]
    kind = Kind.CONNECTOR_RETIRING if cause is Cause.RETIRING else Kind.CONNECTOR
    command = f"arrivals connector {command.format(feed)}"
    return Finding(kind, feed, feed, cause, f"{feed}: {what}", evidence, command, now)


async def note(
    connection: Connection, link: Link, answer: Answer, *, polled_at: datetime | None, now: datetime
) -> Probe:
    """Record an answer in the caller's transaction. A poll counts as a probe when it has news."""
    feed = link.feed
    before = await connectors.read(connection, feed)  # a probe may have come during a long poll
    state = Reach.UNAVAILABLE if answer.meaning in _PASSING else answer.meaning
    if before.state is Reach.REAUTHORIZE and state is Reach.UNAVAILABLE and not link.refreshed:
        state = before.state  # an outage says nothing about the grant
    ok, was_ok = state is Reach.OK, before.state is Reach.OK
    code = answer.code or (answer.meaning.value if answer.meaning is Reach.RATE_LIMITED else None)
    challenge, code = _shown(link, answer.challenge), _shown(link, code)
    probe = Probe(feed, now, state, answer.status, challenge, code, link.refreshed)
    # Without the last test, one that is always due would never be probed.
    news = polled_at is None or link.refreshed or not (ok and was_ok) or before.probe_at <= now
    if news:
        await connectors.add_probe(connection, probe)
    failures, every = 0 if ok else before.failures + 1, length(link.config.every)
    poll_at: datetime | None = next_poll(answer, every, failures, now=polled_at or now)
    if polled_at is None and ok:
        poll_at = None if was_ok else now
    probe_at = now + PROBE_EVERY if ok else max(now + PROBE_EVERY, poll_at or now)
    await connectors.set_state(
        connection, feed, state, failures, poll_at, probe_at if news else None
    )

    if ok and not was_ok:
        await incidents.report(connection, Kind.CONNECTOR, feed, None, now=now)
    if ok and (news or answer.sunset):
        sunset = _shown(link, answer.sunset)
        warning = _finding(feed, Cause.RETIRING, sunset, now) if sunset else None
        await incidents.report(connection, Kind.CONNECTOR_RETIRING, feed, warning, now=now)
    if not ok and state is not Reach.UNAVAILABLE:
        evidence = f"{before.shown} answered {probe.status} ({code or 'no code'})."
        finding = _finding(feed, Cause(state), evidence, now)
        if state is Reach.REAUTHORIZE:
            finding.evidence += " It is not retried until then."
            if not (link.config.oauth and link.config.oauth.authorize_url):
                finding.next_command = f"arrivals connector {_ADD_AGAIN.format(feed)}"
        await incidents.report(connection, Kind.CONNECTOR, feed, finding, now=now)
    return probe


async def note_lost_key(connection: Connection, feed: str, cause: str, *, now: datetime) -> None:
    """It stays due, so it recovers by itself once the key is back."""
    evidence = f"{cause[0].upper()}{cause[1:]}. Restore the key, or add the connector again."
    finding = _finding(feed, Cause.MISCONFIGURED, evidence, now)
    finding.summary = f"{feed}: its connector cannot be opened"
    async with connection.transaction():
        await connectors.set_state(connection, feed, Reach.MISCONFIGURED, 0, None, None)
        await incidents.report(connection, Kind.CONNECTOR, feed, finding, now=now)


async def probe(link: Link) -> Probe:
    """A small read of the very data that is polled. One in the manual queue is not refreshed."""
    config, clock = link.config, link.resources.transport.clock
    since, until = clock() - timedelta(days=1), clock()
    params = {
        name: filled(each, since, until) for name, each in (config.params | config.probe).items()
    }
    may_refresh = link.connector.state is not Reach.REAUTHORIZE
    answer = await link.read(filled(config.url, since, until), params, may_refresh=may_refresh)
    if answer.meaning is Reach.RESYNC:  # we sent no sync token that could have expired
        answer.meaning = Reach.RETIRED
    async with link.resources.pool.acquire() as connection, connection.transaction():
        return await note(connection, link, answer, polled_at=None, now=clock())
