"""Faults that last, under load, with a witness to what people are told meanwhile.

The invariant: once acknowledged data has waited 30 s, or posts have been refused for 30 s, an alert
has gone out and nothing shows green, apart from receipt's /readyz while it can store.

By hand: python -m tests.faults.outages [ROUNDS] [SEED]
"""

import shutil
import signal
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import streams
from tests.faults import disks
from tests.faults.storm import Storm, family, signal_all
from tests.faults.surfaces import Surfaces
from tests.harness import Parts, ready, sample, stop, until
from tests.targets import Inbox, serving

LIMIT = 30


class Witness:
    """A sender that knows by itself for how long its data has not been landing."""

    def __init__(self, feed):
        self.feed, self._waiting, self.refused_since = feed, {}, None

    def trouble_since(self):
        began = time.monotonic()
        try:
            answer = self.feed.site.http.post(
                self.feed.url, json=sample(), auth=("", self.feed.token), timeout=1
            )
        except Exception:
            answer = None
        if answer is not None and answer.is_success:
            self._waiting[bytes.fromhex(answer.json()["id"])], self.refused_since = began, None
        else:
            assert answer is None or answer.status_code == 503, answer
            self.refused_since = self.refused_since or began
        with suppress(*OUTAGES):
            query = "SELECT id FROM delivery WHERE id = ANY($1)"
            for row in self.feed.site.sql(query, list(self._waiting)):
                del self._waiting[row["id"]]
        return min(filter(None, [self.refused_since, *self._waiting.values()]), default=None)


