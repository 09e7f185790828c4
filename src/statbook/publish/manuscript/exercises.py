"""The cells that make up an exercise: its question, its starter code and checks, its solution."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from statbook.publish.manuscript.book import has_tag
from statbook.publish.manuscript.chapter import Chapter, Directive, directives_in

BLANK_TAG = "blank"
"""Marks an empty editor, which the build gives to an exercise that has no starter code."""
_BOUNDS = ("exercise", "solution", "solution-start", "solution-end")


@dataclass
class Exercise:
    directive: Directive
    question: NotebookNode
    work: list[NotebookNode] = field(default_factory=list)
    """Every cell between the question and the solution."""
    solution: list[NotebookNode] = field(default_factory=list)
    """The solution's code."""

    @property
    def starters(self) -> list[NotebookNode]:
        return [cell for cell in self.work if _is_shown(cell) and not has_tag(cell, "hide-input")]

    @property
    def checks(self) -> list[NotebookNode]:
        hidden = (cell for cell in self.work if cell.cell_type == "code" and not _is_shown(cell))
        return [cell for cell in hidden if "sb.check(" in cell.source]


def _is_shown(cell: NotebookNode) -> bool:
    """Whether this is code that the page shows, folded or not."""
    return cell.cell_type == "code" and not has_tag(cell, "remove-input", "remove-cell")


def with_editors(chapter: Chapter) -> Chapter:
    """The page's cells, with each question in one of its own, and an editor if it asks for code."""
    cells = [piece for cell in chapter.cells for piece in _pieces(cell)]
    for exercise in _exercises_in(cells):
        if (exercise.solution or exercise.checks) and not exercise.starters:
            # The page's script empties it. With no text at all, Sphinx would leave it out.
            blank = new_code_cell("# Your code", id=BLANK_TAG, metadata={"tags": [BLANK_TAG]})
            cells.insert(index_of(exercise.question, cells) + 1, blank)
    return chapter.with_cells(cells)


def exercises_of(chapter: Chapter) -> list[Exercise]:
    """Of a chapter that `with_editors` has laid out."""
    return _exercises_in(chapter.cells)


def index_of(cell: NotebookNode, cells: list[NotebookNode]) -> int:
    """`list.index` would stop at an earlier cell that is equal."""
    return next(index for index, other in enumerate(cells) if other is cell)


def _exercises_in(cells: list[NotebookNode]) -> list[Exercise]:
    bounds = [(at, found) for at, cell in enumerate(cells) for found in _bounds_in(cell)]
    exercises: list[Exercise] = []
    for (start, first), (end, second) in pairwise([*bounds, (len(cells), None)]):
        assert first
        between, closing = cells[start + 1 : end], second.kind if second else ""
        if first.kind == "exercise":
            # With no solution to end it, what follows may be anything.
            exercises.append(
                Exercise(first, cells[start], between if "solution" in closing else [])
            )
        elif exercises and closing == "solution-end":
            exercises[-1].solution += [cell for cell in between if cell.cell_type == "code"]
    return exercises


def _bounds_in(cell: NotebookNode) -> list[Directive]:
    directives = directives_in(cell.source) if cell.cell_type == "markdown" else ()
    return [directive for directive in directives if directive.kind in _BOUNDS]


def _pieces(cell: NotebookNode) -> Iterator[NotebookNode]:
    if not (bounds := _bounds_in(cell)):
        yield cell
        return
    lines = cell.source.split("\n")
    cuts = sorted({0, len(lines), *(line for bound in bounds for line in bound.lines)})
    for start, end in pairwise(cuts):
        if text := "\n".join(lines[start:end]).strip("\n"):
            pasted = {"attachments": cell.attachments} if "attachments" in cell else {}
            yield new_markdown_cell(text, metadata=cell.metadata, **pasted)
