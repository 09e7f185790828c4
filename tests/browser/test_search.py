"""Searching the built book, and arriving at a result."""

import re
from pathlib import PurePosixPath
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect

from tests.browser.driving import PHONE
from tests.browser.searching import FIELD, QUERIES, RESULTS_OF

TEX = re.compile(r"\\[a-zA-Z(\[]|[_^]\{|\$\$")


def address(site, query):
    return f"{(site / 'search.html').as_uri()}?{urlencode({'q': query})}"


def place_of(result):
    """As search_queries.txt names it."""
    url = urlsplit(result["href"])
    page = re.sub(r"^0?(\d+)-.*", r"\1", PurePosixPath(url.path).stem)
    return page if result["isOpening"] else f"{page}#{url.fragment}"


def test_a_section_that_teaches_it_is_in_the_first_three_with_a_clean_excerpt(site, open_page):
    page, missed = open_page(address(site, "")), {}
    assert len(QUERIES) >= 100
    for query, wanted in QUERIES.items():
        results = page.evaluate(RESULTS_OF, query)
        found = [place_of(result) for result in results[:3]]
        if not wanted & set(found):
            missed[query] = found
        assert not any(TEX.search(result["excerpt"]) for result in results), query
    assert missed == {}


def test_by_keyboard_to_the_passage_and_back(served_site, open_page):
    page = open_page(f"{served_site}/book/appendix/data.html")
    page.keyboard.press("Control+k")
    page.keyboard.type("hazard ratoi\n")
    expect(page.get_by_role("status")).to_contain_text("“hazard ratio”, in place of")
    page.keyboard.press("Enter")
    expect(page.locator("#search-list a").first).to_be_focused()
    page.keyboard.press("Enter")
    term = page.locator(".sb-found dfn mark", has_text="ratio")
    expect(term).to_be_in_viewport(timeout=30_000)
    page.reload()
    expect(term).to_be_in_viewport(timeout=30_000)
    page.go_back()
    expect(page.locator(FIELD)).to_have_value("hazard ratoi")


def test_on_a_phone_a_passage_in_a_folded_proof_is_unfolded(site, open_page):
    query = "treated units are a simple random sample without replacement"
    page = open_page(address(site, query), **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator("#search-list a").first.tap()
    passage = page.locator(".dropdown:not(.toggle-hidden) .sb-found")
    expect(passage).to_be_in_viewport(ratio=0.9, timeout=30_000)


def test_reload_keeps_what_was_typed_and_how_much_was_shown(site, open_page):
    page = open_page(address(site, "lasso"))
    page.fill(FIELD, "residual")
    page.get_by_role("button", name="More results").click()
    page.reload()
    expect(page.locator(FIELD)).to_have_value("residual")
    expect(page.locator("#search-list li")).to_have_count(40)


def test_odd_queries_get_a_plain_answer(site, open_page):
    markup = "<b>&amp;</b> 100%"
    page = open_page(address(site, markup))
    status = page.locator("#search-status")
    expect(status).to_contain_text(f"“{markup}”")
    for query, answer in {
        "": "Type a concept",
        "  ": "Type a concept",
        "what is": "Nothing found",
        "(": "Nothing found",
        "回归": "Nothing found",
        "z" * 5000: "Nothing found",
        "zzyzx test": "The book does not have “zzyzx”",
    }.items():
        page.fill(FIELD, query)
        expect(status).to_contain_text(answer)
