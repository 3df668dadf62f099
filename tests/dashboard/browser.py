"""A real dashboard process, and Chromium to look at it."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.parts import program, wait_for

PATIENCE = 120_000  # milliseconds; a first page may have to compile kernels on a busy machine
expect.set_options(timeout=PATIENCE)

_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
)

# The server reports, and is denied, any attempt to reach or look up another machine.
_WATCHED_MAIN = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        print("OUTSIDE", host, flush=True)
        raise OSError("outside")

sys.addaudithook(watch)
from tsmon_cli.main import main
main()
"""


class Server:
    """`tsmon dashboard` or `tsmon demo`, with its output in a file."""

    def __init__(self, folder, *arguments, port=0, environment=None, may_fail=False):
        self._may_fail = may_fail
        self._log = folder / "server.log"
        command = [sys.executable, "-c", _WATCHED_MAIN, *map(str, arguments), "--port", str(port)]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=folder, env=os.environ | (environment or {})
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def url(self):
        def announced():
            assert self.process.poll() is None, self.output
            return re.search(r"is at (http://\S+) ", self.output)

        return wait_for(announced, "the dashboard to start", 300)[1]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
        if failure:
            print(self.output)
        else:
            assert "OUTSIDE" not in self.output
            assert "The widget with key" not in self.output
            assert self._may_fail or "Traceback" not in self.output, self.output


def refreshing(folder, url):
    """The dashboard of a store, with no long wait for a refresh."""
    (folder / "tsmon.toml").write_text('[dashboard]\nrefresh = "2s"')
    return Server(folder, "dashboard", "--store", url, "--config", "tsmon.toml")


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
    flags = [*_QUIET, "--no-sandbox"] if os.geteuid() == 0 else list(_QUIET)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_page(browser, **options):
    """A page that fails its test if it asks for anything off loopback, or for a planted address."""
    usual = {"viewport": {"width": 1400, "height": 1000}, "timezone_id": "UTC"}
    context = browser.new_context(**usual | options)
    context.set_default_timeout(PATIENCE)
    page = context.new_page()
    asked, errors = [], []
    context.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda socket: asked.append(socket.url))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    # A request that the page's own policy blocks never starts, but it still counts.
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    try:
        yield page
    finally:
        context.close()
    assert asked or page.url == "about:blank"  # a test may skip before it opens anything
    for url in map(urlsplit, asked):
        assert url.scheme in ("data", "blob", "file") or url.hostname == "127.0.0.1", url
        assert not url.path.startswith("/trap"), url
    assert not errors


def settle(page):
    """Wait until the script has finished and every chart is drawn."""
    page.wait_for_function(
        """() => document.querySelector("h1.heading")
            && document.querySelector('[data-test-script-state="notRunning"]')
            && [...document.querySelectorAll('[data-testid="stBidiComponentRegular"]')].every(
                each => each.querySelector(".chart[data-drawn], table, .tab"))
            && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]')"""
    )


def fact(page, label):
    """The value of the tile with this label."""
    return page.locator(f'.facts dt:text-is("{label}") + dd')


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
    expect(page.locator("h1.heading")).to_have_text(title)
    settle(page)


def start_afresh(page):
    """The same address as a new tab would show it, since a reload keeps the uploads."""
    page.evaluate("sessionStorage.clear()")
    page.reload()


def choose(page, box, option):
    """Scrolling shuts an open list, and the browser announces it only with the next frame."""
    box.evaluate("box => box.scrollIntoView({ block: 'center' })")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box.click()
    page.get_by_role("option", name=option).click()


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).last.click()
    return started.value.path()


def click(page, name):
    page.get_by_role("button", name=name).click()


def submit(page, opener, field, text, saver):
    """Open a dialog, fill in one of its fields, and save."""
    click(page, opener)
    page.get_by_role("dialog").get_by_role("textbox", name=field).fill(text)
    click(page, saver)
    expect(page.get_by_role("dialog")).to_have_count(0)
    settle(page)


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def upload(page, *files):
    """Each is a name, and text or a DataFrame."""
    texts = [each if isinstance(each, str) else each.to_csv(index=False) for _, each in files]
    page.locator("input[type=file]").first.set_input_files(
        [
            {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
            for (name, _), text in zip(files, texts, strict=True)
        ]
    )
    expect(page.get_by_test_id("stFileUploader").first).to_contain_text(files[0][0])
    settle(page)
