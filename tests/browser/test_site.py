"""The built site and its decks. They share a module so that one worker builds the site once."""

import gzip
import json
from base64 import b64decode
from io import BytesIO
from math import inf
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from matplotlib.image import imread
from playwright.sync_api import expect

from statbook.publish.manuscript.contents import Contents, chapter_number
from tests.browser.driving import PHONE, picture

ROOT = Path(__file__).parents[2]
PAGES = {page.path.stem: page.path.relative_to(ROOT).with_suffix("") for page in Contents(ROOT)}
INTERVALS = PAGES["07-confidence-intervals"].as_posix()
# To preload, axe fetches stylesheets again by addresses that it gets wrong.
AXE_OPTIONS = {"resultTypes": ["violations"], "preload": False}
SLIDE = {"viewport": {"width": 1280, "height": 720}}

# Wakes every figure, then reports each control that fails to change the picture or the readout.
TRY_EVERY_CONTROL = """async () => {
  const dead = [], pause = () => new Promise((resolve) => setTimeout(resolve, 10));
  for (const figure of document.querySelectorAll(".sb-figure")) {
    if (!figure.checkVisibility()) continue;
    figure.scrollIntoView({behavior: "instant"});
    for (let wait = 0; !figure.matches(".sb-ready"); wait++) {
      if (wait > 3000) throw new Error(`${figure.id} never loaded`);
      await pause();
    }
    figure.querySelector(".sb-guess button")?.click();
    const canvas = figure.querySelector("canvas");
    const state = () => canvas.toDataURL() + figure.querySelector(".sb-readout").textContent;
    const untried = new Set(figure.querySelectorAll(".sb-control"));
    // A control may matter only once another has moved, so go round a second time.
    for (const round of [0, 1]) for (const control of [...figure.querySelectorAll(".sb-control")]) {
      if (!untried.size) break;
      const before = state(), range = control.querySelector("[type=range]");
      if (range) {
        range.value = range.value === range.max ? 0 : range.max;
        range.dispatchEvent(new Event("input", {bubbles: true}));
      } else if (control.matches(".sb-drag")) {
        for (const handle of figure.querySelectorAll(".sb-handle")) {
          const key = round ? "ArrowLeft" : "ArrowRight";
          handle.dispatchEvent(new KeyboardEvent("keydown", {key}));
        }
      } else control.querySelector("input:not(:checked), button:not([aria-disabled=true])").click();
      for (let wait = 0; wait < 20 && state() === before; wait++) await pause();
      if (state() !== before) untried.delete(control);
    }
    dead.push(...[...untried].map((control) => `${figure.id}: ${control.textContent}`));
  }
  return dead;
}"""

# For each figure, the height from its picture to its last control, and pixels per point.
MEASURE_FIGURES = """() => [...document.querySelectorAll(".sb-figure.sb-ready")].map((figure) => {
  const picture = figure.querySelector(".sb-picture"), box = picture.getBoundingClientRect();
  const last = [...figure.querySelectorAll(".sb-readout, .sb-control")].at(-1);
  const height = last ? last.getBoundingClientRect().bottom - box.top : 0;
  const scale = box.width / picture.style.getPropertyValue("--sb-tile");
  return [figure.id, figure.dataset.frames, height, scale];
})"""
# With every solution unfolded: what is cut off, and has no shadow to say that it scrolls.
CLIPPED = """() => {
  for (const folded of document.querySelectorAll(".toggle-hidden")) {
    folded.classList.remove("toggle-hidden");
  }
  return [...document.querySelectorAll(".bd-article :not(mjx-container *, .sb-stage, textarea)")]
    .filter((part) => part.clientWidth > 5 && part.scrollWidth > part.clientWidth + 8)
    .filter((part) => {
      const {overflowX, backgroundAttachment} = getComputedStyle(part);
      return overflowX !== "visible" && !backgroundAttachment.includes("local");
    })
    .map((part) => `${part.tagName}.${part.className}: ${part.textContent.slice(0, 40)}`);
}"""
HEADER_PIXELS = 56
LEGIBLE_PIXELS = {"explorer": 10, "still": 9}

OVERFLOWING_SLIDES = """async () => {
  await MathJax.startup.promise;
  const overflowing = [];
  for (let k = 0; k < Reveal.getTotalSlides(); k++) {
    Reveal.slide(k, 0, 99);
    Reveal.getCurrentSlide().getBoundingClientRect();
    await document.fonts.ready;
    const slide = Reveal.getCurrentSlide().firstChild;
    if (slide.scrollHeight > 720 || slide.scrollWidth > 1280) overflowing.push(k + 1);
  }
  return overflowing;
}"""


def coverage_explorer(page):
    figure = page.locator("#figure-coverage")
    figure.scroll_into_view_if_needed()
    expect(figure.locator("canvas")).to_be_visible(timeout=30_000)
    return figure


def assert_moves(figure, action):
    before, readout = picture(figure), figure.get_by_role("status").inner_text()
    action()
    expect(figure.get_by_role("status")).not_to_have_text(readout, use_inner_text=True)
    assert picture(figure) != before


