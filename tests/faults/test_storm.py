from contextlib import ExitStack

import pytest

from tests.faults.storm import Storm


@pytest.mark.timeout(400)
def test_nothing_is_lost_or_doubled_under_every_kind_of_fault(parts):
    with ExitStack() as stack:
        storm = Storm(parts, stack, seed=1, size=20)
        storm.blow(len(Storm.FAULTS))
        assert storm.audit() == {}
        assert all(each.acknowledged for each in storm.producers)
