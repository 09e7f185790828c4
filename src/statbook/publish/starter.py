"""Copying the book out of the installed package. Only a plain copy needs the publishing tools."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from statbook.publish.drafts import write_whole
from statbook.publish.errors import BookError
from statbook.publish.manuscript.editions import RELEASED, Edition, read_record, record_text

RECORD = ".statbook-originals.json"
"""Each file as it was copied, by which a later copy tells what has been edited or deleted."""
PLAIN = ".statbook-plain"
"""A folder with this file holds the book in plain Markdown, and later copies keep to that."""

_PACKAGE = Path(__file__).parents[1]
_SETTINGS = ("_config.yml", "_toc.yml")
_PATTERNS = (*_SETTINGS, "book/**/*", "docs/*")


@dataclass
class Copied:
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)


def copy_book(folder: Path, restore: Sequence[str] = (), *, plain: bool | None = None) -> Copied:
    """Write the files that are new, and renew those that the reader has not edited.

    A file that the reader deleted comes back only if `restore` names it, or a folder over it.
    """
    originals, record, copied = _originals(), _read_record(folder), Copied()
    # Without its settings a folder is no book, and no other command would work in it.
    wanted = {*_SETTINGS, *(name for place in restore for name in _within(place, originals))}
    is_plain = (folder / PLAIN).exists() if plain is None else plain
    contents = {
        name: _plain(path) if is_plain and name.startswith("book/") else path.read_bytes()
        for name, path in originals.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    if is_plain:
        (folder / PLAIN).touch()
    else:
        (folder / PLAIN).unlink(missing_ok=True)
    try:
        for name, data in contents.items():
            path, copy = folder / name, record.get(name)
            newest = Edition.of(name, data)
            if os.path.lexists(path):
                present = Edition.of(name, path.read_bytes()) if path.is_file() else None
                if not (present and _can_renew(present, copy, newest, path.is_symlink())):
                    copied.kept.append(name)
                    continue
                # If the book's file has not changed, the reader may as well keep their outputs.
                is_due = bool(copy and newest.exact not in (copy.exact, present.exact))
            elif copy and name not in wanted:
                copied.deleted.append(name)
                continue
            else:
                is_due = True
            if is_due and not path.is_symlink():
                write_whole(path, data)
                copied.written.append(name)
            record[name] = newest
    finally:
        write_whole(folder / RECORD, record_text(record))
    return copied


def _plain(path: Path) -> bytes:
    from statbook.publish.manuscript.book import read_notebook
    from statbook.publish.manuscript.chapter import Chapter
    from statbook.publish.manuscript.plain import plain_file, plain_markdown

    if path.suffix == ".ipynb":
        return plain_file(Chapter(path, read_notebook(path)), keep_links=True)
    if path.suffix == ".md":
        return f"{plain_markdown(path.read_text(encoding='utf-8'))}\n".encode()
    return path.read_bytes()


def _can_renew(present: Edition, copy: Edition | None, newest: Edition, is_link: bool) -> bool:
    if present.content == newest.content:
        return True
    if copy is None or is_link:
        return False
    return present.exact == copy.exact or present.content == copy.content


def _originals() -> dict[str, Path]:
    # A wheel carries the book inside the package. An editable install has it in the checkout.
    source = _PACKAGE / "originals" if (_PACKAGE / "originals").is_dir() else _PACKAGE.parents[1]
    paths = sorted(path for pattern in _PATTERNS for path in source.glob(pattern))
    named = {path.relative_to(source).as_posix(): path for path in paths if path.is_file()}
    if "_toc.yml" not in named:
        raise BookError("This installation of statbook does not include the book. Reinstall it.")
    return {name: path for name, path in named.items() if "/." not in name}


def _within(place: str, names: Collection[str]) -> list[str]:
    if found := [name for name in names if Path(name).is_relative_to(place)]:
        return found
    raise BookError(f"The book has no {place}. Give a path such as book/intro.ipynb, or . for all.")


def _read_record(folder: Path) -> dict[str, Edition]:
    try:
        record = read_record(folder / RECORD)
    except (OSError, ValueError, AttributeError):
        return {}  # then every file that differs counts as edited
    if not any(os.path.lexists(folder / name) for name in record):
        return {}  # the folder was emptied to start again, and only this hidden file was left
    # Release 0.2.0 recorded no contents, but we know those of its files.
    known = {edition.exact: edition for edition in RELEASED.values()}
    return {name: known.get(edition.exact, edition) for name, edition in record.items()}
