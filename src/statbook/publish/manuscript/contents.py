"""Which files are pages of the book, and in what order.

A file that `_toc.yml` names is a page. A glob would also match a reader's copies and scratch
notebooks, so it takes only the published pages, and new chapters that have a number of their own.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from statbook.publish.errors import BookError
from statbook.publish.manuscript.editions import LATER_PAGES, RELEASED

Item = dict[str, Any]
"""A part, a file, a glob or a URL in `_toc.yml`."""

_SUFFIXES = (".ipynb", ".md")
_NESTINGS = ("parts", "chapters", "sections", "subtrees", "entries")
_MOST_NAMED = 5


@dataclass(frozen=True)
class Entry:
    """A page's source, with the caption of its part. A section is a page within another."""

    path: Path
    part: str = ""
    is_section: bool = False


class Contents:
    """Iterating gives every page in reading order, the front page first."""

    def __init__(self, root: Path, toc: str = "_toc.yml") -> None:
        self._root, self._toc = root, _read(root / toc)
        released = {root / name for name in RELEASED if name.startswith("book/")}
        # Another book may use these tools, and is free to use any number.
        is_this_book = any(path.parent.is_dir() for path in released if chapter_number(path.name))
        self._published = released if is_this_book else set()
        self.front = self._file(self._toc["root"])
        if not self.front.is_file():
            raise BookError(
                f"The front page, {self._name(self.front)}, is missing. "
                f"To get it back, run in {root}: statbook init . --restore {self._name(self.front)}"
            )
        items = [item for item, _, _ in _items(self._toc)]
        self._named = {self.front, *(self._file(item["file"]) for item in items if "file" in item)}
        self._globs: dict[Path, Item] = {}  # each match, with the first glob that it matches
        for item in (item for item in items if "glob" in item):
            for path in sorted(_sources(root, item["glob"]) - self._named):
                self._globs.setdefault(path, item)
        self._refused = dict(self._refusals())

    def __iter__(self) -> Iterator[Entry]:
        yield Entry(self.front)
        for item, part, is_section in _items(self._toc):
            yield from (Entry(path, part, is_section) for path in self._pages(item))

    def deleted(self) -> list[Path]:
        """The files that the book came with, and that are no longer there."""
        later = [self._root / name for name in LATER_PAGES if self._published]
        return sorted(path for path in [*self._published, *later] if not path.exists())

    def left_out(self) -> dict[Path, str]:
        """Each file that looks like a page and is not one, with the reason."""
        unlisted = _sources(self._root, "book/**/*") - {entry.path for entry in self}
        missing = {path for path in self._named if not path.is_file()}
        reasons = dict.fromkeys(unlisted, "is not in _toc.yml") | self._refused
        return dict(sorted((reasons | dict.fromkeys(missing, "is missing")).items()))

    def notice(self) -> str:
        """A few lines on what is left out, if anything is."""
        lines = [f"  {self._name(path)} {reason}\n" for path, reason in self.left_out().items()]
        if len(lines) > _MOST_NAMED:
            lines[_MOST_NAMED:] = [f"  and {len(lines) - _MOST_NAMED} more\n"]
        heading = "Left out of the book (to include a page, give it a 'file:' line in _toc.yml):\n"
        return heading + "".join(lines) if lines else ""

    def toc_of(self, pages: Collection[Path]) -> Item:
        """`_toc.yml` with only these pages, each by name, and without any part left empty."""
        return self._pruned(self._toc, pages)

    def _pruned(self, item: Item, pages: Collection[Path]) -> Item:
        pruned = {key: value for key, value in item.items() if key not in (*_NESTINGS, "glob")}
        for key in _NESTINGS:
            if inner := [new for old in item.get(key) or () for new in self._kept(old, pages)]:
                pruned[key] = inner
        return pruned

    def _kept(self, item: Item, pages: Collection[Path]) -> list[Item]:
        pruned = self._pruned(item, pages)
        inner = [child for key in _NESTINGS for child in pruned.get(key, ())]
        if "file" not in item and "glob" not in item:
            return [pruned] if inner or "url" in item else []
        names = [self._name(path.with_suffix("")) for path in self._pages(item) if path in pages]
        return [pruned | {"file": name} for name in names] or inner

    def _pages(self, item: Item) -> list[Path]:
        if "file" in item:
            return [path] if (path := self._file(item["file"])).is_file() else []
        matches = (path for path, glob in self._globs.items() if glob is item)
        return [path for path in matches if path not in self._refused]

    def _refusals(self) -> Iterator[tuple[Path, str]]:
        # A deleted chapter keeps its number, so that no copy of it steps in.
        owners = {chapter_number(path.name): path for path in [*self._published, *self._named]}
        parts = {path.parent for path in self._published}
        # A reader's own chapter, in one of those parts, keeps its number when the book grows.
        # And a copy's name is its original's with something added.
        newcomers = self._globs.keys() - self._published
        for path in sorted(newcomers, key=lambda p: (p.parent not in parts, len(p.stem), p)):
            number = chapter_number(path.name)
            if number is None:
                yield path, "has no chapter number at the start of its name"
            elif number in owners:
                yield path, f"has the number of {owners[number].name}"
            elif (title := _title(path)) is None:
                yield path, "is not a readable notebook"
            elif not title:
                yield path, "has no title"
            elif path.parent in parts and not title.startswith(f"{number}."):
                yield path, f"has a title that does not start with '{number}.'"
            else:
                owners[number] = path

    def _file(self, name: str) -> Path:
        """`name` may lack its suffix. Then a published page comes before its namesakes."""
        paths = [self._root / f"{name}{suffix}" for suffix in ("", *_SUFFIXES)]
        paths = [path for path in paths if path.suffix in _SUFFIXES]
        return max(paths, key=lambda path: (path in self._published, path.is_file()))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()


def chapter_number(name: str) -> int | None:
    """The number that a chapter's file name starts with."""
    match = re.match(r"(\d+)-", Path(name).name)
    return int(match[1]) if match else None


def _read(path: Path) -> Item:
    try:
        toc = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise BookError(f"_toc.yml is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(toc, dict) or "root" not in toc:
        raise BookError("_toc.yml must name the front page, as in 'root: book/intro'.")
    return toc


def _items(
    outer: Item, part: str = "", *, is_section: bool = False
) -> Iterator[tuple[Item, str, bool]]:
    """Every item within `outer`, with the caption over it and whether it is within a page."""
    part, is_section = outer.get("caption", part), is_section or "file" in outer
    for item in (item for key in _NESTINGS for item in outer.get(key) or ()):
        if not isinstance(item, dict):
            raise BookError(f"_toc.yml lists {item!r}. Write a page as '- file: book/name'.")
        yield item, part, is_section
        yield from _items(item, part, is_section=is_section)


def _sources(root: Path, pattern: str) -> set[Path]:
    found = (path for path in root.glob(pattern) if path.suffix in _SUFFIXES and path.is_file())
    return {path for path in found if "/." not in f"/{path.relative_to(root).as_posix()}"}


def _title(path: Path) -> str | None:
    """The first top heading, which may be blank. None if the file cannot be read."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".ipynb":
            cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown"]
            text = "\n".join("".join(cell["source"]) for cell in cells)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    heading = re.search(r"^# +(.*)", text, re.MULTILINE)
    return heading[1] if heading else ""
