"""Saving what a command makes, without ever replacing a reader's own file."""

import os
from collections.abc import Callable
from pathlib import Path

from statbook.publish.book import Book
from statbook.publish.drafts import scratch_folder
from statbook.publish.errors import BookError


def save(book: Book, path: Path, write: Callable[[Path], object]) -> Path:
    """Have `write` make a draft, and move it to `path` once it is whole.

    Only a file in `_build` is ever replaced. A bad path is refused before the work starts.
    """
    path = path.absolute()
    _check_is_free(book, path)
    with scratch_folder(path.parent) as scratch:
        write(draft := scratch / path.name)
        _check_is_free(book, path)
        draft.replace(path)
    return path


def _check_is_free(book: Book, path: Path) -> None:
    if path.is_dir():
        raise BookError(f"{path} is a folder. Give --output the name of a file.")
    if os.path.lexists(path) and not path.resolve().is_relative_to(book.builds.resolve()):
        raise BookError(f"{path} exists, and is left as it is. Move it, or give another --output.")
