import asyncio
import json
from contextlib import asynccontextmanager

import nats
import pytest

from tests.harness import sample, samples


@asynccontextmanager
async def collector(feed, errors=None, **options):
    async def note(error):
        if errors is not None:
            errors.put_nowait(str(error))

    client = await nats.connect(
        feed.nats_url,
        inbox_prefix=feed.inbox_prefix,
        error_cb=note,
        allow_reconnect=False,
        **options,
    )
    try:
        yield client
    finally:
        await client.close()


def publish(feed, body, headers=None):
    async def once():
        async with collector(feed) as client:
            data = json.dumps(body).encode()
            return await client.jetstream().publish(feed.subject, data, headers=headers)

    return asyncio.run(once())


def test_http_and_nats_give_the_same_rows(site):
    records = [
        *samples(3),
        sample("2026-04-12T07:31:00+09:00", None, "location", lat=35.68, lon=139.77),
        sample("2026-04-11T23:10:00+09:00", 7.5, "sleep", unit="h", source_record_id="n-41"),
    ]
    by_http, by_nats = site.add_feed(), site.add_feed()
    by_http.send(records)
    publish(by_nats, records, {"Arrivals-Batch": "direct"})
    own = ("id", "feed", "received_at", "validated_at", "committed_at")
    first, second = (
        [{k: v for k, v in row.items() if k not in own} for row in each.rows()]
        for each in (by_http, by_nats)
    )
    assert first == second
    assert len(first) == 5
    assert by_nats.do("replay", "--batch", "direct")["deliveries"] == 1
    assert by_nats.do("replay")["missing"] == 0


def test_two_feeds_may_use_one_message_id_a_second_apart(site):
    first, second = site.add_feed(), site.add_feed()
    publish(first, sample(), {"Nats-Msg-Id": "1"})
    asyncio.run(asyncio.sleep(1))  # the broker's own clock decides this
    assert not publish(second, sample(), {"Nats-Msg-Id": "1"}).duplicate
    assert len(first.rows()) == len(second.rows()) == 1


def test_a_collector_can_do_nothing_but_publish_its_feed(site, feed):
    other = site.add_feed()
    forbidden = [other.subject, f"arrivals.log.correction.{feed.feed}", "$JS.API.STREAM.INFO.LOG"]

    async def attempt():
        errors = asyncio.Queue()
        async with collector(feed, errors) as client:
            for subject in forbidden:
                await client.publish(subject, json.dumps(sample()).encode())
                assert "permissions violation" in await errors.get()
            for subject in ("arrivals.>", "_INBOX.>"):
                await client.subscribe(subject)
                assert "permissions violation" in await errors.get()
            # The acknowledgement must not be stored under the subject it is asked to go to.
            await client.publish(feed.subject, b"[]", reply=other.subject)
            await client.jetstream().publish(feed.subject, b"[]")

    asyncio.run(attempt())
    assert len(feed.deliveries()) == 2
    assert other.deliveries() == []


def test_no_header_can_forge_a_delivery_or_block_validation(site, feed):
    blocks = [
        b"NATS/1.0\r\nStatus: 404\r\n\r\n",
        b"NATS/1.0 408 Request Timeout\r\n\r\n",
        b"junk",
        b"NATS/1.0\r\nNats-Time-Stamp: 2001-01-01T00:00:00Z\r\nArrivals-Batch: \xff\x00\r\n\r\n",
    ]

    async def attempt():
        async with collector(feed) as client:
            for block, record in zip(blocks, samples(4), strict=True):
                message = block + json.dumps(record).encode()
                head = f"HPUB {feed.subject} {len(block)} {len(message)}\r\n".encode()
                await client._send_command(head + message + b"\r\n")
            await client.jetstream().publish(feed.subject, b"[]")

    asyncio.run(attempt())
    assert feed.values() == [0, 1, 2, 3]
    assert all(row["received_at"] > "2026" for row in feed.rows())


def test_revoking_a_token_ends_its_connections(feed):
    async def attempt():
        closed = asyncio.Event()

        async def on_close():
            closed.set()

        async with collector(feed, closed_cb=on_close):
            revoking = feed.site.spawn("feed", "rotate-token", feed.feed, "--now")
            await closed.wait()
            assert await asyncio.to_thread(revoking.wait) == 0
        with pytest.raises(nats.errors.Error, match="Authorization"):
            async with collector(feed):
                pass

    asyncio.run(attempt())


@pytest.mark.parametrize("way", ["http", "nats"])
def test_the_first_use_of_a_new_token_ends_the_old_ones_connections(site, feed, way):
    async def rotate():
        async with collector(feed) as old:
            await old.jetstream().publish(feed.subject, json.dumps(sample(value=1)).encode())
            made = await asyncio.to_thread(feed.do, "feed rotate-token")
            await old.jetstream().publish(feed.subject, json.dumps(sample(value=2)).encode())
            feed.token, feed.nats_url = made["token"], made["nats_url"]
            use = feed.send if way == "http" else lambda body: publish(feed, body)
            await asyncio.to_thread(use, sample(value=3))
            with pytest.raises(nats.errors.Error):
                await old.jetstream().publish(feed.subject, json.dumps(sample(value=4)).encode())

    asyncio.run(rotate())
    assert feed.values() == [1, 2, 3]
