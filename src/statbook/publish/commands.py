"""What the subcommands of `statbook` do in a book. Each imports only the tools that it needs."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.contents import Contents
from statbook.publish.output import save

_FILE_NAME = "models-in-motion"


def build(book: Book, chapters: Sequence[str], runtime: Path | None, *, solutions: bool) -> None:
    from statbook.publish.site.browser_python import check_runtime, place_runtime
    from statbook.publish.site.building import build_site

    if runtime:
        check_runtime(runtime := runtime.expanduser())
    site = build_site(book, [book.chapter(name) for name in chapters], solutions=solutions)
    place_runtime(site, runtime)
    ready = "ready" if solutions else "ready, without solutions"
    print(f"The book is {ready}. Open {(site / 'index.html').as_uri()}")
    if runtime:
        print(f'To run its cells, serve it: python -m http.server --directory "{site}"')


def lab(book: Book, chapter: str | None, options: Sequence[str]) -> None:
    from jupyterlab.labapp import main

    path = book.chapter(chapter) if chapter else book.root / "book" / "intro.ipynb"
    print("In a chapter, choose Run > Run All Cells to bring its figures to life.")
    # JupyterLab reaches only what is within the folder where it starts.
    os.chdir(folder := book.root if path.is_relative_to(book.root) else path.parent)
    main([f"--LabApp.default_url=/lab/tree/{quote(path.relative_to(folder).as_posix())}", *options])


def handout(book: Book, exercises: Sequence[str], output: Path | None) -> None:
    from statbook.publish.handouts.handout import write_handout

    notebook, *files = write_handout(book, exercises, output)
    print(f"Wrote {notebook}")
    if files:
        print("Hand out these with it:", *files, sep="\n  ")


def cards(book: Book, chapters: Sequence[str], output: Path | None) -> None:
    from statbook.publish.cards import write_cards
    from statbook.publish.manuscript.chapter import Chapter

    if not chapters:
        print(Contents(book.root).notice(), end="", file=sys.stderr)
    sources = sorted({book.chapter(name) for name in chapters}) or book.notebooks()
    write = partial(write_cards, [Chapter(path, read_notebook(path)) for path in sources])
    path = save(book, output or book.builds / f"{_FILE_NAME}.apkg", write)
    print(f"Wrote {path}. In Anki, choose File > Import.")


def pdf(book: Book, chapters: Sequence[str], output: Path | None, *, solutions: bool) -> None:
    from statbook.publish.printing.pdf import write_pdf

    chosen = [book.chapter(name) for name in chapters]
    write = partial(write_pdf, book, chosen, solutions=solutions)
    name = f"{_FILE_NAME}.pdf" if solutions else f"{_FILE_NAME}-no-solutions.pdf"
    print(f"Wrote {save(book, output or book.builds / name, write)}")


def refresh(book: Book, chapters: Sequence[str]) -> None:
    from statbook.publish.running.refresh import refresh as refresh_notebook

    for path in [book.chapter(name) for name in chapters]:
        refresh_notebook(book, path)
        print(f"Saved the text outputs of {path.stem}")
