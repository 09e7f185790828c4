import re
import shutil
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import statbook as sb
from statbook.publish.manuscript.book import Book
from tests.browser.driving import jupyterlab, picture
from tests.browser.test_practice import PROBLEM, another, numbers_on
from tests.explorer.awkward import AWKWARD, AWKWARD_EXPLORER
from tests.explorer.hands_on import HANDS_ON

SOON = {"timeout": 60_000}
EXPLORER = """
import time
import statbook as sb

calls = []

@sb.explore(
    k=sb.Slider(range(41), label="<b>k</b>", play=True),
    pace=sb.Choice({"quick": 0, "slow": 0.5}),
    rng=sb.NewSample(stored=2),
    alt="A line",
)
def line(ax, k, pace, rng):
    calls.append(k)
    time.sleep(pace)
    ax.plot([0, k, 1 / (k - 2)])
    return f"<i>k</i> = {k}; call {len(calls)}; draw {rng.integers(10**9)}"
"""
CENSUS = """
import gc
from ipywidgets import Widget
from matplotlib.figure import Figure

run = globals().get("run", 0) + 1
gc.collect(), gc.collect()
kinds = [type(thing) for thing in gc.get_objects()]
print(f"run {run}:", *(sum(issubclass(k, wanted) for k in kinds) for wanted in (Widget, Figure)))
del kinds
"""


@pytest.fixture(scope="module")
def lab(browser):
    with jupyterlab() as running:
        yield running


@pytest.fixture
def live(lab, open_page, request):
    page = open_page()
    lab.write(name := f"{request.node.name}.ipynb", EXPLORER)
    lab.open(page, name)
    lab.command(page, "notebook:run-all-cells")
    expect(page.locator(".sb-live .sb-readout")).to_contain_text("<i>k</i> = 0", **SOON)
    return page.locator(".sb-live")


def test_controls_redraw_and_an_error_shows_beside_them(live):
    readout, slider, before = live.locator(".sb-readout"), live.get_by_role("slider"), picture(live)
    draws = [readout.inner_text().split()[-1]]
    slider.press("ArrowRight")
    expect(readout).to_contain_text("= 1;", **SOON)
    assert picture(live) != before and readout.inner_text().endswith(draws[0])
    expect(slider).to_have_accessible_name("<b>k</b>")

    slider.press("ArrowRight")
    expect(live.get_by_role("alert")).to_contain_text("ZeroDivisionError", **SOON)
    expect(live.get_by_role("alert")).to_contain_text("at k=2")
    slider.press("ArrowRight")
    expect(live.locator(".sb-error")).to_be_empty(**SOON)

    for _ in range(3):  # more samples than the site would store
        live.get_by_role("button", name="New sample").click()
        expect(readout).not_to_contain_text(draws[-1], **SOON)
        draws.append(readout.inner_text().split()[-1])
    assert len(set(draws)) == 4

    live.get_by_role("button", name="Play").click()
    live.page.wait_for_function("document.querySelector('.sb-slider .sb-value').textContent > 5")


def test_a_fast_drag_skips_frames_and_ends_on_the_last(live):
    readout = live.locator(".sb-readout")

    def calls():
        return int(readout.inner_text().split("; ")[1].split()[1])

    before = calls()
    live.get_by_role("radio", name="slow").check()
    live.get_by_role("slider").evaluate(
        """async (handle) => {
          for (let move = 0; move < 40; move++) {
            handle.stepUp();
            handle.dispatchEvent(new Event("input", {bubbles: true}));
            await new Promise((resolve) => setTimeout(resolve, 10));
          }
        }"""
    )
    expect(readout).to_contain_text("= 40;", **SOON)
    assert calls() - before < 15


def test_a_restarted_kernel_is_announced(lab, live):
    live.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    live.get_by_role("slider").press("ArrowRight")
    expect(live.get_by_role("alert")).to_contain_text("lost its kernel", **SOON)
    expect(live.get_by_role("alert")).to_contain_text("Run All")
    expect(live.locator("canvas")).to_have_css("opacity", "0.25")


