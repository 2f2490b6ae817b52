"""The `import` format: unpack a file, and parse each member as its content calls for."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

from msgspec.structs import replace

from arrivals.schemas.work import Observation
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats.containers import GZIP, Unpacker, check_depth, in_utf8, is_packed
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.files import apple_health
from arrivals.shared.formats.files.recognising import HEAD_BYTES, Parse, converted, recognise
from arrivals.shared.formats.files.xml_elements import root_of
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Record, Rejected

Member = tuple[str, Body, Parse | Invalid]
# With more, a layer has found the records, and only rejects them.
_FEW_RECORDS = 1000


def _apple_zip(
    unpacker: Unpacker,
    archive: ZipFile,
    export: ZipInfo,
    inside: list[ZipInfo],
    used: set[ZipInfo],
    head: Body,
    context: Context,
) -> Iterator[Record]:
    """The export can be gigabytes, so it is read from the zip and never written out."""
    own_last = sorted(inside, key=lambda each: _is_beside([export], each, apple_health.is_route))
    routes = {PurePosixPath(each.filename).name: each for each in own_last}

    def route(name: str) -> Body | None:
        if name not in routes:
            return None
        used.add(routes[name])
        return unpacker.extract(archive, routes[name])

    with unpacker.checked(archive, export) as whole:
        yield from apple_health.records(head, context, route, whole)


def _is_beside(
    exports: Iterable[ZipInfo], member: ZipInfo, test: Callable[[PurePosixPath], bool]
) -> bool:
    path = PurePosixPath(member.filename)
    folders = (PurePosixPath(each.filename).parent for each in exports)
    return any(each in path.parents and test(path.relative_to(each)) for each in folders)


def _zip_members(unpacker: Unpacker, body: Body, context: Context, level: int) -> Iterator[Member]:
    """Apple's exports come first, since reading one shows which other files are its routes."""
    archive = unpacker.open_zip(body)
    inside = unpacker.members(archive)
    # The export's name is translated, so it is found by its root.
    exports, used = [], set[ZipInfo]()
    for each in (each for each in inside if each.filename.lower().endswith(".xml")):
        head = unpacker.head(archive, each, HEAD_BYTES)
        if (root_of(head) or [""])[0] == "HealthData" and not context.hints.get("mapping"):
            exports.append(each)
            used.add(each)
            records = partial(_apple_zip, unpacker, archive, each, inside, used)
            yield "apple-health", head, converted(records)
    for each in inside:
        if each in used or _is_beside(exports, each, apple_health.is_left_out):
            continue
        if _is_beside(exports, each, apple_health.is_route):
            yield "", b"", Invalid("unknown_format", None, "is the route of no workout")
        else:
            yield from _members(unpacker, unpacker.extract(archive, each), context, level + 1)


def _members(unpacker: Unpacker, body: Body, context: Context, level: int) -> Iterator[Member]:
    if not is_packed(body):
        yield _recognised(in_utf8(body), context)
        return
    check_depth(level)
    if body[:2] == GZIP:
        yield from _members(unpacker, unpacker.gunzip(body), context, level + 1)
    else:
        yield from _zip_members(unpacker, body, context, level)


def _recognised(plain: Body, context: Context) -> Member:
    try:
        kind, parser = recognise(plain, context)
    except Invalid as error:
        return "", plain, error
    return kind, plain, parser


def members(body: Body, context: Context) -> Iterator[Member]:
    """Each file inside, with its kind and parser, or the reason that it has none."""
    return _members(Unpacker(), body, context, 0)


def _items(parser: Parse | Invalid, plain: Body, context: Context) -> Iterator[Item]:
    """One member's items. Its failure is its own, so that the members after it are still read."""
    last, gave = -1, False
    try:
        if isinstance(parser, Invalid):
            raise parser
        for item in parser(plain, context):
            last, gave = item.record, gave or type(item) is Observation
            yield item
    except Exception as error:
        last += 1
        yield (item := replace(Rejected.because(last, error), text=plain[-limits.KB :]))
    # Layers are matched by record number. So a member that this layer makes nothing of takes as
    # many numbers as it has in the others, or a replay would match only its first records.
    if not gave and 0 <= last < _FEW_RECORDS:
        for items in zip_longest(*_in_other_layers(plain, context)):
            while last < max(each.record for each in items if each is not None):
                yield replace(item, record=(last := last + 1))


def _in_other_layers(plain: Body, context: Context) -> list[Iterator[Item]]:
    found = [(_recognised(plain, other)[2], other.apart()) for other in context.other_layers]
    return [_items(each, plain, other) for each, other in found if not isinstance(each, Invalid)]


def parse(body: Body, context: Context) -> Iterator[Item]:
    """Records are numbered on from one member to the next."""
    base, any_read, unknown = 0, False, None
    context.clock.zone = context.hints.get("zone") or context.clock.zone
    for _, plain, parser in members(body, context):
        if isinstance(parser, Invalid) and not _in_other_layers(plain, context):
            unknown = parser
            yield Ignored(base, "other_file")
            base += 1
            continue
        any_read, last, own = True, -1, context.apart()
        for item in _items(parser, plain, own):
            last = item.record
            if own.undecided and last in own.undecided:
                context.undecided[base + last] = own.undecided.pop(last)
            item.record += base
            yield item
        base += last + 1
    if unknown and not any_read:
        raise unknown


IMPORT = Format("import", 2, parse, numbers_conflicts=True)
