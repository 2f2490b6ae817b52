from hypothesis import given
from hypothesis import strategies as st

from arrivals.shared.model.pairing import Mark, Pairing, compare


def judged(database, broker):
    return compare(Mark("a", database), Mark("a", broker), has_feeds=True, has_log=True)


@given(st.lists(st.booleans(), max_size=30))
def test_a_crash_is_no_loss_and_any_copy_shows_as_older_two_beats_later(completes):
    states = [(1, 0)]
    for whole in [*completes, True, True]:
        database, _ = states[-1]
        states.append((database + whole, database))
    assert {judged(*each) for each in states} == {Pairing.EVEN}
    database, broker = states[-1]
    for old_database, old_broker in states[:-2]:
        assert judged(old_database, broker) is Pairing.DATABASE_BEHIND
        assert judged(database, old_broker) is Pairing.BROKER_BEHIND


def test_stores_without_marks_show_a_loss_by_being_empty():
    found = [
        compare(Mark("a", 0), None, has_feeds=feeds, has_log=log)
        for feeds, log in ((False, False), (True, True), (True, False), (False, True))
    ]
    assert found == [Pairing.NEW, Pairing.NEW, Pairing.BROKER_BEHIND, Pairing.DATABASE_BEHIND]
