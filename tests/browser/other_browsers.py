"""Firefox and WebKit as a system installs them. Playwright drives only its own builds of those."""

import os
import subprocess
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from selenium import webdriver
from selenium.common import ElementClickInterceptedException, StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from statbook.runner.runtime import HOST
from tests.browser.driving import SharedFiles, serving
from tests.browser.programs import installed

_PATIENCE_SECONDS = 120

# WebDriver reports no errors, so each page keeps a list, which outlives a reload.
_RECORD_FAULTS = """<script>{
  const record = (fault) => (sessionStorage.faults = `${sessionStorage.faults ?? ""}${fault}\\n`);
  const missing = ({target}) => `no ${target.src ?? target.href}`;
  addEventListener("error", (event) => record(event.message ?? missing(event)), true);
  addEventListener("unhandledrejection", ({reason}) => record(reason));
}</script>"""


# It is sent as an error, and says only that a change of size will be reported a frame later.
_NOT_A_FAULT = "ResizeObserver loop completed with undelivered notifications.\n"


class WatchedSite(SharedFiles):
    """Serves a site whose pages record their faults, and get Pyodide from `runtime_host`."""

    def __init__(self, *arguments, runtime_host, **options):
        self._edits = {
            ".html": ("</title>", f"</title>{_RECORD_FAULTS}"),
            "runner.js": (HOST, f"{runtime_host}/"),
        }
        super().__init__(*arguments, **options)

    def do_GET(self):
        file = Path(self.translate_path(self.path))
        for ending, edit in self._edits.items():
            if file.name.endswith(ending) and file.is_file():
                self.send_response(200)
                self.send_header("Content-Type", self.guess_type(file))
                self.end_headers()
                self.wfile.write(file.read_text(encoding="utf-8").replace(*edit, 1).encode())
                return
        super().do_GET()


class _DeadEnd(BaseHTTPRequestHandler):
    """A proxy that refuses everything, so that a browser reaches no host but this one."""

    def log_message(self, *_):
        pass


@contextmanager
def _offline(options):
    with serving(_DeadEnd) as address:
        proxy = address.removeprefix("http://")
        routes = {"httpProxy": proxy, "sslProxy": proxy, "noProxy": ["127.0.0.1"]}
        options.set_capability("proxy", {"proxyType": "manual", **routes})
        yield options


@contextmanager
def _screen():
    """The name of a new virtual display."""
    command = [installed("Xvfb", remedy="install xvfb"), "-displayfd", "1"]
    command += ["-screen", "0", "1400x1000x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


@contextmanager
def firefox(home):
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox", "firefox-esr", remedy="install firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.proxy.failover_direct", False)
    options.set_preference("network.proxy.allow_bypass", False)
    options.set_preference("network.connectivity-service.enabled", False)
    program = installed("geckodriver", remedy="run make tools")
    service = webdriver.FirefoxService(program, env=os.environ | {"HOME": str(home)})
    with _offline(options), webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit(home):
    """With no options of ours, the driver starts the MiniBrowser that was built with it."""
    program = installed("WebKitWebDriver", remedy="install webkit2gtk-driver")
    with _screen() as display, _offline(webdriver.WebKitGTKOptions()) as options:
        desktop = {"DISPLAY": display, "GDK_BACKEND": "x11", "HOME": str(home)}
        # It needs no desktop services, and is quicker without a pretence of a graphics card.
        desktop |= {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "NO_AT_BRIDGE": "1"}
        desktop |= {"WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
        service = webdriver.WebKitGTKService(program, env=os.environ | desktop)
        with webdriver.WebKitGTK(options, service) as driver:
            yield driver


class Reader:
    """Someone at a browser, who waits for things to appear. Parts are named by CSS selectors."""

    def __init__(self, driver, address):
        self.driver, self._address = driver, address

    def open(self, page):
        self.driver.get(f"{self._address}/{page}")

    def until(self, condition, what):
        passing = [ElementClickInterceptedException, StaleElementReferenceException]
        wait = WebDriverWait(self.driver, _PATIENCE_SECONDS, 0.05, passing)
        return wait.until(lambda _: condition(), f"Waited in vain for {what}")

    def text_of(self, selector):
        return self.driver.execute_script("return arguments[0].innerText", self.find(selector))

    def find(self, selector, text=""):
        """The first such part that is shown, and has `text` in it."""
        script = """return [...document.querySelectorAll(arguments[0])].find((part) =>
          part.checkVisibility({visibilityProperty: true})
            && (part.value || part.innerText || "").includes(arguments[1]))"""
        return self.until(
            lambda: self.driver.execute_script(script, selector, text), f"{selector} {text!r}"
        )

    def reach(self, selector, text=""):
        part = self.find(selector, text)
        scroll = "arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})"
        self.driver.execute_script(scroll, part)
        return part

    def click(self, selector, text=""):
        self.until(lambda: self.reach(selector, text).click() or True, f"{selector} to be clear")

    def count(self, selector):
        return len(self.driver.find_elements(By.CSS_SELECTOR, selector))

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def leave(self):
        """Forget all saved work, and return the faults that pages have recorded."""
        return self.driver.execute_script(
            """const faults = sessionStorage.faults ?? "";
            localStorage.clear(), sessionStorage.clear();
            return faults;"""
        ).replace(_NOT_A_FAULT, "")
