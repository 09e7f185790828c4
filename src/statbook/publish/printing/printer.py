"""Printing pages of the built site with Chromium, Chrome or Edge."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from playwright.sync_api import Browser, BrowserType, Error, sync_playwright
from pypdf import PdfReader

from statbook.publish.errors import BookError
from statbook.publish.site.static_files import ASSETS

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_CHANNELS = ("chrome", "msedge")  # Playwright knows where each system installs these
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
_TEXT_WIDTH = {"width": 650, "height": 950}  # pixels within the margins that print.css sets


@dataclass(frozen=True)
class Printout:
    pdf: PdfReader
    title: str
    sections: list[tuple[str, str]]
    """The anchor and the heading of each."""


def chromium_on_path() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    """The first that starts: one on PATH, the one that Playwright fetched, Chrome, or Edge."""
    with sync_playwright() as playwright:
        browser = _launched(playwright.chromium)
        try:
            yield browser
        except Error as error:
            raise _failure(error) from None


def _launched(launcher: BrowserType) -> Browser:
    programs = filter(None, map(shutil.which, [*_NAMES, launcher.executable_path]))
    choices = [*((path, None) for path in programs), *((None, name) for name in _CHANNELS)]
    failures = []
    for program, channel in choices:
        try:
            return launcher.launch(executable_path=program, channel=channel, args=_FLAGS)
        except Error as error:
            if f"'{channel}' is not found" not in error.message:
                failures.append(error)
    if failures:
        raise _failure(failures[0])
    raise BookError(
        "Chrome, Edge or Chromium is needed, and none was found. Install one, "
        "or run: python -m playwright install chromium"
    )


def _failure(error: Error) -> BookError:
    return BookError(f"The browser failed: {error.message.splitlines()[0]}")


def printed(
    browser: Browser, html: Path, *, first_page: int | None, cited: Collection[str] | None = None
) -> Printout | None:
    """A page as PDF, numbered from `first_page`. None if it is of use only on a screen.

    For a list of works, `cited` has the anchors of those to keep.
    """
    page = browser.new_page(viewport=_TEXT_WIDTH, color_scheme="light")  # type: ignore[arg-type]
    try:
        page.set_default_timeout(0)
        # Without their script, figures stay as the stills that are made for paper.
        page.route("**/statbook/explorer.js*", lambda route: route.abort())
        page.emulate_media(media="print")
        page.goto(html.as_uri())
        if page.locator(".sb-screen-only").count():
            return None
        page.add_style_tag(path=ASSETS / "print.css")
        options = {"firstPage": first_page, "cited": None if cited is None else list(cited)}
        # Chromium's own outline says a heading twice if it has moved it to the next sheet.
        sections = page.evaluate((ASSETS / "print.js").read_text("utf-8"), options)
        pdf = page.pdf(prefer_css_page_size=True, print_background=True, tagged=True)
        return Printout(PdfReader(BytesIO(pdf)), page.title(), list(map(tuple, sections)))
    finally:
        page.close()
