"""Benchmarks: python -m tests.bench [BENCHMARK [CASE...]]. docs/benchmarks.md has the method."""

from importlib import import_module

import click

BENCHMARKS = [
    "ingest",
    "costs",
    "replay",
    "learning",
    "watchdog",
    "archive",
    "imports",
    "connectors",
    "board",
]


@click.command(help=__doc__)
@click.argument("benchmark", type=click.Choice(BENCHMARKS), default="ingest")
@click.argument("cases", nargs=-1)
@click.option("--runs", default=3, show_default=True, help="Where a median is reported.")
def main(benchmark, cases, runs):
    import_module(f"tests.bench.{benchmark}").main(cases, runs)


if __name__ == "__main__":
    main()
