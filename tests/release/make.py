"""Make a release's fixture by driving that release's own program. It takes a few minutes.

    python -m tests.release.make PATH_TO_ARRIVALS tests/release/VERSION

Run it once for each release, and never change the result: it stands for the homes that users have.
Then add the release's new tags and migrations to the pins in tests/unit/release.
"""

import json
import shutil
import tempfile
from pathlib import Path

import click

from tests.providers import Provider
from tests.release import backlog, capture, history, inputs, reading
from tests.release.program import Program
from tests.release.third_parties import third_parties
from tests.targets import Inbox


def live(site, work, provider, inbox):
    """Returns what the tests need to know of the history."""
    known = {"trimmed_rows": history.trim(site), "erased": history.erase(site)}
    known["pushes"] = history.push(site)
    history.use_the_rest_of_receipt(site)
    known["imports"] = history.import_files(site)
    history.import_against_the_feed(site)
    history.correct(site)
    history.drop_and_pause(site)
    known["grant"] = history.connect(site, provider)
    known["audits"] = history.watch_archives(site)
    known["incident"] = history.open_an_incident(site, inbox)
    known["readers"], known["rotation"] = history.give_out_tokens(site)
    known["workout"] = history.run_a_workout(site, known["readers"]["read"])
    history.fill_edge_buffers(site, work / "edge")
    return known | {"third_parties": inbox.url.removeprefix("http://")}


def results(site, work, known):
    """What the release makes of its own home, once the waiting messages are drained."""
    site.wait()
    found = reading.holdings(site)
    found["payloads"] = {
        each["id"]: site.json("dead-letters", "show", each["id"])["payload"]
        for each in found["letters"]
    }
    found["edge"] = {}
    for buffer in sorted((work / "edge").iterdir()):
        reading.send_buffer(site, buffer, site.tokens[buffer.name], work / "sent")
        found["edge"][buffer.name] = {
            "rows": reading.rows(site, buffer.name),
            "deliveries": reading.deliveries(site, buffer.name),
        }
    return known | found | {"tokens": site.tokens, "waiting_feeds": backlog.FEEDS}


def make(program, work, target):
    site, provider, inbox = Program(program, work / "home"), Provider(), Inbox()
    history.write_files(work / "imports", inputs.IMPORTS)
    history.write_files(work / "archives", inputs.ARCHIVES)
    (target / "home").mkdir(parents=True)
    with third_parties(provider, inbox):
        with site.up():
            known = live(site, work, provider, inbox)
            backlog.build_up(site)
            site.run("backup", work / "backup")
            (target / "home/database.sql").write_bytes(capture.dump(site))
            stored = [*capture.columns(site), *capture.events(site)]
        with site.broker_alone():
            backlog.resume(site)
            stored += [each for name in capture.STREAMS for each in capture.messages(site, name)]
        # Zipped, because git keeps no empty folders and the large bodies are mostly padding.
        shutil.make_archive(target / "home/nats", "zip", site.home / "nats")
        shutil.copyfile(site.home / "instance.json", target / "home/instance.json")
        for name in ("backup", "edge", "archives", "imports"):
            shutil.copytree(work / name, target / name)
        with site.up():
            expected = results(site, work, known)
        with site.broker_alone():
            stored += capture.outage_claim(site)
    for name, value in (("expected", expected), ("stored", list(map(capture.as_json, stored)))):
        (target / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


@click.command(help=__doc__)
@click.argument("program", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("target", type=click.Path(path_type=Path))
def main(program, target):
    if target.exists():
        raise click.UsageError(f"{target} exists, and a release's fixture is never changed")
    # An archive's path is stored, so this one must say nothing of the machine or its user.
    with tempfile.TemporaryDirectory(prefix="arrivals-", dir="/tmp") as work:
        make(program.absolute(), Path(work), Path(work, "fixture"))
        shutil.copytree(Path(work, "fixture"), target)


if __name__ == "__main__":
    main()
