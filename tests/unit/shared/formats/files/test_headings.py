"""Units and offsets in tables that are read without a mapping."""

import pytest

from tests.exports import iso
from tests.unit.parsing import read, reasons, times, values


@pytest.mark.parametrize("more", ["", ",unit"])
def test_a_row_of_weight_needs_its_unit(more):
    rows = "".join(f"{iso(0)},{each}\n" for each in ("Weight,154", "steps,5", "weight,100 lb"))
    part = read(f"timestamp,type,value{more}\n{rows}", "import")
    assert (values(part), reasons(part)) == ([5, 45.359237], [(0, "unknown_unit", "value")])


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("timestamp,utc_offset", "2025-06-01 21:00:00,+09:00", [iso(0)]),
        ("timestamp,tz", "2025-06-01 21:00:00,Asia/Tokyo", [iso(0)]),
        ("timestamp,offset", "2025-06-01 14:00:00,-3", [iso(0)]),
        ("timestamp,utc_offset", "2025-06-01 07:00:00,-300", []),
        ("timestamp,utc_offset", f"{iso(0)},-300", [iso(0)]),
        ("timestamp_utc,utc_offset", "2025-06-01 12:00:00,+09:00", [iso(0)]),
        ("timestamp_utc,timezone", "2025-06-01 12:00:00,Asia/Tokyo", [iso(0)]),
    ],
)
def test_a_column_of_offsets_places_the_time(header, row, expected):
    part = read(f"{header},heart_rate\n{row},60\n", "import", zone="Europe/Berlin")
    assert (times(part), bool(part.rejected)) == (expected, not expected)


def test_a_statistic_in_a_heading_is_not_a_unit():
    header = "Heart Rate [Min] (count/min),Pulse (max),Heart Rate [Avg] (count/min),VO2 Max (ml/(kg·min))"
    part = read(f"Date,{header}\n{iso(0)},50,90,70,40\n", "import")
    assert (values(part), part.rejected) == ([70, 40], [])
