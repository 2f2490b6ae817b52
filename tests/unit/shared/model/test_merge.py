from hypothesis import given
from hypothesis import strategies as st

from arrivals.schemas.work import Detail, Observation
from arrivals.shared.base.names import delivery_id
from arrivals.shared.model.merge import merge

small = st.integers(0, 2)
version = st.tuples(small, small, st.sampled_from([None, "a"]), st.none() | small, st.booleans())


def merged(deliveries):
    rows = {}
    for name, observations in deliveries:
        tally = merge(rows, name, observations, 1)
        assert len(tally.new) + len(tally.updated) + tally.duplicate == len(observations)
    return {key: (row.observation, row.delivery, row.received) for key, row in rows.items()}


@given(st.lists(st.tuples(small, st.lists(version, max_size=4)), max_size=6), st.randoms())
def test_neither_order_nor_repetition_changes_the_result(sent, rng):
    deliveries = [
        (
            delivery_id(received, number.to_bytes(8)),
            [
                Observation("m", time, "", 0, value, record, 0, None, source_id, updated, Detail(deleted=gone))
                for record, (time, value, source_id, updated, gone) in enumerate(versions)
            ],
        )
        for number, (received, versions) in enumerate(sent)
    ]  # fmt: skip
    assert merged(rng.sample(deliveries * 2, 2 * len(deliveries))) == merged(deliveries)


@given(st.permutations(list(enumerate([1.0, 2.0, 1.0]))))
def test_a_b_a_ends_as_a(order):
    rows = merged([(delivery_id(n), [Observation("m", 0, "", 0, value, 0)]) for n, value in order])
    [(winner, _, received)] = rows.values()
    assert (winner.value, received) == (1, 0)
