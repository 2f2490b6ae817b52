"""What a release wrote decodes with today's types to the same values, and encodes as it was."""

import re

import msgspec
import pytest

from tests.release.fixture import RELEASES
from tests.unit.release.documents import Document, documents, released_tags
from tests.unit.release.finding import tagged, tags, with_fields

# A new tag goes here, until a release's fixture holds it.
UNRELEASED = {
    "replay.2",
    "canary.1",
    "clock_step.1",
    "deferred.1",
    "catch_up.1",
    "mark.1",
    "connector_copy.1",
    "archive_copy.1",
    "trimmed.1",
}

# An array has no keys, so two fields that changed places would still encode to the same bytes.
# These are the released orders, by tag or by the field that holds the array.
ORDERS = {
    "bundle.1": "deliveries",
    "deliveries": "id feed body objects batch backfill declared hints trace",
    "work.1": "chunks settings",
    "chunks": "delivery feed position batch backfill declared size sha256 parser_version validated_at number last observations extent letters ignored note trace",
    "extent": "first last days metrics has_ids",
    "letters": "id reason detail record field count shape position",
    "observations": "metric time raw offset value record variant zone source_id updated_at detail",
    "detail": "end lat lon sequence workout origin attributes deleted bucket sent_unit unconverted",
    "large_delivery.1": "position delivery",
    "corrections_due.1": "feed",
}
UNTAGGED = {
    "correction.report": ("withdrawn", "disagreements", "examples"),
    "feed.watch": ("cadence", "quiet", "pauses"),
    "workout.figures": ("pace", "heart_rate_drift"),
    "workout.trace": ("series", "route"),
}
each_release = pytest.mark.parametrize("release", RELEASES, ids=str)


def assert_holds(value, plain, name):
    """`value` is today's reading, and `plain` the same bytes read with no type."""
    if isinstance(value, msgspec.Struct):
        if isinstance(plain, list):
            fields = plain[1:] if value.__struct_config__.tag else plain
            order = ORDERS[name].split()
            assert len(fields) <= len(order), f"add the release's new fields to ORDERS[{name!r}]"
            plain = dict(zip(order, fields, strict=False))
        else:
            assert plain.pop("type", None) == value.__struct_config__.tag
        for field, held in plain.items():
            assert_holds(getattr(value, field), held, field)
    elif isinstance(value, set):
        assert value == set(plain), name
    elif isinstance(value, list | tuple):
        for pair in zip(value, plain, strict=True):
            assert_holds(*pair, name)
    elif isinstance(value, dict):
        assert value.keys() == plain.keys(), name
        for key in plain:
            assert_holds(value[key], plain[key], name)
    else:
        assert plain in (value, msgspec.to_builtins(value)), name


def with_sets_as_stored(value, plain):
    """A set's order differs from one process to the next."""
    if isinstance(value, set):
        return plain
    if isinstance(value, list):
        return [with_sets_as_stored(*pair) for pair in zip(value, plain, strict=True)]
    if isinstance(value, msgspec.Struct) and isinstance(plain, list):
        held = zip(
            value.__struct_fields__, plain[bool(value.__struct_config__.tag) :], strict=False
        )
        fields = {name: with_sets_as_stored(getattr(value, name), each) for name, each in held}
        return msgspec.structs.replace(value, **fields)
    return value


def assert_pinned(document, kind, name):
    value = document.codec.decode(document.data, type=kind)
    assert_holds(value, document.plain, name)
    # 0.1.0 wrote some default graces as integers, and read them back as floats.
    stored = re.sub(rb'("grace":\d+),', rb"\1.0,", document.data)
    assert document.codec.encode(with_sets_as_stored(value, document.plain)) == stored


@pytest.mark.parametrize(
    ("release", "tag"),
    [(each, tag) for each in RELEASES for tag in sorted({e.tag for e in documents(each)} - {None})],
    ids=str,
)
def test_a_tagged_message(release, tag):
    for document in documents(release):
        if document.tag == tag:
            assert_pinned(document, tagged(tag), tag)


@each_release
@pytest.mark.parametrize("column", UNTAGGED)
def test_a_column_of_json(release, column):
    assert release.stored(column)
    for each in release.stored(column):
        assert_pinned(Document(each.data), with_fields(*UNTAGGED[column]), column)


@each_release
def test_the_observations_inside_a_chunk(release):
    kind = list[with_fields("variant", "raw", "source_id", "detail")]
    work = [each.data for each in documents(release) if each.tag == "work.1"]
    chunks = [
        c for each in work for c in msgspec.msgpack.decode(each, type=tagged("work.1")).chunks
    ]
    assert chunks
    for chunk in chunks:
        assert_pinned(Document(chunk.observations), kind, "observations")


def test_every_tag_is_pinned_or_listed_as_unreleased():
    assert tags() - released_tags() == UNRELEASED


def test_every_released_tag_still_has_a_type():
    assert released_tags() <= tags()
