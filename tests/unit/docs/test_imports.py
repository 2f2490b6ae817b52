"""What programs may import from Arrivals."""

import re
from importlib import import_module

import pytest

from tests.docs.pages import USER_PAGES, blocks

PUBLIC = {
    "arrivals.services.edge": {"BufferFull", "Collector"},
    "arrivals.shared.formats": {"Body", "Context", "Format", "Ignored", "Invalid", "Item", "Rejected", "each_record"},
}  # fmt: skip


@pytest.mark.parametrize("path", PUBLIC)
def test_a_public_module_keeps_its_names(path):
    assert PUBLIC[path] - set(dir(import_module(path))) == set()


def test_the_examples_import_only_from_public_modules():
    code = "".join(block for page in USER_PAGES for block in blocks(page, "python"))
    assert set(re.findall(r"(?:from|import) (arrivals[\w.]*)", code)) == set(PUBLIC)
