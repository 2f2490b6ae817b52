"""A watchdog whose passes the test makes, on an injected clock."""

import asyncio
import json
from datetime import timedelta

from msgspec.structs import replace

from arrivals.schemas.log import Delivery
from arrivals.services.watchdog import chores, telling
from arrivals.services.watchdog.outbox import Outbox
from arrivals.services.watchdog.sweep import sweep
from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.sealing import Sealer
from arrivals.shared.base.timestamps import micros, utc_now
from arrivals.shared.broker import streams
from arrivals.shared.broker.log import Log
from arrivals.shared.instance.observing import Observer
from arrivals.shared.store import incidents
from arrivals.shared.store.leases import Lease
from tests.harness import sample, stamp


class World:
    """A site with no watchdog of its own, and a clock that the test moves."""

    def __init__(self, parts, inbox, runner, client, pool):
        self.parts, self.inbox, self.run = parts, inbox, runner.run
        self.log, self.pool = Log(client), pool
        self.now = utc_now()
        self.lease = Lease("watchdog", 50)
        self.observer = Observer(parts.settings, lambda: client)
        self.outbox = Outbox(pool, self.lease, Sealer(parts.settings), lambda: self.now)

    def deliver(self, feed, body, **more):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        delivery = Delivery(delivery_id(micros(self.now)), feed.feed, body, **more)
        self.run(self.log.append_deliveries([delivery]))
        self.run(streams.drain(self.log.js))

    def reading(self, value=61.25, **more):
        return sample(stamp(self.now), value, **more)

    async def _pass(self, with_chores):
        async with self.pool.acquire() as opened:
            assert await self.lease.renew(opened)
            # A canary on its way is of the real time, and would seem to have waited for days.
            health = replace(await self.observer.look(), held=None)
            open_now = await incidents.open_now(opened, telling.KINDS)
            if with_chores:
                await chores.judge_feeds(opened, self.lease, now=self.now)
            async with self.lease.fenced(opened):
                ours = telling.changes(health, open_now, calm=True, now=self.now)
                await incidents.record(opened, ours, now=self.now)
                theirs = await sweep(opened, health, None, self.started_at, now=self.now)
                await incidents.record(opened, theirs, now=self.now)
            if with_chores:
                settings = self.parts.settings.model_copy(update={"digest": self.digest})
                await chores.do_due(opened, self.log, self.lease, settings, health, now=self.now)
            await self.outbox.start_due(opened, self.observer.evidence.database, health)
        await asyncio.gather(*self.outbox.tasks.values())

    digest, started_at = "off", None

    def after(self, *, with_chores=False, **time):
        self.run(streams.drain(self.log.js))  # a change of settings may still be on its way
        self.now += timedelta(**time)
        self.run(self._pass(with_chores))

    def expect_one_alert_then_a_recovery(self, feed, cause, recover):
        [alert] = self.inbox.alerts
        assert f"Cause: {cause}\n" in alert["message"]
        assert "Next: arrivals " in alert["message"]
        recover()
        self.after(seconds=1)
        self.after(seconds=1)
        assert self.inbox.titles()[1:] == [f"Recovered: {feed}"]
        assert "61.25" not in json.dumps(self.inbox.alerts)
