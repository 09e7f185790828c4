"""An explorer as one HTML file that needs no kernel, no network and no other file."""

import os
from collections.abc import Callable
from hashlib import sha256
from html import escape
from pathlib import Path
from secrets import token_hex
from string import Template

from statbook.explorer.assets import asset
from statbook.explorer.markup import figure_html, frames_script, page_script
from statbook.explorer.stored import StoredFigure

_FIRST_LINE = b"<!doctype html><!-- Saved by statbook, with the checksum %s -->\n"


def save_page(path: str | os.PathLike[str], name: str, draw: Callable[[], StoredFigure]) -> None:
    """Check the path, and only then `draw` the frames. The page appears whole, or not at all."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(
            f"An explorer is saved as a web page, so {str(path)!r} must end in .html. "
            f"For one picture, use {name}.figure().savefig()."
        )
    target = target.resolve()
    _check_destination(target)
    page = _page(name, draw())
    _check_destination(target)  # again, since drawing may have taken minutes
    draft = _draft_beside(target)
    try:
        draft.write_bytes(_first_line(page) + page)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _page(name: str, stored: StoredFigure) -> bytes:
    figure = figure_html(
        stored,
        name=f"figure-{name}",
        frames_url=f"data:text/javascript,{frames_script(stored).strip()}",
        still_url=f"data:image/png;base64,{stored.still}",
        paper_url=f"data:image/png;base64,{stored.paper_still}",
    )
    title = name.replace("_", " ").strip()
    page = Template(asset("saved.html")).substitute(
        title=escape(title[:1].upper() + title[1:]),
        style=asset("explorer.css"),
        script=page_script(),
        figure=figure,
    )
    return page.encode()


def _first_line(page: bytes) -> bytes:
    return _FIRST_LINE % sha256(page).hexdigest().encode()


def _is_as_saved(path: Path) -> bool:
    with path.open("rb") as file:
        line = file.readline(len(_first_line(b"")))
        return line.startswith(_FIRST_LINE[:30]) and line == _first_line(file.read())


def _draft_beside(path: Path) -> Path:
    """Where writing is denied on Windows, `tempfile` would go on trying other names for hours."""
    return path.with_name(f".statbook-{token_hex(8)}")


def _check_destination(path: Path) -> None:
    try:
        (trial := _draft_beside(path)).touch(exist_ok=False)
        trial.unlink()
        if path.is_file():
            path.open("r+b").close()  # renaming over a read-only file would succeed
    except OSError as error:
        raise type(error)(f"Cannot write {path.name} in {path.parent}: {error.strerror}.") from None
    if path.exists() and not (path.is_file() and _is_as_saved(path)):
        raise FileExistsError(
            f"{path} exists, and either save() did not write it or it has been edited since. "
            "Choose another name, or delete it first."
        )
