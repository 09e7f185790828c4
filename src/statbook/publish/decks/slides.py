"""The slides of a chapter, read from the cells that have Jupyter's slideshow metadata."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import LECTURE_TAG, has_tag
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.markdown import html_of

EMBED = re.compile(r"<p>\{\{\s*([\w-]+)\s*\}\}</p>")
"""In a slide's HTML, the place for the output of a named cell."""
_HEADING = re.compile(r"^#{1,3} +(.*)", re.MULTILINE)
_DIRECTIVE = re.compile(r"^(?:`{3,}|:{3,})\{(\w[\w:-]*)\}", re.MULTILINE)
_STARTS = ("slide", "subslide")


@dataclass(frozen=True)
class Part:
    """A cell on a slide, or in its notes. Its links and pictures are relative to `source`."""

    cell: NotebookNode
    source: Path
    kind: str = "body"
    """Or "fragment", which waits for a key, or "notes"."""
    named: Mapping[str, NotebookNode] = field(default_factory=dict)
    """The cells whose outputs it may embed."""

    def cells_shown(self) -> Iterator[NotebookNode]:
        """Those that must have been run."""
        if self.cell.cell_type == "code":
            yield self.cell
        elif "{{" in self.cell.source:
            for name in EMBED.findall(html_of(self.cell.source)):
                if name not in self.named:
                    raise BookError(
                        f"{self.source.stem}: a slide shows {name!r}, but no cell has that name."
                    )
                yield self.named[name]


@dataclass
class Slide:
    parts: list[Part]
    style: str = ""
    """Or "title", or "ask" for a question to the room."""

    @property
    def title(self) -> str:
        prose = (part.cell for part in self.parts if part.kind != "notes")
        return next(filter(None, map(_heading, prose)), "")

    def cells_shown(self) -> list[NotebookNode]:
        return [cell for part in self.parts for cell in part.cells_shown()]


def slides_of(chapter: Chapter) -> list[Slide]:
    """With a title slide first, if there are any at all. The notebook need not have been run."""
    named = named_cells(chapter)
    title = new_markdown_cell(f"Models in Motion\n\n# {chapter.title}")
    slides = [current := Slide([Part(title, chapter.path)], "title")]
    for cell, kind in _kinds(chapter):
        is_over = current is slides[0] or any(part.kind == "notes" for part in current.parts)
        if kind == "explorer":
            has_room = current is slides[-1] and not (is_over or current.cells_shown())
            kind = "body" if has_room else "slide"
        if kind in _STARTS or (kind == "fragment" and current is slides[0]):
            slides.append(current := Slide([], "ask" if has_tag(cell, "question") else ""))
            kind = "body"
        if kind in ("body", "fragment", "notes"):
            current.parts.append(Part(cell, chapter.path, kind, named))
        elif kind == "skip" and (is_over or _heading(cell)):
            # It is a whole slide, and no mere part of one. Its fragments and notes go with it.
            current = Slide([])
    for part in (part for slide in slides for part in slide.parts):
        refuse_directives(part)
    return slides if len(slides) > 1 else []


def named_cells(chapter: Chapter) -> dict[str, NotebookNode]:
    return {cell.metadata.name: cell for cell in chapter.notebook.cells if "name" in cell.metadata}


def refuse_directives(part: Part) -> None:
    if part.cell.cell_type != "code" and (directive := _DIRECTIVE.search(part.cell.source)):
        raise BookError(
            f"{part.source.stem}: slides take plain Markdown, but one has {{{directive[1]}}}."
        )


def makes_explorer(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and bool(re.search(r"\bexplore\(", cell.source))


def _kinds(chapter: Chapter) -> Iterator[tuple[NotebookNode, str]]:
    """Each cell with its slide type. Among the slides, two kinds of cell have one implied."""
    cells, is_in_lecture = chapter.notebook.cells, False
    embedded = {name for cell in cells for name in re.findall(r"\{\{\s*([\w-]+)", cell.source)}
    for cell in cells:
        kind = cell.metadata.get("slideshow", {}).get("slide_type") or "-"
        if kind == "-" and is_in_lecture and cell.metadata.get("name") not in embedded:
            kind = "explorer" if makes_explorer(cell) else "skip" if _heading(cell) else kind
        is_in_lecture |= has_tag(cell, LECTURE_TAG)
        yield cell, kind


def _heading(cell: NotebookNode) -> str:
    match = _HEADING.search(cell.source) if cell.cell_type == "markdown" else None
    return match[1].strip() if match else ""
