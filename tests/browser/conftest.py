import os
import subprocess
import sys
from pathlib import Path

import pytest

from statbook.runner.runtime import lacking
from tests.browser.driving import CHROMIUM, chromium, is_elsewhere, served
from tests.browser.page_python import RUNTIME

ROOT = Path(__file__).parents[2]
LONGEST = ("test_site.py", "test_chapters_in_page.py")


def pytest_collection_modifyitems(items):
    """The longest modules start at once, and no worker waits for the first to build the site."""

    def turn(item):
        if item.path.name in LONGEST:
            return 0
        if "site" in getattr(item, "fixturenames", ()):
            return 2
        return 1 if item.path.is_relative_to(ROOT / "tests") else 3

    items.sort(key=turn)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def open_page(browser):
    """Opens pages. The test fails if one throws, lacks a file, or calls another host."""
    faults, contexts = [], []

    def refuse(route):
        faults.append(f"request to {route.request.url}")
        route.abort()

    def note_failure(request):
        if request.failure != "net::ERR_ABORTED":  # as by leaving the page
            faults.append(f"no {request.url}")

    def opener(url=None, **options):
        contexts.append(browser.new_context(**options))
        contexts[-1].route(is_elsewhere, refuse)
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        if url:
            page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
            page.on("requestfailed", note_failure)
            page.on("response", lambda reply: reply.status == 404 and faults.append(reply.url))
            page.goto(url)
        return page

    yield opener
    assert faults == []
    for context in contexts:
        context.close()


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory, worker_id):
    """The real book, built by the real command: once in a run, by the first worker to need it."""
    fcntl = pytest.importorskip("fcntl")
    folder = tmp_path_factory.getbasetemp()
    with open((folder if worker_id == "master" else folder.parent) / "build", "a+") as status:
        fcntl.flock(status, fcntl.LOCK_EX)
        if not status.seek(0, os.SEEK_END):
            build = subprocess.run([sys.executable, "-m", "statbook", "build"], cwd=ROOT)
            status.write(str(build.returncode))
        status.seek(0)
        assert status.read() == "0", "the book did not build"
    return ROOT / "_build" / "html"


@pytest.fixture(scope="module")
def served_site(site):
    with served(site.parent) as address:
        yield f"{address}/{site.name}"


@pytest.fixture(scope="session")
def runtime():
    if lacking(RUNTIME):
        pytest.skip("Python for the page has not been fetched: run make runtime")
    return RUNTIME
