import operator
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.exports import calendar, event
from tests.harness import sample, samples, stamp, until
from tests.pipeline.services.connectors.asking import causes
from tests.targets import serving


def test_a_capped_oldest_first_source_is_caught_up_after_30_days(site, provider, connect):
    now = datetime.now(UTC).replace(microsecond=0)
    held = [sample(stamp(now, hours=hours), hours) for hours in range(32 * 24, 0, -1)]
    feed = connect(
        provider.config('params = {from = "{since}"}\nwindow = {first = "40d", overlap = "2d"}')
    )

    def up_to(count):
        provider.data = lambda request: (
            200,
            [r for r in held[:count] if r["timestamp"] >= request.query["from"]][:25],
        )
        return feed.do("connector run")["stored"]

    assert [up_to(48), up_to(48), up_to(len(held))] == [48, 0, 30 * 24]
    assert feed.values() == [each["value"] for each in held]


@pytest.mark.parametrize(
    ("since", "is_after", "each_time", "cap"),
    [("{since}", operator.gt, 2, 5), ("{since:%Y-%m-%d}", operator.ge, 1, 3)],
)
def test_a_cap_loses_nothing_at_its_edge(provider, connect, since, is_after, each_time, cap):
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    times = [stamp(midnight, hours=12 * n) for n in range(8, 0, -1)]
    held = [sample(time, source_sequence=n) for time in times for n in range(each_time)]
    feed = connect(provider.config(f'params.from = "{since}"'))
    provider.data = lambda request: (
        200,
        [each for each in held if is_after(each["timestamp"], request.query["from"])][:cap],
    )
    assert feed.do("connector run")["stored"] == len(held)


def test_a_catch_up_goes_on_from_where_a_quota_stopped_it(provider, connect):
    held = [sample(stamp(days=days)) for days in range(20, 0, -2)]
    feed = connect(provider.config('params.from = "{since}"'))
    provider.data = lambda request: (
        (200, [each for each in held if each["timestamp"] >= request.query["from"]][:4])
        if len(provider.requests) % 2
        else (429, {})
    )
    assert [feed.do("connector run", status=1)["stored"] for _ in range(3)] == [4, 3, 3]


def test_a_gap_is_still_read_after_a_newest_first_source_fails_halfway(provider, connect):
    text = provider.config('params.from = "{since}"\nwindow = {capped = false}')
    feed, held = connect(text), [sample(stamp(days=days), days) for days in (50, 20, 10, 0)]

    def run(pages, second=200):
        def data(request):
            if "page" in request.query:
                return second, [each for each in pages[1] if each["timestamp"] >= since[-1]]
            since.append(request.query["from"])
            return 200, pages[0], {"Link": "</data?page=2>; rel=next"}

        since, provider.data = [], data
        return feed.do("connector run", status=int(second != 200))["stored"]

    assert run([[], held[:2]]) == 1
    assert run([held[3:], []], second=503) == 1
    assert run([held[3:], held[:3]]) == 1
    connect(text.replace("capped", 'first = "60d", capped'))
    assert run([held[3:], held[:3]]) == 1


def test_a_run_stops_when_its_connector_is_replaced(site, provider, connect):
    feed = connect(provider.config())
    provider.data = lambda request: connect(provider.config()) and (200, samples(1))
    assert site.spawn("connector", "run", feed.feed).wait(60) == 2
    assert (feed.rows(), feed.do("connector show")["runs"][0]["outcome"]) == ([], "superseded")


def test_a_poll_is_the_probe_when_one_is_due(site, provider, connect):
    feed = connect(provider.config())
    provider.data = lambda request: (204, b"")
    feed.do("connector run")
    site.sql("UPDATE connector SET probe_at = now() WHERE feed = $1", feed.feed)
    for _ in range(2):
        feed.do("connector run")
    assert len(feed.do("connector show")["probes"]) == 2


def test_a_run_fails_when_the_only_new_item_is_rejected(provider, connect):
    feed, bad = connect(provider.config()), [sample(value=None)]
    for page, status in ((samples(1), 0), (samples(1) + bad, 1), (samples(1) + bad, 0)):
        provider.data = lambda request, page=page: (200, page)
        feed.do("connector run", status=status)
    assert causes(feed) == ["nothing_stored"]


def test_a_run_fails_when_new_items_are_reported_and_none_is_stored(provider, connect):
    feed = connect(provider.config('new_items = "length(@)"'))
    for page, status in (([sample(value=None)], 1), (samples(1), 0), (samples(1), 1)):
        provider.data = lambda request, page=page: (200, page)
        assert feed.do("connector run", status=status)["reported"] == 1
        assert causes(feed) == ["nothing_stored"] * status


def test_retry_after_is_waited_out_and_the_budget_is_shared(site, provider, connect):
    feeds = [connect(provider.config("per_minute = 300"), site.add_feed()) for _ in range(2)]
    times, answers = [], iter([(429, {}, {"Retry-After": "1"})])
    provider.data = lambda request: times.append(time.monotonic()) or next(answers, (200, [], {"Sunset": "Sat, 01 Jan 2028 00:00:00 GMT"}))  # fmt: skip
    for feed in feeds * 2:
        feed.do("connector run")
    assert times[1] - times[0] > 0.95
    assert times[4] - times[0] > 0.95 + 3 * 0.2
    assert causes(feeds[0]) == ["retiring"]