class Outages(Storm):
    """`broken` lists the breaches, and `told_after` each fault's seconds until its alert."""

    def __init__(self, parts, stack, inbox, seed, *, hold=False):
        parts.run("alert", "add", inbox.route)
        super().__init__(parts, stack, seed, 20)
        self.services["board"] = parts.start("board")
        self.inbox, self.hold, self.broken, self.told_after = inbox, hold, [], defaultdict(list)
        self.witness = Witness(parts.add_feed("--every", "1h"))
        self.surfaces = Surfaces(
            self.witness.feed,
            lambda: self.services["watchdog"].health,
            lambda: [self.services["board"].health],
        )

    @contextmanager
    def commit_suspended(self):
        psutil.Process(self.services["commit"].pid).suspend()
        yield "backlog"
        self.services["commit"].send_signal(signal.SIGCONT)

    @contextmanager
    def _stopped(self, name, cause):
        stop(self.services[name])
        yield cause
        self.services[name] = self.parts.start(name)

    def validation_stopped(self):
        return self._stopped("validation", "backlog")

    def receipt_stopped(self):
        return self._stopped("receipt", "receipt_unreachable")

    @contextmanager
    def broker_suspended(self):
        processes = family(psutil.Process(self.parts.nats.process.pid))
        signal_all(processes, signal.SIGSTOP)
        yield "broker_unreachable"
        signal_all(processes, signal.SIGCONT)

    @contextmanager
    def both_stores_stopped(self):
        for server in (self.parts.nats, self.parts.postgres):
            self.parts.stop_server(server)
        yield "broker_unreachable"
        for server in (self.parts.nats, self.parts.postgres):
            self.parts.start_server(server)

    @contextmanager
    def database_read_only(self):
        def set_to(value):
            self.parts.sql(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            self.parts.sql("SELECT pg_reload_conf()")

        set_to("on")
        yield "database_read_only"
        set_to("off")

    @contextmanager
    def log_full(self):
        async def limit(js, full):
            info = await js.stream_info(streams.LOG)
            await js.update_stream(info.config.evolve(max_msg_size=100 if full else -1))

        self.parts.broker(lambda js: limit(js, True))
        yield "not_storing"
        self.parts.broker(lambda js: limit(js, False))

    @contextmanager
    def broker_disk_full(self):
        with disks.kept_full(self.parts.home / "nats"):
            yield "disk_full"
        self.crash_broker()  # as `up` would

    @contextmanager
    def database_disk_full(self):
        with disks.kept_full(self.parts.home / "postgres"):
            with suppress(*OUTAGES):  # it needs a new file, so the server stops
                self.parts.sql("SELECT pg_switch_wal()")
            yield "disk_full"
        self.parts.stop_server(self.parts.postgres)
        self.parts.start_server(self.parts.postgres)

    @contextmanager
    def _swapped(self, server):
        self.parts.stop_server(server)
        yield
        self.parts.start_server(server)

    @contextmanager
    def broker_folder_gone(self):
        store, aside = self.parts.home / "nats" / "jetstream", self.parts.home / "nats" / "aside"
        with self._swapped(self.parts.nats):
            store.rename(aside)
        yield "broker_lost"
        with self._swapped(self.parts.nats):
            shutil.rmtree(store)
            aside.rename(store)

    def older_database(self):
        """This one mends itself, so only the final audit judges it."""
        data, copy = self.parts.home / "postgres" / "data", self.parts.home / "older"
        with self._swapped(self.parts.postgres):
            self.parts.copy(data, copy)
        [before] = self.parts.sql("SELECT beat FROM instance")
        until(lambda: self.parts.sql("SELECT FROM instance WHERE beat > $1 + 2", before["beat"]))
        with self._swapped(self.parts.postgres):
            shutil.rmtree(data)
            self.parts.copy(copy, data)
        shutil.rmtree(copy)
        self._recover()

    LASTING = (
        "commit_suspended", "validation_stopped", "receipt_stopped", "broker_suspended",
        "both_stores_stopped", "database_read_only", "log_full", "broker_disk_full",
        "database_disk_full", "broker_folder_gone",
    )  # fmt: skip

    def _recover(self):
        until(lambda: self.witness.trouble_since() is None and self.surfaces.are_green(), 90)
        until(
            lambda: (
                not self.parts.sql("SELECT FROM incident WHERE closed_at IS NULL AND feed IS NULL")
            )
        )
        until(lambda: not self.parts.sql("SELECT FROM alert"))

    def _alarms(self, after):
        found = zip(self.inbox.alerts[after:], self.inbox.times[after:], strict=False)
        return [
            (each, at)
            for each, at in found
            if each["type"] == "failure" and "nearly_full" not in each["message"]
        ]

    def endure(self, name):
        """Unless told to `hold` it, the fault ends as soon as all that is promised has happened."""
        self._recover()
        before = len(self.inbox.alerts)
        with getattr(self, name)() as cause:
            began = time.monotonic()
            while True:
                since = self.witness.trouble_since()
                overdue = time.monotonic() - (since or began) > LIMIT
                if overdue or (self._alarms(before) and not self.hold):
                    told, shown = self._alarms(before), self.surfaces.all()
                    green = {surface for surface, says in shown.items() if says is None}
                    wrong = set(shown.values()) - {cause, "red", "unproven", None}
                    if self.witness.refused_since and ready(self.parts.port):
                        green.add("receipt's /readyz")
                    if overdue or not (green or wrong):
                        break
                time.sleep(0.2)  # a sender's pace
        self.broken += [f"{name}: {each} is green" for each in sorted(green)]
        self.broken += [f"{name}: shown as {each}" for each in wrong]
        if not told:
            self.broken.append(f"{name}: no alert")
            return
        self.told_after[name].append(told[0][1] - min(since or began, began + 1))
        self._recover()
        causes = [
            each["message"].split("Cause: ")[1].split()[0] for each, _ in self._alarms(before)
        ]
        if causes != [cause]:
            self.broken.append(f"{name}: alerts for {causes}")

    @contextmanager
    def under_load(self):
        for each in self.producers:
            each.start()
        yield
        for each in self.producers:
            each.finish.set()
        for each in self.producers:
            each.join()


@contextmanager
def on_small_disks(home, **environment):
    with (
        disks.small_disk(home / "nats", 200),
        disks.small_disk(home / "postgres", 400),
        Parts(home, **environment) as parts,
    ):
        yield parts


def main(rounds=1, seed=1):
    inbox = Inbox()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(inbox.answer) as inbox.url,
        on_small_disks(Path(folder) / "home") as parts,
        ExitStack() as stack,
    ):
        storm = Outages(parts, stack, inbox, seed, hold=True)
        with storm.under_load():
            for _ in range(rounds):
                for name in storm.rng.sample(storm.LASTING, len(storm.LASTING)):
                    storm.endure(name)
                storm.older_database()
        for name, seconds in storm.told_after.items():
            print(
                f"{name:22} told after {statistics.median(seconds):.1f} s, at most {max(seconds):.1f}"
            )
        print("broken:", storm.broken or "nothing", "- wrong:", storm.audit() or "nothing")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
