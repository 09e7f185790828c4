"""The conventions of docs/writing-a-chapter.md, which nbval does not check."""

import re
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import statbook as sb
from statbook.publish.manuscript.book import CLAIMS_TAG, Book, has_tag, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.contents import chapter_number
from statbook.publish.manuscript.exercises import exercises_of, with_editors
from statbook.publish.running.refresh import fold
from statbook.study.checks import RIGHT, Check

PATHS = {path.stem: path for path in Book(Path(__file__).parents[1]).notebooks()}
NOTEBOOKS = {name: read_notebook(path) for name, path in PATHS.items()}
CHAPTERS = [name for name in NOTEBOOKS if chapter_number(name)]


def text_of(name, kind):
    return "\n".join(cell.source for cell in NOTEBOOKS[name].cells if cell.cell_type == kind)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_is_committed_as_refresh_leaves_it(name):
    notebook = NOTEBOOKS[name]
    fold(folded := deepcopy(notebook))
    assert folded == notebook and "widgets" not in notebook.metadata
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        assert output.get("name") != "stderr"
        assert all(kind.startswith("text/") for kind in output.get("data", ()))


@pytest.mark.parametrize("name", CHAPTERS)
def test_has_the_parts_of_a_chapter(name):
    prose, code, cells = text_of(name, "markdown"), text_of(name, "code"), NOTEBOOKS[name].cells
    assert cells[0].source.startswith(f"# {chapter_number(name)}. ")
    assert has_tag(cells[-1], CLAIMS_TAG) and "assert" in cells[-1].source
    assert code.count("sb.Question(") >= 3
    assert len(re.findall(r"\balt=", code)) == code.count("sb.explore(") + code.count("sb.show(")
    exercises = re.findall(r"\{exercise\}.*\n:label: (\S+)", prose)
    solutions = re.findall(r"\{solution(?:-start)?\} (\S+)\n:class: dropdown", prose)
    assert len(exercises) >= 5 and solutions == exercises


@pytest.mark.parametrize("name", CHAPTERS)
def test_has_a_lecture(name):
    cells = NOTEBOOKS[name].cells
    kinds = Counter(cell.metadata.get("slideshow", {}).get("slide_type") for cell in cells)
    assert 14 <= kinds["slide"] <= 24 and kinds["notes"] == kinds["slide"]
    assert any(has_tag(cell, "question") for cell in cells)


def test_labels_are_unique_across_the_book():
    prose = "\n".join(text_of(name, "markdown") for name in NOTEBOOKS)
    counts = Counter(re.findall(r"^:(?:name|label): (\S+)", prose, re.MULTILINE))
    assert counts and [label for label, count in counts.items() if count > 1] == []


@pytest.mark.parametrize(
    "name", [name for name in NOTEBOOKS if "sb.check(" in text_of(name, "code")]
)
def test_checks_pass_the_solution_and_neither_the_starter_nor_a_usual_mistake(name, monkeypatch):
    chapter = with_editors(Chapter(PATHS[name], NOTEBOOKS[name]))
    exercises = [exercise for exercise in exercises_of(chapter) if exercise.checks]
    assert exercises and all(exercise.solution for exercise in exercises)
    names, asked = {}, []

    def run(cell):
        """The verdict on each check in the cell."""
        asked.clear()
        with suppress(*[Exception] * has_tag(cell, "raises-exception")):
            exec(cell.source, names)
        return [(check, check.verdict_in(names)) for check in asked]

    def ask(result, answer, *, within=None, wrong=None):
        asked.append(Check(result, answer, within, wrong or {}))

    monkeypatch.chdir(PATHS[name].parent)
    monkeypatch.setattr(sb, "check", ask)
    monkeypatch.setattr(sb, "explore", lambda **options: lambda function: function)
    monkeypatch.setattr(sb, "show", lambda figure, **options: plt.close(figure))
    with plt.rc_context():
        for cell in (cell for cell in chapter.cells if cell.cell_type == "code"):
            for check, verdict in run(cell):
                assert not verdict.startswith(RIGHT), f"The starter code passes: {verdict}"
                for mistake, why in check.wrong.items():
                    assert check.verdict_on(mistake).endswith(why)
            for solved in (exercise for exercise in exercises if exercise.solution[-1] is cell):
                verdicts = [verdict for check in solved.checks for _, verdict in run(check)]
                assert verdicts == [verdict for verdict in verdicts if verdict.startswith(RIGHT)]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_directive_has_code_in_its_title(name):
    """A backtick there stops the fence from opening, and the page shows the markup."""
    assert not re.findall(r"^```+\{[\w:-]+\}.*`.*", text_of(name, "markdown"), re.MULTILINE)