T = "2025-06-01T12:00:00Z"
NIGHT = {
    "id": "n",
    "bedtime_start": T,
    "bedtime_end": "2025-06-01T20:00:00Z",
    "total_sleep_duration": 25200,
}
SPAN = {"startTime": T, "endTime": "2025-06-01T20:00:00Z"}


@pytest.mark.parametrize(
    ("name", "param", "empty", "page", "expected"),
    [
        ("oura-sleep", "next_token", {"data": [], "next_token": "2"}, {"data": [NIGHT, NIGHT | {"id": "m", "type": "deleted"}], "next_token": None}, ("sleep", 25200)),
        ("oura-heart-rate", "next_token", {"data": [], "next_token": "2"}, {"data": [{"bpm": 60, "timestamp": T}]}, ("heart_rate", 60)),
        ("withings", "offset", {"status": 0, "body": {"measuregrps": [], "more": 1, "offset": 2}},
         {"status": 0, "body": {"more": 0, "offset": 0, "measuregrps": [{"grpid": 1, "date": 1748779200, "measures": [{"type": 1, "value": 70123, "unit": -3}]}]}}, ("weight", 70.123)),
        ("google-health-steps", "pageToken", {"nextPageToken": "2"}, {"dataPoints": [{"steps": {"count": "9", "interval": SPAN}}]}, ("steps", 9)),
        ("google-health-heart-rate", "pageToken", {"nextPageToken": "2"}, {"dataPoints": [{"heartRate": {"beatsPerMinute": "60", "sampleTime": {"physicalTime": T}}}]}, ("heart_rate", 60)),
        ("google-health-sleep", "pageToken", {"nextPageToken": "2"}, {"dataPoints": [{"sleep": {"interval": SPAN, "summary": {"minutesAsleep": "420"}}}]}, ("sleep", 25200)),
    ],
)  # fmt: skip
def test_each_definition_reads_past_an_empty_page(
    provider, connect, name, param, empty, page, expected
):
    feed = connect(provider.config(f'provider = "{name}"\nwindow.first = "1d"'))
    provider.data = lambda request: (
        200,
        page if (request.query | request.form).get(param) == "2" else empty,
    )
    assert feed.do("connector run")["pages"] == 2
    assert [(row["metric"], row["value"], row["event_time_utc"]) for row in feed.rows()] == [
        (*expected, T)
    ]
    assert feed.letters() == []


def test_google_calendar_syncs_deletions_and_starts_over_on_410(provider, connect):
    feed = connect(provider.config('provider = "google-calendar"'))
    day = {
        "id": "a",
        "status": "confirmed",
        "start": {"date": "2025-06-01"},
        "end": {"date": "2025-06-02"},
    }
    answers = {
        None: (200, {"timeZone": "Asia/Tokyo", "items": [day], "nextSyncToken": "1"}),
        "1": (200, {"items": [{"id": "a", "status": "cancelled"}], "nextSyncToken": "2"}),
        "2": (410, {}),
    }
    provider.data = lambda request: answers[request.query.get("syncToken")]
    seen = [feed.do("connector run") and feed.times() for _ in range(3)]
    assert seen == [["2025-05-31T15:00:00Z"], [], ["2025-05-31T15:00:00Z"]]


def test_a_subscribed_calendar_loses_what_leaves_it(connect):
    pages = iter(
        [
            calendar(event("a"), event("b")),
            calendar(event("a"), event("b"))[:-40],
            calendar(event("b")),
        ]
    )
    with serving(lambda request: (200, next(pages).encode())) as url:
        feed = connect(f'provider = "icalendar"\nurl = "{url}"')
        assert [feed.do("connector run", status=None) and len(feed.rows()) for _ in range(3)] == [
            2,
            2,
            1,
        ]


def test_the_service_finalises_an_orphaned_run_and_leaves_the_manual_queue_alone(
    parts, provider, connect
):
    parts.start("validation", "commit")
    feed, waiting = connect(provider.config('every = "1s"'), parts.add_feed()), parts.add_feed()
    connect(provider.config(tokens=False).replace("/data", "/waiting"), waiting)
    release = threading.Event()
    provider.data = lambda request: release.wait(60) and (200, samples(1))
    first = parts.start("connectors")
    until(lambda: provider.requests)
    first.kill()
    first.wait()
    parts.sql("UPDATE lease SET expires_at = now() - $1::interval", timedelta(seconds=1))
    release.set()
    parts.start("connectors")
    until(lambda: len(parts.sql("SELECT FROM run WHERE finished_at IS NOT NULL")) >= 3)
    runs = parts.sql("SELECT outcome FROM run ORDER BY id LIMIT 3")
    assert [run["outcome"] for run in runs] == ["orphaned", "ok", "ok"]
    assert len(feed.rows()) == 1
    assert {each.path for each in provider.requests} == {"/data"}
