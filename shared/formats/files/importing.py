"""The `import` format: unpack a file, and parse each member as its content calls for."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats.containers import GZIP, Unpacker, check_depth, in_utf8, is_packed
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.files import (
    apple_health,
)
from arrivals.shared.formats.files.recognising import HEAD_BYTES, Parse, converted, recognise
from arrivals.shared.formats.files.xml_elements import root_of
from arrivals.shared.formats.interface import (
    Body,
    Format,
    Ignored,
    Item,
    Record,
    Rejected,
)

Member = tuple[str, Body, Parse | Invalid]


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
    if is_packed(body):
        check_depth(level)
        if body[:2] == GZIP:
            yield from _members(unpacker, unpacker.gunzip(body), context, level + 1)
        else:
            yield from _zip_members(unpacker, body, context, level)
        return
    plain = in_utf8(body)
    try:
        kind, parser = recognise(plain, context)
    except Invalid as error:
        yield "", plain, error
    else:
        yield kind, plain, parser


def members(body: Body, context: Context) -> Iterator[Member]:
    """Each file inside, with its kind and parser, or the reason that it has none."""
    return _members(Unpacker(), body, context, 0)


def parse(body: Body, context: Context) -> Iterator[Item]:
    """Records are numbered on from one member to the next. One member's failure is its own."""
    base, any_read, unknown = 0, False, None
    context.clock.zone = context.hints.get("zone") or context.clock.zone
    for _, plain, parser in members(body, context):
        if isinstance(parser, Invalid):
            unknown = parser
            yield Ignored(base, "other_file")
            base += 1
            continue
        any_read, last = True, -1
        own = context.apart()
        try:
            for item in parser(plain, own):
                last = item.record
                if own.undecided and last in own.undecided:
                    context.undecided[base + last] = own.undecided.pop(last)
                item.record += base
                yield item
        except Exception as error:
            last += 1
            rejected = Rejected.because(base + last, error)
            rejected.text = plain[-limits.KB :]
            yield rejected
        base += last + 1
    if unknown and not any_read:
        raise unknown


IMPORT = Format("import", 2, parse, numbers_conflicts=True)
