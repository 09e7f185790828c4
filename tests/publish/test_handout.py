"""Handouts stand alone, and give no solution away."""

import builtins
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from statbook.publish.cli import main
from statbook.publish.handouts.handout import Source, handout_of
from statbook.publish.handouts.names import defined, needed
from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.running.execution import execute

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted(ROOT.glob("book/[0-9]*/*.ipynb"))
HIDDEN = {"tags": ["remove-input"]}
PICTURE = {"image/png": "aGVsbG8="}
MINE = [
    new_markdown_cell("# Mine\n\n```{prf:theorem} Sums\n:label: thm-sums\n\nThey add.\n```"),
    new_code_cell("%%time\nimport statbook as sb\nimport pandas as pd\nfrom tools import twice"),
    new_code_cell("frame = pd.read_csv('data/a.csv')\nfar = pd.read_csv('../far.csv')"),
    new_markdown_cell(
        "```{exercise} Bare\n:label: ex-bare\n\nAsk about `b.csv`. ![](attachment:ask.png)\n```\n\n"
        "```{solution-start} ex-bare\n\nSecret. ![](attachment:secret.png)\n```",
        attachments={"ask.png": PICTURE, "secret.png": PICTURE},
    ),
    new_code_cell("secret = pd.read_csv('secret.csv')"),
    new_markdown_cell("```{solution-end}\n```\n\n```{exercise} Unsolved\n\nAsk.\n```"),
    new_code_cell("secret = 2"),
    new_code_cell("total = frame.x.sum() + far.x.sum()"),
    new_markdown_cell(
        "````{exercise} Parts\n:label: ex-parts\n\nUse [the theorem](#thm-sums), "
        "[the first](#ex-bare), [the top](#mine), [this](mine.ipynb) and the `cars` data.\n````"
    ),
    new_code_cell("a = twice(total)"),
    new_code_cell("sb.check('a', 6)", metadata=HIDDEN),
    new_markdown_cell("(b) More.\n\n```{admonition} Hint\n:class: dropdown hint\n\nAdd.\n```"),
    new_code_cell("sb.answer_box('Sum', 3, within=0.1)", metadata=HIDDEN),
    new_markdown_cell("```{solution} ex-parts\n:class: dropdown\n\nSecret.\n```"),
]


@pytest.fixture
def book(tmp_path, monkeypatch):
    """Two of the book's chapters, and a lecturer's own notebook with its files."""
    for name in ("_toc.yml", "_config.yml", "book/intro.ipynb"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    for path in (CHAPTERS[1], CHAPTERS[3]):
        (tmp_path / path.relative_to(ROOT)).parent.mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / path.relative_to(ROOT))
    (tmp_path / "own/data").mkdir(parents=True)
    nbformat.write(new_notebook(cells=MINE), tmp_path / "own/mine.ipynb")
    for name in ("own/data/a.csv", "own/b.csv", "own/secret.csv"):
        (tmp_path / name).write_text("x\n1\n")
    (tmp_path / "far.csv").write_text("x\n2\n")
    (tmp_path / "own/tools.py").write_text("def twice(x):\n    return 2 * x\n")
    monkeypatch.chdir(tmp_path)
    return Book(tmp_path)


def texts(cells, kind):
    return [cell.source for cell in cells if cell.cell_type == kind]


def refusal(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["handout", *arguments])
    assert "\n" not in stop.value.code
    return stop.value.code


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_every_exercise_stands_alone(path):
    source = Source(Chapter(path, read_notebook(path)))
    solutions = [block.body for block in source.chapter.directives if "solution" in block.kind]
    set_by_earlier_solutions = set()
    for count, exercise in enumerate(source.exercises, start=1):
        cells = handout_of([(source, count)])[0].cells
        code, prose = texts(cells, "code"), "\n".join(texts(cells, "markdown"))
        work, solution = texts(exercise.work, "code"), source.solution_of(exercise)
        assert f"Exercise {source.chapter.number}.{count}: " in prose and set(work) <= set(code)
        assert needed([*code, *solution]) <= {*dir(builtins), "display"}, count
        # Such a name would have one value in the book and another in a handout.
        assert not needed([*work, *solution]) & set_by_earlier_solutions - {"rng"}, count
        set_by_earlier_solutions.update(*map(defined, solution))
        for call in re.findall(r'sb\.datasets\.load\("\w+"\)', prose):
            assert call in "\n".join(code), count
        for address in re.findall(r"\]\(([^\s()]*(?:#|\.ipynb|\.md)[^\s()]*)\)", prose):
            assert address.startswith("http") or f'id="{address[1:]}"' in prose, count
        assert not [text for text in solutions if text and text in prose], count
        assert not set(solution) & set(code) and not re.search(r"(```|:::)\{", prose), count


