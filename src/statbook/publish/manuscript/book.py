"""A copy of the book on disk, and the conventions that its notebooks follow."""

import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from statbook.publish.errors import BookError
from statbook.publish.manuscript.contents import Contents, chapter_number
from statbook.publish.manuscript.editions import RELEASED

CLAIMS_TAG = "claims"
"""Marks the cell that asserts what the text says. The tests run it; a build does not."""
LECTURE_TAG = "lecture"
"""Marks the heading from which on cells belong to the deck and not to the page."""
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}
"""The metadata that folds a cell's code, in Jupyter and in Colab."""


@dataclass(frozen=True)
class Book:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Book":
        """The book that `folder` is in."""
        for candidate in (folder, *folder.parents):
            if (candidate / "_toc.yml").is_file() and (candidate / "_config.yml").is_file():
                return cls(candidate.resolve())
        raise BookError(
            f"{folder} is not inside the book: no folder above it has a _toc.yml. "
            "To make a copy of the book, run: statbook init FOLDER"
        )

    @property
    def builds(self) -> Path:
        """Everything in this folder can be made again."""
        return self.root / "_build"

    @property
    def site(self) -> Path:
        return self.builds / "html"

    def notebooks(self) -> list[Path]:
        """Those that are pages of the book, and so no copies or scratch work."""
        return sorted(entry.path for entry in Contents(self.root) if entry.path.suffix == ".ipynb")

    def file(self, name: str) -> Path | None:
        """The file that `name` is the path of, from here or from the top of the book."""
        has_folder = Path(name).name != name
        if not (has_folder or Path(name).suffix):
            return None  # a number or a name, whatever files lie about
        for folder in (Path.cwd(), self.root):
            for suffix in ("", ".ipynb"):
                if (path := folder / os.path.expanduser(name + suffix)).is_file():
                    path = Path(os.path.abspath(path))
                    return path if path.is_relative_to(self.root) else path.resolve()
        if has_folder:
            raise BookError(f"There is no file {name}.")
        return None

    def chapter(self, name: str) -> Path:
        """The notebook with this number (7), name (confidence-intervals) or path."""
        if file := self.file(name):
            return file
        contents, pages, stem = Contents(self.root), self.notebooks(), name.removesuffix(".ipynb")
        if found := [path for path in pages if _answers_to(path, stem)]:
            # Should _toc.yml list a copy too, the number still means the book's own chapter.
            return max(found, key=lambda path: path.relative_to(self.root).as_posix() in RELEASED)
        if gone := [path for path in contents.deleted() if _answers_to(path, stem)]:
            raise BookError(
                f"{gone[0].stem} has been deleted. To get it back, run in {self.root}: "
                f"statbook init . --restore {gone[0].relative_to(self.root).as_posix()}"
            )
        others = [path for path in contents.left_out() if _answers_to(path, stem) and path.exists()]
        if len(others) > 1:
            raise BookError(f"Several notebooks answer to {name!r}. Give the path of one.")
        if others:
            return others[0]
        if near := get_close_matches(name, [path.stem for path in pages], n=1):
            raise BookError(f"There is no chapter {name!r}. Did you mean {near[0]}?")
        last = max((chapter_number(path.stem) or 0 for path in pages), default=0)
        raise BookError(f"There is no chapter {name!r}. Give a number up to {last}, or a name.")


def _answers_to(path: Path, name: str) -> bool:
    is_its_number = name.isdecimal() and chapter_number(path.stem) == int(name)
    is_its_name = name in (path.stem, re.sub(r"^\d+-", "", path.stem))
    return path.suffix == ".ipynb" and (is_its_number or is_its_name)


def read_notebook(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        AssertionError,
        nbformat.ValidationError,
    ) as error:
        raise BookError(f"{path.name} is not a readable notebook: {error}") from None
    for number, cell in enumerate(notebook.cells, start=1):
        if cell.get("cell_type") not in ("code", "markdown", "raw") or "source" not in cell:
            raise BookError(f"{path.name} is not a readable notebook: cell {number} is damaged.")
    return notebook


def has_tag(cell: NotebookNode, *tags: str) -> bool:
    return any(tag in cell.metadata.get("tags", ()) for tag in tags)


def cells_to_run(notebook: NotebookNode) -> list[Any]:
    code = (cell for cell in notebook.cells if cell.cell_type == "code")
    return [cell for cell in code if not has_tag(cell, CLAIMS_TAG)]
