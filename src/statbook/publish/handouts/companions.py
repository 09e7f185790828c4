"""The files that a handout's cells read or show, which must go wherever the handout does."""

import ast
import re
from collections.abc import Iterator
from os.path import isdir, isfile
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode

from statbook.publish.errors import BookError
from statbook.publish.handouts.names import parsed

_NAMED_IN_PROSE = re.compile(r"(?:\]\(|[`\"'])([^`\"'()\n]+\.\w+)(?=[`\"')])")
_PAGES = (".ipynb", ".md")  # these may hold solutions


class Companions:
    def __init__(self) -> None:
        self.files: dict[Path, Path] = {}
        """Each file's place beside the handout, with the file to copy there."""

    def gather(self, cell: NotebookNode, folder: Path) -> None:
        """`cell` came from `folder`. A path that leads out of that is rewritten in the cell."""
        for name in _paths_in(cell, folder):
            if name.endswith(_PAGES) or not isfile(file := folder / name):
                continue
            place = Path(name)
            if place.anchor or ".." in place.parts:
                if name not in cell.source:
                    raise BookError(f"A handout cannot take {file}. Move it into {folder}.")
                place = Path(file.name)
                cell.source = cell.source.replace(name, file.name)
            if not self.files.setdefault(place, file).samefile(file):
                raise BookError(f"The handout needs two files called {place}. Rename one of them.")


def _paths_in(cell: NotebookNode, folder: Path) -> Iterator[str]:
    """Any text that might be a file's."""
    if cell.cell_type != "code":
        yield from map(unquote, _NAMED_IN_PROSE.findall(cell.source))
        return
    texts = []
    for node in ast.walk(parsed(cell.source)):
        match node:
            case ast.Constant(value=str(text)) if text:
                texts.append(text)
            case ast.alias(name=module) | ast.ImportFrom(module=str(module)):
                yield f"{module.replace('.', '/')}.py"
    yield from texts
    for inner in filter(lambda text: text.strip("./") and isdir(folder / text), texts):
        yield from (f"{inner}/{text}" for text in texts if text[0] != "/")  # Path("data") / "a.csv"
