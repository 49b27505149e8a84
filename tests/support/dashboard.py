"""A running dashboard, and a real browser to look at it."""

import contextlib
import json
import re
import urllib.error
import urllib.parse
import urllib.request

from playwright.sync_api import expect, sync_playwright

from tidegate.engine.protocol.commands import ManifestCommand
from tools.browser import launch

PATIENCE_MS = 60_000

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Dashboard:
    def __init__(self, tidegate, *options, env=None):
        self.process = tidegate.start("dashboard", *options, env=env)
        self.url = self.process.wait_until(lambda: re.search(r"Dashboard: (\S+)\n", self.process.log()), "its URL")[1]

    def request(self, path, method="GET", **headers):
        """The status, headers and text of the response."""
        try:
            response = _direct.open(urllib.request.Request(self.url + path, method=method, headers=headers), timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read().decode()

    def get(self, endpoint, **parameters):
        status, _, text = self.request(f"api/{endpoint}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, text
        return json.loads(text)


def send(store, *commands):
    """Each is an op and its data. It returns once they have settled."""
    receipt = store.inboxes.send([ManifestCommand(*command) for command in commands], "control")
    rejections = store.inboxes.rejections(receipt, timeout_s=60)
    assert not rejections, rejections


def row(page, key):
    return page.locator(f'tr[data-key="{key}"]')


@contextlib.contextmanager
def open_browser():
    """Keep it no longer than a module: while playwright runs, `asyncio.run` cannot."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, contextlib.closing(launch(playwright)) as browser:
        yield browser


@contextlib.contextmanager
def open_page(browser, **options):
    """On leaving, it checks that no script failed, that the policy blocked nothing, and that nothing came from afar."""
    faults = []

    def on_console(message):
        if re.search("Content Security Policy|Trusted|TypeError(?!: Failed to fetch)|ReferenceError", message.text):
            faults.append(message.text)

    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults
