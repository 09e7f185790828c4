"""Telling whether a file is one that the book came with, though an editor may have saved it."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

# What editors note for themselves when a notebook is opened, run, folded or scrolled.
_EDITORS_NOTES = {
    *("kernelspec", "language_info", "widgets", "trusted", "execution", "ExecuteTime"),
    *("collapsed", "scrolled", "jupyter", "jp-MarkdownHeadingCollapsed"),
    *("vscode", "pycharm", "colab", "cellView", "id", "outputId", "executionInfo"),
}
_DEFAULTS = {
    "editable": True,
    "deletable": True,
    "tags": [],
    "slideshow": {"slide_type": ""},
    "user_expressions": [],
}


class Edition(NamedTuple):
    """Two SHA-256 digests of a file: of its bytes, and of what a person wrote in it."""

    exact: str
    content: str

    @classmethod
    def of(cls, name: str, data: bytes) -> "Edition":
        content = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip(b"\n")
        if name.endswith(".ipynb"):
            content = _written_in(content)
        return cls(sha256(data).hexdigest(), sha256(content).hexdigest())


def _written_in(notebook: bytes) -> bytes:
    """The text, code, attachments and settings. Outputs can be made again, so they do not count."""
    try:
        parsed = json.loads(notebook)
        cells = [
            (cell["cell_type"], source, cell.get("attachments") or {}, _settings(cell))
            for cell in parsed["cells"]
            # Running the last cell adds an empty one.
            if (source := "".join(cell["source"]).replace("\r\n", "\n")) or cell.get("attachments")
        ]
        return json.dumps([_settings(parsed), cells], sort_keys=True).encode()
    except (ValueError, LookupError, TypeError, AttributeError):
        return notebook


def _settings(holder: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in holder.get("metadata", {}).items()
        if key not in _EDITORS_NOTES and value != _DEFAULTS.get(key)
    }


def read_record(path: Path) -> dict[str, Edition]:
    """A record is JSON that gives each file's name its two digests, with a space between.

    Release 0.2.0 wrote only the first. The content is then blank here.
    """
    record = json.loads(path.read_bytes())
    return {name: Edition(*digests.partition(" ")[::2]) for name, digests in record.items()}


def record_text(record: dict[str, Edition]) -> bytes:
    lines = {name: " ".join(edition).strip() for name, edition in record.items()}
    return json.dumps(lines, indent=1).encode() + b"\n"


RELEASED = read_record(Path(__file__).parents[1] / "assets" / "released.json")
"""The files of release 0.2.0. Chapters keep these names in every later one."""

LATER_PAGES = [
    f"book/7-further-topics/{name}.ipynb"
    for name in (
        *("40-comparing-groups", "41-many-tests", "42-classification", "43-tables"),
        *("44-categories", "45-longitudinal", "46-missing-data"),
    )
]
"""The pages added since. A reader's own chapter may already have one of their numbers."""
