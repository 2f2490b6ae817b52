"""Placing a source's timestamps on the time line, by the feed's zone and any repairs."""

from dataclasses import dataclass, field
from datetime import datetime

from arrivals.schemas.log import TimeRepair
from arrivals.shared.base import timestamps
from arrivals.shared.base.errors import Invalid, quoted

# The instants that a timestamp may mean, its own offset in seconds, and the zone that applied.
Placed = tuple[tuple[int, ...], int | None, str | None]


@dataclass(slots=True)
class Clock:
    """`pattern` is for strptime. `ignore_offset` is for sources that label local time as UTC."""

    received: int
    zone: str | None = None
    repairs: tuple[TimeRepair, ...] = field(default=())
    pattern: str | None = None
    ignore_offset: bool = False
    day_first: bool | None = None

    @property
    def is_plain(self) -> bool:
        """Whether a timestamp means just what it says, so that `timestamps.common` may read it."""
        return not (self.repairs or self.pattern or self.ignore_offset)

    def parse(self, raw: object, name: str) -> datetime | int:
        return timestamps.parse(raw, name, self.pattern, self.day_first)

    def repair_for(self, parsed: datetime | int) -> TimeRepair | None:
        """The latest repair that covers this timestamp and has something to work with."""
        if isinstance(parsed, datetime):
            for repair in reversed(self.repairs):
                wall = timestamps.wall_micros(parsed)
                if (
                    (repair.zone is not None or parsed.tzinfo is not None)
                    and (repair.start is None or repair.start <= wall)
                    and (repair.end is None or wall < repair.end)
                ):
                    return repair
        return None

    def place(
        self, parsed: datetime | int, name: str, zone: str | None, repair: TimeRepair | None
    ) -> Placed:
        """Two instants come back only for a repeated hour that nothing here can resolve."""
        if isinstance(parsed, int):
            return (timestamps.plausible(parsed, name),), None, zone
        offset = None if parsed.tzinfo is None else timestamps.offset_seconds(parsed)
        trusted = repair.zone is None if repair else not self.ignore_offset
        if offset is not None and trusted:
            return (timestamps.plausible(timestamps.micros(parsed), name),), offset, zone
        zone = (repair.zone if repair else None) or zone or self.zone
        found = timestamps.find_zone(zone) if zone else None
        if found is None:
            message = "has no offset and the feed has no zone; send one, or use feed set --zone"
            raise Invalid("missing_zone", name, message)
        times = timestamps.in_zone(parsed, found[1])
        if not times:
            message = f"{quoted(str(parsed)[:19])} was skipped when clocks in {zone} went forward"
            raise Invalid("skipped_time", name, message)
        if len(times) == 2:
            if offset is not None and timestamps.micros(parsed) in times:
                times = (timestamps.micros(parsed),)
            elif times[0] <= self.received + timestamps.FUTURE_AFTER < times[1]:
                times = times[:1]  # the second had not happened yet
        timestamps.plausible(times[0], name)
        return times, offset, zone


def ambiguous(name: str, zone: str | None) -> Invalid:
    message = (
        f"falls in the hour that clocks in {zone} showed twice, and the order of records does "
        "not say which; use repair-time --zone with a fixed offset such as +01:00"
    )
    return Invalid("ambiguous_time", name, message)
