"""Random histories against a model that keeps every version and knows nothing of the code."""

import asyncio
import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest

from arrivals.schemas.log import Delivery
from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.timestamps import micros, utc_now
from arrivals.shared.broker import connection, streams, subjects, work
from arrivals.shared.broker.log import Log
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.parsing.bodies import open_small
from arrivals.shared.parsing.chunks import chunks_of
from arrivals.shared.parsing.layers import Recipe
from tests.harness import stable, stamp

DAY = datetime(2025, 5, 31, 20, tzinfo=UTC)  # the hours span two partitions
MAPPING = """
[paths]
timestamp = "t"
value = "{key}"
id = ["id", "ref"]
updated_at = "u"
deleted = "gone"
[fixed]
metric = "steps"
"""


@dataclass
class Sent:
    id: str
    received: datetime
    records: list
    readings: list  # for each record, the hour offset it is read in, or None while rejected
    repair: int | None = None
    undone: bool = False


@dataclass
class Model:
    with_ids: bool
    key: str = "a"
    zone: int | None = None
    sent: list = field(default_factory=list)

    def reading(self, record):
        """The settings under which a record is accepted, or None."""
        return (self.zone,) if record.get("gone") or self.key in record else None

    @staticmethod
    def placed(sent, record, reading):
        if reading is None or record.get("gone"):
            return reading and "deleted"
        zone = reading[0] if sent.repair is None else sent.repair
        return None if zone is None else DAY + timedelta(hours=record["hour"] - zone)

    def replay(self, chosen, *, dead_letters, withdraw):
        for sent in chosen:
            for number, record in enumerate(sent.records):
                old, new = sent.readings[number], self.reading(record)
                held, accepted = self.placed(sent, record, old), self.placed(sent, record, new)
                if withdraw or (accepted and not (dead_letters and held)) or (new and not old):
                    sent.readings[number] = new

    def rows(self):
        versions = {}
        for sent in self.sent:
            for number, record in enumerate([] if sent.undone else sent.records):
                if time := self.placed(sent, record, sent.readings[number]):
                    updated = (
                        datetime.fromisoformat(record["u"]) if "u" in record else sent.received
                    )
                    rank = updated, sent.received, number
                    value = record.get("a", record.get("b"))
                    versions.setdefault(record.get("id", time), []).append((rank, time, value))
        return sorted(
            (stamp(max(each)[1]), max(each)[2], name if self.with_ids else None, stamp(min(v[0][1] for v in each)))
            for name, each in versions.items()
            if max(each)[1] != "deleted"
        )  # fmt: skip


