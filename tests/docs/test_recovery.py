import shutil

from tests.docs.reader import follows
from tests.harness import samples, stamp, until

PAGE = "docs/recovery.md"


@follows(PAGE, "--from /mnt")
def test_trimmed_history_comes_back_from_a_backup(parts, reader):
    reader.environment |= parts.environment
    reader.stand_ins["/mnt/usb/arrivals/monday"] = backup = str(reader.folder / "monday")
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    feed.send(samples(3))
    parts.wait()
    parts.run("backup", backup)
    parts.run("trim-log", "--before", stamp(), "--yes")
    parts.sql("DROP SCHEMA arrivals CASCADE")
    until(lambda: "lacks 1 of 1" in parts.run("recover", status=None).stdout)
    reader.run("--from")
    assert len(feed.rows()) == 3


@follows(PAGE, "only says what is wrong")
def test_a_lost_broker_gets_its_tokens_back(parts, reader):
    reader.environment |= parts.environment
    parts.start("receipt", "validation", "commit")
    feed = parts.add_feed()
    feed.send(samples(3))
    until(lambda: parts.sql("SELECT FROM broker_copy WHERE position = 0"))
    parts.wait()
    parts.stop_server(parts.nats)
    shutil.rmtree(parts.home / "nats" / "jetstream")
    parts.start_server(parts.nats)
    assert feed.post(samples(1)).status_code == 503
    assert "--yes" in reader.run("recover", status=1)
    assert "cannot be replayed" in reader.run("--yes")
    until(lambda: feed.post(samples(1, start=3)).is_success)
    assert len(feed.rows()) == 4
