"""`up --demo`: a month of invented data through the real pipeline, and more as time passes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec

from arrivals.schemas.archives import ArchiveSettings
from arrivals.schemas.log import Delivery
from arrivals.services.backup_audit import managing
from arrivals.services.backup_audit.locating import Location
from arrivals.services.cli import demo_data
from arrivals.services.cli.demo_data import RUN_SECONDS, RUN_STEP, Record
from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import EPOCH, micros, rfc3339, utc_now
from arrivals.shared.broker import streams
from arrivals.shared.broker.log import Log
from arrivals.shared.feeds import settings as feed_settings
from arrivals.shared.feeds.changes import CadenceChange, ParsingChange
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.store import feeds

_MONTH = timedelta(days=30)
_RUNNER = "ben.watch"
_SCALE = 'paths = {timestamp = "time", value = "kg"}\nfixed = {metric = "weight"}'


@dataclass(frozen=True, slots=True)
class _Sender:
    """`records` is given the moment, and the one at which the demo was first started."""

    every: timedelta
    cadence: CadenceChange
    records: Callable[[datetime, datetime], list[Record]]
    parsing: ParsingChange = ParsingChange()  # noqa: RUF009


_FIVE_MINUTES, _HOUR, _DAY = timedelta(minutes=5), timedelta(hours=1), timedelta(days=1)
_CONTINUOUS, _DAILY = CadenceChange("continuous"), CadenceChange("daily")
_HOURLY = CadenceChange(every=3600, grace=3600)
_SENDERS = {
    "ana.heart": _Sender(_FIVE_MINUTES, _CONTINUOUS, lambda at, _: demo_data.heart(at)),
    "ana.phone": _Sender(
        _FIVE_MINUTES, _CONTINUOUS, lambda at, _: demo_data.fix(at), ParsingChange("owntracks")
    ),
    "ana.sleep": _Sender(_DAY, _DAILY, lambda at, _: demo_data.night(at)),
    "ben.steps": _Sender(_HOUR, _HOURLY, lambda at, _: demo_data.steps(at)),
    # Its job still succeeds every hour, with the same page as nine days ago.
    "ben.ring": _Sender(
        _HOUR, _HOURLY, lambda at, born: demo_data.steps(min(at, _floor(born - 9 * _DAY, _HOUR)))
    ),
    # Its upstream renamed a field four days ago.
    "ana.scale": _Sender(
        _DAY,
        _DAILY,
        lambda at, born: demo_data.weighing(at, "kg" if at < born - 4 * _DAY else "mass"),
        ParsingChange(mapping=_SCALE),
    ),
    _RUNNER: _Sender(_DAY, _DAILY, lambda *_: []),
}


def _floor(moment: datetime, step: timedelta) -> datetime:
    return moment - (moment - EPOCH) % step


def _delivery(feed: str, received: datetime, records: list[Record]) -> Delivery:
    made = delivery_id(micros(received + timedelta(milliseconds=400)))
    return Delivery(made, feed, msgspec.json.encode(records))


class Demo:
    def __init__(self, log: Log, born: datetime, sent_to: datetime) -> None:
        self._log, self._born, self._sent_to = log, born, sent_to
        self._run: list[tuple[datetime, list[Record]]] = []

    @classmethod
    async def start(cls, via: Connections) -> "Demo":
        log, now = await via.log(), utc_now()
        known = (await feeds.read_many(await via.database(), [_RUNNER])).get(_RUNNER)
        held, _ = await feed_settings.current(log, _RUNNER)
        born = held.created_at + _MONTH if held else now
        demo = cls(log, born, (known and known.received_at) or now - _MONTH)
        if held is None:
            for name, it in _SENDERS.items():
                await feed_settings.add_feed(via, name, it.parsing, it.cadence, now=now - _MONTH)
            await demo._add_frozen_archive(via)
        await demo._send(now, run_began=timedelta(minutes=68))
        await streams.drain(log.js)
        return demo

    async def _add_frozen_archive(self, via: Connections) -> None:
        path = via.settings.home / "sleep-export.csv"
        nights = [demo_data.night(_floor(self._born, _DAY) - n * _DAY)[0] for n in range(5, 30)]
        path.write_text(
            "timestamp,seconds\n"
            + "".join(f"{each['timestamp']},{each['value']}\n" for each in nights)
        )
        watched = ArchiveSettings(feed="ana.sleep")
        await managing.watch(via, "sleep-export", Location(str(path)), watched, new=True)
        await self._send(self._born, run_began=timedelta(minutes=68))
        await streams.drain(self._log.js)
        for moment in (self._born - 5 * _DAY, self._born):
            await managing.audit_now(via, "sleep-export", now=moment)

    async def _send(self, now: datetime, run_began: timedelta = timedelta()) -> None:
        now -= timedelta(seconds=1)
        deliveries = []
        for name, sender in _SENDERS.items():
            moment = _floor(max(self._sent_to, now - _MONTH), sender.every)
            while (moment := moment + sender.every) <= now:
                if records := sender.records(moment, self._born):
                    deliveries.append(_delivery(name, moment, records))
        if not self._run:
            start = _floor(now - run_began, timedelta(seconds=1))
            moments = list(demo_data.trail_run(start, f"run-{start:%m%d-%H%M}"))
            moments[-1].append(
                moments[0][-1] | {"end": rfc3339(start + timedelta(seconds=RUN_SECONDS))}
            )
            self._run = [
                (start + timedelta(seconds=n * RUN_STEP), each) for n, each in enumerate(moments)
            ]
        deliveries += [
            _delivery(_RUNNER, moment, records) for moment, records in self._run if moment <= now
        ]
        deliveries.sort(key=lambda each: each.id)
        for first in range(0, len(deliveries), 2000):
            await self._log.append_deliveries(deliveries[first : first + 2000])
        self._run, self._sent_to = [each for each in self._run if each[0] > now], now

    async def keep_going(self) -> None:
        while True:
            await asyncio.sleep(RUN_STEP)
            with suppress(*OUTAGES):
                await self._send(utc_now())
