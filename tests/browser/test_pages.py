from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
from playwright.sync_api import expect

from tests.harness import Site, sample, stamp, until
from tests.providers import Provider
from tests.targets import serving

MARKUP = '<img src=x onerror="document.title=1"><b id=injected>'


def aside(action, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(action, *arguments).result()


def sign_in(site, page, *options):
    aside(site.wait)
    link = aside(site.json, "login", *options)["url"]
    page.goto(link)
    return link


def test_the_demo_shows_each_kind_of_trouble_at_any_width(tmp_path, page):
    site = Site(tmp_path / "home")
    with site.up("--demo"):
        until(lambda: "is ready" in site.output.read_text())
        sign_in(site, page)
        first = page.locator("tbody tr")
        expect(first.nth(0)).to_contain_text("Everything new is rejected")
        expect(first.nth(1)).to_contain_text("Only duplicates arrive")
        page.get_by_label("Filter by person or feed").fill("ring")
        page.keyboard.press("Enter")
        expect(first).to_have_count(1)
        page.goto(site.board + "/workouts")
        run = page.locator("#workout-1").get_attribute("href")
        shown = {
            "/": "ana.heart",
            "/feeds/ben.ring": "1 shaded gap",
            "/dead-letters": "missing_field",
            "/feeds/ana.scale/dead-letters": "new field mass",
            "/sources": "frozen",
            run: "live",
        }
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            for path, text in shown.items():
                page.goto(site.board + path)
                expect(page.locator("main")).to_contain_text(text)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        time = page.locator("dt:text-is('Time') + dd")
        expect(time).not_to_have_text(time.inner_text())
        page.goto(site.board)
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")


def test_dead_letters_show_markup_as_text_and_can_be_replayed(site, feed, page):
    metric = f"m_{feed.person}"
    feed.send(sample(metric=metric, origin=MARKUP), Arrivals_Batch=MARKUP)
    sign_in(site, page)
    for path, place in (("", "#deliveries"), ("/dead-letters", "pre")):
        page.goto(f"{site.board}/feeds/{feed.feed}{path}")
        expect(page.locator(place)).to_contain_text("<b id=injected>")
        assert page.locator("#injected").count() == 0
    aside(site.run, "metric", "add", metric, "--unit", "kg")
    for button, values in (("Dry run", []), ("Replay", [60])):
        page.get_by_role("button", name=button).click()
        expect(page.locator("dt:text-is('Rows added') + dd")).to_have_text("1")
        assert aside(feed.values) == values


def test_another_site_cannot_post_but_the_page_can(site, feed, page):
    sign_in(site, page)
    form = f'<form method=post action="{site.board}/feeds/{feed.feed}/pause"><button name=days value=1>Go'
    with serving(lambda _: (200, form.encode(), {"Content-Type": "text/html"})) as elsewhere:
        page.goto(elsewhere)
        page.get_by_role("button").click()
        expect(page.locator("main")).to_contain_text("only from the board's own pages")
    assert aside(feed.status)["state"] == "waiting"
    page.goto(f"{site.board}/feeds/{feed.feed}")
    for button, state in (("Pause alerts", "paused"), ("Resume alerts", "waiting")):
        page.get_by_role("button", name=button).click()
        expect(page.locator(".lead .badge")).to_contain_text(state)
        assert aside(feed.status)["state"] == state
    page.get_by_role("button", name="Make a new token").click()
    token = page.locator("dt:text-is('Token') + dd").inner_text()
    assert feed.post(sample(), Authorization=f"Bearer {token}").status_code == 202


def test_a_person_sees_only_their_own_and_changes_nothing(site, feed, page):
    other = aside(site.add_feed)
    page.goto(site.board)
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    link = sign_in(site, page, "--person", feed.person)
    assert httpx.get(link).status_code == 401
    expect(page.locator("tbody th a")).to_have_text([feed.feed])
    for path in ("", "/dead-letters"):
        assert page.goto(f"{site.board}/feeds/{other.feed}{path}").status == 404
    page.goto(f"{site.board}/feeds/{feed.feed}")
    check = page.locator("[name=check]").get_attribute("value")
    posted = page.request.post(page.url + "/pause", form={"check": check, "days": 1})
    assert posted.status == 403
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_a_crew_link_opens_one_workout_until_it_expires(site, feed, page):
    start = {"metric": "workout", "timestamp": stamp(seconds=9), "attributes": {"sport": MARKUP}}
    feed.send([start | {"workout": "w"}, sample(workout="private")])
    feed.send(sample(value=140, workout="w"))
    crew = ("token", "add", "--read", feed.person, "--workout", "w")
    link = aside(site.json, *crew)
    page.goto(link["url"])
    expect(page.locator("h1")).to_contain_text("<b id=injected>")
    feed.send(sample(value=187, workout="w"))
    expect(page.locator("main")).to_contain_text("max 187")
    assert site.read("/v1/workouts/private", link["token"]).status_code == 404
    assert site.read("/v1/feeds", link["token"]).status_code == 403
    brief = aside(site.json, *crew, "--expires", "1s")
    until(lambda: page.goto(brief["url"]).status == 401)
    expect(page.locator("main")).to_contain_text("expired")


def test_a_connector_is_reauthorized_from_the_page(site, feed, page, tmp_path):
    provider = Provider()
    with serving(provider.answer) as provider.url:
        (tmp_path / "c.toml").write_text(provider.config(tokens=False))
        aside(feed.do, "connector add", "--config", tmp_path / "c.toml")
        sign_in(site, page)
        page.goto(site.board + "/sources")
        page.locator(f"[id='authorize-{feed.feed}']").click()
        consent = page.get_by_role("link", name="Agree").get_attribute("href")
        page.get_by_label("Address").fill(httpx.get(consent).headers["location"])
        page.get_by_role("button", name="Finish").click()
        expect(page.locator(".entry", has_text=feed.feed).locator(".badge")).to_contain_text("ok")
        aside(feed.do, "connector remove")


def test_a_feed_is_found_and_paused_by_keyboard_alone(site, feed, page):
    def tab_to(element):
        for _ in range(30):
            page.keyboard.press("Tab")
            if element.evaluate("it => it === document.activeElement"):
                assert element.evaluate("it => getComputedStyle(it).outlineStyle") != "none"
                return
        raise AssertionError("the Tab key never gets there")

    sign_in(site, page)
    tab_to(page.get_by_label("Filter by person or feed"))
    page.keyboard.type(feed.feed)
    for following in (
        page.get_by_role("link", name=feed.feed),
        page.get_by_role("button", name="Pause alerts"),
    ):
        with page.expect_navigation():
            page.keyboard.press("Enter")
        tab_to(following)
    page.keyboard.press("Enter")
    expect(page.locator(".lead .badge")).to_contain_text("paused")


def test_an_open_page_stops_being_green_when_data_stops_landing(tmp_path, page):
    site = Site(tmp_path / "home", ARRIVALS_OUTAGE_SECONDS="3")
    with site.up() as up:
        [commit] = [e for e in psutil.Process(up.pid).children() if e.cmdline()[-1] == "commit"]
        feed = aside(site.add_feed)
        feed.send(sample())
        sign_in(site, page)
        expect(page.locator("tbody .badge")).to_contain_text("fresh", timeout=30_000)
        commit.suspend()
        feed.send(sample())
        expect(page.locator("#health")).to_contain_text("commit has stopped", timeout=30_000)
        expect(page.locator("tbody .badge")).to_contain_text("stale")
        commit.resume()
        expect(page.locator("tbody .badge")).to_contain_text("fresh", timeout=30_000)
        expect(page.locator("#health")).not_to_contain_text("commit")