def test_the_hands_on_controls_are_free_and_keep_their_keys_from_the_notebook(lab, open_page):
    lab.write("hands.ipynb", HANDS_ON, "'a second cell'")
    lab.open(page := open_page(), "hands.ipynb")
    lab.command(page, "notebook:run-all-cells")
    expect(readouts(page)).to_have_count(5, **SOON)
    for key in ("ArrowDown", "ArrowRight"):
        page.get_by_role("slider", name="Point 1").press(key)
    for name in ("Draw 100", "Draw 1", "Next", "Down"):
        page.get_by_role("button", name=name, exact=True).last.press("Enter")
    expected = ["(3, 1) to (6, 4)", "cut 10", "101 drawn", "step 1", "down 1"]
    expect(readouts(page)).to_contain_text(expected, **SOON)
    expect(page.get_by_text("You were right.")).to_be_visible()


def readouts(page):
    return page.locator(".sb-live .sb-readout")


def test_two_explorers_keep_apart_and_a_second_run_leaves_nothing_behind(lab, open_page):
    lab.write("twice.ipynb", EXPLORER, EXPLORER.replace("line", "other"), CENSUS)
    lab.open(page := open_page(), "twice.ipynb")

    def census(run):
        lab.command(page, "notebook:run-all-cells")
        line = page.locator(".jp-OutputArea").get_by_text(f"run {run}:")
        return line.inner_text().split(":")[1].split()

    first = census(1)
    assert census(2) == census(3) == first and first[1] == "2"
    expect(readouts(page)).to_have_count(2, **SOON)
    page.get_by_role("slider").last.press("ArrowRight")
    expect(readouts(page)).to_contain_text(["= 0;", "= 1;"], **SOON)

    page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
    lab.command(page, "notebook:delete-cell")
    assert int(census(4)[0]) == int(first[0]) / 2


def test_a_saved_notebook_reopens_live_with_its_kernel_and_as_a_still_without(lab, open_page):
    lab.write("saved.ipynb", EXPLORER)
    lab.open(page := open_page(), "saved.ipynb")
    lab.command(page, "notebook:run-all-cells")
    still = page.locator(".sb-still")
    expect(still).to_be_attached(**SOON)
    page.get_by_role("slider").press("ArrowRight")
    expect(readouts(page)).to_contain_text("= 1;", **SOON)
    expect(still).to_be_hidden()
    lab.command(page, "docmanager:save")
    page.close()

    lab.open(page := open_page(), "saved.ipynb")
    expect(readouts(page)).to_contain_text("= 1;", **SOON)
    page.get_by_role("slider").press("ArrowLeft")
    expect(readouts(page)).to_contain_text("= 0;", **SOON)
    expect(page.locator(".sb-still")).to_be_hidden()
    page.close()

    shutil.copy(lab.folder / "saved.ipynb", lab.folder / "copy.ipynb")  # which has no kernel yet
    lab.open(page := open_page(), "copy.ipynb")
    still = page.locator(".sb-still")
    expect(page.get_by_text("model not found")).to_be_attached(**SOON)
    expect(page.get_by_text("model not found")).to_be_hidden()
    expect(still.get_by_role("img", name="A line")).to_be_visible()
    expect(still).to_contain_text("Run the cell")
    lab.command(page, "notebook:run-all-cells")
    expect(readouts(page)).to_be_visible(**SOON)
    expect(still).to_be_hidden()


