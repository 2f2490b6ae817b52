"""An OAuth provider with single-use refresh tokens, as the documented ones behave."""

import base64
import hashlib
import secrets
import threading
from urllib.parse import urlencode


class Provider:
    """`data` answers an authorized request. `wrap` and `refusal` give a provider its own manners."""

    def __init__(self):
        self.issued, self.refreshes, self.requests = [], 0, []
        self.data = lambda request: (200, [])
        self.token_failure, self.rotates = None, True
        self.wrap = lambda tokens: tokens
        self.refusal = lambda: (
            401,
            {"error": "invalid_token"},
            {"WWW-Authenticate": 'Bearer error="invalid_token"'},
        )
        self._lock, self._challenge = threading.Lock(), None
        self.access, self.refresh = self._token(), self._token()

    def _token(self):
        self.issued.append("tok-" + secrets.token_hex(12))
        return self.issued[-1]

    def expire(self):
        self.access = self._token()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if request.path == "/authorize":
                self._challenge = request.query["code_challenge"]
                back = urlencode({"code": "the-code", "state": request.query["state"]})
                return 302, b"", {"Location": f"{request.query['redirect_uri']}?{back}"}
            if request.path == "/token":
                return self.token_failure or self._grant(request.form)
            if request.headers["Authorization"] != f"Bearer {self.access}":
                return self.refusal()
        return self.data(request)

    def _grant(self, form):
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            good = form["refresh_token"] == self.refresh
        else:
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            good = base64.urlsafe_b64encode(digest).rstrip(b"=").decode() == self._challenge
        if form.get("client_secret") != "client-secret":
            return 401, {"error": "invalid_client"}
        if not good:
            self.refresh = None  # presenting a spent token ends the whole grant
            return 400, {"error": "invalid_grant"}
        self.access = self._token()
        tokens = {"access_token": self.access, "expires_in": 3600}
        if self.rotates:
            self.refresh = tokens["refresh_token"] = self._token()
        return 200, self.wrap(tokens)

    def config(self, more="", *, tokens=True):
        held = f'access_token = "{self.access}"\nrefresh_token = "{self.refresh}"' if tokens else ""
        return (
            f'url = "{self.url}/data"\n{more}\n[oauth]\ntoken_url = "{self.url}/token"\n'
            f'authorize_url = "{self.url}/authorize"\nclient_id = "id"\n'
            f'client_secret = "client-secret"\n{held}\n'
        )
