"""Input past each limit is refused by name, in a process with little memory and time."""

import subprocess
import sys

SCRIPT = r"""
import gzip, resource
from arrivals.shared.parsing.bodies import gunzip
from tests.unit.parsing import read
import io

read(b"<gpx/>", "import")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))

def record(more):
    return b'{"metric":"steps","timestamp":1700000000,"value":1,%s}' % more

for body, kind in (
    (record(b'"x":"%s"' % (b"a" * 20 * 2**20)), "native"),
    (record(b'"attributes":{"x":"%s"}' % (b"a" * 20_000)), "native"),
    (record(b'"x":' + b"[" * 300_000 + b"]" * 300_000), "native"),
    (record(b'"origin":"%s"' % (b"a" * 300)), "native"),
    (record(b'"end":"9999-01-01T00:00:00Z"'), "native"),
    (gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(record(b'"x":1')))))), "import"),
    (b"BEGIN:VCALENDAR\r\n" + b"X:y\r\n" * 7_000_000, "import"),
    (b"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:a\r\nDTSTART:20250101T000000Z\r\nRRULE:FREQ=SECONDLY\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n", "import"),
):
    print(*{each.reason for each in read(body, kind).rejected})
print(gunzip(io.BytesIO(gzip.compress(bytes(2**20)) * 4000), None, 256 * 2**20))
"""


def test_each_limit_holds_under_a_cap():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout.split() == [
        "too_large", "too_large", "too_deep", "invalid_value", "implausible_time", "too_deep",
        "too_large", "too_large", "False",
    ], done.stderr  # fmt: skip
