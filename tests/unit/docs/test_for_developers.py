"""The map of the code and the contributor's guide describe the code as it is."""

import re
import tomllib
from importlib.metadata import EntryPoint

import pytest

from arrivals.services.backup_audit import verdicts
from arrivals.shared.connectors import config
from arrivals.shared.formats import registry
from arrivals.shared.model.states import Cause
from tests.docs.pages import ROOT, blocks, prose, spans, table
from tests.unit.parsing import read, reasons, values

GUIDE, MAP = "CONTRIBUTING.md", "docs/architecture.md"
_PATH = re.compile(r"(?:shared|services|schemas|tests|docs|scripts)/[\w./-]+")


@pytest.mark.parametrize("page", [GUIDE, MAP])
def test_each_path_that_is_named_exists(page):
    named = list(filter(_PATH.fullmatch, spans(prose(page))))
    assert len(named) > 10
    assert [each for each in named if not (ROOT / each).exists()] == []


def test_the_map_has_every_package_with_the_layers_in_their_order():
    rows = [spans(row[0]) for row in table(MAP, "A map of the code") if "`" in row[0]]
    packages = [each.parent.relative_to(ROOT) for each in ROOT.glob("s*/*/__init__.py")]
    assert sorted(sum(rows, [])) == sorted(map(str, packages))  # noqa: RUF017
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    [layers] = [
        e["layers"] for e in contracts["contracts"] if e.get("containers") == ["arrivals.shared"]
    ]
    assert [row for row in rows if row[0].startswith("shared/")] == [
        [f"shared/{name}" for name in layer.split(" | ")] for layer in layers
    ]


def test_the_example_format_parses(monkeypatch):
    [code], names = blocks(GUIDE, "python"), {}
    exec(code, names)
    monkeypatch.setattr("tests.unit.parsing.PULSE", names["PULSE"], raising=False)
    point = EntryPoint("guide-pulse", "tests.unit.parsing:PULSE", "arrivals.formats")
    monkeypatch.setattr(registry, "entry_points", lambda **_: [point])
    part = read("2026-04-12T07:00:00Z 61\n2026-04-12T07:00:05Z fast", "guide-pulse")
    assert (values(part), reasons(part)) == ([61], [(1, "invalid_value", "bpm")])


def test_the_example_connector_is_a_provider(monkeypatch, tmp_path):
    (tmp_path / "scale.toml").write_text(*blocks(GUIDE, "toml"))
    monkeypatch.setattr(config, "_DEFINITIONS", tmp_path)
    monkeypatch.setattr(config, "_definitions", config._definitions.__wrapped__)
    found = config.parse_config({"provider": "scale", "oauth": {"client_id": "id"}})
    page = {"weights": [{"time": "2026-04-12T07:00:00Z", "kg": 70.5, "id": "a"}]}
    assert values(read(page, "mapped", mapping=found.mapping)) == [70.5]


def test_every_cause_is_in_the_runbook():
    listed = {each for row in table("docs/watchdog.md", "Runbook") for each in spans(row[0])}
    of_archives = {each for each in verdicts.Verdict if each not in verdicts.GOOD}
    assert of_archives <= set(spans(prose("docs/archives.md")))
    # What an audit has explained opens no incident.
    assert set(Cause) - listed - of_archives == {Cause.EXPLAINED}
