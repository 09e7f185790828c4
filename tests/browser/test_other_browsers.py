"""What every reader does, on the real site, in Firefox and in WebKit."""

from contextlib import contextmanager
from functools import partial

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.browser.driving import served, serving
from tests.browser.other_browsers import Reader, WatchedSite, firefox, webkit

MODELS = "book/1-foundations/01-models.html"
INTERVALS = "book/2-inference/07-confidence-intervals.html"
COVERAGE = "#figure-coverage"
LEVEL = f"{COVERAGE} .sb-control:nth-child(2) input"


@pytest.fixture(scope="module", params=[firefox, webkit], ids=lambda start: start.__name__)
def driver(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("home")) as running:
        running.set_window_size(1280, 900)
        yield running


@pytest.fixture(scope="module")
def address(site, runtime):
    """As when the site is published, the page's Python is on a host of its own."""
    with (
        served(runtime) as host,
        serving(partial(WatchedSite, directory=site, runtime_host=host)) as address,
    ):
        yield address


@pytest.fixture
def reader(driver, address):
    """The test fails if a page throws, or lacks a file."""
    yield (reader := Reader(driver, address))
    faults = reader.leave()
    driver.get("about:blank")
    assert faults == ""


def wake(reader, figure):
    reader.reach(figure)
    reader.find(f"{figure}.sb-ready canvas")


def picture(reader, figure):
    canvas = reader.find(f"{figure} canvas")
    return reader.driver.execute_script("return arguments[0].toDataURL()", canvas)


def readout(reader, figure):
    return reader.text_of(f"{figure} .sb-readout")


@contextmanager
def redrawing(reader, figure):
    wake(reader, figure)
    before = picture(reader, figure)
    yield
    reader.until(lambda: picture(reader, figure) != before, f"{figure} to change")


def test_a_slider_moves_a_picture_and_its_link_and_a_reload_keep_it(reader):
    reader.open(INTERVALS)
    with redrawing(reader, COVERAGE):
        start = readout(reader, COVERAGE)
        reader.reach(LEVEL).send_keys(Keys.HOME)
    moved = readout(reader, COVERAGE)
    assert moved != start
    reader.until(lambda: "level=" in reader.driver.current_url, "the link")
    link = reader.driver.current_url
    reader.driver.refresh()
    reader.find(f"{COVERAGE} .sb-readout", moved)

    reader.driver.get("about:blank")
    reader.driver.get(link)
    reader.find(f"{COVERAGE} .sb-readout", moved)
    assert reader.find(LEVEL).get_attribute("aria-valuetext") == "50%"
    top = "return arguments[0].getBoundingClientRect().top / innerHeight"
    figure = reader.find(COVERAGE)
    reader.until(lambda: 0 <= reader.driver.execute_script(top, figure) < 0.5, "the place")


def test_a_handle_follows_the_mouse_and_steps_go_on(reader):
    reader.open(INTERVALS)
    with redrawing(reader, figure := "#figure-null-value"):
        handle = reader.reach(f"{figure} .sb-handle")
        start = handle.rect["x"]
        ActionChains(reader.driver).drag_and_drop_by_offset(handle, -120, 0).perform()
    assert handle.rect["x"] - start == pytest.approx(-120, abs=25)  # it snaps to a stored value

    wake(reader, figure := "#figure-readings")
    reader.click(f"{figure} .sb-guess button", "Skip")
    with redrawing(reader, figure):
        reader.click(f"{figure} .sb-steps button", "Next")
    reader.find(f"{figure} .sb-now", "Single readings scatter")


def test_a_guess_comes_before_the_answer_and_survives_a_reload(reader):
    reader.open(INTERVALS)
    figure = "#" + reader.find(".sb-asking").get_attribute("id")
    wake(reader, figure)
    assert reader.text_of(f"{figure} .sb-guess").count("The answer") == 0
    reader.click(f"{figure} .sb-guess button", "Skip")
    reader.find(f"{figure} .sb-verdict", "The answer")
    reader.find(f"{figure} figcaption")
    reader.until(lambda: reader.driver.execute_script("return history.state"), "the history")
    reader.driver.refresh()
    reader.reach(figure)
    reader.find(f"{figure} .sb-verdict", "The answer")


def test_mathematics_is_set_and_a_quiz_and_an_answer_box_mark_answers(reader):
    reader.open(INTERVALS)
    reader.until(lambda: not reader.count(".math:not(:has(mjx-container))"), "MathJax")
    assert reader.count("mjx-container") and not reader.count("mjx-merror")
    reader.click(".sb-question summary", "About 95% of the people")
    reader.find(".sb-question", "Not quite. The interval is for the mean")
    reader.click(".sb-question summary", "Intervals made this way")
    reader.find(".sb-question", "Right.")
    assert "Not quite" not in reader.text_of(".sb-question")

    box = ".sb-runnable ~ * .sb-answer, .exercise ~ * .sb-answer"
    for typed, verdict in [("0.36", "Not yet."), (Keys.BACKSPACE * 4 + "64%", "Right.")]:
        reader.reach(f":is({box}) input").send_keys(typed, Keys.ENTER)
        reader.find(box, verdict)
    reader.driver.refresh()
    reader.find(f":is({box}) input", "64%")
    reader.find(box, "Right.")


def test_a_deck_turns_and_steps_by_the_keys(reader):
    reader.open(INTERVALS)
    reader.click("a", "Lecture slides")
    reader.find(".reveal.ready")
    for _ in range(30):
        if reader.count(".present .sb-steps"):
            break
        reader.press(Keys.PAGE_DOWN)
    wake(reader, ".present .sb-explorer")
    reader.press(Keys.ARROW_RIGHT)
    reader.find(".present .sb-verdict", "The answer")
    with redrawing(reader, ".present .sb-explorer"):
        reader.press(Keys.ARROW_RIGHT)
    reader.find(".present .sb-now", "Single readings scatter")


def test_an_exercise_runs_is_checked_and_is_kept(reader):
    reader.open(MODELS)
    editor = reader.reach(".sb-cell textarea", "male_slope = ...")
    answer = "male_slope = sb.ols('heart ~ body', males).coef['body']"
    editor.click()
    editor.send_keys(Keys.CONTROL, Keys.END)
    editor.send_keys(Keys.ENTER, answer, "; print(f'about {male_slope:.1f}')")
    editor.send_keys(Keys.SHIFT, Keys.ENTER)
    reader.find(".sb-cell[aria-busy=false] .sb-output", "✓ male_slope is right.")
    reader.find(".sb-output", "about 4.3")
    reader.driver.refresh()
    reader.find(".sb-cell textarea", answer)


def test_a_figure_moves_on_a_page_opened_from_disk(driver, site):
    (reader := Reader(driver, site.as_uri())).open(INTERVALS)
    with redrawing(reader, COVERAGE):
        reader.reach(LEVEL).send_keys(Keys.HOME)
