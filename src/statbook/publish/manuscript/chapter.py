"""What a chapter contains, read from its notebook, for the pages and files made from it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.colon_fence import colon_fence_plugin
from nbformat import NotebookNode

import statbook
from statbook.publish.manuscript.book import CLAIMS_TAG, LECTURE_TAG, has_tag
from statbook.publish.manuscript.contents import chapter_number
from statbook.publish.manuscript.links import linked_pages

_BLOCKS = MarkdownIt("commonmark").use(colon_fence_plugin).disable("inline")
_OPTIONS = re.compile(r"(?::[\w-]+:.*\n)*")


@dataclass(frozen=True)
class Directive:
    """A MyST block such as a theorem, an exercise or a flashcard. Its texts are Markdown."""

    kind: str
    title: str
    options: dict[str, str]
    body: str
    lines: tuple[int, int]
    """Where it starts and stops in its cell, as for a slice."""

    @property
    def label(self) -> str:
        return self.options.get("label") or self.options.get("name", "")

    def has_class(self, name: str) -> bool:
        return name in self.options.get("class", "").split()


@dataclass(frozen=True, eq=False)
class Chapter:
    """A notebook of the book. The appendices are chapters with no number."""

    path: Path
    notebook: NotebookNode
    part: str = ""

    @property
    def number(self) -> int | None:
        return chapter_number(self.path.name)

    @cached_property
    def cells(self) -> list[NotebookNode]:
        """The cells of the page: not the slides, and not the claims."""
        before_slides = takewhile(lambda cell: not has_tag(cell, LECTURE_TAG), self.notebook.cells)
        return [cell for cell in before_slides if not has_tag(cell, CLAIMS_TAG)]

    @cached_property
    def opening(self) -> NotebookNode | None:
        """The cell that starts with the title."""
        prose = (cell for cell in self.notebook.cells if cell.cell_type == "markdown")
        return next((cell for cell in prose if cell.source.startswith("# ")), None)

    @property
    def title(self) -> str:
        return self.opening.source.splitlines()[0][2:].strip() if self.opening else self.path.stem

    @cached_property
    def prose(self) -> str:
        return "\n\n".join(self._sources("markdown"))

    @cached_property
    def code(self) -> str:
        return "\n".join(self._sources("code"))

    @cached_property
    def directives(self) -> list[Directive]:
        return [found for text in self._sources("markdown") for found in directives_in(text)]

    @property
    def flashcards(self) -> list[Directive]:
        return [directive for directive in self.directives if directive.has_class("flashcard")]

    @cached_property
    def calls(self) -> list[str]:
        """The library's public names that the code uses."""
        used = set(re.findall(r"\bsb\.(\w+)", self.code))
        return sorted(used & set(dir(statbook)), key=str.lower)

    def exercise_number(self, count: int) -> str:
        return f"{self.number}.{count}" if self.number else str(count)

    def with_cells(self, cells: list[NotebookNode]) -> "Chapter":
        return Chapter(self.path, NotebookNode(self.notebook, cells=cells), self.part)

    def needs(self, chapters: Sequence["Chapter"]) -> list["Chapter"]:
        """The earlier chapters to which the opening links."""
        linked = linked_pages(self.opening.source, self.path) if self.opening else []
        earlier = chapters[: chapters.index(self)]
        return [chapter for chapter in earlier if chapter.path in linked]

    def _sources(self, kind: str) -> list[str]:
        return [cell.source for cell in self.cells if cell.cell_type == kind]


def directives_in(markdown: str) -> Iterator[Directive]:
    for token in _BLOCKS.parse(markdown):
        if head := re.fullmatch(r"\{([\w:-]+)\}\s*(.*)", token.info.strip()):
            body = _OPTIONS.sub("", token.content, count=1)
            options = re.findall(r":([\w-]+): *(.*?)\s*\n", token.content.removesuffix(body))
            start, stop = token.map or (0, 0)
            yield Directive(head[1], head[2], dict(options), body.strip(), (start, stop))
