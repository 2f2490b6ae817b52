import json
from contextlib import suppress

import httpx
import pytest

from tests.docs.reader import follows
from tests.harness import own_port, sample, until

PAGE = "docs/edge.md"


@pytest.fixture
def scale(site):
    return site.add_feed(name="ana.scale")


@follows(PAGE, "import Collector")
@pytest.mark.parametrize("tunnel_is_up", [True, False])
def test_the_collector_tries_its_endpoints_in_order(site, reader, scale, inbox, tunnel_is_up):
    inbox.broken, receipt = True, f"http://127.0.0.1:{site.port}"
    first, second = (receipt, inbox.url) if tunnel_is_up else (inbox.url, receipt)
    reader.stand_ins |= {"http://10.8.0.1:8470": first, "https://arrivals.example": second}
    reader.python("collector.add", before=f"token = {scale.token!r}")
    assert [(row["metric"], row["value"]) for row in scale.rows()] == [("weight", 70.4)]
    assert bool(inbox.refused) != tunnel_is_up


@follows(PAGE, "--relay")
def test_the_command_takes_lines_files_and_posts(reader, scale):
    port = own_port()
    reader.stand_ins |= {"arv_…": scale.token, "URL": scale.url, "8480": port}
    reader.shell(f"sensor() {{ echo '{json.dumps(sample(value=1))}'; }}")
    reader.run("export ARRIVALS_TOKEN")
    reader.run("sensor |")
    assert scale.values() == [1]

    reader.write("inbox/reading.json", json.dumps(sample(value=2)))
    with reader.start("--watch"):
        until(lambda: scale.values() == [1, 2])
        until((reader.folder / "inbox/taken/reading.json").exists)

    def relayed():
        with suppress(httpx.ConnectError):
            return httpx.post(f"http://127.0.0.1:{port}", json=sample(value=3))

    with reader.start("--relay"):
        assert until(relayed).is_success
        until(lambda: scale.values() == [1, 2, 3])
