"""The routes that docs/reading.md names are in the API's published description."""

import json
import re
from urllib.parse import parse_qsl

from tests.docs.pages import ROOT, prose, spans, table

PAGE = "docs/reading.md"


def shape(path):
    return re.sub(r"\{\w+\}", "{}", path)


def test_each_route_exists():
    paths = json.loads((ROOT / "schemas/openapi.json").read_text())["paths"]
    served = {shape(path): methods["get"] for path, methods in paths.items() if "get" in methods}
    routes = [f"/v1/{route}" for row in table(PAGE, "The API") for route in spans(row[0])]
    for route in routes + re.findall(r"`GET (/v1/\w[^`]*)`", prose(PAGE)):
        path, _, query = route.partition("?")
        assert shape(path) in served
        taken = {each["name"] for each in served[shape(path)].get("parameters", [])}
        assert dict(parse_qsl(query)).keys() <= taken, route
