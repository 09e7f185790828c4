"""Chosen exercises as a notebook to work in, which stands alone and has no solutions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from statbook import datasets
from statbook.publish.errors import BookError
from statbook.publish.handouts.companions import Companions
from statbook.publish.handouts.names import defined, needed
from statbook.publish.manuscript.book import FOLDED, KERNEL, Book, has_tag, read_notebook
from statbook.publish.manuscript.chapter import Chapter, Directive
from statbook.publish.manuscript.exercises import Exercise, exercises_of, index_of, with_editors
from statbook.publish.manuscript.links import unlinked
from statbook.publish.manuscript.plain import folded, plain_directive, plain_markdown
from statbook.publish.manuscript.solutions import markdown_without_solutions, without_solutions
from statbook.publish.output import save

_OPENING = (
    "# Exercises\n\nFrom *Models in Motion*. The code needs its `statbook` package. Run the cells "
    "in order, the folded ones too. The one under a chapter's title loads its data. "
    "Those marked *Check your answer* test your work, or give you a box to type in."
)
_MOST_NAMED = 6
_OWN_LINK = re.compile(r"\[([^\[\]]+)\]\(#([\w:-]+)\)")


@dataclass(frozen=True, eq=False)
class Source:
    """A chapter to take exercises from. Only what is in `public` may reach a handout."""

    chapter: Chapter

    @cached_property
    def public(self) -> Chapter:
        return without_solutions(self._whole, with_notes=True)

    @cached_property
    def exercises(self) -> list[Exercise]:
        return exercises_of(self.public)

    def solution_of(self, exercise: Exercise) -> list[str]:
        """Its code tells what a student will need."""
        label = exercise.directive.label
        same = (other for other in self._solved if other.directive.label == label)
        return [cell.source for other in same for cell in other.solution]

    @cached_property
    def _whole(self) -> Chapter:
        return with_editors(self.chapter)

    @cached_property
    def _solved(self) -> list[Exercise]:
        return exercises_of(self._whole)


Pick = tuple[Source, int]
"""An exercise, by its count within its chapter, from 1."""


def write_handout(book: Book, names: Sequence[str], output: Path | None) -> list[Path]:
    """Return the notebook, and then the files that go with it."""
    picks = _picks(book, names)
    notebook, files = handout_of(picks)
    text = f"{nbformat.writes(notebook)}\n".encode()
    path = output or book.root / "handouts" / _file_name(picks)
    beside = {path.parent / place: file for place, file in files.items()}
    return [
        save(book, path, lambda draft: draft.write_bytes(text), copies=beside),
        *(place.absolute() for place in beside),
    ]


def handout_of(picks: Sequence[Pick]) -> tuple[NotebookNode, dict[Path, Path]]:
    """The notebook, and the files to put beside it."""
    cells, companions = [new_markdown_cell(_OPENING)], Companions()
    # Chapters use the same names for different things, so each run of exercises has its own setup.
    for source, run in groupby(picks, key=lambda pick: pick[0]):
        for cell in _section(source, [count for _, count in run]):
            companions.gather(cell, source.chapter.path.parent)
            cells.append(cell)
    return new_notebook(cells=cells, metadata={"kernelspec": KERNEL}), companions.files


def _picks(book: Book, names: Sequence[str]) -> list[Pick]:
    sources: dict[Path, Source] = {}
    picks: list[Pick] = []
    for name in names:
        one = re.fullmatch(r"(.+)[.:](\d{1,9})", name)
        path = book.chapter(one[1] if one else name)
        source = sources[path] = sources.get(path) or Source(Chapter(path, read_notebook(path)))
        if not (last := len(source.exercises)):
            raise BookError(f"{path.stem} has no exercises.")
        if one and not 1 <= int(one[2]) <= last:
            raise BookError(f"There is no exercise {name}. {path.stem} has 1 to {last}.")
        picks += [(source, count) for count in ([int(one[2])] if one else range(1, last + 1))]
    return list(dict.fromkeys(picks))


def _file_name(picks: Sequence[Pick]) -> str:
    first = picks[0][0]
    if picks == [(first, count) for count in range(1, len(first.exercises) + 1)]:
        return first.chapter.path.name
    names = [f"{s.chapter.number or s.chapter.path.stem}.{count}" for s, count in picks]
    if len(names) > _MOST_NAMED:
        names[1:-1] = ["to"]
    return f"exercises-{'-'.join(names)}.ipynb"


def _section(source: Source, counts: Sequence[int]) -> list[NotebookNode]:
    chapter = source.public
    opening = _code(chapter.cells[: index_of(source.exercises[0].question, chapter.cells)])
    cells = [new_markdown_cell(f"## {chapter.title}"), *_setup(opening)]
    ready = {name for code in opening for name in defined(code)}
    for count in counts:
        cells += _exercise(source, count, ready)
    prose = [cell for cell in cells if cell.cell_type == "markdown"]
    chosen = [source.exercises[count - 1].directive for count in counts]
    if cited := _cited(source, chosen, "\n".join(cell.source for cell in prose)):
        prose[0].source += "\n\n" + folded("From the chapter, for reference", cited)
    text = "\n".join(cell.source for cell in prose)
    for cell in prose:
        cell.source = _OWN_LINK.sub(
            lambda link: link[0] if f'id="{link[2]}"' in text else link[1], unlinked(cell.source)
        )
    return cells


def _exercise(source: Source, count: int, ready: set[str]) -> Iterator[NotebookNode]:
    exercise = source.exercises[count - 1]
    question, *work = (_copied(source, cell, count) for cell in [exercise.question, *exercise.work])
    yield question
    yield from _setup(_earlier_code(source, exercise, ready))
    if loads := [name for name in _data_sets(source, exercise) if name not in ready]:
        yield new_code_cell("\n".join(f'{name} = sb.datasets.load("{name}")' for name in loads))
    yield from work
    yield new_markdown_cell("*Your answer.*")


def _copied(source: Source, cell: NotebookNode, count: int) -> NotebookNode:
    if cell.cell_type == "code":
        is_folded = has_tag(cell, "remove-input", "hide-input", "remove-cell")
        metadata = {"tags": cell.metadata.get("tags", []), **(FOLDED if is_folded else {})}
        return new_code_cell(cell.source, metadata=deepcopy(metadata))
    text = markdown_without_solutions(cell.source, source.chapter.path)
    pasted = {"attachments": cell.attachments} if cell.get("attachments") else {}
    numbers = iter([source.chapter.exercise_number(count)])
    return new_markdown_cell(plain_markdown(text, numbers), **pasted)


def _setup(codes: Sequence[str]) -> list[NotebookNode]:
    """One cell. A cell magic works only at the top of one, so %%time and its like are dropped."""
    code = "\n\n".join(re.sub(r"\A%%(time|capture)\b.*\n", "", code) for code in codes)
    text = f"%%capture\n# The chapter's code, with its output hidden.\n{code}"
    return [new_code_cell(text, metadata=deepcopy(FOLDED))] if codes else []


def _earlier_code(source: Source, exercise: Exercise, ready: set[str]) -> list[str]:
    """From among the exercises, only what this one needs, since the rest may give answers away."""
    cells = source.public.cells
    start, stop = (index_of(one.question, cells) for one in (source.exercises[0], exercise))
    starters = {id(cell) for other in source.exercises for cell in other.work}
    wanted = needed([*_code(exercise.work), *source.solution_of(exercise)])
    found: list[str] = []
    for cell in reversed(cells[start:stop]):
        # A starter may have a blank where the chapter has a value.
        sought = wanted - ready if id(cell) in starters else wanted
        if _code([cell]) and defined(cell.source) & sought:
            wanted = wanted - defined(cell.source) | needed([cell.source])
            found.insert(0, cell.source)
    return found


def _data_sets(source: Source, exercise: Exercise) -> list[str]:
    """Those that the question names and no starter loads. A column may have a data set's name."""
    asked = [exercise.question, *exercise.work]
    prose = "\n".join(cell.source for cell in asked if cell.cell_type == "markdown")
    solution, starters = "\n".join(source.solution_of(exercise)), "\n".join(_code(asked))
    return [
        name
        for name in datasets.names()
        if (call := f'sb.datasets.load("{name}")') not in starters
        and (
            call in prose
            or f"`{name}` data" in prose
            or (f"`{name}`" in prose and call in solution)
        )
    ]


def _cited(source: Source, chosen: Sequence[Directive], text: str) -> str:
    """The definitions and theorems up to the last chosen exercise, and all that `text` links to."""
    blocks = source.public.directives
    last = max(map(blocks.index, chosen))
    linked = {label for _, label in _OWN_LINK.findall(text)}
    counts = {one.directive.label: count for count, one in enumerate(source.exercises, start=1)}
    return "\n\n".join(
        plain_directive(block, iter([source.chapter.exercise_number(counts.get(block.label, 0))]))
        for at, block in enumerate(blocks)
        if (block.kind in ("prf:definition", "prf:theorem") and at < last)
        or (block.label in linked and block not in chosen)
    )


def _code(cells: Iterable[NotebookNode]) -> list[str]:
    code = (cell for cell in cells if cell.cell_type == "code")
    return [cell.source for cell in code if not has_tag(cell, "skip-execution")]
