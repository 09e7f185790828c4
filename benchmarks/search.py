"""Search in Chromium, from disk: opening the page, and each of the test's queries."""

import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.timing import Cost
from statbook.publish.manuscript.book import Book
from tests.browser.driving import chromium
from tests.browser.searching import QUERIES, RESULTS_OF

BOOK = Book(Path(__file__).parents[1])


def readings():
    build = [sys.executable, "-m", "statbook", "build"]
    subprocess.run(build, cwd=BOOK.root, check=True, stdout=subprocess.DEVNULL)
    with chromium() as browser:
        page = browser.new_page()
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def milliseconds(action, *arguments):
            before = _busy(devtools)
            action(*arguments)
            return 1000 * (_busy(devtools) - before)

        opening = milliseconds(page.goto, f"{(BOOK.site / 'search.html').as_uri()}?q=p+value")
        times = [milliseconds(page.evaluate, RESULTS_OF, query) for query in QUERIES]
    yield Cost("Search: open the page, with its first results", opening, "ms")
    yield Cost(f"Search: median of {len(times)} queries", median(times), "ms", 100)
    yield Cost("Search: the slowest query", max(times), "ms", 100)


def _busy(devtools):
    """The CPU time of the page's main thread so far, in seconds."""
    metrics = devtools.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
