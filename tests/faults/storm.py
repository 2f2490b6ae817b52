"""Seeded faults under load, checked against the producers' own ledgers.

By hand: python -m tests.faults.storm FAULTS RECORDS [SEED]
"""

import random
import signal
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
from nats.js.errors import NotFoundError

from arrivals.services.cli.local.instance import free_port
from arrivals.services.edge.buffer import Request
from arrivals.services.edge.endpoints import Endpoint
from arrivals.shared.broker import streams
from tests.faults.proxy import Proxy
from tests.harness import Parts, stop, until

SERVICES = ("receipt", "validation", "commit", "watchdog")
_START = 1_600_000_000
_ROWS = """
SELECT count(*), count(DISTINCT event_time) AS times, coalesce(sum(value), 0) AS total,
    coalesce(sum(hashtextextended((event_time, value, delivery, record)::text, 0) % 1000003), 0) AS digest
FROM observation WHERE series_id IN (SELECT s.id FROM series s JOIN feed f ON f.id = feed_id WHERE name = $1)
"""
_COUNTED = """
SELECT (SELECT sum(new) FROM delivery WHERE feed_id = f.id) AS by_delivery,
    (SELECT sum(new) FROM feed_day WHERE feed_id = f.id) AS by_day,
    (SELECT count(*) FROM delivery d WHERE feed_id = f.id
        AND rejected <> (SELECT coalesce(sum(count), 0) FROM dead_letter WHERE feed_id = f.id AND delivery = d.id)) AS miscounted,
    ARRAY(SELECT DISTINCT detail FROM dead_letter WHERE feed_id = f.id) AS letters
FROM feed f WHERE name = $1
"""


class Producer(threading.Thread):
    """Sends each batch until it is acknowledged. Record n has time n and value n, so sums check."""

    def __init__(self, feed, send, size, pause):
        super().__init__(daemon=True)
        self.feed, self._send, self._size, self._pause = feed, send, size, pause
        self.acknowledged, self.bad, self.finish = 0, set(), threading.Event()

    def run(self):
        while not self.finish.wait(self._pause):
            numbers = range(self.acknowledged, self.acknowledged + self._size)
            lines = [
                b'{"metric":"steps","timestamp":%d,"value":%d}' % (_START + n, n) for n in numbers
            ]
            if numbers.start % (20 * self._size) == 0:
                lines.append(
                    b'{"metric":"steps","timestamp":%d,"value":"bad%d"}' % (_START, numbers.start)
                )
                self.bad.add(f"bad{numbers.start}")
            until(lambda lines=lines: self._sent(b"\n".join(lines)), 600)
            self.acknowledged = numbers.stop

    def _sent(self, body):
        with suppress(Exception):
            self._send(body)
            return True
        return False


