"""Real builds of a two-chapter book."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book
from statbook.publish.running.execution import execute
from statbook.publish.running.refresh import refresh

ROOT = Path(__file__).parents[2]
STATBOOK = (sys.executable, "-m", "statbook")
# A job in the background, as the tests may be, is started with Ctrl-C switched off.
MAIN = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    "from statbook.publish.cli import main; main()"
)
COUNT_RUNS = "_ = open('runs.log', 'a').write('{}')"


class SmallBook:
    def __init__(self, root):
        self.root, self.folder = root, root / "book"
        self.folder.mkdir()
        shutil.copy(ROOT / "_config.yml", root)
        toc = "format: jb-book\nroot: book/intro\nchapters:\n- glob: book/0*\n"
        (root / "_toc.yml").write_text(toc)
        (self.folder / "intro.md").write_text("# Front\n")

    def write(self, name, prose, *cells):
        cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        notebook = new_notebook(cells=[new_markdown_cell(prose), *cells])
        nbformat.write(notebook, self.folder / f"{name}.ipynb")

    def build(self, *command):
        """The exit status, what was printed, and which notebooks ran."""
        (log := self.folder / "runs.log").write_text("")
        command = command or (*STATBOOK, "build")
        run = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        return run.returncode, run.stdout + run.stderr, "".join(sorted(log.read_text()))

    def page(self, name):
        return (self.root / "_build/html/book" / f"{name}.html").read_text(encoding="utf-8")


@pytest.fixture
def book(tmp_path):
    return SmallBook(tmp_path)


def test_a_rebuild_runs_what_changed_and_nothing_else(book):
    (book.folder / "helper.py").write_text("word = 'apple'")
    (book.folder / "data.txt").write_text("cherry")
    uses_module = [COUNT_RUNS.format("a"), "import helper; print(helper.word)"]
    false_claim = new_code_cell("assert False", metadata={"tags": ["claims"]})
    book.write("01-a", "# First", *uses_module, false_claim)
    book.write("02-b", "# Second", COUNT_RUNS.format("b"), "print(open('data.txt').read())")
    status, printed, ran = book.build()
    assert (status, ran) == (0, "ab") and printed.count("_build/html/index.html") == 1
    assert "apple" in book.page("01-a") and "False" not in book.page("01-a")

    (book.folder / "helper.py").write_text("word = 'banana split'")
    assert book.build()[::2] == (0, "a") and "banana" in book.page("01-a")

    (book.folder / "data.txt").write_text("damson")
    book.write("01-a", "# Renamed", *uses_module)
    assert book.build()[::2] == (0, "b") and "damson" in book.page("02-b")
    assert "Renamed" in book.page("intro")

    (book.folder / "02-b.ipynb").unlink()
    plain = shutil.which("jupyter-book", path=Path(sys.executable).parent)
    assert book.build(plain, "build", ".")[::2] == (0, "") and "banana" in book.page("01-a")
    assert "Second" not in book.page("intro")
    assert not list((book.root / "_build/html").rglob("02-b*"))


def test_a_rebuild_with_nothing_changed_runs_and_writes_nothing(book):
    scratch = (
        "import pathlib, tempfile\n"
        "with tempfile.TemporaryDirectory() as folder:\n"
        "    (file := pathlib.Path(folder, 'x')).write_text('x'), file.read_text()"
    )
    for name in ("02-a", "03-b"):
        exercise = f"```{{exercise}}\n:label: ex-{name}\n\nDo it.\n```"
        book.write(name, f"# A\n\n{exercise}", COUNT_RUNS.format("a"), scratch)
    assert book.build()[::2] == (0, "aa")
    written = (page := book.root / "_build/html/book/03-b.html").stat().st_mtime_ns
    assert book.build()[::2] == (0, "") and page.stat().st_mtime_ns == written
    assert "Exercise 3.1" in book.page("03-b")


def test_the_library_itself_counts_as_an_input(book):
    notebook = new_notebook(
        cells=[new_code_cell("import statbook as sb; sb.datasets.load('cars')")]
    )
    run = execute(notebook, book.folder / "x.ipynb", book.root, explorer_mode="")
    names = {Path(name).name for name in run.inputs}
    assert {"cars.csv", "report.py"} <= names and not {"rivers.csv", "ols.py"} & names


def test_failing_code_fails_the_build_and_names_each_chapter(book):
    explorer = "import statbook as sb\n@sb.explore(k=sb.Slider([1, 0]))\ndef f(ax, k): 1 / k"
    callback = "import ipywidgets\nipywidgets.interact(lambda k: no_such_name, k=1)"
    book.write("01-cell", "# A", "[][3]")
    book.write("02-setting", "# B", explorer)
    book.write("03-callback", "# C", callback)
    status, printed, _ = book.build()
    assert status != 0
    for expected in (
        "01-cell failed",
        "IndexError",
        "02-setting failed",
        "at k=0",
        "03-callback f",
    ):
        assert expected in printed


def test_bad_tex_and_links_fail_every_build_until_they_are_mended(book):
    slide = new_markdown_cell(r"$\slip$", metadata={"slideshow": {"slide_type": "slide"}})
    book.write("01-tex", "# A\n\nFine $x^2$, not $\\fraq{1}{2}$.\n\n$$\\frac{1}{$$", slide)
    book.write("02-link", '# B\n\n<a href="gone.html">x</a> ![y](https://example.org/y.png)')
    status, printed, _ = book.build()
    assert status != 0 and "x^2" not in printed
    for expected in (
        r"01-tex.html: bad TeX (Undefined control sequence \fraq)",
        "01-tex.html: bad TeX (Missing close brace)",
        "01-tex.slides.html: bad TeX",
        "02-link.html: broken link: gone.html",
        "02-link.html: loads from another host",
    ):
        assert expected in printed

    book.write("01-tex", "# A")
    book.write("02-link", "# B\n\n[missing](03-none.ipynb)")
    for _ in range(2):
        status, printed, _ = book.build()
        assert status != 0 and "02-link" in printed and "01-tex" not in printed
    book.write("02-link", "# B\n\n[found](01-tex.ipynb)")
    assert book.build()[0] == 0


def test_refresh_keeps_text_and_leaves_a_failing_notebook_alone(book):
    path = book.folder / "01-a.ipynb"
    book.write("01-a", "# A", "import matplotlib.pyplot as plt; plt.plot([1]); print('kept')")
    refresh(Book(book.root), path)
    assert json.loads(path.read_text())["cells"][1]["outputs"][0]["text"] == ["kept\n"]
    assert "image/png" not in path.read_text()

    book.write("01-a", "# A", "1 / 0")
    before = path.read_bytes()
    with pytest.raises(BookError, match="ZeroDivisionError"):
        refresh(Book(book.root), path)
    assert path.read_bytes() == before


def test_the_command_explains_where_it_is_lost(book, tmp_path_factory):
    with pytest.raises(BookError, match="not inside the book"):
        Book.around(tmp_path_factory.mktemp("elsewhere"))
    book.write("01-a", "# A")
    status, printed, _ = book.build(*STATBOOK, "slides", "9")
    assert status != 0 and "no chapter '9'. Give a number up to 1" in printed
    (book.folder / "01-a.ipynb").write_text("<<<<<<< HEAD")
    assert "01-a.ipynb is not a readable notebook" in book.build()[1]


def test_strays_break_no_build_and_a_site_keeps_nothing_of_an_earlier_choice(book):
    book.write("01-a", "# A\n\n```{prf:theorem} Mine\n:label: thm-a\n\nTrue.\n```")
    book.write("02-b", "# B\n\nSee [the first](01-a.ipynb), and [a stray](03-untitled.ipynb).")
    shutil.copy(book.folder / "01-a.ipynb", book.folder / "01-a (1).ipynb")
    book.write("03-untitled", "No title", "1 / 0")
    (book.folder / "04-empty.ipynb").touch()
    for chosen in ("1", "2"):
        status, printed, _ = book.build(*STATBOOK, "build", chosen)
        assert status == 0 and "book/03-untitled.ipynb has no title" in printed
    assert not list((book.root / "_build/chosen").rglob("01-a*"))
    plain = shutil.which("jupyter-book", path=Path(sys.executable).parent)
    status, printed, _ = book.build(plain, "build", ".")
    assert status == 0 and "book/01-a (1).ipynb has the number of 01-a.ipynb" in printed


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_build_that_was_stopped_while_writing_is_not_taken_for_a_finished_one(book, stop):
    book.write("01-a", "# A", "print(open('data.txt').read())")
    (book.folder / "data.txt").write_text("cherry")
    assert book.build()[0] == 0
    (mine := book.root / "_build/html/CNAME").write_text("mine")

    (book.folder / "data.txt").write_text("damson")
    stopped_build = (
        "import os; from sphinx.builders.html import StandaloneHTMLBuilder as Builder;"
        f"Builder.write_doc = lambda *_: os.kill(os.getpid(), {stop:d}); {MAIN}"
    )
    status, printed, _ = book.build(sys.executable, "-c", stopped_build, "build")
    assert status in (130, -signal.SIGKILL) and "Traceback" not in printed
    (book.root / "_build/html/index.html").write_text("")  # as if it had been cut short
    assert book.build()[0] == 0 and "damson" in book.page("01-a") and mine.exists()
    assert "intro.html" in (book.root / "_build/html/index.html").read_text()


@pytest.mark.parametrize("command", ["build", "refresh"])
def test_ctrl_c_stops_a_running_notebook_at_once_and_quietly(book, command):
    book.write("01-a", "# A", "import time; open('started', 'w').close(); time.sleep(500)")
    before = (book.folder / "01-a.ipynb").read_bytes()
    arguments = [sys.executable, "-c", MAIN, command, "1"]
    with subprocess.Popen(arguments, cwd=book.root, stderr=subprocess.PIPE, text=True) as running:
        while running.poll() is None and not (book.folder / "started").exists():
            time.sleep(0.1)
        running.send_signal(signal.SIGINT)
        printed = running.communicate(timeout=60)[1]
    assert running.returncode == 130 and printed.endswith("Stopped.\n")
    assert (book.folder / "01-a.ipynb").read_bytes() == before
    assert {path.name for path in book.folder.iterdir()} == {"01-a.ipynb", "intro.md", "started"}
