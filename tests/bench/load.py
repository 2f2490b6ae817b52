"""A load generator that costs little, since it shares the cores with what it measures."""

import asyncio
import statistics
import time


def request(feed, token, body):
    head = (
        f"POST /v1/ingest/{feed} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


class Client(asyncio.Protocol):
    """One keep-alive connection. Calls `answered` after each complete 2xx response."""

    def __init__(self, answered, failed):
        self._answered, self._failed, self._buffer = answered, failed, b""

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        self._failed(ConnectionError("the server closed the connection"))

    def data_received(self, data):
        self._buffer += data
        head, gap, body = self._buffer.partition(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
        if gap and len(body) >= int(length or 0):
            self._buffer = b""
            if head[9:10] == b"2":
                self._answered(self)
            else:
                self._failed(RuntimeError(head[:12].decode()))


async def _connect(port, count, answered, done):
    def failed(error):
        if not done.done():
            done.set_exception(error)

    loop = asyncio.get_running_loop()
    return [
        (await loop.create_connection(lambda: Client(answered, failed), "127.0.0.1", port))[1]
        for _ in range(count)
    ]


async def closed_loop(port, requests, clients):
    """Each client sends its next request as soon as the last is answered."""
    waiting, left = iter(requests), len(requests)
    done = asyncio.get_running_loop().create_future()

    def send(client):
        if (following := next(waiting, None)) is not None:
            client.transport.write(following)

    def answered(client):
        nonlocal left
        left -= 1
        send(client) if left else done.set_result(None)

    connections = await _connect(port, clients, answered, done)
    for client in connections:
        send(client)
    await done
    for client in connections:
        client.transport.close()


class Latencies(list):
    start: float


async def open_loop(port, requests, rate):
    """Send on schedule whatever happens. Latencies count from when each request was due."""
    latencies, done = Latencies(), asyncio.get_running_loop().create_future()

    def answered(client):
        latencies.append(time.perf_counter() - client.due)
        idle.append(client)
        if len(latencies) == len(requests):
            done.set_result(None)

    idle = await _connect(port, 512, answered, done)
    start = latencies.start = time.perf_counter()
    for number, each in enumerate(requests):
        due = start + number / rate
        while not done.done() and (not idle or time.perf_counter() < due):
            await asyncio.sleep(0.001)
        client = idle.pop()
        client.due = due
        client.transport.write(each)
    await done
    for client in idle:
        client.transport.close()
    return latencies


def percentiles(seconds, *wanted):
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return ", ".join(f"p{each} {cuts[each - 1] * 1000:.1f} ms" for each in wanted)
