"""What an export holds, accumulated in constant memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec
from xxhash import xxh3_128_intdigest

from arrivals.schemas.archives import Layout, Manifest
from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats import columns
from arrivals.shared.formats.context import folded

_encode = msgspec.msgpack.Encoder().encode
_MOST_DISTINCT = 500_000


@dataclass(slots=True)
class Summary:
    """A digest is the sum of the records' hashes: blind to order, but not to repeats."""

    layout: Layout
    count: int = 0
    newest: int | None = None
    generated_at: datetime | None = None
    time_column: str | None = None
    id_column: str | None = None
    assumed_zone: str | None = None
    _content: int = 0
    _identities: int = 0
    _distinct: set[int] | None = field(default_factory=set)

    def choose_columns(self, sample: dict[str, str]) -> str | None:
        """From a value of each column. Returns the one with the time of day, if that is apart."""
        given, time, clock = self.layout.time_column, None, None
        if given != columns.NONE and any(sample.values()):
            time, clock = columns.time_columns(sample, "--time-column", given)
        self.time_column, self.id_column = time, columns.id_column(sample, self.layout.id_column)
        return clock

    def leaves_out(self, name: str, value: Any) -> bool:
        """Whether a column is no part of the content. It may say when the export was made."""
        if columns.is_about_the_download(name) and folded(name) != self.time_column:
            self.note_generated(value)
            return True
        return columns.letters(name) in map(columns.letters, self.layout.ignore)

    def add(self, records: Iterable[Any], identities: Iterable[Any]) -> None:
        hashes = list(map(xxh3_128_intdigest, map(_encode, records)))
        self.count += len(hashes)
        self._content += sum(hashes)
        self._identities += sum(map(xxh3_128_intdigest, map(_encode, identities)))
        if self._distinct is not None:
            self._distinct.update(hashes)
            self._distinct = self._distinct if len(self._distinct) <= _MOST_DISTINCT else None

    def add_heading(self, names: Sequence[str]) -> None:
        self._content += xxh3_128_intdigest(_encode(ascii(names)))

    def add_times(self, values: Sequence[Any], day_first: bool | None = None) -> None:
        """Values as `cells` spells them. One that is no time makes the whole file unreadable."""
        try:
            newest = max(values)
            values = [newest] if isinstance(newest, datetime) else values
        except (TypeError, ValueError):
            pass
        for value in set(values) - {None}:
            time = self._instant(value, day_first)
            self.newest = time if self.newest is None else max(time, self.newest)

    def _instant(self, value: Any, day_first: bool | None) -> int:
        if not isinstance(value, datetime):
            if isinstance(value, float) and value.is_integer():
                value = str(int(value))
            try:
                name = self.time_column or "time"
                value = timestamps.parse(value, name, self.layout.time_format, day_first)
            except Invalid as error:
                message = error.message.replace(
                    "give a mapping a time format", "pass --time-format"
                )
                raise Invalid(error.reason, error.field, message) from None
        if isinstance(value, int):
            return timestamps.plausible(value, "time")
        if value.tzinfo is None:
            self.assumed_zone = self.layout.zone or "UTC"
            value = value.replace(tzinfo=timestamps.zone_or_utc(self.layout.zone))
        return timestamps.plausible(timestamps.micros(value), self.time_column or "time")

    def note_generated(self, value: Any) -> None:
        if value is not None and self.generated_at is None:
            try:
                self.generated_at = timestamps.instant(
                    Summary(Layout(zone=self.layout.zone))._instant(value, None)
                )
            except Invalid:
                return

    def fill(self, manifest: Manifest) -> None:
        manifest.record_count = self.count
        manifest.distinct_count = None if self._distinct is None else len(self._distinct)
        manifest.max_event_timestamp = (
            None if self.newest is None else timestamps.instant(self.newest)
        )
        manifest.canonical_digest = f"{self._content % 2**128:032x}"
        manifest.identity_digest = f"{self._identities % 2**128:032x}"
        manifest.export_generated_at = self.generated_at
        manifest.time_column, manifest.id_column = self.time_column, self.id_column
        manifest.assumed_zone = self.assumed_zone