def smallest_text(frames_script):
    """In points, over all the frames."""
    packed = json.loads(gzip.decompress(b64decode(frames_script.read_text().split('"')[1])))
    return min((style["em"] for style, *_ in packed["marks"] if "em" in style), default=inf)


@pytest.mark.parametrize("name", PAGES)
def test_every_page_works_on_a_phone(site, open_page, name):
    page = open_page((site / PAGES[name]).with_suffix(".html").as_uri(), **PHONE)
    assert page.evaluate(TRY_EVERY_CONTROL) == []
    page.evaluate("async () => { await window.MathJax?.startup?.promise; }")
    assert page.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]

    misfits = []
    for figure, frames, height, scale in page.evaluate(MEASURE_FIGURES):
        letters = scale * smallest_text((site / PAGES[name]).parent / frames)
        is_legible = letters >= LEGIBLE_PIXELS["explorer" if height else "still"]
        if height > PHONE["viewport"]["height"] - HEADER_PIXELS or not is_legible:
            misfits.append(f"{figure} is {height:.0f} px high, with text of {letters:.1f} px")
    assert misfits == []
    assert page.evaluate(CLIPPED) == []


@pytest.mark.parametrize("name", [name for name in PAGES if chapter_number(name)])
def test_no_slide_overflows(site, open_page, name):
    page = open_page((site / PAGES[name]).with_suffix(".slides.html").as_uri(), **SLIDE)
    page.wait_for_selector(".reveal.ready")
    assert page.evaluate(OVERFLOWING_SLIDES) == []


def test_the_keyboard_moves_a_slider_on_a_static_server(served_site, open_page):
    figure = coverage_explorer(open_page(f"{served_site}/{INTERVALS}.html"))
    slider = figure.get_by_role("slider", name="Level")
    assert_moves(figure, lambda: slider.press("Home"))
    expect(slider).to_have_attribute("aria-valuetext", "50%")
    assert_moves(figure, lambda: figure.get_by_role("radio", name="none").press("ArrowLeft"))


def test_touch_moves_a_slider_and_opens_the_menu(site, open_page):
    page = open_page((site / f"{INTERVALS}.html").as_uri(), **PHONE)
    figure = coverage_explorer(page)
    slider = figure.get_by_role("slider", name="Level")
    assert_moves(figure, lambda: slider.tap(position={"x": 5, "y": 15}))
    page.evaluate("scrollTo({top: 0, behavior: 'instant'})")
    page.locator(".primary-toggle:visible").tap()
    expect(page.get_by_role("link", name="1. ").first).to_be_in_viewport(timeout=10_000)


def test_play_runs_to_the_end_and_stops(site, open_page):
    figure = coverage_explorer(open_page((site / f"{INTERVALS}.html").as_uri()))
    figure.get_by_role("button", name="Play").click()
    slider = figure.get_by_role("slider", name="Sample size")
    expect(slider).to_have_attribute("aria-valuetext", "400", timeout=15_000)
    expect(figure.get_by_role("button", name="Play")).to_have_attribute("aria-pressed", "false")


def test_the_front_page_has_an_explorer_on_its_first_screen(site, open_page):
    page = open_page((site / "book/intro.html").as_uri(), **SLIDE)
    expect(page.locator(".sb-ready .sb-handle").first).to_be_in_viewport(timeout=30_000)


def test_without_scripts_a_figure_is_a_still_with_alt_text(site, browser):
    context = browser.new_context(java_script_enabled=False)
    page = context.new_page()
    page.goto((site / "book/intro.html").as_uri())
    expect(page.get_by_role("img", name="fan of blue lines")).to_be_visible()
    expect(page.get_by_role("slider").first).to_be_disabled()
    context.close()


def test_the_dark_theme_has_no_pale_patch_behind_a_figure(site, open_page):
    figure = coverage_explorer(
        open_page((site / f"{INTERVALS}.html").as_uri(), color_scheme="dark")
    )
    brightness = imread(BytesIO(figure.screenshot()))[..., :3].mean(axis=-1)
    assert (brightness < 0.15).mean() > 0.8 and brightness.max() > 0.7


def test_a_quiz_and_an_answer_box_mark_answers(site, open_page):
    page = open_page((site / f"{INTERVALS}.html").as_uri())
    question, box = page.locator(".sb-question").first, page.locator(".sb-answer").first
    question.get_by_text("About 95% of the people").click()
    assert "Not quite. The interval is for the mean" in question.inner_text()
    question.get_by_text("Intervals made this way").click()
    assert "Right." in question.inner_text() and "Not quite" not in question.inner_text()
    for typed, verdict in [("", ""), ("0.36", "Not yet."), ("0.64", "Right.")]:
        box.locator("input").fill(typed)
        expect(box.get_by_role("status")).to_have_text(verdict, use_inner_text=True)


