"""Debian 12 has Python 3.11.2, which misreads possessive groups. scripts/test-pythons runs these on it."""

import json
import pkgutil
import re
from importlib import import_module
from re import _parser

import pytest

from arrivals import services, shared
from tests.unit.parsing import read, values


def nodes(tree):
    for each in tree:
        if isinstance(each, _parser.SubPattern | list | tuple):
            yield each
            yield from nodes(each)


def has_bare_possessive_group(pattern):
    safe = (_parser.ATOMIC_GROUP, _parser.IN, _parser.LITERAL, _parser.NOT_LITERAL, _parser.ANY)
    repeated = [
        node[1][2]
        for node in nodes(_parser.parse(pattern.pattern, pattern.flags))
        if len(node) == 2 and node[0] is _parser.POSSESSIVE_REPEAT
    ]
    return any(len(each) > 1 or each[0][0] not in safe for each in repeated)


@pytest.mark.parametrize(
    ("pattern", "bare"),
    [("(?:ab?c)*+", True), ("x(y|(?:a|bc){0,3}+)", True), ("(?>ab?c)*+", False), (r"\s++", False)],
)
def test_a_bare_possessive_group_is_told_from_an_atomic_one(pattern, bare):
    assert has_bare_possessive_group(re.compile(pattern)) == bare


def test_no_pattern_of_ours_has_a_bare_possessive_group():
    patterns = {
        f"{module.name}.{name}": each
        for package in (shared, services)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for name, each in vars(import_module(module.name)).items()
        if isinstance(each, re.Pattern)
    }
    assert len(patterns) > 50
    assert [name for name, each in patterns.items() if has_bare_possessive_group(each)] == []


def test_nested_records_are_cut_at_their_edges():
    point = {"date": "2026-04-12 07:30:00 +0200", "qty": 61, "source": 'a "watch" {1}'}
    metric = {"name": "resting_heart_rate", "units": "count/min", "data": [point]}
    assert values(read({"data": {"metrics": [metric]}}, "health-auto-export")) == [61]
    fix = {
        "geometry": {"type": "Point", "coordinates": [13.4, 52.5]},
        "properties": {"timestamp": "2026-04-12T07:30:00Z", "motion": ["walking"]},
    }
    part = read(json.dumps({"locations": [fix]}, indent=1), "overland")
    assert [(each.detail.lat, each.detail.lon) for each in part.observations] == [(52.5, 13.4)]
