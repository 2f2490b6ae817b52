"""Copying out what a release has stored."""

import asyncio
import json
import re
import subprocess
from base64 import b64decode, b64encode
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import nats
from cryptography.fernet import Fernet

from tests.harness import until
from tests.release.fixture import Stored
from tests.release.program import dead_end

STREAMS = ("LOG", "VALID", "BULK", "DEAD", "KV_access")
_COLUMNS = (
    "archive.settings",
    "correction.report",
    "feed.watch",
    "workout.figures",
    "workout.trace",
)
# psql's own commands, and a setting that PostgreSQL lacks before 17.
_UNPORTABLE = re.compile(rb"^(\\(un)?restrict |SET transaction_timeout|-- Dumped ).*\n", re.M)


def messages(site, stream):
    async def read():
        found, subject = [], f"$JS.API.STREAM.MSG.GET.{stream}"
        async with await nats.connect(site.instance.nats_url) as client:
            while True:
                request = {"seq": found[-1].position + 1 if found else 1, "next_by_subj": ">"}
                reply = await client.request(subject, json.dumps(request).encode(), 10)
                if not (message := json.loads(reply.data).get("message")):
                    return found
                age = datetime.fromisoformat(message["time"]) - datetime(1970, 1, 1, tzinfo=UTC)
                data, time = b64decode(message.get("data", "")), age // timedelta(microseconds=1)
                found.append(Stored(stream, data, message["subject"], message["seq"], time))

    return asyncio.run(read())


def events(site):
    """The latest on each subject."""
    return list({each.subject: each for each in messages(site, "EVENTS")}.values())


def columns(site):
    def values(place):
        table, column = place.split(".")
        rows = site.sql(f"SELECT DISTINCT {column} FROM arrivals.{table} ORDER BY 1")
        return [row[column].encode() for row in rows]

    found = [Stored(place, data) for place in _COLUMNS for data in values(place)]
    key = Fernet(site.instance.keys[0])
    return found + [Stored("connector.sealed", key.decrypt(e)) for e in values("connector.sealed")]


def outage_claim(site):
    """What a watchdog writes to the access bucket while it cannot reach the database."""

    def claims():
        entries = messages(site, "KV_access")
        return [e for e in entries if e.subject.endswith(".outage.database") and e.data]

    with dead_end() as nowhere, site.running(
        "run", "watchdog", ARRIVALS_OUTAGE_SECONDS="0", ARRIVALS_NATS_URL=site.instance.nats_url,
        ARRIVALS_DATABASE_URL=f"postgresql://arrivals@{nowhere}/postgres",
    ):  # fmt: skip
        return until(claims)


def dump(site):
    """Plain SQL. The leases are left out, since the services that hold them are still running."""
    [programs] = site.sql("SELECT setting FROM pg_config WHERE name = 'BINDIR'")
    command = [
        f"{programs['setting']}/pg_dump", "--no-owner", "--no-privileges", "--rows-per-insert=1000",
        "--exclude-table-data=arrivals.lease", site.instance.database_url,
    ]  # fmt: skip
    return _UNPORTABLE.sub(b"", subprocess.run(command, check=True, capture_output=True).stdout)


def as_json(stored):
    fields = {name: value for name, value in asdict(stored).items() if value and name != "data"}
    try:
        return fields | {"text": stored.data.decode()}
    except UnicodeDecodeError:
        return fields | {"base64": b64encode(stored.data).decode()}
