"""Starting Chromium and JupyterLab. The benchmarks use these too."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import nbformat

from statbook.explorer.modes import MODE_VARIABLE
from statbook.publish.printing.printer import chromium as chromium
from statbook.publish.printing.printer import chromium_on_path

CHROMIUM = chromium_on_path()
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}

_LAB_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Otherwise cells that are off the screen are not in the page at all.
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


class Lab:
    """A running JupyterLab, serving a scratch folder."""

    def __init__(self, url, token, folder):
        self.url, self.token, self.folder = url, token, folder

    def write(self, name, *sources):
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)

    def open(self, page, name):
        page.goto(f"{self.url}lab/tree/{name}?reset&token={self.token}")
        page.wait_for_function(
            """() => {
              const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
              return context?.isReady && context.session?.kernel?.status === "idle";
            }""",
            timeout=120_000,
        )

    def command(self, page, name, **arguments):
        page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }",
            [name, arguments],
        )


@contextmanager
def jupyterlab():
    """Run `statbook lab` on loopback, with settings of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        home, folder, token = Path(scratch, "home"), Path(scratch, "work"), secrets.token_hex()
        folder.mkdir()
        for name in ("_toc.yml", "_config.yml"):
            (folder / name).touch()
        for plugin, values in _LAB_SETTINGS.items():
            path = home / "lab" / "user-settings" / f"{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        options = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
            *(f"--IdentityProvider.token={token}", "--LabApp.extension_manager=readonly"),
        ]
        with (Path(scratch) / "log").open("w+") as log:
            server = subprocess.Popen(
                [sys.executable, "-m", "statbook", "lab", *options],
                cwd=folder,
                env=os.environ | dict.fromkeys(places, str(home)) | {MODE_VARIABLE: ""},
                stdout=log,
                stderr=log,
            )
            try:
                yield Lab(_address(server, home, log), token, folder)
            finally:
                server.terminate()
                server.wait(60)


def _address(server, home, log):
    for _ in range(600):
        if server.poll() is not None:
            break
        time.sleep(0.2)
        for record in home.glob("jpserver-*.json"):
            if text := record.read_text():
                return json.loads(text)["url"]
    log.seek(0)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read()}")


class SharedFiles(SimpleHTTPRequestHandler):
    """Lets any page read them, as Pyodide's host does."""

    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    """The address of a server on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def served(folder):
    return serving(partial(SharedFiles, directory=folder))


def is_elsewhere(url):
    return urlsplit(url).scheme.startswith("http") and urlsplit(url).hostname != "127.0.0.1"


def picture(figure):
    """The pixels on a figure's canvas."""
    return figure.locator("canvas").evaluate("canvas => canvas.toDataURL()")
