"""Missed outages, false alarms and delay for learned cadences, on seeds that tests do not use."""

from statistics import median

from arrivals.shared.base.durations import spoken
from tests.simulation import scores


def main(names, runs):
    for kind, score in scores(25, first_seed=1000).items():
        print(
            f"{kind:12} {score.missed} of {score.outages} outages missed; "
            f"{score.false_alarms / score.feeds:.2f} false alarms a feed "
            f"({score.before_learning / score.feeds:.2f} before learning); "
            f"delay median {spoken(median(score.delays))}, longest {spoken(max(score.delays))}"
        )
