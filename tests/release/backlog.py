"""Leaving messages of every kind waiting, by pausing the broker's consumers one after another."""

import json

from tests.harness import sample, until
from tests.release import capture, history, inputs
from tests.release.inputs import at, beats

FEEDS = ["wes.watch", "wes.health", "wes.replayed"]
_CONSUMERS = {
    "corrections": "BULK",
    "commit": "VALID",
    "bulk-commit": "BULK",
    "bulk-validation": "BULK",
    "validation": "LOG",
}


def _pause(site, name):
    def idle():
        info = site.broker(lambda js: js.consumer_info(_CONSUMERS[name], name))
        return not (info.num_pending or info.num_ack_pending)

    until(idle)
    site.broker(lambda js: js.pause_consumer(_CONSUMERS[name], name, "2200-01-01T00:00:00Z"))


def _until_bulk_holds(site, tag):
    until(lambda: any(tag in each.data for each in capture.messages(site, "BULK")))


def build_up(site):
    watch = site.add("wes.watch")
    site.add("wes.health", "--format", "health-auto-export")
    site.add("wes.replayed", "--mapping", "imports/good.toml")
    site.send("wes.watch", [*inputs.every_identity(1), sample(at(9), source_record_id="gone")])
    site.send("wes.replayed", {"when": at(0), "bpm": 60, "pulse": 80})
    site.run("feed", "set", "wes.replayed", "--mapping", "imports/renamed.toml")
    site.wait()

    _pause(site, "corrections")
    with site.running("replay", "wes.replayed"):
        _until_bulk_holds(site, b"corrections_due")

    _pause(site, "commit")
    _pause(site, "bulk-commit")
    site.run("metric", "add", "nap", "--unit", "s", "--kind", "event")
    site.run("feed", "set", "wes.watch", "--zone", "Europe/Lisbon")
    headers = {"Arrivals-Batch": "waiting", "Arrivals-Declared-New": "9"}
    site.send("wes.watch", inputs.every_identity(3), headers=headers)
    site.send("wes.watch", [{"source_record_id": "gone", "deleted": True}, sample(at(8), None)])
    site.send("wes.watch", content="not JSON")
    site.send("wes.health", inputs.health_auto_export(3), headers=inputs.HOURLY)
    history.publish(watch, json.dumps(beats(10)))
    site.send("wes.watch", content=inputs.large(beats(11)))
    _until_bulk_holds(site, b"work")

    _pause(site, "bulk-validation")
    site.send("wes.watch", content=inputs.large(beats(12)))
    _until_bulk_holds(site, b"large_delivery")

    _pause(site, "validation")
    site.send("wes.watch", sample("2024-06-01T12:00:00"))
    history.publish(watch, json.dumps(beats(13)))


def resume(site):
    """With no service running, this leaves the consumers as a plain stop would."""
    for name, stream in _CONSUMERS.items():
        site.broker(lambda js, name=name, stream=stream: js.resume_consumer(stream, name))
