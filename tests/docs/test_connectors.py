import json
import re
import tomllib

import httpx
import pytest

from tests.docs.reader import follows
from tests.harness import own_port, sample, stamp
from tests.providers import Provider
from tests.targets import serving

PAGE = "docs/connectors.md"


@pytest.fixture
def provider(reader):
    provider = Provider()
    with serving(provider.answer) as provider.url:
        for address in ("https://api.example.com", "https://api.example.com/oauth"):
            reader.stand_ins[address] = provider.url
        yield provider


def write_config(reader, provider, oauth, **overrides):
    """The page's file with its blanks filled in. An `oauth` key that is None is left out."""
    config = tomllib.loads(reader.take("client_id")) | overrides
    blanks = {"client_id": "id", "client_secret": "client-secret"}
    blanks |= {"access_token": provider.access, "refresh_token": provider.refresh}
    filled = {k: blanks[k] if v == "…" else v for k, v in config.pop("oauth").items()}
    config |= {f"oauth.{key}": value for key, value in (filled | oauth).items() if value}
    return reader.write("ring.toml", "".join(f"{k} = {json.dumps(v)}\n" for k, v in config.items()))


@follows(PAGE, "authorize_url", "connector authorize")
def test_a_connector_is_authorized_probed_and_run(site, reader, provider):
    record = sample(value=61)
    provider.data = lambda request: (200, [record])
    callback = f"http://127.0.0.1:{own_port()}/callback"
    oauth = {"redirect_uri": callback, "access_token": None, "refresh_token": None}
    write_config(reader, provider, oauth)
    reader.run("feed add")
    reader.run("connector add")
    site.run("connector", "probe", "ana.ring", status=1)
    with reader.start("connector authorize") as waiting:
        link = re.search(r"http\S+", waiting.stderr.readline())[0]
        assert link.startswith(provider.url)
        assert httpx.get(link, follow_redirects=True).is_success
        assert waiting.wait(60) == 0
    assert re.search(r"state +ok", reader.run("connector probe"))
    assert re.search(r"outcome +ok", reader.run("connector run"))
    assert json.loads(site.run("export", "ana.ring").stdout)["value"] == 61


@follows(PAGE, "authorize_url")
def test_tokens_in_the_file_need_no_authorizing(reader, provider, feed):
    record = sample(value=61)
    provider.data = lambda request: (200, [record])
    config = write_config(reader, provider, {})
    provider.expire()
    feed.do("connector add", "--config", config)
    feed.do("connector run")
    assert (feed.values(), provider.refreshes) == ([61], 1)


@follows(PAGE, "provider =")
def test_a_providers_definition_needs_only_the_client(reader, provider, feed):
    night = {"id": "n", "type": "long_sleep", "total_sleep_duration": 25200}
    night |= {"bedtime_start": stamp(hours=9), "bedtime_end": stamp(hours=1)}
    provider.data = lambda request: (200, {"data": [night], "next_token": None})
    oauth = {"token_url": f"{provider.url}/token", "authorize_url": f"{provider.url}/authorize"}
    feed.do("connector add", "--config", write_config(reader, provider, oauth, url=provider.url))
    link = feed.do("connector authorize", "--no-wait")["url"]
    assert link.startswith(provider.url)
    feed.do("connector authorize", "--redirected", httpx.get(link).headers["location"])
    feed.do("connector run")
    assert [(row["metric"], row["value"]) for row in feed.rows()] == [("sleep", 25200)]
