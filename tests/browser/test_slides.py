"""Lecturing from a deck: its keys, its notes window, its overview, and printing it."""

from dataclasses import asdict
from pathlib import Path

import matplotlib as mpl
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect

from statbook.explorer.modes import MODE_VARIABLE, STORED_FIGURE_MIME
from statbook.publish.chapter import Chapter
from statbook.publish.decks.markup import write_deck
from statbook.publish.figures import publish_figures
from statbook.publish.static_files import write_static_files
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
