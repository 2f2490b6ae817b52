"""Every subject in use. Feed names are checked before they get here."""

DIRECT = "arrivals.in."
BUNDLE = "arrivals.log.bundle"
# What an erasure leaves of a bundle. The subject ends in the bundle's first position.
MOVED = BUNDLE + "-"
ERASURE = "arrivals.log.erasure."
TRIM = "arrivals.log.trim.start"
SETTINGS = "arrivals.log.settings."
FEED_SETTINGS = SETTINGS + "feed."
METRIC = SETTINGS + "metric."
CLOCK = SETTINGS + "clock"
CORRECTION = "arrivals.log.correction."
# All of the above but the deliveries.
LOG_EVENTS = "arrivals.log.*.>"
CANARY = "arrivals.log.canary"
VALID = "arrivals.valid"
BULK_PARSE = "arrivals.bulk.parse"
BULK_COMMIT = "arrivals.bulk.commit"
BULK_CORRECT = "arrivals.bulk.correct"
DEAD = "arrivals.dead."
EVENTS = "arrivals.events."
COMMITTED = EVENTS + "committed"
REFUSED = EVENTS + "refused"
ACCESS_CHANGED = "arrivals.access."
RECEIPT_PING = "arrivals.ping.receipt"
HEALTH = "arrivals.ping.health"

ACCOUNT = "ARRIVALS"
# The system account exports these four requests, and nothing else, to ours.
SERVER_JETSTREAM = "arrivals.server.jsz"
SERVER_HEALTH = "arrivals.server.healthz"
SERVER_CONNECTIONS = "arrivals.server.connz"
SERVER_KICK = "arrivals.server.kick."


def inbox_prefix(feed: str) -> str:
    return f"_INBOX.{feed}"