def test_text_stays_text_and_stills_follow_the_dark_theme(lab, open_page):
    static = "from matplotlib.figure import Figure\nsb.show(Figure(), alt=TEXT, caption=TEXT)"
    formula = "from IPython.display import HTML\nHTML('<p class=last>$x$</p>')"
    lab.write("text.ipynb", AWKWARD_EXPLORER, static, formula)
    lab.open(page := open_page(), "text.ipynb")
    lab.command(page, "notebook:run-all-cells")
    live, stills = page.locator(".sb-live"), page.locator(".sb-still")
    expect(live.locator(".sb-readout")).to_have_text(AWKWARD, **SOON)
    expect(page.locator(".last mjx-container")).to_be_visible(**SOON)  # so MathJax has been round

    parts = ".sb-slider > :not(input), .sb-choice > span, :checked + span, button, .sb-caption"
    expect(live.locator(parts)).to_have_text([AWKWARD] * 6)
    expect(live.get_by_role("img")).to_have_accessible_name(AWKWARD)
    expect(stills.locator("p")).to_contain_text([AWKWARD, AWKWARD, "still", AWKWARD])
    expect(image := stills.last.get_by_role("img")).to_have_accessible_name(AWKWARD)
    assert page.locator(":is(.sb-live, .sb-still) :is(mjx-container, b, script)").count() == 0

    lab.command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(image).to_have_css("filter", re.compile("invert"), **SOON)


def test_a_chapter_runs_with_its_solutions_folded(lab, open_page):
    shutil.copy(Book(Path(__file__).parents[2]).chapter("7"), lab.folder / "chapter.ipynb")
    lab.open(page := open_page(), "chapter.ipynb")
    lab.command(page, "notebook:run-all-cells")
    expect(page.locator(".sb-live", has_text="Level").first).to_contain_text("cover", **SOON)

    question = page.locator(".sb-question").first
    question.get_by_text("Intervals made this way").click()
    expect(question.get_by_text("Right.")).to_be_visible()

    answer = page.locator(".jp-OutputArea").get_by_text("[0.54 1.03]")
    expect(answer).to_be_hidden()
    page.locator("details", has_text="A ratio needs the log scale").locator("summary").click(
        position={"x": 5, "y": 5}
    )
    expect(answer).to_be_visible()


def test_a_check_gives_its_verdict_on_the_readers_variable(lab, open_page):
    check = "sb.check('total', 6, wrong={3: 'That is the count.'})"
    tries = [f"total = {value}; {check}" for value in ("...", 3, 6)]
    lab.write("check.ipynb", "import statbook as sb", *tries)
    lab.open(page := open_page(), "check.ipynb")
    lab.command(page, "notebook:run-all-cells")
    verdicts = ["not filled in yet", "That is the count.", "total is right"]
    expect(page.locator(".jp-OutputArea-output")).to_contain_text(verdicts, **SOON)


def test_an_answer_box_is_off_until_its_cell_is_run_and_then_takes_every_key(lab, open_page):
    code = "import statbook as sb; sb.answer_box('Rate', 0.1, within=0.002)"
    saved = {"text/html": sb.answer_box("Rate", 0.1, within=0.002)._repr_html_()}
    lab.write("answer.ipynb", code)
    notebook = nbformat.read(lab.folder / "answer.ipynb", 4)
    notebook.cells[0].outputs = [nbformat.v4.new_output("display_data", saved)]
    nbformat.write(notebook, lab.folder / "answer.ipynb")
    lab.open(page := open_page(), "answer.ipynb")
    box = page.locator(".sb-answer")
    expect(box).to_have_text("Rate Run this cell to check an answer.", use_inner_text=True)
    expect(box.locator("input")).to_be_disabled()

    lab.command(page, "notebook:run-all-cells")
    expect(box.locator("input")).to_be_enabled(**SOON)
    box.locator("input").click()
    page.keyboard.type("1/10 m")  # outside a box, 1 and m would turn the cell into text
    expect(box.get_by_role("status")).to_have_text("Right.")


def test_a_problem_is_marked_and_set_again_with_its_formulas_typeset(lab, open_page):
    lab.write("problem.ipynb", PROBLEM)
    lab.open(page := open_page(), "problem.ipynb")
    lab.command(page, "notebook:run-all-cells")
    expect(page.locator(".sb-formulas mjx-container").first).to_be_attached(**SOON)
    another(page, 2)
    expect(page.locator(".sb-variant mjx-container")).to_be_visible()
    a, b = numbers_on(page)
    page.get_by_label("Their product").click()
    page.keyboard.type(str(a * b))
    expect(page.locator(".sb-answer [role=status]")).to_have_text("Right.")
