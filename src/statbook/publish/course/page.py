"""The page being made, and how it refers to the chapters."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path

from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.links import address, moved
from statbook.publish.manuscript.markdown import inline_html_of, literal


@dataclass(frozen=True)
class Page:
    """`chapters` are the notebooks being built, in order, with their results."""

    path: Path
    chapters: Sequence[Chapter]

    @property
    def numbered(self) -> list[Chapter]:
        return [chapter for chapter in self.chapters if chapter.number]

    def by_part(self) -> list[tuple[str, list[Chapter]]]:
        parts = groupby(self.numbered, key=lambda chapter: chapter.part or "Chapters")
        return [(caption, list(chapters)) for caption, chapters in parts]

    def url(self, target: Path, anchor: str = "") -> str:
        """The address of a built file, given where it would be among the sources."""
        return escape(address(target, self.path) + (f"#{anchor}" if anchor else ""))

    def link(self, chapter: Chapter, text: str, anchor: str = "") -> str:
        """The tags are HTML, so `text` is read as whatever surrounds it: Markdown or HTML."""
        return f'<a href="{self.url(chapter.path.with_suffix(".html"), anchor)}">{text}</a>'

    def number_link(self, chapter: Chapter, anchor: str = "") -> str:
        """The chapter's number, or the short name of an appendix."""
        name = literal(chapter.path.stem.replace("-", " "))
        return self.link(chapter, str(chapter.number or name), anchor)

    def heading(self, chapter: Chapter, level: int = 2) -> str:
        return f"{'#' * level} {chapter.title}"

    def quote(self, chapter: Chapter, markdown: str) -> str:
        return moved(markdown, chapter.path, self.path)


def title_html(chapter: Chapter) -> str:
    return inline_html_of(chapter.title)
