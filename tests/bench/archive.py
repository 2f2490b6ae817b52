"""Auditing a 1 GB CSV, against a plain script that reads, sorts and hashes it."""

import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

from tests.bench import sites
from tests.harness import ARRIVALS

PLAIN = """
import csv, hashlib, sys
with open(sys.argv[1], newline="") as file:
    header, *rows = csv.reader(file)
rows.sort()
digest = hashlib.sha256()
for row in rows:
    digest.update(",".join(row).encode() + b"\\n")
print(len(rows), max(row[1] for row in rows), digest.hexdigest())
"""


def measured(command, environment=None):
    """Seconds, and peak resident MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | (environment or {}), stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def write_export(path, size):
    rng, start = random.Random(1), datetime(2025, 1, 1, tzinfo=UTC)
    clock = [f"{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}" for n in range(86400)]
    with path.open("w") as file:
        file.write("id,timestamp,metric,value,unit,device\n")
        while file.tell() < size:
            day, start = start.date().isoformat(), start + timedelta(days=1)
            file.writelines(
                f"{rng.getrandbits(128):032x},{day}T{each}Z,heart_rate,{rng.getrandbits(11) / 10},bpm,watch\n"
                for each in clock
            )


def main(names, runs):
    with sites.servers_only() as site:
        for megabytes in map(int, names or (100, 1024)):
            path = site.home / f"{megabytes}.csv"
            write_export(path, megabytes * 2**20)
            site.run("archive", "add", path.name, "--path", path)
            theirs = measured([sys.executable, "-c", PLAIN, path])
            ours = measured([*ARRIVALS, "archive", "audit", path.name], site.environment)
            print(
                f"{megabytes} MB: audit {ours[0]:.1f} s in {ours[1]:.0f} MB; plain script "
                f"{theirs[0]:.1f} s in {theirs[1]:.0f} MB; {theirs[0] / ours[0]:.2f}x"
            )
