"""From a call in a cell to its entry, and from there to its source, in a small book on disk."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import PHONE
from tests.publish.test_build import SmallBook

CODE = "import statbook as sb\n\nfit = sb.ridge  # not sb.lasso\nother = 'sb.lasso'"


@pytest.fixture(scope="module")
def pages(tmp_path_factory, browser):
    book = SmallBook(tmp_path_factory.mktemp("book"))
    book.write("01-one", "# 1. One\n\n```python\nsb.lasso(mine.sb.pca, sb.nothing)\n```", CODE)
    (book.folder / "reference").mkdir()
    (book.folder / "reference/all.md").write_text(
        "# All\n\n<!-- generated: reference selection -->"
    )
    with (book.root / "_toc.yml").open("a") as toc:
        toc.write("- file: book/reference/all\n")
    status, said, _ = book.build()
    assert status == 0, said
    return (book.root / "_build/html/book").as_uri()


def middle_of_call(page):
    box = page.locator(".sb-editor .sb-call").first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def entry_opened_by(page, action):
    with page.context.expect_page() as opened:
        action()
    return opened.value.locator("dt:target").get_attribute("id")


@pytest.mark.parametrize("options", [{}, PHONE], ids=["mouse", "touch"])
def test_a_call_in_a_cell_offers_its_entry_and_can_still_be_edited(pages, open_page, options):
    page = open_page(f"{pages}/01-one.html", **options)
    press = page.touchscreen.tap if options else page.mouse.click
    offered, editor = page.locator(".sb-offered"), page.locator(".sb-editor textarea")
    expect(page.locator(".sb-call")).to_have_text(["sb.lasso", "sb.ridge"])
    press(*middle_of_call(page))
    expect(editor).to_be_focused()
    assert entry_opened_by(page, offered.tap if options else offered.click) == "statbook.ridge"
    page.keyboard.type("!")
    assert re.search(r"sb\.r?!r?idge", editor.input_value())
    expect(offered).to_have_count(0)

    editor.fill("fit = sb.pca(sb.nothing)")
    expect(page.locator(".sb-editor .sb-call")).to_have_text(["sb.pca"])
    press(*middle_of_call(page))
    assert entry_opened_by(page, offered.tap if options else offered.click) == "statbook.pca"


def test_keys_reach_the_entry_and_a_double_click_only_selects(pages, open_page):
    page = open_page(f"{pages}/01-one.html")
    page.mouse.dblclick(*middle_of_call(page))
    expect(page.locator(".sb-offered")).to_have_count(0)
    page.keyboard.press("Escape")
    page.keyboard.press("Shift+Tab")
    expect(page.locator(".sb-offered")).to_be_focused()
    assert entry_opened_by(page, lambda: page.keyboard.press("Enter")) == "statbook.ridge"
    page.locator(".sb-editor textarea").press("End")
    page.keyboard.down("Control")
    assert (
        entry_opened_by(page, lambda: page.mouse.click(*middle_of_call(page))) == "statbook.ridge"
    )


def test_an_entry_links_to_others_and_to_its_source_and_its_example_can_be_copied(pages, open_page):
    page = open_page(f"{pages}/01-one.html", permissions=["clipboard-read", "clipboard-write"])
    page.locator("pre").get_by_role("link", name="sb.lasso").click()
    entry = page.locator("dl:has(> dt:target)")
    entry.locator(".copybtn").click()
    names = {}
    exec(copied := page.evaluate("navigator.clipboard.readText()"), names)
    assert "sb" in names and "-2.61" not in copied

    entry.get_by_role("link", name="ridge", exact=True).click()
    entry.get_by_role("link", name="Source of ridge").click()
    expect(page.locator(":target")).to_contain_text("def ridge(")
    page.locator(":target").get_by_role("link", name="shrunken_model").click()
    expect(page.locator(":target")).to_contain_text("def shrunken_model(")
