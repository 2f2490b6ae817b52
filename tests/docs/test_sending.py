import json
from datetime import datetime

from tests.docs.reader import follows
from tests.harness import sample

PAGE = "docs/sending.md"


@follows(PAGE, "nats.connect")
def test_publishing_over_nats(reader, feed):
    given = {key: getattr(feed, key) for key in ("nats_url", "inbox_prefix", "subject")}
    body = json.dumps(sample(value=61)).encode()
    reader.python("publish", before=f"import nats\nfeed, body = {given!r}, {body!r}")
    assert feed.values() == [61]


@follows(PAGE, '{"metric":')
def test_the_native_records_are_stored_as_written(reader, feed):
    body = reader.take()
    feed.send(body)
    rows = {row["timestamp_raw"]: row for row in feed.rows()}
    records = [json.loads(line) for line in body.splitlines()]
    assert len(rows) == len(records)
    for record in records:
        row = rows[record.pop("timestamp")]
        if end := record.pop("end", None):
            assert datetime.fromisoformat(row["end_time_utc"]) == datetime.fromisoformat(end)
        assert datetime.fromisoformat(row["event_time_utc"]) == datetime.fromisoformat(
            row["timestamp_raw"]
        )
        assert {key: row[key] for key in record} == record
