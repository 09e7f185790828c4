"""A reader edits, runs, checks, stops and reloads, in a small book with the real runtime."""

import json
import re
import shutil
from contextlib import chdir

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import Expect

from statbook.publish.cli import main
from statbook.runner.runtime import HOST
from tests.browser.driving import picture, served
from tests.publish.test_build import STATBOOK, SmallBook

expect = Expect()
expect.set_options(timeout=120_000)

HIDDEN = {"tags": ["remove-input"]}
SOURCES = {
    "start": "import numpy as np, statbook as sb\nrng = np.random.default_rng(1)\nx = [1, 2]",
    "draw": "x.append(3)\nprint(x, rng.integers(1000))",
    "explorer": (
        '@sb.explore(rng=sb.NewSample(stored=2), alt="Noise")\n'
        "def noise(ax, rng):\n"
        "    ax.plot(y := rng.random(3))\n"
        '    return f"first {y[0]:.3f}"'
    ),
    "starter": "total = ...",
}
DRAWN = "[1, 2, 3] 473"


def write_chapter(book, *code):
    cells = [
        new_markdown_cell("# 1. One"),
        *code,
        new_markdown_cell("```{exercise} Add\n:label: ex-add\n\nAdd up x.\n```"),
        new_code_cell(SOURCES["starter"], id="starter"),
        new_code_cell("sb.check('total', 6, wrong={3: 'That is the count.'})", metadata=HIDDEN),
        new_code_cell("sb.answer_box('The mean', 2, within=0.1)", id="box", metadata=HIDDEN),
        new_markdown_cell("```{solution} ex-add\n:class: dropdown\n\nSix.\n```"),
        new_markdown_cell("```{exercise} Free\n:label: ex-free\n\nPlay.\n```"),
        new_markdown_cell("```{solution-start} ex-free\n:class: dropdown\n\nThus.\n```"),
        new_code_cell("len(x)", id="solution"),
        new_markdown_cell("```{solution-end}\n```"),
    ]
    nbformat.write(new_notebook(cells=cells), book.folder / "01-one.ipynb")


def build(book, *options):
    status, said, _ = book.build(*STATBOOK, "build", *options)
    assert status == 0, said
    return book.root / "_build" / "html"


@pytest.fixture(scope="module")
def editions(tmp_path_factory, runtime):
    """`first` has the runtime beside it. `second` does not, and its cells have changed."""
    book, sites = SmallBook(tmp_path_factory.mktemp("book")), tmp_path_factory.mktemp("sites")
    cell = {id: new_code_cell(source, id=id) for id, source in SOURCES.items()}
    cell["explorer"].metadata.tags = ["hide-input"]
    write_chapter(book, cell["start"], cell["draw"], cell["explorer"])
    shutil.copytree(build(book, "--runtime", runtime), sites / "first")
    write_chapter(
        book,
        new_code_cell("inserted = 1", id="inserted"),
        new_code_cell(SOURCES["start"] + "\nchanged = 1", id="start"),
        new_code_cell(SOURCES["draw"], id="renamed"),
    )
    shutil.copytree(build(book), sites / "second")
    return sites


@pytest.fixture(scope="module")
def address(editions):
    with served(editions) as server:
        yield f"{server}/first/book/01-one.html"


class Cell:
    def __init__(self, page, number):
        self.element = page.locator(".sb-cell").nth(number)
        self.editor = self.element.locator("textarea")
        self.output, self.note = (
            self.element.locator(".sb-output"),
            self.element.locator(".sb-note"),
        )

    def press(self, name):
        self.element.get_by_role("button", name=name, exact=True).click()

    def start(self, code=None):
        if code is not None:
            self.editor.fill(code)
        self.press("Run")

    def run(self, code=None):
        self.start(code)
        expect(self.element).to_have_attribute("aria-busy", "false")
        return self.output.inner_text().strip()


def cells_of(page):
    """In the first edition: start, draw, explorer, starter, the empty editor, and the solution."""
    return [Cell(page, number) for number in range(page.locator(".sb-cell").count())]


def in_panel(page, name):
    if not page.locator(".sb-panel").is_visible():
        page.get_by_role("button", name="Your work").click()
    page.locator(".sb-panel").get_by_role("button", name=name).click()


def downloaded(page, name):
    with page.expect_download() as download:
        in_panel(page, name)
    return download.value.path().read_text(encoding="utf-8")


