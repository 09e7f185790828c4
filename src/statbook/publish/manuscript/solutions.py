"""The solutions to exercises: keeping each one whole, or leaving them all out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from textwrap import dedent, indent
from typing import Any
from urllib.parse import unquote

from docutils import nodes
from nbformat import NotebookNode
from sphinx.transforms import SphinxTransform
from sphinx_exercise.nodes import solution_start_node
from sphinx_exercise.transforms import MergeGatedSolutions

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import CLAIMS_TAG, has_tag
from statbook.publish.manuscript.chapter import Chapter, Directive, directives_in

_NOTE = "The solution is left out of this copy."
_LISTINGS = ("code", "code-block", "code-cell")


class KeepSolutionProse(SphinxTransform):
    """JupyterLab folds only what is inside `{solution-start}`, and sphinx-exercise discards it.

    Moving it to just after the directive puts it in the solution on the site too.
    """

    default_priority = MergeGatedSolutions.default_priority - 1

    def apply(self, **options: Any) -> None:
        for start in list(self.document.findall(solution_start_node)):
            sections = [child for child in start.children if isinstance(child, nodes.section)]
            after = start.parent.index(start) + 1
            start.parent[after:after] = [part for section in sections for part in section.children]


def without_solutions(chapter: Chapter, *, with_notes: bool = False) -> Chapter:
    """The claims go too, since they test what the solutions say.

    `with_notes` leaves a note in each solution's place, which still shows where its exercise ends.
    """
    cutter, kept, names = _Cutter(chapter.path, with_notes=with_notes), [], set()
    for cell in chapter.notebook.cells:
        was_inside = cutter.is_inside
        if cell.cell_type == "markdown":
            text = cutter.cut(cell.source)
            if text.strip() or (not was_inside and "topics" in cell.metadata):
                kept.append(_with_text(cell, text))
                continue
        elif not (was_inside or has_tag(cell, CLAIMS_TAG)):
            kept.append(cell)
            continue
        names.add(cell.metadata.get("name"))
    cutter.finish()
    for cell in kept:
        if cell.cell_type == "markdown":  # a slide may show a solution's output, as {{name}}
            for name in filter(None, names):
                cell.source = re.sub(rf"\{{\{{\s*{re.escape(name)}\s*\}}\}}", "", cell.source)
    # Saved widgets hold outputs, and do not say whose.
    metadata = {key: value for key, value in chapter.notebook.metadata.items() if key != "widgets"}
    notebook = NotebookNode(chapter.notebook, cells=kept, metadata=NotebookNode(metadata))
    return replace(chapter, notebook=notebook)


def markdown_without_solutions(text: str, path: Path) -> str:
    cutter = _Cutter(path, with_notes=False)
    text = cutter.cut(text)
    cutter.finish()
    return text


class _Cutter:
    """Cuts from one text after another, since a solution may start in one and end in the next."""

    def __init__(self, path: Path, *, with_notes: bool) -> None:
        self._path, self._with_notes = path, with_notes
        self.is_inside = False

    def cut(self, text: str) -> str:
        lines, kept, at = text.split("\n"), [], 0
        for block in _solution_blocks(text):
            start, stop = block.lines
            if not self.is_inside:
                kept += lines[at:start]
                # A link may lead to a labelled solution, so its note stays.
                if block.kind != "solution-end" and (self._with_notes or block.label):
                    kept.append(_note(block, lines[start]))
            if block.kind != "solution":
                self.is_inside = block.kind == "solution-start"
            at = stop
        return "\n".join(kept if self.is_inside else kept + lines[at:])

    def finish(self) -> None:
        if self.is_inside:
            raise BookError(f"{self._path.stem} has a {{solution-start}} with no {{solution-end}}.")


def _solution_blocks(text: str, offset: int = 0) -> Iterator[Directive]:
    """Those within other directives too."""
    for block in directives_in(text):
        start, stop = block.lines
        if block.kind in ("solution", "solution-start", "solution-end"):
            yield replace(block, lines=(offset + start, offset + stop))
        elif block.kind not in _LISTINGS and "{solution" in block.body:
            inner = "\n".join(text.split("\n")[start + 1 : stop])
            yield from _solution_blocks(dedent(inner), offset + start + 1)


def _note(solution: Directive, first_line: str) -> str:
    """In the same margin and fence as the solution, so that it fits wherever that did."""
    margin, fence = re.split(r"([`~:]{3,})", first_line)[:2]
    label = f":label: {solution.label}\n" if solution.label else ""
    note = f"{fence}{{solution}} {solution.title}\n{label}\n{_NOTE}\n{fence}"
    return indent(note, re.sub(r"[^>\s]", " ", margin), lambda line: True)


def _with_text(cell: NotebookNode, text: str) -> NotebookNode:
    changed = NotebookNode(cell, source=text)
    if "attachments" in cell:
        pasted = cell.attachments.items()
        changed.attachments = {name: file for name, file in pasted if name in unquote(text)}
    return changed
