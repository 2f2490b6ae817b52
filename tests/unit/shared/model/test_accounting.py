from hypothesis import given
from hypothesis import strategies as st

from arrivals.shared.model.accounting import Counts, count, recount

few = st.integers(0, 20)
notes = st.sampled_from([None, "ping"])
counts = st.builds(Counts, new=few, updated=few, duplicate=few, rejected=few, ignored=few)


@given(few, few, few, few, few, few, notes)
def test_a_replay_that_changes_nothing_counts_as_the_commit_did(
    new, updated, same, expired, rejected, ignored, note
):
    parsed = Counts(duplicate=new + updated + same + expired, rejected=rejected, ignored=ignored)
    first = count(parsed, note, new, updated, expired)
    assert first.records == parsed.records
    assert recount(first, parsed, note, expired, Counts(), 0) == first


@given(counts, counts, notes, counts, st.integers(-20, 20), few)
def test_after_any_replay_each_record_has_one_outcome(
    before, parsed, note, merged, gained, expired
):
    parsed.new = parsed.updated = 0
    after = recount(before, parsed, note, min(expired, parsed.duplicate), merged, gained)
    assert (after.records, after.rejected) == (parsed.records, parsed.rejected)
    assert min(after.outcomes().values()) >= 0
    assert after.new <= before.new + max(gained, 0)
