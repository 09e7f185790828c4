"""Lecturing from a deck: its keys, its notes window, its overview, and printing it."""

from dataclasses import asdict
from io import BytesIO
from pathlib import Path

import matplotlib as mpl
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect
from pypdf import PdfReader

from statbook.explorer.modes import MODE_VARIABLE, STORED_FIGURE_MIME
from statbook.publish.decks.markup import write_deck
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.site.figures import publish_figures
from statbook.publish.site.static_files import write_static_files
from tests.browser.driving import served
from tests.explorer.hands_on import HANDS_ON, NAMES

SOON = {"timeout": 30_000}
ENDING = [
    ("slide", "### ending"),
    ("skip", "A point left out"),
    ("fragment", "A late point"),
    ("notes", "Say goodbye."),
    ("skip", "### skipped"),
    ("fragment", "Its point"),
    ("notes", "Its notes."),
]


@pytest.fixture(scope="module")
def deck(tmp_path_factory):
    site, variables, cells = tmp_path_factory.mktemp("deck"), {}, []
    with mpl.rc_context(), pytest.MonkeyPatch.context() as patch:
        patch.delenv(MODE_VARIABLE)
        exec(HANDS_ON, variables)
        for name in NAMES:
            data = {STORED_FIGURE_MIME: asdict(variables[name].stored())}
            output, slide = new_output("display_data"), {"slideshow": {"slide_type": "slide"}}
            output.data.update(data)
            cells.append(new_code_cell(metadata={"name": name}))
            cells[-1].outputs.append(output)
            cells.append(new_markdown_cell(f"### {name}\n\n{{{{ {name} }}}}", metadata=slide))
    for kind, text in ENDING:
        cells.append(new_markdown_cell(text, metadata={"slideshow": {"slide_type": kind}}))
    chapter = Chapter(Path("01-hands-on.ipynb"), new_notebook())
    chapter.notebook.cells = cells
    write_static_files(site / "_static")
    publish_figures(chapter, site / "page.html")
    return write_deck(chapter, site / "page.html", site)


def slide_of(name, deck, open_page):
    page = open_page(f"{deck.as_uri()}#/{NAMES.index(name) + 1}")
    page.wait_for_selector(".present .sb-ready")
    return page, page.locator(".present h3"), page.locator(".present .sb-readout [role=status]")


def test_arrow_keys_step_and_reveal_before_they_turn_the_slide(deck, open_page):
    page, title, readout = slide_of("stepped", deck, open_page)
    for key, step in [("ArrowRight", 1), ("ArrowLeft", 0), ("PageDown", 1), ("Space", 2)]:
        page.keyboard.press(key)
        expect(readout).to_have_text(f"step {step}", **SOON)
    page.keyboard.press("ArrowRight")
    expect(title).to_have_text("guessed")
    expect(readout).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(readout).to_be_visible()


def test_a_handle_follows_the_mouse_on_a_scaled_slide_and_hands_the_keys_back(deck, open_page):
    page, title, readout = slide_of("dragged", deck, open_page)
    page.set_viewport_size({"width": 800, "height": 450})
    handle = page.get_by_role("slider", name="Point 2")
    handle.press("ArrowRight")
    expect(readout).to_contain_text("to (7, 4)")
    handle.drag_to(page.locator(".present canvas"), target_position={"x": 5, "y": 5})
    expect(readout).to_contain_text("to (0, 5)")
    page.keyboard.press("ArrowRight")
    expect(title).to_have_text("held")


@pytest.mark.parametrize(
    ("keys", "reached"),
    [
        ("PageDown", "ending"),
        ("Space", "ending"),
        ("Escape ArrowRight", "ending"),
        ("p", "stepped"),
    ],
)
def test_a_slider_keeps_only_the_keys_that_move_it(deck, open_page, keys, reached):
    page, title, readout = slide_of("guessed", deck, open_page)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Tab")  # which passes over the controls of other slides
    expect(page.locator(".present input")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    expect(readout).to_have_text("down 1")
    for key in keys.split():
        page.keyboard.press(key)
    expect(title).to_have_text(reached)
    assert page.locator("input").input_value() == "0" and not page.evaluate("Reveal.isOverview()")


@pytest.mark.parametrize("is_served", [False, True])
def test_the_projector_and_the_notes_window_follow_each_other(deck, open_page, is_served):
    with served(deck.parent) as address:
        page = open_page(f"{address}/{deck.name}#/4" if is_served else f"{deck.as_uri()}#/4")
        page.wait_for_selector(".present .sb-ready")
        page.keyboard.press("ArrowRight")
        with page.expect_popup() as popup:
            page.keyboard.press("s")
        notes = popup.value.frame_locator("#current-slide iframe")

        def both_show(text):
            for window in (notes, page):
                readout = window.locator(".present .sb-readout [role=status]")
                expect(readout).to_have_text(text, **SOON)
                expect(readout).to_be_visible()

        both_show("step 1")
        page.keyboard.press("ArrowLeft")
        both_show("step 0")
        popup.value.keyboard.press("PageDown")  # a clicker, when the notes have the focus
        both_show("step 1")
        notes.get_by_role("button", name="Next", exact=True).click()
        both_show("step 2")
        page.reload()
        both_show("step 2")
        page.keyboard.press("PageDown")
        notes.get_by_role("button", name="Down", exact=True).click()
        notes.get_by_role("slider").press("End")
        both_show("down 2")
        expect(page.locator(".present .sb-verdict")).to_contain_text("You were right")


def test_a_figure_reached_through_the_overview_is_sharp(deck, open_page):
    page = open_page(deck.as_uri())
    page.wait_for_selector(".reveal.ready")
    page.keyboard.press("Escape")
    for _ in NAMES:
        page.keyboard.press("ArrowRight")
        page.wait_for_selector(".present .sb-ready")
    for key in ("Enter", "ArrowLeft"):  # the slide itself, then one that was passed on the way
        page.keyboard.press(key)
        page.wait_for_function(
            """() => {
              const canvas = document.querySelector(".present canvas");
              const shown = Math.round(canvas.getBoundingClientRect().width);
              return shown > 700 && canvas.width === shown;
            }""",
            **SOON,
        )


@pytest.mark.parametrize("query", ["?print-pdf", "#/2"])
def test_printing_gives_a_page_for_each_slide(deck, open_page, query):
    page = open_page(deck.as_uri() + query, color_scheme="dark")
    page.wait_for_selector(
        ".pdf-page" if "print" in query else ".present .sb-ready", state="attached"
    )
    # The words on paper are those of the last step, and printing waits for no picture.
    stills = page.locator("source + img").evaluate_all("all => all.map((img) => img.currentSrc)")
    assert stills and all(still.endswith(".paper.webp") for still in stills)
    pages = PdfReader(BytesIO(page.pdf(prefer_css_page_size=True))).pages
    texts = [sheet.extract_text() for sheet in pages]
    assert [text.split()[0] for text in texts[1:]] == [*NAMES, "ending"]
    assert all(sheet.images for sheet in pages[1:-1])
    assert ("Right." if "print" in query else "Left.") in texts[4]
    assert "A late point" in texts[-1] and "goodbye" not in texts[-1]


def test_a_skipped_slide_takes_its_notes_and_fragments_with_it(deck, open_page):
    page = open_page(f"{deck.as_uri()}#/{len(NAMES) + 1}")
    expect(page.locator(".present .sb-slide")).to_have_text("ending A late point")
    assert page.evaluate("Reveal.isLastSlide() && Reveal.getSlideNotes()").strip() == (
        "<p>Say goodbye.</p>"
    )
