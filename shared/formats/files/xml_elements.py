"""Streaming the elements of XML as devices really write it. No entity is ever resolved."""

import re
from collections.abc import Collection, Iterator
from typing import IO, Any

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats.interface import Body, Stream

Element = Any
_ROOT = re.compile(rb"<(?:[\w.-]+:)?(HealthData|gpx|TrainingCenterDatabase)[\s>/]")
_STARTS_AS_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_ENCODING = re.compile(rb"<\?xml[^>]*?encoding=[\"']([\w-]+)")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_PROLOG_BYTES = 256 * limits.KB
_BLOCK_BYTES = 64 * limits.KB


def root_of(body: Body) -> tuple[str, int] | None:
    """The root's name and where it starts, if it is one that we read."""
    found = _ROOT.search(body[:_PROLOG_BYTES]) if _STARTS_AS_XML.match(body) else None
    return (found[1].decode(), found.start()) if found else None


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def elements(
    body: Body, names: Collection[str], whole: IO[bytes] | None = None
) -> Iterator[Element]:
    """Each element of these local names once it is complete, until the next is asked for.

    Reading starts at the root. That leaves out the doctype, which iOS 16 wrote wrongly, and with it
    every entity that a file could declare. With `whole`, the body is only its beginning.
    """
    from lxml import etree

    root, start = root_of(body) or ("", 0)
    declared = _ENCODING.search(body[:start])
    encoding = declared[1].decode() if declared and b"16" not in declared[1] else "utf-8"
    tags = [f"{{*}}{name}" for name in (*names, root)]
    try:
        parser = etree.XMLPullParser(
            ("end",), tag=tags, recover=True, resolve_entities=False, no_network=True,
            encoding=encoding,
        )  # fmt: skip
    except LookupError:
        raise Invalid("invalid_xml", None, f"has the unknown encoding {encoding[:40]}") from None
    stream = whole or Stream(body)
    stream.seek(start)
    while block := stream.read(_BLOCK_BYTES):
        parser.feed(block.translate(None, _CONTROLS))
        for _, element in parser.read_events():
            parent = element.getparent()
            if parent is None:
                return
            yield element
            if element.getparent() is not None:
                parent.remove(element)
    raise Invalid("invalid_xml", None, f"ends before </{root}>, so it was cut short or is damaged")


def leaves(element: Element) -> dict[str, str]:
    """The text of all descendants by lower-case local name, and a `Value` by its parent's."""
    found: dict[str, str] = {}
    for each in element.iterdescendants("{*}*"):
        if each.text and (text := each.text.strip()):
            name = local_name(each).lower()
            found.setdefault(
                local_name(each.getparent()).lower() if name == "value" else name, text
            )
    return found
