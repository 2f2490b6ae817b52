"""Positions that a receiver reports before it knows where or when it is."""

import pytest

from tests.exports import iso
from tests.unit.parsing import read, reasons, times, values


def test_overland_without_a_fix_gives_no_location():
    about = {"timestamp": iso(0), "horizontal_accuracy": -1}
    part = read(
        {"locations": [{"geometry": {"coordinates": [0, 0]}, "properties": about}]}, "overland"
    )
    assert (part.observations, len(part.ignored)) == ([], 1)


@pytest.mark.parametrize("at", range(3))
def test_a_point_1024_weeks_early_is_no_part_of_its_workout(at):
    moments = [iso(0), iso(10)]
    moments.insert(at, iso(-1024 * 7 * 86400))
    points = "".join(f'<trkpt lat="1" lon="2"><time>{each}</time></trkpt>' for each in moments)
    part = read(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>", "import")
    assert reasons(part) == [(at, "implausible_time", "time")]
    assert (times(part)[-1], values(part)[-1]) == (iso(0), 10)
