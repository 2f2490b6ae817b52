import json
import random
import socket
import threading
from datetime import datetime

import httpx
import psutil

from tests.harness import sample, samples, stamp, until


class Mirror:
    """A client that keeps a copy of a feed, as docs/reading.md tells one to."""

    def __init__(self, feed, path="/v1/feeds/{feed}/stream?after=0"):
        self.url = feed.site.board + path.format(feed=feed.feed)
        self.headers = {"Authorization": f"Bearer {feed.read_token}"}
        self.rows, self.withdrawn, self.connections = {}, [], 0

    def take(self, name, data):
        if name == "observation":
            self.rows |= {row["id"]: row for row in data}
        elif "ids" in data:
            self.withdrawn += data["ids"]
            self.rows = {key: row for key, row in self.rows.items() if key not in data["ids"]}
        else:
            first, last = (datetime.fromisoformat(data[key]) for key in ("from", "to"))
            self.rows = {
                key: row
                for key, row in self.rows.items()
                if not first <= datetime.fromisoformat(row["event_time_utc"]) <= last
            }

    def listen(self, enough, patience=30):
        """Read until `enough` says so after an event, which may be in the middle of a commit."""
        self.connections += 1
        with httpx.stream("GET", self.url, headers=self.headers, timeout=patience) as response:
            assert response.status_code == 200
            event = {}
            for line in response.iter_lines():
                if line:
                    name, _, value = line.partition(": ")
                    event[name] = value
                    continue
                if "data" in event:
                    self.take(event["event"], json.loads(event["data"]))
                if "id" in event:
                    self.headers["Last-Event-ID"] = event["id"]
                if enough():
                    return
                event = {}


def test_a_client_that_keeps_reconnecting_ends_with_the_rows_of_the_database(parts):
    parts.start("receipt", "validation", "board")
    parts.start("commit"), parts.start("commit")
    feed, rng, sent = parts.add_feed(), random.Random(8), threading.Event()
    mirror = Mirror(feed)

    def record(rng):
        late, kind = stamp(seconds=rng.uniform(0, 72 * 3600)), rng.random()
        if kind < 0.5:
            return sample(late, rng.randrange(200))
        edit = sample(late, rng.randrange(200), source_record_id=f"r{rng.randrange(300)}")
        return edit | {"deleted": True} if kind > 0.9 else edit

    def send(seed):
        rng = random.Random(seed)
        for number in range(60):
            body = [record(rng) for _ in range(2500 if number == 20 else rng.randint(1, 30))]
            feed.send(body, Arrivals_Batch=f"b{number % 7}")
            if (seed, number) == (0, 40):
                feed.do("undo", "--batch", "b3")

    def send_all():
        senders = [threading.Thread(target=send, args=[seed]) for seed in range(3)]
        for step in ("start", "join"):
            for each in senders:
                getattr(each, step)()
        sent.set()

    threading.Thread(target=send_all).start()
    while not sent.is_set():
        mirror.listen(lambda: sent.is_set() or rng.random() < 0.3)
    rows = {row["id"]: row for row in feed.rows()}
    feed.send(sample(value=999))
    mirror.listen(lambda: any(row["value"] == 999 for row in mirror.rows.values()))
    assert {key: row for key, row in mirror.rows.items() if row["value"] != 999} == rows
    assert mirror.connections > 5 and len(rows) > 2000


def test_a_workouts_stream_spans_feeds_and_holds_nothing_else(site, feed):
    strap = site.add_feed(name=f"{feed.person}.strap")
    feed.send([sample(value=1, workout="a/b"), sample(value=2, workout="other"), sample(value=3)])
    site.wait()
    mirror = Mirror(feed, "/v1/workouts/a%2Fb/stream")
    mirror.listen(lambda: mirror.rows)
    strap.send(sample(stamp(hours=5), 4, workout="a/b"))
    mirror.listen(lambda: len(mirror.rows) == 2)
    assert sorted(row["value"] for row in mirror.rows.values()) == [1, 4]


def test_an_open_workout_stream_follows_a_new_feed_and_a_sample_that_leaves(site, feed):
    feed.send([sample(value=1, workout="a", source_record_id="x"), sample(source_record_id="own")])
    feed.send([sample(value=5, source_record_id="own"), {"source_record_id": "y", "deleted": True}])
    site.wait()
    mirror = Mirror(feed, "/v1/workouts/a/stream")
    steps = {
        (1,): lambda: site.add_feed(name=f"{feed.person}.new").send(sample(value=2, workout="a")),
        (1, 2): lambda: feed.send(sample(value=3, workout="b", source_record_id="x")),
    }

    def enough():
        values = tuple(sorted(row["value"] for row in mirror.rows.values()))
        steps.pop(values, int)()
        return values == (2,)

    mirror.listen(enough)
    assert not steps and mirror.connections == len(mirror.withdrawn) == 1


def test_a_client_that_stops_reading_is_cut_off_and_holds_nobody_up(site, feed):
    feed.send(samples(40_000))
    site.wait()
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", site.board_port))
        path = f"/v1/feeds/{feed.feed}/stream?after=0&token={feed.read_token}"
        stalled.sendall(f"GET {path} HTTP/1.1\r\nHost: board\r\n\r\n".encode())
        assert stalled.recv(12) == b"HTTP/1.1 200"
        other = Mirror(feed)
        other.listen(lambda: len(other.rows) == 40_000)

        def served():
            ours = stalled.getsockname()
            return any(each.raddr == ours and each.pid for each in psutil.net_connections("tcp4"))

        until(lambda: not served())


def test_a_foreign_cursor_is_refused(site, feed):
    site.wait()
    assert feed.read("/v1/feeds/{feed}/stream", after="x-y").status_code == 400