def give_file(page, action, name, text):
    with page.expect_file_chooser() as chooser:
        in_panel(page, action)
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_a_whole_sitting(open_page, address):
    page = open_page(address)
    start, draw, explorer, starter, free, _ = cells_of(page)
    fetched = page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)")
    assert not [name for name in fetched if re.search("pyodide|library-|notebook-", name)]

    # Cells out of order, twice over, and after an edit to an earlier one.
    assert starter.run() == "○ total is not filled in yet."
    assert starter.run("total = len(x)") == "✗ total is 3, which is not right. That is the count."
    starter.editor.fill("total = sum(x)")
    starter.editor.press("Shift+Enter")
    expect(starter.output).to_have_text("✓ total is right.")
    assert [draw.run(), draw.run()] == [DRAWN, DRAWN]
    start.editor.fill("x = 1 / 0")
    draw.run()
    expect(draw.note).to_contain_text("An earlier cell failed")
    start.press("Reset")

    # Now that Python is running, using a stored explorer is enough to make it live.
    explorer.press("New sample")
    expect(explorer.output.get_by_role("button", name="New sample")).to_be_focused()

    # Text stays text, and HTML loses all that could act.
    attack = "<img src=x onerror=document.title='hit'>"
    assert free.run(f"print({attack!r})") == attack
    assert free.run(f"class A:\n  _repr_html_ = lambda _: {attack + '<b>b</b>'!r}\nA()") == "b"
    assert free.output.locator("img").count() == 0
    assert "little memory" in free.run("[np.empty(2**27) for _ in range(9)]")
    free.run("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nplt.plot([2, 1]);")
    expect(free.output.locator("canvas")).to_have_count(2)

    # A guess has a verdict too, which is no verdict on the cell.
    guess = "guess=sb.Guess('Up?', ['yes', 'no'], right='no', why='Down.'), n=sb.Slider([1, 2])"
    free.run(f"@sb.explore({guess}, alt='A line')\ndef line(ax, n): ax.plot([n, 0])")
    expect(free.note).to_have_text("Done.")

    give_file(page, "Choose a file", "my data.csv", "dose,<i>\n1,a\n2,b\n")
    usage = page.locator(".sb-panel li pre").inner_text()
    in_panel(page, "Close")
    assert free.run(f"{usage}\nmine").split() == ["dose", "<i>", "0", "1", "a", "1", "2", "b"]

    # A live explorer has more samples than were stored, and follows its code.
    explorer.element.locator("summary").click()
    explorer.run(SOURCES["explorer"].replace("first", "live"))
    readout, pictures = explorer.output.locator(".sb-readout"), set()
    for _ in range(4):
        expect(readout).to_contain_text("live")
        before = readout.inner_text()
        explorer.output.get_by_role("button", name="New sample").click()
        expect(readout).not_to_have_text(before)
        pictures.add(picture(explorer.output))
    assert len(pictures) == 4

    # Stop ends a loop that prints without end. Starting again needs no network.
    free.start("while True: print('again')")
    expect(free.output).to_contain_text("The rest of the output is left out.")
    free.press("Stop")
    expect(free.note).to_have_text("Stopped.")
    expect(explorer.element.locator(".sb-readout:visible")).to_contain_text("first")
    page.context.set_offline(True)
    assert free.run("print(total, open('my data.csv').read(4))") == "6 dose"
    free.run("import os; os.abort()")
    expect(free.note).to_contain_text("Python stopped unexpectedly")
    page.context.set_offline(False)

    page.reload()
    expect(starter.editor).to_have_value("total = sum(x)")
    assert not page.workers and starter.output.inner_text() == ""


def test_from_disk_with_a_host_for_the_runtime(open_page, editions, runtime, tmp_path):
    script = shutil.copytree(editions / "second", tmp_path / "site") / "_static/statbook/runner.js"
    assert HOST in script.read_text() and not (tmp_path / "site/pyodide").exists()
    with served(runtime) as host:
        script.write_text(script.read_text().replace(HOST, f"{host}/"))
        page = open_page((tmp_path / "site/book/01-one.html").as_uri())
        page.evaluate("delete Crypto.prototype.subtle")  # as on a server without https
        assert Cell(page, 2).run() == DRAWN


def test_from_disk_a_runtime_beside_the_site_asks_for_a_server(open_page, editions):
    cell = Cell(open_page((editions / "first/book/01-one.html").as_uri()), 0)
    cell.run()
    expect(cell.note).to_contain_text("python -m http.server")


def test_a_folder_without_the_runtime_is_refused(tmp_path):
    SmallBook(tmp_path)
    with chdir(tmp_path), pytest.raises(SystemExit, match=r"no genuine copy of pyodide\.js"):
        main(["build", "--runtime", "book"])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda route: route.abort(), "could not be downloaded"),
        (lambda route: route.fulfill(body="postMessage(1)"), "not the file that the book expects"),
        (lambda route: None, "Stopped."),
    ],
    ids=["no network", "altered", "stalled"],
)
def test_a_failed_download_is_explained_and_harms_nothing(open_page, address, answer, message):
    (page := open_page()).route("**/pyodide.js", answer)
    page.goto(address)
    _, draw, explorer, *_ = cells_of(page)
    draw.start("print('mine')")
    if message == "Stopped.":
        expect(draw.note).to_contain_text(re.compile(r"Downloading Python: \d+ of 52 MB"))
        draw.press("Stop")
    expect(draw.note).to_contain_text(message)
    expect(draw.editor).to_have_value("print('mine')")
    expect(draw.element).to_contain_text(DRAWN, use_inner_text=True)
    before = explorer.element.locator(".sb-readout").inner_text()
    explorer.element.scroll_into_view_if_needed()
    explorer.press("New sample")
    expect(explorer.element.locator(".sb-readout")).not_to_have_text(before)
    assert not page.workers


