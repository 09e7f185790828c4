"""The address, the reader's place and loading, on a long page of two explorers."""

from base64 import b64decode

import pytest
from playwright.sync_api import expect

import statbook as sb
from statbook.explorer.assets import asset
from statbook.explorer.explorer import Explorer
from statbook.explorer.markup import figure_html, frames_script, page_script
from tests.browser.driving import PHONE, picture

SOON = {"timeout": 30_000}
GAP = '<div style="height: 3000px"></div>'


# As in Safari, which does not hold the view still when something above it grows
UNANCHORED = "html { overflow-anchor: none; }"


def line(axes, level, skew, rng):
    axes[0].plot([0, level, skew, rng.random()])
    return f"{level} {skew}"


def write_page(path, controls, wrapper="<main>"):
    stored = Explorer(line, controls, panels=2).stored()
    path.with_suffix(".js").write_text(frames_script(stored))
    path.with_suffix(".png").write_bytes(b64decode(stored.still))
    urls = {"frames_url": f"{path.stem}.js", "still_url": f"{path.stem}.png"}
    first, second = (figure_html(stored, name=f"figure-{name}", **urls) for name in ("a", "b"))
    path.write_text(
        f'<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<style>{asset('explorer.css')}{UNANCHORED}</style>"
        f'<script>{page_script()}</script><a href="#end">End</a>{wrapper}'
        f'{first}{GAP}{second}{GAP}<h2 id="end">Notes</h2><a href="#figure-a">Up</a>{GAP}',
        encoding="utf-8",
    )
    return path.as_uri()


def controls():
    return {
        "level": sb.Slider([-0.5, 0.8, 0.95], start=0.8, format="{:.0%}", play=True),
        "skew": sb.Choice({"none": 0, "very strong": 2}),
        "rng": sb.NewSample(stored=2),
    }


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    return write_page(tmp_path_factory.mktemp("links") / "page.html", controls())


def shown(page, name, readout):
    figure = page.locator(f"#figure-{name}.sb-ready")
    expect(figure.get_by_role("status")).to_have_text(readout, **SOON)
    expect(figure).to_be_in_viewport()
    return figure


def test_moves_go_into_the_address_which_then_opens_the_same_picture(address, open_page):
    page = open_page(f"{address}#figure-b")
    figure, entries = shown(page, "b", "0.8 0"), page.evaluate("history.length")
    figure.get_by_role("slider").press("Home")
    figure.get_by_role("radio", name="very strong").check()
    figure.get_by_role("button", name="New sample").click()
    expect(page).to_have_url(f"{address}#figure-b?level=-0.5&skew=very+strong&rng=2", **SOON)
    assert page.evaluate("history.length") == entries

    copy = shown(open_page(page.url), "b", "−0.5 2")
    assert picture(copy) == picture(figure)
    expect(copy.get_by_role("slider")).to_have_attribute("aria-valuetext", "-50%")
    expect(copy.get_by_role("radio", name="very strong")).to_be_checked()
    expect(copy.locator(".sb-sample")).to_contain_text("2 of 2")


def test_a_new_hash_moves_one_figure_and_resets_what_it_does_not_name(address, open_page):
    page = open_page(f"{address}#figure-a?level=0.95")
    shown(page, "a", "0.95 0")
    page.goto(f"{address}#figure-b?skew=very+strong")
    shown(page, "b", "0.8 2")
    expect(page.locator("#figure-a").get_by_role("status")).to_have_text("0.95 0")
    page.goto(f"{address}#figure-b?level=.950")
    expect(shown(page, "b", "0.95 0")).not_to_contain_text("The link asked")


def test_a_link_to_a_setting_that_is_not_there_says_so_until_the_next_move(address, open_page):
    figure = shown(open_page(f"{address}#figure-a?level=0.95&skew=<b>&gone=1"), "a", "0.95 0")
    expect(figure).to_contain_text("The link asked for skew = <b>, gone = 1, which")
    figure.get_by_role("slider").press("Home")
    expect(figure).not_to_contain_text("The link asked")


@pytest.mark.parametrize("settings", ["level=7&gone=1&rng=99", "level=&rng=%E0%A", "=&&level=<b>"])
def test_unknown_names_and_values_are_ignored(address, open_page, settings):
    shown(open_page(f"{address}#figure-b?skew=very+strong&{settings}"), "b", "0.8 2")


