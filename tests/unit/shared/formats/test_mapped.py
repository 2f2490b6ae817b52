import pytest

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.formats.mapping import parse_mapping
from tests.unit.parsing import read, reasons, times, values

T = "2025-06-13T12:00:00Z"
WEIGHT = '[paths]\ntimestamp = "Date Time"\nvalue = "kg"\n[fixed]\nmetric = "weight"\n'
SEVERAL = """
records = "data.rows"
[paths]
timestamp = "at"
id = "id"
origin = "$.device.name"
deleted = "removed"
[attributes]
quality = "q[0]"
[[metrics]]
name = "heart_rate"
value = ["bpm", "hr.avg"]
[[metrics]]
name = "distance"
value = "km"
unit = "km"
optional = true
"""


def mapped(body, mapping=WEIGHT):
    return read(body, "mapped", mapping=mapping, zone="UTC")


def test_several_metrics_from_nested_records():
    rows = [
        {"at": T, "id": 1, "hr": {"avg": 0}, "km": "1.5", "q": [3]},
        {"at": T, "id": 2, "bpm": None},
        {"at": T, "id": 3, "pulse": 70, "km": 2},
        {"id": 4, "removed": "true"},
        {"at": T, "bpm": 70},
    ]
    part = mapped({"data": {"note": "]", "rows": rows}, "device": {"name": "watch"}}, SEVERAL)
    assert [(each.source_id, each.value) for each in part.observations] == [
        ("1:heart_rate", 0),
        ("1:distance", 1500),
        ("3:distance", 2000),
        ("4:heart_rate", None),
        ("4:distance", None),
    ]
    detail = part.observations[0].detail
    assert (detail.origin, detail.attributes) == ("watch", '{"quality":3}')
    assert reasons(part) == [(2, "missing_field", "bpm or hr.avg"), (4, "missing_field", "id")]
    assert len(part.ignored) == 2
    assert reasons(mapped({"items": rows}, SEVERAL)) == [(0, "missing_field", "data.rows")]


def test_metric_and_unit_by_path_with_a_time_format_and_zone():
    mapping = """
        records = "days[].points[]"
        paths = {timestamp = "d", time_of_day = "t", metric = "type", value = "v", unit = "u"}
        time = {format = "%d/%m/%y %Hh%M", zone = "Europe/Berlin"}
        rename = {mass = "weight"}
    """
    point = {"d": "01/02/25", "t": "13h00", "type": "mass", "v": 2000, "u": "g"}
    part = mapped({"days": [{"points": [point]}]}, mapping)
    assert (times(part), values(part)) == (["2025-02-01T12:00:00Z"], [2])


@pytest.mark.parametrize(
    "text",
    [
        "Date Time,kg\n2025-06-13 12:00,70.5\n2025-06-01 12:00,1070\n",
        '\ufeffMy scale\r\n\r\n" DATE_TIME ",KG,\r\n,,\r\n13/06/2025 12:00,70.5,\r\n01/06/2025 12:00,"1,070",',
        "sep=;\nkg;Date Time\n70,5;13.06.2025 12:00\nkg;Date Time\n1.070;01.06.2025 12:00",
        "date-time\tkg\tnote\n6/13/2025 12:00 PM\t70.5\t\"a\nb\"\n6/1/2025 12:00 PM\t1 070\r",
    ],
)  # fmt: skip
def test_csv_as_people_save_it(text):
    part = mapped(text)
    assert (times(part), values(part)) == ([T, "2025-06-01T12:00:00Z"], [70.5, 1070])
    assert part.rejected == []


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('Date Time,kg\n2025-06-13 12:00,"1,070"', "ambiguous_number"),
        ("Date Time;kg\n2025-06-13 12:00;1.070", "ambiguous_number"),
        ("Date Time,kg\n01/06/2025 12:00,70", "ambiguous_date"),
        ("Date Time,kg\n2025-06-13 12:00,70,5", "invalid_csv"),
        ("Date Time,kg\n2025-06-13 12:00,N/A", "missing_field"),
        ("<html>Please log in</html>", "missing_field"),
    ],
)
def test_unclear_csv_is_reported(text, reason):
    assert [each.reason for each in mapped(text).rejected] == [reason]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[paths", "not valid"),
        (WEIGHT.replace("value", "valeu"), "valeu"),
        (WEIGHT.replace('metric = "weight"', ""), "exactly one"),
        (WEIGHT + '[time]\nzone = "Mars"', "Mars"),
    ],
)
def test_a_faulty_mapping_is_refused_with_the_cause(text, complaint):
    with pytest.raises(WrongUse, match=complaint):
        parse_mapping(text)


def test_a_quote_that_never_closes_takes_no_other_row_with_it():
    part = mapped('Date Time,kg,note\n2025-06-11,1,"oops\n2025-06-12,"2" ,\n2025-06-13,3,\n')
    assert (values(part), reasons(part)) == ([2, 3], [(0, "invalid_csv", None)])


def test_records_may_begin_their_lines_inside_an_envelope():
    rows = ",\n".join(f'{{"Date Time": "{T[:18]}{n}Z", "kg": {n}}}' for n in range(3))
    part = mapped(f'{{"rows": [\n{rows}\n]}}', 'records = "rows"\n' + WEIGHT)
    assert (values(part), reasons(part)) == ([0, 1, 2], [])


def test_a_given_decimal_mark_is_the_only_one():
    part = mapped("Date Time;kg\n2025-06-12;1,5\n2025-06-13;1,500", 'decimal = "."\n' + WEIGHT)
    assert (values(part), reasons(part)) == ([1500], [(0, "invalid_value", "kg")])
