"""Saving what a command makes, without ever replacing a reader's own file."""

import filecmp
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from statbook.publish.drafts import scratch_folder, write_whole
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book


def save(
    book: Book,
    path: Path,
    write: Callable[[Path], object],
    *,
    copies: Mapping[Path, Path] | None = None,
) -> Path:
    """Have `write` make a draft, and move it to `path` once it is whole.

    Only a file in `_build` is ever replaced. A bad path is refused before the work starts.
    `copies` has other places to fill, each with the file to copy there.
    """
    path = path.absolute()
    _check_is_free(book, path)
    due = {to: file for to, file in (copies or {}).items() if not _is_copy(to, file)}
    for place in due:
        _check_is_free(book, place)
    with scratch_folder(path.parent) as scratch:
        write(draft := scratch / path.name)
        _check_is_free(book, path)
        for place, file in due.items():
            write_whole(place, file.read_bytes())
        draft.replace(path)
    return path


def _is_copy(path: Path, original: Path) -> bool:
    return path.is_file() and filecmp.cmp(path, original, shallow=False)


def _check_is_free(book: Book, path: Path) -> None:
    if path.is_dir():
        raise BookError(f"{path} is a folder. Give --output the name of a file.")
    if os.path.lexists(path) and not path.resolve().is_relative_to(book.builds.resolve()):
        raise BookError(f"{path} exists, and is left as it is. Move it, or give another --output.")
