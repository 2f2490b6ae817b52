import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arrivals.schemas.api import NativeRecord
from arrivals.shared.base import limits
from arrivals.shared.formats import Format, json_records
from arrivals.shared.formats.native import FIELDS
from arrivals.shared.parsing import parts
from arrivals.shared.parsing.redaction import redact
from tests.harness import sample, samples
from tests.unit.parsing import read, reasons, values

T = "2025-06-01T12:00:00Z"
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def test_the_published_record_has_the_parsers_fields():
    assert set(NativeRecord.model_fields) == FIELDS


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda records: "\ufeff\n" + json.dumps(records, indent=2).replace("\n", "\r\n"),
        lambda records: "\n\n".join(map(json.dumps, records)) + "\n",
        lambda records: "".join(json.dumps(each, indent=1) for each in records),
        lambda records: json.dumps(records)[:-1] + ",]",
        lambda records: json.dumps([{k.title(): v for k, v in r.items()} for r in records]),
        lambda records: json.dumps([r | {"metric": "Heart Rate", "note": [{}]} for r in records]),
    ],
)
def test_layouts_give_the_same_observations(write):
    assert read(write(samples(3))) == read(samples(3))
    assert values(read(samples(3))) == [0, 1, 2]


@pytest.mark.parametrize(
    ("bad", "reason", "field"),
    [
        ('"value":true', "invalid_value", "value"),
        ('"value":null', "missing_field", "value"),
        ('"value":NaN', "invalid_value", "value"),
        ('"value":-Infinity', "invalid_value", "value"),
        ('"value":1e999', "invalid_value", "value"),
        ('"value":' + "9" * 400, "invalid_value", "value"),
        ('"value":"61"', "invalid_value", "value"),
        ('"value":1,"unit":"kg"', "unknown_unit", "unit"),
        ('"value":1,"unit":"9**9**9"', "unknown_unit", "unit"),
        ('"value":1,"units":"Hz"', "unknown_field", "units"),
        ('"value":1,"origin":"\\ud800"', "invalid_text", "origin"),
        ('"value":1,"attributes":{"a\\u0000":1}', "invalid_text", "attributes"),
        ('"value":1,"attributes":{"a":NaN}', "invalid_value", "attributes"),
        ('"value":1,"x":' + "[" * 40 + "]" * 40, "too_deep", "x"),
        ('"value":1,"attributes":' + '{"a":' * 100_000 + "1" + "}" * 100_000, "too_deep", None),
        ('"value":1,"attributes":{"a":"' + "x" * 20_000 + '"}', "too_large", "attributes"),
        ('"value":1,"source_record_id":"' + "x" * 257 + '"', "invalid_value", "source_record_id"),
        ('"value":1,"source_sequence":1.5', "invalid_value", "source_sequence"),
        ('"value":1,"lat":91,"lon":0', "invalid_value", "lat"),
        ('"value":1,"end":"2020-01-01T00:00:00Z"', "invalid_value", "end"),
        ('"value":1,"timezone":"../etc"', "unknown_zone", "timezone"),
        ('"value":1,,', "invalid_json", None),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.parametrize("layout", ["[{},{},{}]", "{}\n{}\n{}"])
def test_a_bad_record_fails_alone(layout, bad, reason, field):
    first, last = map(json.dumps, samples(2))
    part = read(layout.format(first, f'{{"metric":"heart_rate","timestamp":"{T}",{bad}}}', last))
    assert (values(part), reasons(part)) == ([0, 1], [(1, reason, field)])


@given(st.sets(st.sampled_from(sorted(FIELDS - {"metric", "timestamp"}))), st.booleans())
def test_a_record_reads_the_same_with_or_without_the_typed_decoder(names, deleted):
    given = {
        "value": 2, "unit": "Hz", "lat": 3, "lon": 4.5, "end": "2025-06-01T13:00:00Z",
        "timezone": "Asia/Tokyo", "source_record_id": "a", "source_sequence": 6, "deleted": deleted,
        "updated_at": "2025-06-02T00:00:00Z", "workout": "b", "origin": "c", "attributes": {"d": 1},
    }  # fmt: skip
    record = {"metric": "heart_rate", "timestamp": T} | {name: given[name] for name in names}
    assert read([record]) == read(record) == read([record | {"xyz": 1}])


def test_cut_off_input_keeps_the_whole_records():
    first, second, third = map(json.dumps, samples(3))
    part = read(f"{first}\n{second[:20]}\n{third}")
    assert (values(part), reasons(part)) == ([0, 2], [(1, "invalid_json", None)])
    part = read(f"{first}\n[INFO\n{second}\n{first[:-1]},\n{third}\n{first[:9]}")
    assert (values(part), [each.record for each in part.rejected]) == ([0, 1, 2], [1, 3, 5])
    part = read(f"[{first},{second[:-1]},{third}]")
    assert (values(part), reasons(part)) == ([0, 2], [(1, "invalid_json", None)])
    part = read(f"[{first},{second}")
    assert (values(part), reasons(part)) == ([0, 1], [(2, "invalid_json", None)])


@pytest.mark.parametrize(
    ("metric", "value", "unit", "expected"),
    [
        ("heart_rate", 0, "BPM", 0),
        ("heart_rate", 1.5, "Hz", 90),
        ("cadence", 80, "rpm", 80),
        ("sleep", 7.5, "hr", 27000),
        ("weight", 100, "lbs", 45.359237),
        ("body_temperature", 98.6, "°F", 37),
        ("distance", 1, "mi", 1609.344),
        ("active_energy", 4.184, "kJ", 1),
        ("active_energy", 5, "Cal", 5),
        ("speed", 36, "km/h", 10),
        ("blood_glucose", 90.08, "mg/dL", 5),
        ("active_energy", 5, "cal", None),
        ("steps", 5, "%", None),
    ],
)
def test_units_convert_to_the_metrics_own(metric, value, unit, expected):
    assert values(read(sample(T, value, metric, unit=unit))) == [expected] * (expected is not None)


def test_two_metrics_with_one_source_id_do_not_replace_each_other():
    weight, fat = (sample(T, 20, name, source_record_id="m") for name in ("weight", "body_fat"))
    assert reasons(read([weight, fat, weight | {"value": 21}])) == [
        (1, "identity_conflict", "source_record_id")
    ]
    assert (
        reasons(read([weight, fat | {"updated_at": T}, {"source_record_id": "m", "deleted": True}]))
        == []
    )


def test_nor_do_they_across_the_end_of_a_part():
    pair = [sample(T, 20, name, source_record_id="m") for name in ("weight", "body_fat")]
    assert len(read([*samples(parts.PART_ITEMS - 1), *pair]).rejected) == 1


def test_two_different_records_with_one_identity_are_not_merged():
    part = read([sample(T, 1), sample(T, 1), sample(T, 2), sample(T, 2, source_sequence=1)])
    assert (values(part), reasons(part)) == ([1, 1, 2], [(2, "identity_conflict", "timestamp")])
    assert "source_sequence" in part.rejected[0].message


@given(st.lists(st.dictionaries(st.sampled_from(sorted(FIELDS)), anything, max_size=3), min_size=1))
def test_every_record_is_accepted_or_rejected_for_a_named_reason(changes):
    part = read(
        [each | change for each, change in zip(samples(len(changes)), changes, strict=True)]
    )
    assert [item.record for item in part.items()] == list(range(len(changes)))
    assert "parser_error" not in [each.reason for each in part.rejected]


@given(st.lists(anything), st.sampled_from([None, 0, 2]))
def test_the_splitter_agrees_with_a_json_parser(elements, indent):
    texts = json_records.split((" " + json.dumps(elements, indent=indent)).encode())
    assert [json.dumps(json.loads(text)) for text in texts] == list(map(json.dumps, elements))


@given(
    st.binary() | st.text('[]{}",:\\\n 1a').map(str.encode),
    st.sampled_from(["native", "owntracks"]),
)
def test_no_bytes_crash_a_parser(body, name):
    assert "parser_error" not in [each.reason for each in read(body, name).rejected]


def test_a_parser_that_never_returns_is_stopped(monkeypatch):
    def spin(body, context):
        while True:
            pass

    monkeypatch.setattr(parts, "find_format", lambda name: Format(name, 1, spin))
    monkeypatch.setattr(limits, "PARSE_SECONDS", 0.05)
    assert reasons(read(b"x", "spin")) == [(0, "parser_error", None)]


@pytest.mark.parametrize(
    "payload",
    [
        '{"password":"SECRET","value":61}',
        '{"a":{"Api-Key" : "SE\\"CRET"},"value":61}',
        '{"credentials":{"user":"SECRET","n":["SECRET"]},"value":61}',
        '{"value":61,"refresh_token":"SECRET',
        '{"url":"https://h/x?token=SECRET&value=61"}',
        '{"url":"https://ana:SECRET@h/61"}',
        '{"header":"Bearer SECRET","value":61}',
        '{"inner":"{\\"secret\\": \\"SECRET\\"}","value":61}',
        '{"note":"arv_SECRET","value":61}',
        "Authorization: Token SECRET\n61",
        '[{"name": "Authorization", "value": "Token SECRET"}, 61]',
        "Export\ntime;api_token;value\n1;SECRET;61",
        "value=61&access_token=SECRET",
    ],
)
def test_secrets_are_redacted_and_the_rest_is_kept(payload):
    hidden = redact(payload.encode())
    assert b"CRET" not in hidden
    assert b"61" in hidden
