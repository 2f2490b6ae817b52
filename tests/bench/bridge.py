"""mq-bridge as a peer: HTTP to JetStream to a narrow table, with no validation or accounting."""

import signal
import sys
from urllib.parse import urlsplit

import msgspec

TABLE = """
CREATE TABLE public.bridged (
    feed text, metric text, event_time timestamptz, value double precision,
    PRIMARY KEY (feed, metric, event_time))
"""
_UPSERT = """
INSERT INTO bridged (feed, metric, event_time, value)
SELECT substr(path, 12), metric, timestamp, value
FROM (VALUES (${metadata:http_path}, ${payload:records})) AS m(path, records),
    json_to_recordset(records::json) AS r(metric text, timestamp timestamptz, value float8)
ON CONFLICT (feed, metric, event_time) DO UPDATE SET value = excluded.value
"""


def wrapped(bodies):
    """It binds scalar fields only, so each array travels as a string, and PostgreSQL splits it."""
    return [(name, msgspec.json.encode({"records": body.decode()})) for name, body in bodies]


def main(port, nats_url, database_url):
    from mq_bridge import Route

    url = urlsplit(nats_url)
    login = {
        "url": f"nats://127.0.0.1:{url.port}",
        "username": url.username,
        "password": url.password,
    }
    stream = {"nats": login | {"stream": "BRIDGE", "subject": "BRIDGE.in"}}
    table = {"sqlx": {"url": database_url, "table": "bridged", "insert_query": _UPSERT}}
    ends = {"out": (stream, table), "in": ({"http": {"url": f"127.0.0.1:{port}"}}, stream)}
    routes = [
        Route.from_config({"input": a, "output": b, "concurrency": 4}, name)
        for name, (a, b) in ends.items()
    ]
    for route in routes:
        route.start()
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
