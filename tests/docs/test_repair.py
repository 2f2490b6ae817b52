from tests.docs.reader import follows

MISREADING = """
paths = {timestamp = "time", value = "bpm"}
fixed = {metric = "heart_rate"}
time = {zone = "UTC", ignore_offset = true}
"""


@follows("docs/repair.md", "repair-time")
def test_time_repairs_move_only_what_they_choose(site, reader):
    feed = site.add_feed("--mapping", reader.write("watch.toml", MISREADING), name="ana.watch")
    feed.send({"time": "2026-04-10T12:00:00+09:00", "bpm": 60}, Arrivals_Batch="tokyo-arrival")
    feed.send({"time": "2026-04-11T12:00:00+09:00", "bpm": 60})
    feed.send([{"time": f"2026-04-{day}T12:00:00", "bpm": 60} for day in (15, 21)])

    def hours():
        return [time[8:13] for time in feed.times()]

    assert hours() == ["10T12", "11T12", "15T12", "21T12"]
    assert "1 changed" in reader.run("--use-original-offset")
    assert hours() == ["10T03", "11T12", "15T12", "21T12"]
    assert "1 changed" in reader.run("--zone")
    assert hours() == ["10T03", "11T12", "15T03", "21T12"]
