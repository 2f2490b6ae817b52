import asyncio
import base64
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from arrivals.shared.connectors import oauth
from arrivals.shared.connectors.answers import Answer
from arrivals.shared.connectors.config import parse_config
from arrivals.shared.model.states import Reach

GRANT = {"grant_type": "refresh_token", "refresh_token": "r+/="}


def configured(**given):
    app = {"token_url": "https://a.example/token", "client_id": "my:id"} | given
    return parse_config({"url": "https://a.example/data", "oauth": app})


@pytest.mark.parametrize(
    ("given", "in_form", "in_header"),
    [
        ({}, {"client_id": "my:id"}, None),
        ({"client_secret": "s&t"}, {"client_id": "my:id", "client_secret": "s&t"}, None),
        ({"token_params": {"client_id": "old", "a": ""}}, {"client_id": "my:id", "a": ""}, None),
        ({"client_secret": "s&t", "client_auth": "basic"}, {}, b"my%3Aid:s%26t"),
    ],
)
def test_a_token_request_names_the_client_once(given, in_form, in_header):
    sent = []

    async def send(config, request, for_tokens):
        sent.append(request)
        return Answer(Reach.UNAVAILABLE)

    transport = SimpleNamespace(send=send)
    asyncio.run(oauth.request_tokens(transport, configured(**given), oauth.Secrets({}), GRANT))
    [request] = sent
    assert sorted(parse_qsl(request.content.decode(), True)) == sorted((GRANT | in_form).items())
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    basic = in_header and "Basic " + base64.b64encode(in_header).decode()
    assert request.headers.get("authorization") == basic


def test_no_setting_can_replace_the_state_of_an_authorization():
    own = {"authorize_url": "https://a.example/go?state=a&x=1", "authorize_params": {"state": "b"}}
    url, held = oauth.begin(configured(**own, scope="a,b c").oauth, oauth.Secrets({}))
    query = parse_qsl(urlsplit(url).query)
    assert [value for name, value in query if name == "state"] == [held.state]
    assert {"x": "1", "scope": "a,b c", "code_challenge_method": "S256"}.items() <= dict(
        query
    ).items()