class History:
    def __init__(self, site, seed, folder):
        self.site, self.rng, self.folder = site, random.Random(seed), folder
        self.model = Model(with_ids=seed % 2 == 0, zone=0)
        self.feed = site.add_feed("--mapping", self.mapping(), "--zone", "+00:00")
        self.bundles = []

    def mapping(self):
        text = MAPPING.format(key=self.model.key)
        path = self.folder / "mapping.toml"
        path.write_text(text if self.model.with_ids else text.replace('id = ["id", "ref"]', ""))
        return path

    def records(self):
        rng, records = self.rng, []
        for hour in rng.sample(range(8), rng.randint(1, 4)):
            wall = (DAY + timedelta(hours=hour)).strftime("%Y-%m-%dT%H:%M:%S")
            key = self.model.key if rng.random() < 0.8 else rng.choice("ab")
            record = {"hour": hour, "t": wall, key: rng.randint(1, 3)}
            if self.model.with_ids:
                record["id"] = rng.choice("vwxyz")
                record |= {"gone": True} if rng.random() < 0.15 else {}
                record |= (
                    {"u": f"2025-07-0{rng.randint(1, 3)}T00:00:00Z"} if rng.random() < 0.5 else {}
                )
            records.append(record)
        return records

    def send(self):
        """Several deliveries reach the log, and so the workers, out of their order of receipt."""
        deliveries = []
        for number in range(self.rng.randint(1, 4)):
            again = self.model.sent and self.rng.random() < 0.3
            records = self.rng.choice(self.model.sent).records if again else self.records()
            received = utc_now() + timedelta(microseconds=number)
            name = delivery_id(micros(received))
            read = [self.model.reading(record) for record in records]
            self.model.sent.append(Sent(name.hex(), received, records, read))
            deliveries.append(Delivery(name, self.feed.feed, json.dumps(records).encode()))
        self.rng.shuffle(deliveries)
        self.bundles += deliveries

        async def append():
            async with connection.connect(self.site.instance.nats_url) as client:
                for delivery in deliveries:
                    await Log(client).append_deliveries([delivery])
                    if self.rng.random() < 0.5:
                        await streams.drain(client.jetstream())

        asyncio.run(append())

    def redeliver(self):
        """Validation hands commit an old delivery once more, as after a lost acknowledgement."""
        delivery = self.rng.choice(self.bundles)
        self.site.wait()
        [row] = self.site.sql("SELECT position FROM delivery WHERE id = $1", delivery.id)

        async def again():
            async with connection.connect(self.site.instance.nats_url) as client:
                history = await Timeline.of_feed(Log(client), delivery.feed)
                recipe = Recipe((history.layer(delivery.feed, row["position"]),))
                read = chunks_of(
                    delivery, row["position"], open_small(delivery), recipe, now=utc_now()
                )
                await work.publish(
                    client.jetstream(), subjects.VALID, [each.chunk for each in read]
                )

        asyncio.run(again())

    def change_parser(self):
        self.model.key, self.model.zone = self.rng.choice("ab"), self.rng.choice([0, 1, 2])
        self.feed.do("feed set", "--mapping", self.mapping(), "--zone", f"+0{self.model.zone}:00")

    def choose(self):
        live = [each for each in self.model.sent if not each.undone]
        if not live:
            return [], []
        first, last = sorted(self.rng.choices(range(len(live)), k=2))
        if self.rng.random() < 0.4:
            return [live[first]], ["--delivery", live[first].id]
        end = stamp(live[last].received, microseconds=-1)
        return live[first : last + 1], ["--since", stamp(live[first].received), "--until", end]

    def correct(self, command, *options):
        before = stable(self.feed.rows())
        dry = self.feed.do(command, *options, "--dry-run")
        assert stable(self.feed.rows()) == before
        real = self.feed.do(command, *options)
        for key in ("added", "changed", "withdrawn", "rejected"):
            assert dry[key] == real[key]
        after = stable(self.feed.rows())
        assert len(after) - len(before) == real["added"] - real["withdrawn"]

    def replay(self):
        chosen, options = self.choose()
        mode = self.rng.choice([[], [], ["--dead-letters"], ["--withdraw"]])
        if chosen:
            self.correct("replay", *options, *mode)
            self.model.replay(
                chosen, dead_letters="--dead-letters" in mode, withdraw="--withdraw" in mode
            )

    def repair(self):
        chosen, options = self.choose()
        zone = self.rng.choice([0, 1, 3])
        if chosen:
            self.correct("repair-time", *options, "--zone", f"+0{zone}:00", "--merge")
        for sent in chosen:
            sent.repair = zone

    def undo(self):
        chosen, options = self.choose()
        if chosen:
            self.correct("undo", *options)
        for sent in chosen:
            sent.undone = True

    def check(self):
        keys = ("event_time_utc", "value", "source_record_id", "received_at")
        rows = self.feed.rows()
        assert sorted(tuple(row[key] for key in keys) for row in rows) == self.model.rows()
        newest = max((row["event_time_utc"] for row in rows), default=None)
        assert self.feed.status()["last_committed_event_time"] == newest
        return rows


@pytest.mark.parametrize("seed", range(6))
def test_the_database_equals_the_model_and_itself_after_a_rebuild(site, seed, tmp_path):
    history = History(site, seed, tmp_path)
    steps = [history.send] * 4 + [history.replay] * 3 + [history.change_parser] * 2
    steps += [history.redeliver, history.repair, history.undo]
    history.send()
    for _ in range(22):
        history.rng.choice(steps)()
        rows = history.check()
    for sent, delivery in zip(history.model.sent, history.feed.deliveries(), strict=True):
        assert delivery["records"] == len(sent.records)
    assert sum(each["count"] for each in history.feed.letters()) == sum(
        sent.readings.count(None) for sent in history.model.sent if not sent.undone
    )
    history.feed.do("rebuild")
    assert stable(history.check()) == stable(rows)