class Storm:
    def __init__(self, parts, stack, seed, size):
        self.parts, self.rng, self.recoveries = parts, random.Random(seed), []
        self.services = {name: parts.start(name) for name in SERVICES}
        self.proxies = [
            stack.enter_context(Proxy(port)) for port in (parts.port, parts.instance.nats_port)
        ]
        self.canary, feeds = parts.add_feed(), [parts.add_feed() for _ in range(3)]
        urls = [each.url.replace(f":{parts.port}", f":{self.proxies[0].port}") for each in feeds]
        nats_url = feeds[1].nats_url.replace(
            f":{parts.instance.nats_port}", f":{self.proxies[1].port}"
        )
        self._buffer, self._relay = parts.home / "edge.db", free_port("127.0.0.1")
        self._edge_urls = urls[2], feeds[2].token
        self.services["edge"] = self._start_edge()
        stack.callback(lambda: stop(self.services["edge"]))
        senders = (Endpoint(urls[0], feeds[0].token), Endpoint(nats_url, None))
        sends = [lambda body, to=each: to.send(Request(body)) for each in senders] + [self._to_edge]
        self.producers = [
            Producer(*pair, size, max(0.05, size / 10_000))
            for pair in zip(feeds, sends, strict=True)
        ]

    def _start_edge(self):
        url, token = self._edge_urls
        options = ["--to", url, "--buffer", self._buffer, "--relay", self._relay, "--raw"]
        return self.parts.spawn("edge", *options, ARRIVALS_TOKEN=token)

    def _to_edge(self, body):
        self.parts.http.post(f"http://127.0.0.1:{self._relay}", content=body).raise_for_status()

    def _edge_is_empty(self):
        with closing(sqlite3.connect(self._buffer)) as buffer:
            return not buffer.execute("SELECT count(*) FROM entry").fetchone()[0]

    def kill(self):
        name = self.rng.choice(list(self.services))
        self.services[name].kill()
        self.services[name].wait()
        self.services[name] = self._start_edge() if name == "edge" else self.parts.start(name)

    def kill_commit_at_work(self):
        """A random kill seldom meets the moment between taking a message and committing it."""
        processes = family(psutil.Process(self.parts.postgres.process.pid))
        self._for_a_while(lambda: signal_all(processes, signal.SIGSTOP))
        self.services["commit"].kill()
        signal_all(processes, signal.SIGCONT)
        self.services["commit"] = self.parts.start("commit")

    def restart(self):
        name = self.rng.choice(SERVICES)
        stop(self.services[name])
        self.services[name] = self.parts.start(name)

    def suspend(self):
        pids = [each.pid for each in self.services.values()] + [
            each.process.pid for each in (self.parts.nats, self.parts.postgres)
        ]
        processes = family(psutil.Process(self.rng.choice(pids)))
        self._for_a_while(lambda: signal_all(processes, signal.SIGSTOP))
        signal_all(processes, signal.SIGCONT)

    def _crash(self, server):
        signal_all(family(psutil.Process(server.process.pid)), signal.SIGKILL)
        self.parts.stop_server(server)
        self.parts.start_server(server)

    def crash_broker(self):
        self._crash(self.parts.nats)

    def crash_database(self):
        self._crash(self.parts.postgres)

    def cut_connections(self):
        for proxy in self.proxies:
            proxy.cut()

    def drop_acknowledgements(self):
        self.rng.choice(self.proxies).answers_to_drop = 3

    def delete_consumer(self, consumer=None):
        consumer = consumer or self.rng.choice((streams.COMMIT, streams.BULK_COMMIT))
        with suppress(NotFoundError):  # the last time is not mended yet
            self.parts.broker(lambda js: js.delete_consumer(consumer.stream, consumer.name))

    def fill_log(self):
        async def limit(js, full):
            info = await js.stream_info(streams.LOG)
            await js.update_stream(
                info.config.evolve(max_bytes=info.state.bytes + 2**21 if full else -1)
            )

        self._for_a_while(lambda: self.parts.broker(lambda js: limit(js, True)))
        self.parts.broker(lambda js: limit(js, False))

    def _for_a_while(self, begin):
        begin()
        time.sleep(self.rng.uniform(0.2, 1.5))

    FAULTS = (
        kill,
        kill_commit_at_work,
        restart,
        suspend,
        crash_broker,
        crash_database,
        cut_connections,
        drop_acknowledgements,
        delete_consumer,
        fill_log,
    )

    def blow(self, faults, records=0):
        """Every kind comes once before any comes again."""
        for each in self.producers:
            each.start()
        # Only at first: validation then reads the whole log again, which would mend any loss.
        until(lambda: self.producers[0].acknowledged)
        self.delete_consumer(streams.VALIDATION)
        for number in range(faults):
            if number % len(self.FAULTS) == 0:
                order = self.rng.sample(self.FAULTS, len(self.FAULTS))
            order.pop()(self)
            began = time.monotonic()
            delivery = until(lambda: self._canary(number), 120)  # noqa: B023
            until(lambda: self.parts.sql("SELECT FROM delivery WHERE id = $1", delivery), 300)  # noqa: B023
            self.recoveries.append(time.monotonic() - began)
        until(lambda: sum(each.acknowledged for each in self.producers) >= records, 3600)
        for each in self.producers:
            each.finish.set()
        for each in self.producers:
            each.join()

    def _canary(self, number):
        with suppress(Exception):
            return bytes.fromhex(
                self.canary.send({"metric": "steps", "timestamp": _START + number, "value": 1})
            )
        return None

    def audit(self):
        """What is wrong, by kind. Empty when every promise held."""
        until(self._edge_is_empty, 300)
        until(lambda: self.parts.run("wait", status=None).exit_code == 0, 600)
        wrong, before = Counter(), []
        for each in self.producers:
            count = each.acknowledged
            [rows], [counted] = (
                self.parts.sql(query, each.feed.feed) for query in (_ROWS, _COUNTED)
            )
            before.append(rows)
            wrong["lost"] += count - rows["times"]
            wrong["doubled"] += rows["count"] - rows["times"]
            wrong["altered"] += rows["total"] != count * (count - 1) / 2
            wrong["miscounted"] += (
                counted["miscounted"]
                + len({rows["count"], counted["by_delivery"], counted["by_day"]})
                - 1
            )
            told = " ".join(counted["letters"])
            wrong["not dead-lettered"] += sum(
                f"{value}'" not in told and f'{value}"' not in told for value in each.bad
            )
        self.parts.run("rebuild")
        wrong["changed by rebuild"] = sum(
            self.parts.sql(_ROWS, each.feed.feed) != [rows]
            for each, rows in zip(self.producers, before, strict=True)
        )
        return {kind: count for kind, count in wrong.items() if count}

    def memory(self):
        return {
            name: psutil.Process(each.pid).memory_info().rss // 2**20
            for name, each in self.services.items()
        }


def family(process):
    return [process, *process.children()]


def signal_all(processes, number):
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.send_signal(number)


def main(faults, records, seed=1):
    with (
        tempfile.TemporaryDirectory() as folder,
        Parts(Path(folder) / "home") as parts,
        ExitStack() as stack,
    ):
        storm = Storm(parts, stack, seed, 1000)
        before = storm.memory()
        storm.blow(faults, records)
        print(
            f"{faults} faults, {sum(each.acknowledged for each in storm.producers):,} records acknowledged"
        )
        print(
            f"recovery: median {statistics.median(storm.recoveries):.1f} s, longest {max(storm.recoveries):.1f} s"
        )
        print("MB before", before, "after", storm.memory(), flush=True)
        print("wrong:", storm.audit() or "nothing")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
