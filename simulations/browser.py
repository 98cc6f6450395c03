"""A server on a free loopback port, and a user who works in it through Chromium."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[1]
START_SECONDS = 90


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(log, script=None):
    """Yields the address and the process of the workbench, or of another Streamlit script."""
    port = free_port()
    command = ["-m", "fitcore", "app", f"--port={port}", "--host=127.0.0.1", "--no-browser"]
    if script:
        command = ["-m", "streamlit", "run", str(script), f"--server.port={port}"]
        command += ["--server.address=127.0.0.1"]
    with Path(log).open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, *command], cwd=ROOT, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _listens(port):
            assert process.poll() is None and time.monotonic() < deadline, Path(log).read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.kill()
        process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class User:
    """One tab. Every action returns once the page has been redrawn. `page` is Playwright's."""

    def __init__(self, context, address):
        self.context, self.address = context, address
        self.page = context.new_page()
        self.outside_requests = []
        self.page.on("request", self._note_request)
        self.page.on("console", self._note_refusal)

    def _note_request(self, request):
        url = urlsplit(request.url)
        if url.scheme not in ("data", "blob") and url.netloc != urlsplit(self.address).netloc:
            self.outside_requests.append(request.url)

    def _note_refusal(self, message):
        if "Content Security Policy" in message.text:
            self.outside_requests.append(message.text)

    def settle(self):
        """Wait until a page is drawn and no script has run for a moment."""
        self.page.evaluate("window.quietSince = null")
        self.page.wait_for_function(
            """() => {
              const app = document.querySelector('[data-testid=stApp]')
              const idle = app?.dataset.testScriptState === 'notRunning'
                && document.querySelector('h1')
                && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')
              window.quietSince = idle ? window.quietSince ?? performance.now() : null
              return idle && performance.now() - window.quietSince > 400
            }""",
            polling=30,
        )
        return self

    def open(self, path=""):
        self.page.goto(f"{self.address}/{path}")
        return self.settle()

    def refresh(self):
        self.page.reload()
        return self.settle()

    def new_tab(self):
        return User(self.context, self.address)

    def go_to(self, title):
        """Follow the navigation bar."""
        link = self.page.locator("a[data-testid*=Nav]").filter(has_text=title, visible=True).first
        if not link.is_visible():
            self.page.get_by_test_id("stTopNavSection").filter(visible=True).first.click()
        link.click()
        self.page.get_by_role("heading", name=title, level=1).wait_for()
        return self.settle()

    def upload(self, name, content):
        content = content.encode() if isinstance(content, str) else content
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        with self.page.expect_response(lambda response: "upload_file" in response.url):
            self.page.locator("input[type=file]").first.set_input_files(file)
        return self.settle()

    def click(self, text):
        """Click the button, tab, switch or fold that shows exactly this text."""
        self.page.get_by_text(text, exact=True).filter(visible=True).first.click()
        return self.settle()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).and_(self.page.locator("input")).first

    def type(self, label, text):
        self.field(label).fill(str(text))
        self.field(label).press("Enter")
        return self.settle()

    def choose(self, label, option):
        self.field(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")
        return self.settle()

    @property
    def text(self):
        """All that the page says, without the invisible joiners that keep users' text literal."""
        return self.page.get_by_test_id("stMain").inner_text().replace("\u2060", "")

    def traces(self, key):
        """The names of the traces in the chart with this key."""
        chart = self.page.locator(f"[class*='st-key-{key.replace('.', '-')}'] .js-plotly-plot")
        return chart.evaluate("chart => chart.data.map(trace => trace.name ?? '')")
