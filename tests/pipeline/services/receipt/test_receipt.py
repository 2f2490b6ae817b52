import asyncio
import base64
import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from arrivals.shared.base import limits
from arrivals.shared.broker import connection
from arrivals.shared.broker.access import Access, Reader
from tests.harness import sample, samples


def test_a_token_is_taken_from_any_usual_place(site, feed):
    basic = base64.b64encode(f"phone:{feed.token}".encode()).decode()
    ways = [
        (feed.url, {"Authorization": f"bearer {feed.token}"}),
        (feed.url, {"Authorization": f"Basic {basic}"}),
        (feed.url, {"Authorization": f"Basic {feed.token}:"}),
        (feed.url, {"X-API-Key": feed.token, "Authorization": "Bearer of-a-proxy"}),
        (f"{feed.url}?u=ana&token={feed.token}", {}),
        (f"{feed.url}/{feed.token}", {}),
    ]
    for record, (url, headers) in zip(samples(6), ways, strict=True):
        assert site.http.post(url, json=record, headers=headers).status_code == 202
    assert feed.values() == [0, 1, 2, 3, 4, 5]
    files = [site.output, *(each for each in (site.home / "nats").rglob("*") if each.is_file())]
    assert not [
        each for each in files if each.exists() and feed.token.encode() in each.read_bytes()
    ]


def test_a_token_writes_its_own_feed_and_nothing_else(site, feed):
    other = site.add_feed()
    delivery = feed.send(sample())
    site.wait()
    assert feed.post(sample(), other.url).status_code == 401
    assert feed.post(sample(), feed.url + "x").status_code == 401
    assert feed.post(sample(), feed.url.replace(".data", ".*")).status_code == 401
    assert site.http.post(feed.url, json=sample()).status_code == 401
    url = f"http://127.0.0.1:{site.board_port}/v1/deliveries/{delivery}"
    assert site.http.get(url, headers={"Authorization": f"Bearer {feed.token}"}).status_code == 401
    assert other.rows() == []
    assert len(feed.rows()) == 1


def test_a_read_token_shows_its_persons_deliveries(site, feed):
    def get(person):
        token = site.json("token", "add", "--read", person)["token"]
        return token, site.http.get(url, headers={"Authorization": f"Bearer {token}"})

    delivery = feed.post([*samples(2), samples(1)[0], {"metric": "steps"}], Arrivals_Batch="b 1")
    url = f"http://127.0.0.1:{site.board_port}/v1/deliveries/{delivery.json()['id']}"
    site.wait()
    token, response = get(feed.feed.split(".")[0])
    expected = {"records": 4, "new": 2, "updated": 0, "duplicate": 1, "rejected": 1, "ignored": 0}
    assert response.json().items() >= (expected | {"batch": "b 1", "state": "committed"}).items()
    assert get("someone-else")[1].status_code == 404
    site.run("token", "revoke", token)
    assert site.http.get(url, headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_the_old_token_works_until_the_new_one_is_used(feed):
    old, feed.token = feed.token, feed.do("feed rotate-token")["token"]
    assert feed.post(sample(), Authorization=f"Bearer {old}").status_code == 202
    assert feed.post(sample()).status_code == 202
    assert feed.post(sample(), Authorization=f"Bearer {old}").status_code == 401
    feed.do("feed rotate-token", "--now")
    assert feed.post(sample()).status_code == 401


def test_no_service_remembers_a_token_once_it_is_revoked(site):
    async def revoke_many(js):
        async with connection.connect(site.instance.nats_url) as client:
            service, command = Access(client), Access(js._nc)
            await service.follow()
            for _ in range(40):
                token = await command.add_reader(Reader("ana"))
                assert await service.reader(token)
                assert await command.set_reader(token, None)
                assert await service.reader(token) is None
                assert not await command.set_reader(token, None)

    site.broker(revoke_many)


def test_gzip_is_accepted_and_broken_gzip_is_kept(feed):
    packed = gzip.compress(json.dumps(samples(3)).encode())
    feed.send(packed, Content_Encoding="gzip")
    feed.send(packed[:-9], Content_Encoding="gzip")
    assert feed.values() == [0, 1, 2]
    assert [letter["reason"] for letter in feed.letters()] == ["invalid_gzip"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_large_body_commits_in_chunks(feed, pack):
    records = samples(30_000)
    records[20_000]["value"] = None
    records.append(records[5] | {"value": 1000})
    feed.send(pack(json.dumps(records).encode()))
    [delivery] = feed.deliveries()
    assert (delivery["state"], delivery["new"], delivery["rejected"]) == ("committed", 29_999, 2)
    assert [letter["record"] for letter in feed.letters()] == [20_001, 30_001]
    assert len(feed.rows()) == 29_999


def test_a_body_over_the_limit_is_refused_before_it_is_sent(site, feed):
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as raw:
        raw.sendall(
            f"POST /v1/ingest/{feed.feed} HTTP/1.1\r\nHost: x\r\nX-API-Key: {feed.token}\r\n"
            f"Content-Length: {limits.BODY_BYTES + 1}\r\n\r\n".encode()
        )
        assert raw.recv(100).startswith(b"HTTP/1.1 413")


def test_gzip_that_expands_past_the_limit_is_refused(feed):
    response = feed.post(gzip.compress(bytes(limits.MB)) * 257, Content_Encoding="gzip")
    assert response.status_code == 413
    assert "256 MB" in response.json()["error"]


def test_concurrent_requests_share_messages_and_keep_their_ids(site, feed):
    async def burst():
        async def one(record):
            reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
            body = json.dumps(record)
            await gate.wait()
            writer.write(
                f"POST /v1/ingest/{feed.feed}/{feed.token} HTTP/1.1\r\nHost: x\r\n"
                f"Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            answer = await reader.read()
            writer.close()
            return json.loads(answer.partition(b"\r\n\r\n")[2])["id"]

        gate = asyncio.Barrier(100)
        return await asyncio.gather(*map(one, samples(100)))

    ids = asyncio.run(burst())
    assert sorted(ids) == [each["id"] for each in feed.deliveries()]
    query = "SELECT DISTINCT position FROM delivery WHERE encode(id, 'hex') = ANY($1)"
    assert len(site.sql(query, ids)) < 100


def test_parallel_senders_of_the_same_records_count_each_once(feed):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(feed.send, [samples(200, start) for start in range(0, 800, 50)]))
    assert len(feed.rows()) == 950 == sum(each["new"] for each in feed.deliveries())
    assert feed.status()["new_today"] == 950
