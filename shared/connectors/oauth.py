"""OAuth 2: the authorization code flow with PKCE, and the token endpoint."""

import secrets
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl, urlencode

import httpx
from msgspec import Struct
from msgspec.structs import replace

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.connectors.answers import Answer, at, without_token
from arrivals.shared.connectors.config import Config, OAuth
from arrivals.shared.connectors.transport import Transport
from arrivals.shared.model.states import Reach


class Secrets(Struct, frozen=True, tag="connector.1"):
    """All that is sealed. `given` is the user's file, which may hold secrets anywhere.

    A `refused` refresh token is kept, since the refusal may have been a firewall's or a portal's.
    """

    given: dict[str, Any]
    access_token: str | None = None
    refresh_token: str | None = None
    expires_at: datetime | None = None
    unproven_until: datetime | None = None
    state: str | None = None
    verifier: str | None = None
    refused: bool = False


def configured(given: dict[str, Any], old: Secrets | None) -> Secrets:
    """A file's tokens are spent once rotated, so only new ones, or another app, replace ours."""
    now, before = given.get("oauth", {}), old.given.get("oauth", {}) if old else {}
    tokens = now.get("access_token"), now.get("refresh_token")
    known = None, before.get("access_token"), before.get("refresh_token")
    same_app = before.get("client_id") == now.get("client_id")
    same_provider = old is not None and old.given.get("provider") == given.get("provider")
    if old and same_provider and same_app and all(each in known for each in tokens):
        spent = {name: before[name] for name in before if name.endswith("_token")}
        kept = given | {"oauth": spent | now} if spent else given
        return replace(old, given=kept, refused=False)
    return Secrets(given, *tokens)


def begin(oauth: OAuth | None, held: Secrets) -> tuple[str, Secrets]:
    """Where to send the person, and the secrets to keep until they come back."""
    from authlib.oauth2 import OAuth2Client  # slow to load, and most instances never need it

    if oauth is None or oauth.authorize_url is None:
        raise WrongUse("the connector's configuration has no oauth.authorize_url")
    verifier = secrets.token_urlsafe(48)
    client = OAuth2Client(None, oauth.client_id, scope=oauth.scope, code_challenge_method="S256")
    client.redirect_uri = oauth.redirect_uri
    asked, state = client.create_authorization_url("", code_verifier=verifier)
    url = httpx.URL(oauth.authorize_url).copy_merge_params(oauth.authorize_params)
    return str(url.copy_merge_params(httpx.URL(asked).params)), replace(
        held, state=state, verifier=verifier
    )


async def request_tokens(
    transport: Transport, config: Config, held: Secrets, grant: dict[str, str]
) -> tuple[Answer, Secrets]:
    from authlib.oauth2 import ClientAuth

    oauth = config.oauth
    assert oauth is not None
    method = "client_secret_post" if oauth.client_secret else "none"
    auth = ClientAuth(
        oauth.client_id, oauth.client_secret, None if oauth.client_auth == "basic" else method
    )
    url, headers, form = auth.prepare(
        "POST",
        oauth.token_url,
        {"Accept": "application/json"},
        urlencode(oauth.token_params | grant),
    )
    # Authlib writes the request but does not send it. Its client takes an answer as the RFC has
    # it, while providers wrap their tokens and refuse with a 200.
    request = httpx.Request("POST", url, data=dict(parse_qsl(form, True)), headers=headers)
    answer = await transport.send(config, request, for_tokens=True)
    tokens = at(oauth.token_path or "@", answer.json)
    if answer.meaning is Reach.UNAUTHENTICATED:
        answer.meaning = Reach.REAUTHORIZE
    elif answer.meaning is Reach.RESYNC:
        answer.meaning = Reach.RETIRED
    if answer.meaning is not Reach.OK:
        return answer, held
    if not isinstance(tokens, dict) or not isinstance(tokens.get("access_token"), str):
        return without_token(answer), held
    now, lifetime = transport.clock(), str(tokens.get("expires_in", ""))
    return answer, replace(
        held,
        access_token=tokens["access_token"],
        refresh_token=tokens.get("refresh_token") or held.refresh_token,
        expires_at=now + timedelta(seconds=int(lifetime[:9])) if lifetime.isdigit() else None,
        unproven_until=now + timedelta(minutes=1),
        refused=False,
    )
