"""From the bytes of an export to its manifest."""

import hashlib
import re
from pathlib import Path

from arrivals.schemas.archives import Layout, Manifest
from arrivals.services.backup_audit import csv_reader, record_readers, vendor_reader
from arrivals.services.backup_audit.summary import Summary
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import Body, json_records
from arrivals.shared.formats.containers import Unpacker, is_packed, mapped

_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<!--.{0,2000}?-->\s*)*<(?:!doctype html|html|head|body|form)",
    re.I | re.S,
)
_BLANK = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
_NOT_DATA = re.compile(
    r"(?:^|/)(?:readme|licen[cs]e|manifest|metadata)[^/]*$|\.(?:pdf|md|html?|png|jpe?g)$", re.I
)


def describe(paths: list[Path], layout: Layout, manifest: Manifest) -> None:
    """Fill in the manifest as far as the files can be read, and raise `Invalid` there."""
    digest, manifest.byte_count = hashlib.sha256(), 0
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(limits.MB):
                digest.update(block)
                manifest.byte_count += len(block)
    manifest.sha256 = digest.hexdigest()
    summary, unpacker = Summary(layout), Unpacker()
    for path in paths:
        with path.open("rb") as file:
            body = mapped(file)
        if vendor_reader.summarise(body, summary, now=manifest.downloaded_at):
            continue
        for name, plain in unpacker.files(body):
            if not _NOT_DATA.search(name):
                journal = None if is_packed(body) else path.with_name(path.name + "-wal")
                try:
                    _summarise(plain, summary, journal)
                except Invalid as error:
                    error.field = f"{name!a}: {error.field or ''}".strip() if name else error.field
                    raise
    summary.fill(manifest)


def _summarise(body: Body, summary: Summary, journal: Path | None) -> None:
    if _BLANK.fullmatch(body):
        return
    if _PAGE.match(body):
        raise Invalid("web_page", None, "is a web page, perhaps a login page, and not an export")
    if body[:16] == record_readers.SQLITE:
        record_readers.summarise_sqlite(body, summary, journal)
    elif json_records.looks_like_json(body):
        record_readers.summarise_json(body, summary)
    else:
        csv_reader.summarise(body, summary)
