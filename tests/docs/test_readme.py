import json
import re
import sys

from tests.docs.reader import follows


@follows("README.md", "arrivals feed add")
def test_the_first_record_is_sent_and_read_back(site, reader):
    (reader.folder / ".venv").symlink_to(sys.prefix)
    reader.stand_ins["http://127.0.0.1:8470"] = receipt = f"http://127.0.0.1:{site.port}"
    reader.run("activate")
    printed = reader.run("feed add")
    assert f"{receipt}/v1/ingest/me.heart" in printed
    reader.environment["TOKEN"] = re.search(r"^token +(\S+)", printed, re.M)[1]
    delivery = json.loads(reader.run("curl"))["id"]
    site.wait()
    assert [each["id"] for each in site.json("deliveries", "me.heart")] == [delivery]
    assert re.search(r"me\.heart +fresh", reader.run("status"))
    row = json.loads(reader.run("export"))
    assert (row["metric"], row["value"]) == ("heart_rate", 61)
