"""The nats-server configuration that the promises depend on."""

import hashlib
import json
from collections.abc import Iterable

import nkeys

from arrivals.shared.base import limits
from arrivals.shared.broker import subjects

USER = "arrivals"
COLLECTORS = "COLLECTORS"

# Collectors get an account of their own. In ours, one could name another feed's subject as its
# reply address, and the broker would store its own acknowledgement there.
_TEMPLATE = """\
listen: {listen}
max_payload: {max_payload}
max_pending: 256MB
write_deadline: "30s"
jetstream {{
  store_dir: {store}
  sync_interval: always
  # The default goes by the free space at start, and keeps a nearly full disk from starting.
  max_file_store: 1000TB
}}
system_account: SYS
accounts {{
  SYS {{
    exports: [
      {{service: "$SYS.REQ.SERVER.PING.JSZ", response_type: stream, accounts: [{account}]}}
      {{service: "$SYS.REQ.SERVER.PING.CONNZ", response_type: stream, accounts: [{account}]}}
      {{service: "$SYS.REQ.SERVER.PING.HEALTHZ", response_type: stream, accounts: [{account}]}}
      {{service: "$SYS.REQ.SERVER.*.KICK", accounts: [{account}]}}
    ]
  }}
  {account} {{
    jetstream: enabled
    users: [{{user: {user}, password: {password}}}]
    exports: [{{service: "{direct}*.*", accounts: [{collectors}]}}]
    imports: [
      {{service: {{account: SYS, subject: "$SYS.REQ.SERVER.PING.JSZ"}}, to: "{jsz}"}}
      {{service: {{account: SYS, subject: "$SYS.REQ.SERVER.PING.CONNZ"}}, to: "{connz}"}}
      {{service: {{account: SYS, subject: "$SYS.REQ.SERVER.PING.HEALTHZ"}}, to: "{healthz}"}}
      {{service: {{account: SYS, subject: "$SYS.REQ.SERVER.*.KICK"}}, to: "{kick}*"}}
    ]
  }}
  {collectors} {{
    imports: [{{service: {{account: {account}, subject: "{direct}*.*"}}}}]
  }}
}}
authorization {{
  timeout: 5
  auth_callout {{issuer: {issuer}, account: {account}, auth_users: [{user}]}}
}}
"""


def issuer_key(password: str) -> nkeys.KeyPair:
    """The key that admits collectors. Whoever has the password can already do anything."""
    # The public key is sent to no collector, but stretching keeps it from exposing a weak password.
    seed = hashlib.scrypt(password.encode(), salt=b"arrivals callout", n=2**12, r=8, p=1, dklen=32)
    return nkeys.from_seed(nkeys.encode_seed(seed, nkeys.PREFIX_BYTE_ACCOUNT))


def cluster(*, name: str, listen: str, peers: Iterable[str], password: str) -> str:
    """More lines for one node of several. `peers` are the nodes' route addresses."""
    secret = hashlib.sha256(b"route " + issuer_key(password).seed).hexdigest()
    routes = json.dumps([f"nats://{USER}:{secret}@{peer}" for peer in peers])
    return (
        f"server_name: {json.dumps(name)}\ncluster {{\n  name: arrivals\n"
        f"  listen: {json.dumps(listen)}\n  routes: {routes}\n"
        f'  authorization {{user: {USER}, password: "{secret}"}}\n}}\n'
    )


def tls(certificate: str, key: str) -> str:
    """Clients may begin with the handshake, or wait for the server's greeting first."""
    files = f"cert_file: {json.dumps(certificate)}, key_file: {json.dumps(key)}"
    return f'tls {{{files}, handshake_first: "auto"}}\n'


def render(*, listen: str, store: str, password: str) -> str:
    return _TEMPLATE.format(
        listen=json.dumps(listen),
        store=json.dumps(store, ensure_ascii=False),
        max_payload=limits.MESSAGE_BYTES,
        account=subjects.ACCOUNT,
        user=USER,
        password=json.dumps(password, ensure_ascii=False),
        issuer=issuer_key(password).public_key.decode(),
        collectors=COLLECTORS,
        direct=subjects.DIRECT,
        jsz=subjects.SERVER_JETSTREAM,
        connz=subjects.SERVER_CONNECTIONS,
        healthz=subjects.SERVER_HEALTH,
        kick=subjects.SERVER_KICK,
    )