def test_the_keyboard_indents_and_is_never_trapped(open_page, address):
    free = cells_of(page := open_page(address))[4]
    free.editor.focus()
    page.keyboard.press("Tab")
    expect(free.element.get_by_role("button", name="Run")).to_be_focused()
    free.editor.press_sequentially("if x:\ny\n")
    for key in ("Shift+Tab", "z", "Enter", "Tab", "Escape", "Tab"):
        page.keyboard.press(key)
    expect(free.element.get_by_role("button", name="Run")).to_be_focused()
    expect(free.editor).to_have_value("if x:\n    y\nz\n    ")


def test_two_tabs_keep_each_others_work(open_page, address):
    first = open_page(address)
    (second := first.context.new_page()).goto(address)
    Cell(first, 0).editor.fill("from the first")
    Cell(second, 1).editor.fill("from the second")
    second.get_by_label("The mean").fill("2")
    expect(Cell(first, 1).editor).to_have_value("from the second")
    first.reload()
    expect(Cell(first, 0).editor).to_have_value("from the first")
    expect(first.locator(".sb-answer")).to_contain_text("Right.")
    Cell(first, 1).press("Reset")
    expect(Cell(second, 1).editor).to_have_value(SOURCES["draw"])
    Cell(first, 1).press("Undo reset")
    expect(Cell(second, 1).editor).to_have_value("from the second")


def test_edits_follow_their_cells_into_a_new_edition(open_page, address):
    page = open_page(address)
    page.locator("details.hide summary").click()
    for cell, name in zip(cells_of(page), [*SOURCES, "free"], strict=False):
        cell.editor.fill(f"my {name}")
    page.goto(address.replace("/first/", "/second/"))
    cells = cells_of(page)
    shown = [cell.editor.input_value() for cell in cells]
    assert shown == ["inserted = 1", "my start", "my draw", "my starter", "my free", "len(x)"]
    assert ["has changed" in cell.note.inner_text() for cell in cells[1:3]] == [True, False]
    page.get_by_role("button", name="See it").click()
    expect(page.locator(".sb-panel pre")).to_have_text(["my explorer"])
    assert "my explorer" in downloaded(page, "Download notebook")


def test_work_saved_in_the_first_format_is_read_and_merged(open_page, address):
    key, later_kind = "code:book/01-one:ex-add/starter:xu5zcf", "review:card-x:1"
    record = {"cell": "ex-add/starter", "base": "total = ...", "value": "total = 'old'", "time": 1}
    records = {key: record, later_kind: {"value": {"knew": True}, "time": 2}}
    work = {"format": "statbook-work", "version": 1, "records": records}
    starter = cells_of(page := open_page(address))[3]
    status = page.locator(".sb-panel [role=status]")
    page.evaluate("localStorage.theirs = 'of another site'")
    for bad, message in [("[", "not a file"), (json.dumps(work | {"version": 2}), "newer edition")]:
        give_file(page, "Import", "work.json", bad)
        expect(status).to_contain_text(message)
    give_file(page, "Import", "work.json", json.dumps(work))
    expect(starter.editor).to_have_value("total = 'old'")
    exported = json.loads(downloaded(page, "Export"))
    exported["records"].pop("place:book/01-one", None)
    assert exported == work and not page.workers

    in_panel(page, "Close")
    starter.editor.fill("total = 'new'")
    page.get_by_label("The mean").fill("2.05")
    give_file(page, "Import", "work.json", json.dumps(work))
    expect(page.locator(".sb-panel pre")).to_have_text(["total = 'old'"])
    assert page.evaluate(f"JSON.parse(localStorage['statbook:1:{key}']).value") == "total = 'new'"
    notebook = nbformat.reads(downloaded(page, "Download notebook"), as_version=4)
    nbformat.validate(notebook)
    assert {"total = 'new'", 'Your answer to "The mean": 2.05'} < {c.source for c in notebook.cells}

    page.on("dialog", lambda dialog: dialog.accept())
    in_panel(page, "Clear all")
    expect(starter.editor).to_have_value("total = ...")
    kept = set(page.evaluate("Object.keys(localStorage)")) - {"statbook:1:place:book/01-one"}
    assert "theirs" in kept and not [name for name in kept if name.startswith("statbook:1:")]


FILL_STORAGE = """for (let size = 1 << 22, k = 0; size; k++) {
  try { localStorage[k] = "x".repeat(size); } catch { size >>= 1; }
}"""
BLOCK_STORAGE = """Object.defineProperty(window, "localStorage", {
  get() { throw new DOMException("Denied", "SecurityError"); },
})"""


@pytest.mark.parametrize(("script", "word"), [(FILL_STORAGE, "full"), (BLOCK_STORAGE, "blocked")])
def test_work_that_cannot_be_stored_can_still_be_exported(open_page, address, script, word):
    (page := open_page()).add_init_script(script)
    page.goto(address)
    Cell(page, 0).editor.fill("precious = 1")
    expect(Cell(page, 0).element.get_by_role("alert")).to_contain_text(f"storage is {word}")
    assert "precious = 1" in downloaded(page, "Export")
    expect(Cell(page, 0).editor).to_have_value("precious = 1")
