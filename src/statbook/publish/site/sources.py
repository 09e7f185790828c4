"""The text that Sphinx is given for each page, in place of what is in its file."""

from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path

import nbformat

from statbook.publish.course.generated import filled_in
from statbook.publish.course.page import Page
from statbook.publish.decks.linked_files import files_linked
from statbook.publish.decks.markup import write_deck
from statbook.publish.manuscript.book import LECTURE_TAG, has_tag, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.contents import Contents
from statbook.publish.manuscript.exercises import with_editors
from statbook.publish.manuscript.links import without_links_to
from statbook.publish.manuscript.plain import plain_file
from statbook.publish.manuscript.solutions import markdown_without_solutions, without_solutions
from statbook.publish.running.cache import Cache, digest
from statbook.publish.running.provenance import fingerprint
from statbook.publish.site.figures import publish_figures
from statbook.publish.site.page import for_the_page
from statbook.publish.site.resume import write_outline
from statbook.publish.site.runnable import runnable


class Sources:
    """Notebooks get their results, and Markdown pages their generated parts."""

    def __init__(
        self, contents: Contents, paths: Mapping[str, Path], cache: Cache, *, solutions: bool = True
    ) -> None:
        self._paths, self._cache, self._has_solutions = paths, cache, solutions
        building = set(paths.values())
        cache.update(sorted(path for path in building if path.suffix == ".ipynb"))
        # A link to a page that was not chosen, was deleted or is left out becomes plain text.
        present = [*(entry.path for entry in contents), *filter(Path.exists, contents.left_out())]
        self._absent = {*present, *contents.deleted()} - building
        self._chapters = {
            entry.path: self._chapter(entry.path, entry.part)
            for entry in contents
            if entry.path in building and entry.path.suffix == ".ipynb"
        }
        self._markdown = {path: self._filled(path) for path in building if path.suffix == ".md"}

    def version(self, name: str) -> str:
        """Changes whenever the page would."""
        path = self._paths[name]
        text = self._markdown.get(path) or self._cache.version(path)
        files = files_linked(self._chapters[path]) if path in self._chapters else []
        return digest([text, *map(fingerprint, files), sorted(map(str, self._absent))])

    def publish(self, name: str, page: Path, site: Path) -> str | None:
        """The page's text, having written its figures and its deck."""
        path = self._paths[name]
        if not (chapter := self._chapters.get(path)):
            return self._markdown.get(path)
        publish_figures(chapter, page)
        deck = write_deck(chapter, page, site)
        chapter = runnable(chapter, page, name)
        if not self._has_solutions:
            chapter = without_solutions(chapter)  # the notes have done their job
        return nbformat.writes(for_the_page(chapter, deck))

    def download(self, name: str) -> bytes:
        """The file that the page offers. A notebook must read well in any viewer."""
        path = self._paths[name]
        if path.suffix == ".md":
            return self._text(path).encode()
        chapter = Chapter(path, read_notebook(path))
        shown = chapter if self._has_solutions else without_solutions(chapter)
        return plain_file(shown, keep_links=False)

    def publish_outline(self, site: Path) -> None:
        names = {path: name for name, path in self._paths.items()}
        reviews = (path for path, text in self._markdown.items() if 'class="sb-review' in text)
        chapters = {names[path]: chapter for path, chapter in self._chapters.items()}
        write_outline(site, chapters, min((names[path] for path in reviews), default=None))

    def _chapter(self, path: Path, part: str) -> Chapter:
        notebook = self._cache.executed(path)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = without_links_to(cell.source, path, self._absent)
        chapter = Chapter(path, notebook, part)
        if self._has_solutions:
            return chapter
        # Only its solution tells whether an exercise needs an editor, so those are added first.
        lecture = dropwhile(lambda cell: not has_tag(cell, LECTURE_TAG), notebook.cells)
        chapter = chapter.with_cells([*with_editors(chapter).cells, *lecture])
        return without_solutions(chapter, with_notes=True)

    def _text(self, path: Path) -> str:
        text = path.read_text(encoding="utf-8-sig")
        return text if self._has_solutions else markdown_without_solutions(text, path)

    def _filled(self, path: Path) -> str:
        text = without_links_to(self._text(path), path, self._absent)
        return filled_in(text, Page(path, list(self._chapters.values())))
