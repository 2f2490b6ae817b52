"""No fenced block in the user docs goes untested by accident."""

import re
from importlib import import_module

import pytest

from tests.docs.not_run import NOT_RUN, is_excused
from tests.docs.pages import ROOT, USER_PAGES, blocks, prose
from tests.docs.reader import claimed


def followed(page):
    modules = [
        import_module(f"tests.docs.{each.stem}") for each in ROOT.glob("tests/docs/test_*.py")
    ]
    claims = [
        test.follows
        for module in modules
        for name, test in vars(module).items()
        if name.startswith("test_") and hasattr(test, "follows")
    ]
    return [
        block for named, contents in claims if named == page for block in claimed(page, contents)
    ]


@pytest.mark.parametrize("page", USER_PAGES)
def test_each_block_is_followed_by_a_test_or_excused(page):
    assert not re.search("```|~~~", prose(page)), "a fence is not closed"
    tested = followed(page)
    left = [
        step
        for block in blocks(page)
        if block not in tested
        for step in block.steps
        if not is_excused(page, step)
    ]
    assert not left, "give these a test with @follows in tests/docs, or a reason in not_run.py"


@pytest.mark.parametrize("page", NOT_RUN)
def test_each_excuse_is_still_needed(page):
    steps = [step for block in blocks(page) for step in block.steps]
    excuses = [each for beginnings in NOT_RUN[page] for each in beginnings]
    assert [each for each in excuses if not any(step.startswith(each) for step in steps)] == []
