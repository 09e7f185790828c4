"""Problems on a page, with no Python."""

import re

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from statbook.study.problems import ON_THE_SITE
from tests.browser.test_runner import HIDDEN, build
from tests.publish.test_build import SmallBook

PROBLEM = """import pandas as pd, statbook as sb

@sb.problem
def product(rng):
    a, b = rng.integers(3, 99, 2)
    kinds = ["even", "odd"] if a % 2 == 0 else ["odd", "even"]
    return sb.Variant(
        f"Take <b>{a} and {b}, where $a<b+{a}$.",
        sb.Number("Their product", a * b, wrong={a + b: "That is their `sum`."}),
        sb.Question("The first is", (kinds[0], "Halve it."), {kinds[1]: "Look again."}),
        solution=f"It is {a * b}.",
        data=pd.DataFrame({"x": [a, b]}),
    )

sb.practice(product)"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    book = SmallBook(tmp_path_factory.mktemp("book"))
    cells = [new_markdown_cell("# 1. One"), new_code_cell(PROBLEM, metadata=HIDDEN)]
    nbformat.write(new_notebook(cells=cells), book.folder / "01-one.ipynb")
    return (build(book) / "book/01-one.html").as_uri()


def numbers_on(page):
    found = re.search(r"Take <b>(\d+) and (\d+)", page.locator(".sb-variant").inner_text())
    return int(found[1]), int(found[2])


def another(page, count):
    page.get_by_role("button", name="New numbers").press("Enter")
    expect(page.locator(".sb-another")).to_contain_text(f"Set {count} of")


def test_a_reader_answers_sees_why_and_asks_for_another(open_page, address):
    page, met = open_page(address, viewport={"width": 360, "height": 640}), set()
    box, verdict = page.get_by_label("Their product"), page.locator(".sb-answer [role=status]")
    expect(page.locator(".sb-variant mjx-container")).to_have_count(1)
    for count in [*range(2, ON_THE_SITE + 1), 1]:
        a, b = numbers_on(page)
        met.add((a, b))
        expect(box).to_have_value("")
        box.fill(str(a + b))
        expect(verdict).to_have_text("Not yet. That is their sum.")
        box.fill(str(a * b))
        expect(verdict).to_have_text("Right.")
        another(page, count)
    assert len(met) == ON_THE_SITE
    a, b = numbers_on(page)
    expect(page.locator(".sb-variant mjx-container")).to_have_count(1)
    page.locator(".sb-question summary", has_text="odd" if a % 2 else "even").click()
    expect(page.get_by_text("Halve it.")).to_be_visible()
    expect(page.get_by_text(f"It is {a * b}.")).to_be_hidden()
    page.get_by_text("Worked solution").click()
    expect(page.get_by_text(f"It is {a * b}.")).to_be_visible()

    page.get_by_text("The data: 2 rows").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as CSV").click()
    assert download.value.path().read_text() == f"x\n{a}\n{b}\n"
    exec(page.locator(".sb-data").text_content(), names := {})
    assert list(names["data"]["x"]) == [a, b]
    assert Axe().run(page, ".sb-practice", {"preload": False}).violations_count == 0


def test_a_reload_keeps_the_numbers_and_the_answer(open_page, address):
    another(page := open_page(address), 2)
    a, b = numbers_on(page)
    page.get_by_label("Their product").fill(str(a * b))
    page.reload()
    expect(page.locator(".sb-answer [role=status]")).to_have_text("Right.")
    assert numbers_on(page) == (a, b)
    expect(page.locator(".sb-variant mjx-container")).to_have_count(1)
    expect(page.locator(".sb-strays")).to_have_count(0)
