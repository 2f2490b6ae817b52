"""Damaged copies of good files. Set FUZZ_EXAMPLES for a longer run."""

import os

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests import exports
from tests.unit.parsing import read

SPLICES = st.binary(max_size=4) | st.sampled_from(
    [b'"', b"{", b"[", b"]", b"}", b"<", b">", b",", b"\n", b"-", b"null", b"1e999", b"9" * 25, b"\\u0000", b"\\ud800", b"[]", b"{}", b"true"]
)  # fmt: skip
EDITS = st.lists(
    st.tuples(st.integers(0, 4000), st.integers(0, 12), SPLICES), min_size=1, max_size=4
)


@pytest.mark.parametrize("make", exports.FORMATS, ids=lambda make: make.__name__)
@settings(max_examples=int(os.getenv("FUZZ_EXAMPLES", "40")))
@given(EDITS)
@example([(31, 0, b"\x00")])
@example([(0, 0, b",")])
def test_no_damage_crashes_or_hangs_a_parser(make, edits):
    body = bytearray(exports.content(make(3)))
    for place, length, splice in edits:
        body[place % len(body) : place % len(body) + length] = splice
    crashes = [
        each for each in read(bytes(body), "import").rejected if each.reason == "parser_error"
    ]
    assert not crashes, bytes(body)