def test_a_link_survives_new_values_labels_and_order(tmp_path, open_page):
    edited = {
        "rng": sb.NewSample(stored=2),
        "skew": sb.Choice({"very strong": 2, "mild": 1, "none": 0}, start="mild"),
        "level": sb.Slider([0.95, 0.99], start=0.99, label="Confidence"),
    }
    address = write_page(tmp_path / "edited.html", edited, "<details><summary>Folded</summary>")
    shown(open_page(f"{address}#figure-b?level=0.95&skew=very+strong&rng=1"), "b", "0.95 2")


def test_ordinary_anchors_are_left_alone(address, open_page):
    page = open_page(f"{address}#figure-gone%?level=0.95")
    shown(page, "a", "0.8 0")
    page.clock.install()
    page.evaluate(
        "document.querySelector('.sb-sample button').click(); document.querySelector('a').click()"
    )
    expect(page.get_by_role("heading")).to_be_in_viewport()
    page.clock.run_for(1000)
    assert page.url == f"{address}#end"


def test_the_link_control_copies_the_address(address, open_page):
    page = open_page(address, permissions=["clipboard-read", "clipboard-write"])
    link = shown(page, "a", "0.8 0").get_by_role("link")
    link.click()
    expect(link).to_have_text("Link copied")
    expected = f"{address}#figure-a?level=0.8&skew=none&rng=1"
    assert page.evaluate("navigator.clipboard.readText()") == page.url == expected


def move_and_read_on(page):
    """Set both explorers, and return the place at which the reader stops."""
    for name, key in [("a", "Home"), ("b", "End")]:
        page.locator(f"#figure-{name}").get_by_role("slider").press(key)
    page.get_by_role("heading").evaluate("heading => heading.scrollIntoView()")
    page.wait_for_function("history.state?.visit.place?.id === 'end'")
    return page.evaluate("scrollY")


def test_back_returns_to_the_place_that_was_left(address, open_page):
    place = move_and_read_on(page := open_page(address))
    page.get_by_role("link", name="Up").click()
    expect(page.locator("#figure-a")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#figure-a").get_by_role("status")).to_have_text("−0.5 0", **SOON)
    page.wait_for_function(f"Math.abs(scrollY - {place}) < 2")


def test_reload_keeps_every_setting_and_the_place(address, open_page):
    place = move_and_read_on(page := open_page(address, **PHONE))
    page.reload()
    expect(page.get_by_role("status")).to_have_text(["−0.5 0", "0.95 0"], **SOON)
    assert page.evaluate("scrollY") == pytest.approx(place, abs=2)


def test_a_link_holds_its_picture_in_view_while_mathematics_arrives(address, open_page):
    page = open_page()
    page.add_init_script("MathJax = {startup: {promise: new Promise(() => {})}}")
    page.goto(f"{address}#figure-b?level=0.95")
    page.evaluate("document.querySelector('main').style.paddingTop = '2000px'")
    shown(page, "b", "0.95 0")


def test_frames_that_arrive_move_nothing(address, open_page):
    page = open_page(address, **PHONE)
    figure = page.locator("#figure-b")
    before = figure.bounding_box()["height"]
    figure.scroll_into_view_if_needed()
    assert shown(page, "b", "0.8 0").bounding_box()["height"] == before


def test_tab_reaches_controls_whose_frames_have_not_loaded(address, open_page):
    page = open_page(address)
    shown(page, "a", "0.8 0").get_by_role("link").press("Tab")
    expect(page.locator("#figure-b").get_by_role("button", name="Play")).to_be_focused()


@pytest.mark.parametrize("cue", ["online", "button"])
def test_frames_that_failed_to_load_are_tried_again(tmp_path, open_page, cue):
    address = write_page(tmp_path / "page.html", controls())
    lost = (tmp_path / "page.js").rename(tmp_path / "lost")
    (page := open_page()).goto(address)
    expect(alert := page.locator("#figure-a .sb-error")).to_contain_text("did not load", **SOON)
    lost.rename(tmp_path / "page.js")
    if cue == "online":
        page.context.set_offline(True)
        page.context.set_offline(False)
    else:
        alert.get_by_role("button", name="Try again").click()
    shown(page, "a", "0.8 0")
    expect(alert).to_be_empty()


def test_a_deck_keeps_its_own_address(tmp_path, open_page):
    address = write_page(tmp_path / "deck.html", controls(), '<div class="reveal">')
    page = open_page(f"{address}#/3")
    page.clock.install()
    shown(page, "a", "0.8 0").get_by_role("slider").press("End")
    page.clock.run_for(1000)
    assert shown(page, "a", "0.95 0").get_by_role("link").count() == 0
    assert page.url == f"{address}#/3"
