"""Finding a browser, and what is made of a page on paper."""

import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import Error

from statbook.publish.errors import BookError
from statbook.publish.printing.printer import _launched, chromium, chromium_on_path, printed

needs_chromium = pytest.mark.skipif(not chromium_on_path(), reason="there is no chromium on PATH")


def launcher(*working, fetched="/not/fetched"):
    """Stands in for Playwright on a machine with these channels. No other program will start."""

    def launch(executable_path, channel, args):
        if channel in working:
            return channel
        missing = f"Chromium distribution '{channel}' is not found at /opt"
        raise Error(missing if channel else "It crashed\nat length")

    return SimpleNamespace(executable_path=fetched, launch=launch)


def test_chrome_or_edge_is_used_if_no_chromium_starts(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert _launched(launcher("msedge", "chrome")) == "chrome"
    assert _launched(launcher("msedge", fetched=sys.executable)) == "msedge"
    with pytest.raises(BookError, match=r"none was found"):
        _launched(launcher())
    with pytest.raises(BookError, match=r"^The browser failed: It crashed$"):
        _launched(launcher(fetched=sys.executable))


@needs_chromium
def test_problems_are_left_off_the_paper_but_not_what_shares_their_section(tmp_path):
    problem = '<div class="cell"><div class="sb-practice">Typed<p class="sb-answer"></div></div>'
    (page := tmp_path / "page.html").write_text(
        '<article class="bd-article"><h1>One</h1>'
        f'<section id="problems"><h2>Problems</h2><p>Typed</p>{problem}</section>'
        f'<section id="mine"><h2>Mine</h2><p>Kept</p>{problem}</section></article>'
    )
    with chromium() as browser:
        printout = printed(browser, page, first_page=1)
    text = printout.pdf.pages[0].extract_text()
    assert "Kept" in text and "Typed" not in text and printout.sections == [("mine", "Mine")]
