from hypothesis import given
from hypothesis import strategies as st

from arrivals.shared.model.pairing import Mark, Pairing, compare


def judged(database, broker):
    return compare(Mark("a", database), Mark("a", broker), has_feeds=True, has_log=True)


@given(st.lists(st.booleans(), max_size=30))
def test_a_crash_is_no_loss_and_any_copy_soon_shows_as_older(completes):
    states = [(0, 0)]
    for whole in completes:
        database, broker = states[-1]
        database += database == broker
        states.append((database, database if whole else broker))
    assert {judged(*each) for each in states} == {Pairing.EVEN}
    last = states[-1][0]
    for old_database, old_broker in states:
        assert judged(old_database, last + 1) is Pairing.DATABASE_BEHIND
        assert judged(last + 2, old_broker) is Pairing.BROKER_BEHIND


def test_an_unmarked_database_is_taken_over_only_by_a_log_that_knows_its_feeds():
    found = [compare(Mark("a", 0), Mark("b", 9), has_feeds=True, has_log=e) for e in (True, False)]
    assert found == [Pairing.DATABASE_BEHIND, Pairing.STRANGERS]


def test_stores_without_marks_show_a_loss_by_being_empty():
    found = [
        compare(Mark("a", 0), None, has_feeds=feeds, has_log=log)
        for feeds, log in ((False, False), (True, True), (True, False), (False, True))
    ]
    assert found == [Pairing.NEW, Pairing.NEW, Pairing.BROKER_BEHIND, Pairing.DATABASE_BEHIND]
