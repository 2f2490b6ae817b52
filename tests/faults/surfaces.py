"""Every place that tells a person whether data is landing."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from arrivals.shared.base.outages import OUTAGES
from tests.harness import HTTP


def _get(url, token=None):
    with suppress(httpx.TransportError):
        return HTTP.get(url, headers=token and {"Authorization": f"Bearer {token}"}, timeout=15)
    return None


class Surfaces:
    """Each method gives None for green, and otherwise the cause that it shows, or "red"."""

    def __init__(self, feed, watchdog_port=None, other_ports=tuple):
        self.feed, self.site, self.token = feed, feed.site, feed.read_token
        self._watchdog_port, self._other_ports = watchdog_port, other_ports

    def doctor(self):
        first = json.loads(self.site.run("doctor", "--json", status=None).stdout)[0]
        return None if first["ok"] else first["found"].partition(": ")[2]

    def status(self):
        result = self.site.run("status", self.feed.feed, "--json", status=None)
        if result.exit_code == 2:
            return _in_brackets(result.stderr)
        [found] = json.loads(result.stdout)
        return None if found["state"] == "fresh" or result.exit_code == 0 else found["cause"]

    def _json(self, url, token=None):
        if (answer := _get(url, token)) is None:
            return "red"
        return (
            None if answer.is_success else answer.json().get("cause") or _in_brackets(answer.text)
        )

    def feed_health(self):
        return self._json(f"{self.site.board}/v1/feeds/{self.feed.feed}/health", self.token)

    def board_readyz(self):
        return self._json(f"{self.site.board}/readyz")

    def process_readyz(self):
        found = [self._json(f"http://127.0.0.1:{port}/readyz") for port in self._other_ports()]
        return found[0] if found and all(found) else None

    def _page(self, path):
        if (page := _get(self.site.board + path, self.token)) is None:
            return "red"
        if not page.is_success:
            return _in_brackets(page.text)
        banner = re.search(r'data-cause="(\w+)"', page.text)
        return (
            None
            if "badge fresh" in page.text.partition("Incidents")[0]
            else banner[1]
            if banner
            else "red"
        )

    def front_page(self):
        return self._page("/")

    def feed_page(self):
        return self._page(f"/feeds/{self.feed.feed}")

    def metrics(self):
        page = _get(f"http://127.0.0.1:{self._watchdog_port()}/metrics")
        failing = page and re.search(r'arrivals_health\{cause="(\w+)",state="failing"', page.text)
        return failing[1] if failing else None

    def view(self):
        with suppress(*OUTAGES):
            rows = self.site.sql("SELECT * FROM public.feed_status WHERE feed = $1", self.feed.feed)
            return (
                None
                if rows and rows[0]["state"] == "fresh"
                else rows[0]["cause"]
                if rows
                else "red"
            )
        return "red"

    def _ask(self, command, *others):
        """Side by side, since each waits for a server that hangs. Commands cannot be in threads."""
        with ThreadPoolExecutor(len(others)) as pool:
            asked = {each.__name__: pool.submit(each) for each in others}
            return {command.__name__: command()} | {k: v.result() for k, v in asked.items()}

    def of_feed(self):
        return self._ask(self.status, self.feed_health, self.front_page, self.feed_page, self.view)

    def all(self):
        processes = [self.metrics, self.process_readyz] if self._watchdog_port else []
        return self.of_feed() | self._ask(self.doctor, self.board_readyz, *processes)

    def are_green(self):
        return not any(self.all().values())


def _in_brackets(text):
    found = re.search(r"\(([a-z_]+)\)\.", text)
    return found[1] if found else "red"
