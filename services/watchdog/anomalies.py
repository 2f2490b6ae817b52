"""What a feed's daily counts and times suggest is worth a look."""

from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from arrivals.shared.base.durations import spoken
from arrivals.shared.base.timestamps import GPS_ROLLOVER, SECOND
from arrivals.shared.model.accounting import Day

BASELINE_DAYS = 28
_FEWEST_DAYS = 7
# One record more or less on a feed that gets a handful a day means nothing.
_FEWEST_RECORDS = 10
_KNOWN_ERRORS = {
    -GPS_ROLLOVER // SECOND: "a GPS week rollover",
    -978_307_200: "a clock that counts from 2001",
    978_307_200: "a 2001 epoch that was added twice",
    365 * 86400: "a wrong year",
    -365 * 86400: "a wrong year",
}


@dataclass(frozen=True, slots=True)
class Volume:
    day: date
    count: int
    usual: float
    spike: bool


def odd_volume(days: list[Day], first_day: date, today: date) -> Volume | None:
    """Judge yesterday, and today if it is already too high. Declared backfill is left out."""
    counts = {each.day: each.new - each.backfilled for each in days}
    for day in (today, today - timedelta(days=1)):
        earlier = (day - timedelta(days=back) for back in range(1, BASELINE_DAYS + 1))
        # The day a feed was added is not a complete one.
        baseline = sorted(counts.get(each, 0) for each in earlier if each > first_day)
        if len(baseline) < _FEWEST_DAYS or not (usual := median(baseline)):
            continue
        count = counts.get(day, 0)
        if count > 3 * usual and count >= _FEWEST_RECORDS:
            return Volume(day, count, usual, spike=True)
        # Weekends may be quiet, so it must also be below what the quiet days bring.
        low = baseline[len(baseline) // 10]
        if day < today and usual >= _FEWEST_RECORDS and count < min(usual / 3, low):
            return Volume(day, count, usual, spike=False)
    return None


def likely_cause(errors: list[float]) -> str | None:
    """From the seconds by which deliveries' newest records were ahead of their receipt."""
    wrong = [each for each in errors if abs(each) > 600]
    if not wrong:
        return None
    typical = median(wrong)
    for error, name in _KNOWN_ERRORS.items():
        if abs(typical - error) < 2 * 86400:
            return name
    # A live sender's newest record is a little behind its clock, never ahead of it.
    whole = round((typical + 120) / 900) * 900
    agreeing = [each for each in wrong if -330 <= each - whole <= 60]
    if 1800 <= abs(whole) <= 26 * 3600 and len(agreeing) >= max(
        0.8 * len(wrong), 1 if whole > 0 else 3
    ):
        way = "ahead" if whole > 0 else "behind"
        if abs(whole) == 86400:
            return f"a wrong date at the sender or here, since times are a day {way}"
        return f"a dropped or wrong UTC offset, since times are {spoken(whole)} {way}"
    return None
