from datetime import UTC, datetime, timedelta

import pytest

from arrivals.shared.model.health import Evidence, Held, OfBroker, OfDatabase, Refusing, Room, judge

NOW = datetime(2026, 6, 1, tzinfo=UTC)
GB = 2**30
STUCK = OfBroker(Held("commit", NOW - timedelta(seconds=40), 3), refusing=Refusing(40, "timeout"))
WAITING = OfBroker(STUCK.held)


@pytest.mark.parametrize(
    ("evidence", "lasted", "state", "causes"),
    [
        (Evidence(OfBroker(), OfDatabase(9), [Room("disk", 84 * GB, 16 * GB)]), 0, "ok", []),
        (Evidence(OfBroker(), OfDatabase(), [Room("disk", 85 * GB, 15 * GB)]), 0, "degraded", ["nearly_full"]),
        (Evidence(STUCK, OfDatabase(50), [Room("disk", GB, 0)]), 0, "failing", ["disk_full"]),
        (Evidence(WAITING, OfDatabase(50, read_only=True)), 0, "failing", ["database_read_only"]),
        (Evidence(WAITING, OfDatabase(50)), 0, "failing", ["backlog"]),
        (Evidence(OfBroker(), OfDatabase(26)), 0, "failing", ["unproven"]),
        (Evidence(OfBroker(), None), 9, "degraded", ["database_unreachable"]),
        (Evidence(None, None), 10, "failing", ["broker_unreachable", "database_unreachable"]),
    ],
)  # fmt: skip
def test_a_fault_is_named_without_its_effects(evidence, lasted, state, causes):
    health = judge(evidence, lasted, 10, 85, now=NOW)
    assert (health.state, [each.cause for each in health.findings]) == (state, causes)