def test_exercises_of_two_chapters_run_with_their_solutions_pasted_in(book):
    main(["handout", "4.4", "2.4", "2.9", "4.4"])
    handout = read_notebook(path := book.root / "handouts/exercises-4.4-2.4-2.9.ipynb")
    ends = [at for at, cell in enumerate(handout.cells) if cell.source == "*Your answer.*"]
    expected = {}
    for end, (number, count) in zip(ends, [(4, 4), (2, 4), (2, 9)], strict=True):
        chapter = read_notebook(CHAPTERS[number - 1])
        source = Source(Chapter(CHAPTERS[number - 1], chapter))
        [code] = source.solution_of(source.exercises[count - 1])
        handout.cells[end] = new_code_cell(code)
        expected[code] = next(cell for cell in chapter.cells if cell.source == code).outputs[0].text
    outputs = execute(handout, path, book.root, explorer_mode="").outputs
    printed = dict(zip(texts(handout.cells, "code"), outputs, strict=True))
    assert {code: printed[code][0].text for code in expected} == expected
    assert outputs[0] == []


def test_a_handout_of_ones_own_notebook_takes_what_it_needs_and_no_secret(book):
    main(["handout", "own/mine.ipynb:3", "own/mine.ipynb:1", "-o", "out/week.ipynb"])
    files = {path.as_posix() for path in Path("out").rglob("*.*")}
    assert files == {
        f"out/{n}" for n in ("week.ipynb", "data/a.csv", "b.csv", "far.csv", "tools.py")
    }
    text = (path := book.root / "out/week.ipynb").read_text()
    assert "secret" not in text.lower() and '"ask.png"' in text and "They add." in text
    assert "[the theorem](#thm-sums), [the first](#ex-bare), the top, this and" in text
    nbformat.validate(handout := read_notebook(path))
    cells = {cell.source: cell for cell in handout.cells}
    assert "(b) More.\n\n<details><summary>Hint</summary>\n\nAdd.\n\n</details>" in cells
    assert "jupyter" not in cells["a = twice(total)"].metadata
    assert cells["sb.answer_box('Sum', 3, within=0.1)"].metadata.jupyter.source_hidden

    shutil.rmtree("own")
    handout.cells.append(new_code_cell("print(a, len(cars))"))
    assert execute(handout, path, book.root, explorer_mode="").outputs[-1][0].text == "6 50\n"


def test_an_exercise_that_is_cited_is_quoted():
    source = Source(Chapter(Path("mine.ipynb"), new_notebook(cells=MINE)))
    reference = handout_of([(source, 3)])[0].cells[1].source
    assert "Exercise 1: Bare" in reference and "Secret" not in reference


def test_a_data_file_is_shared_by_handouts_but_never_replaced(book):
    main(["handout", "own/mine.ipynb"])
    main(["handout", "own/mine.ipynb:1"])
    Path("handouts/far.csv").write_text("edited")
    before = sorted(Path("handouts").rglob("*"))
    assert "far.csv exists, and is left as it is" in refusal("own/mine.ipynb:3")
    assert "mine.ipynb exists, and is left as it is" in refusal("own/mine.ipynb")
    assert Path("handouts/far.csv").read_text() == "edited"
    assert sorted(Path("handouts").rglob("*")) == before


def test_an_unknown_exercise_gets_one_line(book):
    for name in ("2.0", "2.99"):
        assert f"There is no exercise {name}. 02-vectors has 1 to " in refusal("2.1", name)
    assert "There is no chapter '99'" in refusal("99.1")
    assert "There is no chapter '2.x'" in refusal("2.x")
    assert "intro has no exercises" in refusal("intro")
    assert not Path("handouts").exists()
