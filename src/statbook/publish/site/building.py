"""Having Jupyter Book build the site, of the whole book or of chosen chapters."""

import sys
from collections.abc import Collection
from pathlib import Path

from jupyter_book.sphinx import build_sphinx

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book
from statbook.publish.manuscript.contents import Contents


def build_site(
    book: Book,
    chosen: Collection[Path] = (),
    *,
    solutions: bool | None = None,
    folder: str | None = None,
) -> Path:
    """Build, and return the site's folder.

    That is `folder` in `_build`, if it is given. Chosen notebooks have one of their own.
    Unless `solutions` says otherwise, a site that was built without them stays so.
    """
    contents = Contents(book.root)
    if unlisted := set(chosen) - {entry.path for entry in contents}:
        path = min(unlisted)
        raise BookError(
            f"{path.name} {contents.left_out().get(path, 'is not in _toc.yml')}, so it is no part "
            "of the book. To build it, give it a 'file:' line in _toc.yml."
        )
    folder = folder or ("chosen" if chosen else None)
    site = book.builds / folder if folder else book.site
    site.mkdir(parents=True, exist_ok=True)
    # Sphinx would report an unwritable folder at length, and on Windows tempfile would hang.
    (probe := site / ".statbook-probe").touch()
    probe.unlink(missing_ok=True)
    solutions = _remembered(solutions, book.builds / f".{site.name}-without-solutions")

    print("Building the book. Only what has changed is run again.", flush=True)
    status = build_sphinx(
        book.root,
        site,
        noconfig=True,
        path_config=book.root / "_config.yml",
        confoverrides={
            "external_toc_path": (book.root / "_toc.yml").as_posix(),
            "latex_individualpages": False,
            "statbook_chosen": sorted(path.relative_to(book.root).as_posix() for path in chosen),
            "statbook_solutions": solutions,
        },
        doctreedir=book.builds / (f".{folder}-doctrees" if folder else ".doctrees"),
        quiet=True,
    )
    if status:
        sys.exit(1)  # Sphinx has printed the reason
    return site


def _remembered(solutions: bool | None, sign: Path) -> bool:
    """Noted before the build, so that the choice outlasts one that fails."""
    if solutions:
        sign.unlink(missing_ok=True)
    elif solutions is not None:
        sign.touch()
    return not sign.exists()
