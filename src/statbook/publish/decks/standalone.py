"""One deck in a folder that holds all it needs, made without building the site."""

import shutil
from pathlib import Path

from nbformat import NotebookNode

from statbook.publish.decks.lecture import Lecture
from statbook.publish.decks.markup import deck_html
from statbook.publish.drafts import scratch_folder
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.running.cache import Cache, digest
from statbook.publish.site.figures import publish_figures
from statbook.publish.site.static_files import write_static_files
from statbook.publish.site.verify import read_pages

_PAGE = "index.html"


def deck_folder(book: Book, source: Path) -> Path:
    """Named for the source, and for its folders unless it is a chapter: week-3-lecture."""
    if source in book.notebooks():
        return book.builds / "slides" / source.stem
    top = book.root if source.is_relative_to(book.root) else source.parent.parent
    return book.builds / "slides" / "-".join(source.relative_to(top).with_suffix("").parts)


def build_deck(book: Book, lecture: Lecture) -> Path:
    """Return the deck's page. A failure leaves the earlier deck as it was."""
    folder = deck_folder(book, lecture.source)
    with scratch_folder(folder.parent) as scratch:
        page = scratch / _PAGE
        shown = NotebookNode(cells=_run_cells_shown(book, lecture))
        publish_figures(Chapter(lecture.source, shown), page)
        page.write_text(deck_html(lecture.title, lecture.slides, page), encoding="utf-8")
        if bad_tex := read_pages(page.parent, {})[page].bad_tex:
            raise BookError(f"{lecture.source.name}: {' '.join(bad_tex[0].split())}")
        write_static_files(page.parent / "_static")
        folder.mkdir(exist_ok=True)
        for made in list(page.parent.iterdir()):
            shutil.rmtree(folder / made.name, ignore_errors=True)
            made.replace(folder / made.name)
    return folder / _PAGE


def _run_cells_shown(book: Book, lecture: Lecture) -> list[NotebookNode]:
    """A chapter that gives only words and formulas is not run."""
    shown = {id(cell): cell for slide in lecture.slides for cell in slide.cells_shown()}
    needed = [c for c in lecture.chapters if any(id(cell) in shown for cell in c.notebook.cells)]
    shared = Cache(book.root, book.builds / "executed")
    shared.update([chapter.path for chapter in needed if chapter.path.is_relative_to(book.root)])
    for chapter in needed:
        cache, home = shared, chapter.path.parent
        if not home.is_relative_to(book.root):
            cache = Cache(home, book.builds / "executed-elsewhere" / digest(str(home))[:12])
            cache.update([chapter.path])
        results = cache.executed(chapter.path).cells
        if [cell.source for cell in results] != [cell.source for cell in chapter.notebook.cells]:
            raise BookError(f"{chapter.path.stem} was edited during the build. Build again.")
        for cell, result in zip(chapter.notebook.cells, results, strict=True):
            cell.outputs = result.get("outputs", [])
    return list(shown.values())
