"""Asking an instance what it holds, in the same way of a release and of today's code."""

import json
import shutil


def post(site, feed, token, headers=None, **request):
    return site.http.post(
        f"http://127.0.0.1:{site.port}/v1/ingest/{feed}",
        headers={"Authorization": f"Bearer {token}", **(headers or {})},
        **request,
    )


def rows(site, feed):
    return [json.loads(line) for line in site.run("export", feed).stdout.splitlines()]


def deliveries(site, feed):
    return site.json("deliveries", feed, "--limit", 10000)[::-1]


def letters(site):
    return sorted(site.json("dead-letters", "list"), key=lambda each: each["id"])


def holdings(site):
    feeds = site.json("feed", "list")
    names = [each["feed"] for each in feeds]
    return {
        "feeds": feeds,
        "rows": {name: rows(site, name) for name in names},
        "deliveries": {name: deliveries(site, name) for name in names},
        "letters": letters(site),
        "metrics": site.json("metric", "list"),
        "routes": site.json("alert", "list"),
        "connectors": site.json("connector", "list"),
        "archives": site.json("archive", "list"),
        "incidents": site.json("incidents", "list"),
    }


def send_buffer(site, buffer, token, scratch):
    """Send a copy of an edge buffer's folder, which is named after its feed."""
    copy = shutil.copytree(buffer, scratch / buffer.name)
    url = f"http://127.0.0.1:{site.port}/v1/ingest/{buffer.name}"
    options = ["--to", url, "--token", token, "--buffer", copy / "buffer.sqlite", "--timeout", 60]
    site.run("edge", *options, stdin="")
    site.wait()
