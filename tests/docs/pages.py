"""Reading the Markdown pages: fenced blocks, their commands, inline code and tables."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
USER_PAGES = [
    "README.md",
    *sorted(f"docs/{each.name}" for each in ROOT.glob("docs/*.md") if each.stem != "architecture"),
]
_FENCED = re.compile(r"^ *(`{3,}|~{3,}) *(\w*)[^\n]*\n(.*?)^ *\1 *$", re.M | re.S)
_COMMAND = re.compile(r"^.*<<'?(\w+)'?\n(?:.*\n)*?\1$|^(?:.*\\\n)*.+", re.M)
_PROMPT = re.compile(r"\w*[$#] ")


class Block(str):
    """The text of a fenced block, which knows its language."""

    def __new__(cls, text, language):
        block = super().__new__(cls, textwrap.dedent(text))
        block.language = language
        return block

    @property
    def steps(self):
        """Each command of a shell block, without its prompt. Any other block is one step."""
        if self.language not in ("sh", "console"):
            return [self]
        found = [each[0] for each in _COMMAND.finditer(self)]
        if self.language == "sh":
            return [each for each in found if not each.startswith("#")]
        assert all(map(_PROMPT.match, found)), f"show output in a text block:\n{self}"
        return [_PROMPT.sub("", each, count=1) for each in found]


def blocks(page, language=None):
    """`page` is a path from the repository's root."""
    found = _FENCED.findall((ROOT / page).read_text())
    return [Block(text, named) for _, named, text in found if language in (None, named)]


def prose(page, heading=None):
    """A page without its fenced blocks, or one section of it."""
    text = _FENCED.sub("", (ROOT / page).read_text())
    if heading is None:
        return text
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^#+ |\Z)", text, re.M | re.S)
    assert section, f"{page} has no section {heading!r}"
    return section[1]


def spans(text):
    return [" ".join(each.split()) for each in re.findall(r"`([^`]+)`", text)]


def table(page, heading):
    """The rows of a section's table, as lists of cells."""
    lines = [line for line in prose(page, heading).splitlines() if line.startswith("|")]
    assert len(lines) > 2, f"{page} has no table under {heading!r}"
    return [line.strip("| ").split(" | ") for line in lines[2:]]
