"""Missed outages, false alarms and delays of the default watch, on seeds that tests do not use."""

from statistics import median

from arrivals.shared.base.durations import spoken
from tests.simulation import scores


def _delays(seconds):
    return f"told after {spoken(median(seconds))}, at most {spoken(max(seconds))}"


def main(names, runs, first_seed=50_000, feeds=100):
    for kind, it in scores(feeds, first_seed).items():
        line = f"{kind:23} {it.false_alarms / it.feeds:.2f} false alarms a feed; "
        line += f"{it.missed} of {it.outages} outages missed, {_delays(it.delays)}"
        if it.deaths:
            line += f"; {it.deaths_missed} of {it.deaths} deaths missed, {_delays(it.death_delays)}"
        print(line)
