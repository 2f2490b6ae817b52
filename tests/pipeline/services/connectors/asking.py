"""What a user is told about a connector."""

import json


def state(feed):
    found = feed.site.run("connector", "probe", feed.feed, "--json", status=None)
    assert found.exit_code == (json.loads(found.stdout)["state"] != "ok")
    return json.loads(found.stdout)["state"]


def causes(feed):
    return [each["cause"] for each in feed.do("incidents list")]
