"""Slider to paint in Chromium: in a real JupyterLab, beside `interact`, and on the built site."""

import sys
from contextlib import closing
from string import Template

import numpy as np

from benchmarks.frames import BOOK, frame_times, slowest_and_median
from benchmarks.timing import Cost, Reading
from statbook.publish.manuscript.book import cells_to_run, read_notebook
from tests.browser.driving import CHROMIUM, chromium, jupyterlab

FIGURES = [("7", "coverage"), ("11", "bowl"), ("23", "many_fits")]
LIVE_BUDGET_MS = 60
SITE_BUDGET_MS = 16
DRAG_BUDGET_MS = 16

# The same function and first slider, on a new figure each time, shown by the inline backend.
_UNDER_INTERACT = """
import ipywidgets

explorer = {name}
(moved, slider), *others = explorer.controls.items()
width, height = explorer.first_frame.size

@ipywidgets.interact(value=ipywidgets.SelectionSlider(options=slider.values))
def peer(value):
    _, axes = plt.subplots(1, len(explorer.first_frame.cuts) + 1, figsize=(width / 72, height / 72))
    fixed = {{name: control.value_of(explorer.start[name]) for name, control in others}}
    print(explorer.function(axes, **{{moved: value}}, **fixed))
    plt.show()
"""

# Two clocks from the move: until the new picture has been drawn on the canvas or loaded into the
# image, and until the page has been rendered for the display's next 60 Hz frame. A move that
# changes nothing counts as five seconds.
_TIME_MOVES = Template("""async (root, [moves, rest]) => {
  const after = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const press = (handle, key) =>
    handle.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  const slide = (range, value) =>
    Object.assign(range, {value}).dispatchEvent(new Event("input", {bubbles: true}));
  root.scrollIntoView({behavior: "instant"});
  const times = [];
  for (let move = 0; move < moves; move++) {
    await after(rest + 17 * Math.random());
    const painted = new Promise((resolve) => {
      root.addEventListener("sb-painted", resolve, {once: true});
      root.addEventListener("load", resolve, {once: true, capture: true});
    });
    const start = performance.now();
    $move
    await Promise.race([painted, after(5000)]);
    const drawn = performance.now();
    await new Promise(requestAnimationFrame);
    await after(0);
    times.push([drawn, performance.now()].map((end) => (end - start) / 1000));
  }
  return times;
}""")
_TO_AND_FRO = _TIME_MOVES.substitute(
    move="""const range = root.querySelector("[type=range]"), isUp = move % 4 < 2;
    if (range) slide(range, range.valueAsNumber + (isUp ? 1 : -1));
    else press(root.querySelector("[role=slider]"), isUp ? "ArrowRight" : "ArrowLeft");"""
)
# This steps each control in turn, so that a chapter's cache of recent settings is little help.
_ROUND_THE_CONTROLS = _TIME_MOVES.substitute(
    move="""root.querySelector(".sb-asking .sb-guess button")?.click();
    const controls = root.querySelectorAll(".sb-control");
    const control = controls[move % controls.length];
    const range = control.querySelector("[type=range]");
    if (range) slide(range, (range.valueAsNumber + 1) % (Number(range.max) + 1));
    else if (control.matches(".sb-drag")) {
      const isBack = Math.floor(move / controls.length) % 2;
      press(root.querySelector(".sb-handle"), isBack ? "ArrowRight" : "ArrowLeft");
    } else {
      const next = control.querySelector("label:has(:checked) + label input");
      (next ?? control.querySelector("input, button:not([aria-disabled=true])")).click();
    }"""
)


def readings():
    if not CHROMIUM:
        print("Sliders are not timed, since there is no chromium on PATH.", file=sys.stderr)
        return
    slowest = max(frame_times(), key=frame_times().get)
    with chromium() as browser:
        with jupyterlab() as lab:
            for chapter, name in FIGURES:
                yield from beside_interact(lab, browser, BOOK.chapter(chapter), name)
            yield live_cost(lab, browser, *slowest, "slider to paint, the slowest explorer")
            yield live_cost(lab, browser, BOOK.root / "book/intro.ipynb", "pull", "drag to paint")
        yield from on_the_site(browser)


def beside_interact(lab, browser, path, name):
    with closing(_run_as_far_as(lab, browser, path, name, _UNDER_INTERACT)) as page:
        page.locator(".widget-interact img").wait_for()
        ours, theirs = (
            np.median(page.locator(selector).evaluate(_TO_AND_FRO, [44, 150])[4:], axis=0)
            for selector in (".sb-live", ".widget-interact")
        )
    yield Reading(f"Live slider to paint: {name}", ours[0], "interact", theirs[0], 5)


def live_cost(lab, browser, path, name, what):
    with closing(_run_as_far_as(lab, browser, path, name)) as page:
        times = page.locator(".sb-live").evaluate(_ROUND_THE_CONTROLS, [15, 150])
    job = f"Live {what}: {name} ({path.stem})"
    return Cost(job, 1e3 * np.median(times, axis=0)[0], "ms", LIVE_BUDGET_MS)


def on_the_site(browser):
    milliseconds = {}
    with closing(browser.new_page()) as page:
        for path in BOOK.notebooks():
            html = BOOK.site / path.relative_to(BOOK.root).with_suffix(".html")
            if not html.exists():
                print(f"{path.stem} is not timed on the site: build it first.", file=sys.stderr)
                continue
            page.goto(html.as_uri())
            page.evaluate("async () => { await window.MathJax?.startup?.promise; }")
            for figure in page.locator(".sb-explorer:has(.sb-control):visible").all():
                figure.evaluate("figure => figure.scrollIntoView({behavior: 'instant'})")
                figure.locator("canvas").wait_for()
                # A canvas puts off its work until the page is rendered, hence the last clock.
                seconds = np.median(figure.evaluate(_ROUND_THE_CONTROLS, [9, 0]), axis=0)[-1]
                name = figure.get_attribute("id").removeprefix("figure-")
                milliseconds[f"{name} ({path.stem})"] = 1e3 * seconds
    if drag := milliseconds.get("pull (intro)"):
        yield Cost("Site drag to paint: pull (intro)", drag, "ms", DRAG_BUDGET_MS)
    if milliseconds:
        yield from slowest_and_median("Site slider to paint", milliseconds, SITE_BUDGET_MS)


def _run_as_far_as(lab, browser, path, name, last_cell=""):
    """A page on which the chapter has run, and shows this one explorer."""
    code = [cell.source for cell in cells_to_run(read_notebook(path))]
    last = next(k for k, source in enumerate(code) if f"def {name}(" in source)
    earlier = "\n".join(["%%capture", "pass", *code[:last]])  # the magic refuses an empty cell
    notebook = f"{path.stem}-{name}.ipynb"
    lab.write(notebook, earlier, code[last], last_cell.format(name=name))
    lab.open(page := browser.new_page(), notebook)
    lab.command(page, "notebook:run-all-cells")
    page.locator(".sb-live canvas").wait_for()
    return page
