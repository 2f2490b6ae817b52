import re

import asyncpg
import pytest

from tests.harness import sample


@pytest.fixture
def reader(site):
    return site.json("sql")["database_url"]


def test_the_url_for_dashboards_reads_both_views(site, feed, reader):
    feed.send(sample(value=61))
    site.wait()
    query = "SELECT value, state FROM public.observations JOIN public.feed_status USING (feed) WHERE feed = $1"
    assert site.sql(query, feed.feed, url=reader) == [{"value": 61, "state": "fresh"}]
    assert site.json("sql", "--admin")["database_url"] == site.instance.database_url
    assert site.instance.database_password not in reader


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM arrivals.observation",
        "SELECT * FROM arrivals.route",
        "SELECT * FROM arrivals.broker_copy",
        "SELECT * FROM pg_authid",
        "DROP VIEW public.observations",
        "CREATE TABLE public.mine (n int)",
        "CREATE TEMP TABLE mine (n int)",
        "SELECT lo_create(0)",
        "SELECT pg_read_file('PG_VERSION')",
        "SET ROLE arrivals",
    ],
)
def test_it_can_do_nothing_else_even_in_a_writing_transaction(site, reader, statement):
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        site.sql(statement, url=reader + "?default_transaction_read_only=off")


def test_no_credential_reaches_a_journal(site, feed):
    feed.post(sample(), Authorization="Bearer " + feed.token + "x")
    instance = site.instance
    said = "".join(e.read_text() for e in (site.output, *(site.home / "logs").iterdir()))
    assert "arrivals login" in said and not re.search("arv_|/login/", said)
    for secret in (instance.nats_password, instance.database_password, *instance.keys):
        assert secret not in said