def test_a_solution_unfolds_with_its_prose_and_its_output(site, open_page):
    page = open_page((site / f"{INTERVALS}.html").as_uri())
    solution = page.locator(".solution", has_text="A missing interval")
    parts = [solution.get_by_text(text) for text in ("needs the log scale", "[0.54 1.03]")]
    for part in parts:
        expect(part).to_be_hidden()
    solution.locator(".admonition-title").click()
    for part in parts:
        expect(part).to_be_visible()


def test_a_deck_has_working_sliders_and_speaker_notes(site, open_page):
    page = open_page((site / f"{INTERVALS}.html").as_uri(), **SLIDE)
    with page.expect_navigation():
        page.get_by_role("link", name="Lecture slides").click()
    page.wait_for_selector(".reveal.ready")
    while not page.locator("section.present .sb-explorer", has_text="Level").count():
        page.keyboard.press("PageDown")
    slide, figure = page.evaluate("Reveal.getIndices().h"), page.locator(".present .sb-explorer")
    slider = figure.get_by_role("slider", name="Level")
    expect(figure.locator("canvas")).to_be_visible(timeout=30_000)
    assert_moves(figure, lambda: slider.press("ArrowLeft"))
    assert_moves(figure, lambda: slider.click(position={"x": 4, "y": 10}))
    assert page.evaluate("Reveal.getIndices().h") == slide
    page.keyboard.press("PageDown")
    assert page.evaluate("Reveal.getIndices().h") == slide + 1
    with page.expect_popup() as speaker:
        page.keyboard.press("s")
    expect(speaker.value.locator(".speaker-controls-notes")).to_contain_text("837", timeout=30_000)


def appendix(site, name):
    return (site / f"book/appendix/{name}.html").as_uri()


def test_review_has_every_card_and_a_passage_for_each(site, open_page):
    cards = open_page(appendix(site, "review")).evaluate(
        "[...document.querySelectorAll('.sb-review template')].map((card) => ({...card.dataset}))"
    )
    for name in filter(chapter_number, PAGES):
        html = (site / PAGES[name]).with_suffix(".html").read_text(encoding="utf-8")
        anchors = [card["anchor"] for card in cards if card["chapter"] == name]
        assert len(anchors) == html.count('id="card-') + html.count('class="sb-question"')
        assert [anchor for anchor in anchors if f' id="{anchor}"' not in html] == []


def test_the_gallery_leads_to_every_explorer_and_an_address_to_one_picture(site, open_page):
    page = open_page(appendix(site, "gallery"))
    pages = [(site / PAGES[name]).with_suffix(".html") for name in PAGES if name != "intro"]
    explorers = sum(path.read_text(encoding="utf-8").count(" sb-explorer") for path in pages)
    expect(page.locator(".sb-gallery img")).to_have_count(explorers)
    page.wait_for_function("document.querySelector('.sb-gallery img').naturalWidth > 0")

    page = open_page(
        page.locator("a[href$='intervals.html#figure-coverage']").evaluate("a => a.href")
    )
    figure = page.locator("#figure-coverage")
    expect(figure).to_be_in_viewport()
    slider = figure.get_by_role("slider", name="Level")
    expect(figure.locator("canvas")).to_be_visible(timeout=30_000)
    assert_moves(figure, lambda: slider.press("Home"))
    page.wait_for_function("location.hash.includes('level=')")
    linked = open_page(page.url).locator("#figure-coverage")
    expect(linked.get_by_role("status").first).to_have_text(
        figure.locator(".sb-readout").inner_text()
    )
    assert picture(linked) == picture(figure)


def test_the_reference_and_the_chapters_link_to_each_other(site, open_page):
    chapter = open_page((site / f"{INTERVALS}.html").as_uri())
    address = chapter.get_by_role("link", name="sb.p_from_interval").last.evaluate("a => a.href")
    entry = open_page(address).locator("dl:has(> dt:target)")
    expect(entry).to_contain_text("Examples")
    back = entry.locator("xpath=following-sibling::p[1]").get_by_role("link", name="7", exact=True)
    assert back.evaluate("a => a.href") == chapter.url


@pytest.mark.parametrize(
    ("name", "scheme"),
    [(name, "light") for name in PAGES if not chapter_number(name)]
    + [(name, "dark") for name in ("review", "gallery", "reading-paths", "linear")]
    + [
        (f"{name}{kind}", scheme)
        for name, scheme in [
            ("07-confidence-intervals", "light"),
            ("30-logistic-regression", "dark"),
        ]
        for kind in ("", ".slides")
    ],
)
def test_axe_finds_nothing_serious(served_site, open_page, name, scheme):
    path = PAGES[name.removesuffix(".slides")].with_name(f"{name}.html")
    page = open_page(f"{served_site}/{path.as_posix()}", color_scheme=scheme)
    page.evaluate("async () => { await window.MathJax?.startup?.promise; }")
    # Colours fade into the dark theme, and have no fixed contrast until they arrive.
    page.wait_for_function("document.getAnimations().length === 0")
    violations = Axe().run(page, options=AXE_OPTIONS).response["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert [(v["id"], len(v["nodes"]), v["nodes"][0]["html"]) for v in serious] == []
