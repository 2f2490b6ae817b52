"""Importing each format, small and large; and the two very large files, beside a live feed."""

import sys
import time
import zipfile
from pathlib import Path

import psutil

from tests import exports
from tests.bench import load, sites
from tests.bench.archive import measured
from tests.harness import ARRIVALS


def write(path, pieces):
    with path.open("wb") as file:
        file.writelines(each.encode() if isinstance(each, str) else each for each in pieces)
    return path


def each_format(site):
    for make, (each, once) in exports.FORMATS.items():
        figures = []
        for count in (10, 4000 if make in (exports.fit, exports.icalendar) else 40_000):
            feed, path = site.add_feed(), write(site.home / "file", make(count))
            start = time.perf_counter()
            assert feed.do("import", path)["new"] == count * each + once
            figures.append(time.perf_counter() - start)
        print(
            f"{make.__name__:19} 10 records {figures[0]:.2f} s; {count:,}: {count * each / figures[1]:,.0f} observations/s"
        )


def beside_live_data(site, path, expected):
    feed, live = site.add_feed(), site.add_feed()
    everything = psutil.Process(site.process.pid).children(recursive=True)
    with sites.live_feed(site, live) as lags, sites.memory_watch(everything) as sizes:
        seconds, own = measured([*ARRIVALS, "import", feed.feed, path], site.environment)
    assert feed.deliveries()[0]["new"] == expected
    print(
        f"{path.name}, {expected:,} records: {seconds:.0f} s; largest process {max(own, *sizes):.0f} MB; "
        f"live feed {load.percentiles(lags, 50, 95)}",
        flush=True,
    )
    return seconds


def apple(site):
    path = site.home / "export.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        plain = write(site.home / "export.xml", exports.apple(2_000_000))
        archive.write(plain, "apple_health_export/export.xml")
    ours = beside_live_data(site, path, 2_000_000)
    peer = Path(sys.executable).with_name("healthkit-to-sqlite")
    theirs, size = measured([peer, "--silent", path, site.home / "health.db"])
    print(
        f"healthkit-to-sqlite: {theirs:.0f} s in {size:.0f} MB; ours is {theirs / ours:.2f}x as fast"
    )


def google(site):
    path = write(site.home / "Records.json", exports.google(4_800_000))
    print(f"{path.stat().st_size / 2**20:,.0f} MB on one line")
    beside_live_data(site, path, 4_800_000)


def main(names, runs):
    for name in names or ("each_format", "apple", "google"):
        with sites.arrivals() as site:
            {"each_format": each_format, "apple": apple, "google": google}[name](site)
