"""The stored figures of an executed notebook, and their files on the site."""

import shutil
from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from docutils.nodes import make_id
from nbformat import NotebookNode
from PIL import Image

from statbook.explorer.markup import figure_html, frames_script
from statbook.explorer.modes import STORED_FIGURE_MIME
from statbook.explorer.stored import StoredFigure
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.running.cache import digest

_WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
THUMBNAIL = ".small.webp"
_THUMBNAIL_PIXELS = (640, 400)


@dataclass(frozen=True)
class PageFigure:
    """A figure with its place in a chapter. `output` is the cell output that holds it."""

    stored: StoredFigure
    anchor: str
    title: str
    output: dict[str, Any]

    def file(self, page: Path, suffix: str) -> Path:
        # Named by content, so that no browser shows a cached older version.
        return figures_folder(page) / (
            digest([self.stored.frames, self.stored.still])[:12] + suffix
        )


def figures_folder(page: Path) -> Path:
    return page.with_suffix(".figures")


def figures_of(chapter: Chapter) -> Iterator[PageFigure]:
    """Those on the chapter's page, and so none that is for its lecture alone."""
    return _figures_in(chapter.cells, chapter.number)


def _figures_in(cells: Iterable[NotebookNode], chapter: int | None) -> Iterator[PageFigure]:
    """A figure's anchor comes from its cell's name, so that links to it outlive renumbering."""
    anchors: list[str] = []
    for cell in cells:
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            if STORED_FIGURE_MIME in data:
                count = len(anchors) + 1
                named = make_id(f"figure-{cell.metadata.get('name', count)}")
                anchors.append(f"{named}-{count}" if named in anchors else named)
                title = f"Figure {chapter}.{count}" if chapter else ""
                yield PageFigure(StoredFigure(**data[STORED_FIGURE_MIME]), anchors[-1], title, data)


def publish_figures(chapter: Chapter, page: Path) -> None:
    """Write each figure's files beside `page`, and put its HTML in the notebook."""
    shutil.rmtree(figures_folder(page), ignore_errors=True)
    figures_folder(page).mkdir(parents=True)
    for figure in _figures_in(chapter.notebook.cells, chapter.number):
        stored = figure.stored
        frames, still, paper = (figure.file(page, end) for end in (".js", ".webp", ".paper.webp"))
        frames.write_text(frames_script(stored), encoding="utf-8")
        picture = _write_picture(stored.still, still)
        if stored.paper_still:
            finished = _write_picture(stored.paper_still, paper)
            picture = picture if stored.guess else finished
        if stored.is_explorer:
            picture.thumbnail(_THUMBNAIL_PIXELS)
            picture.save(figure.file(page, THUMBNAIL), method=2)
        del figure.output[STORED_FIGURE_MIME]
        figure.output["text/html"] = figure_html(
            stored,
            name=figure.anchor,
            frames_url=frames.relative_to(page.parent).as_posix(),
            still_url=still.relative_to(page.parent).as_posix(),
            paper_url=paper.relative_to(page.parent).as_posix(),
            title=figure.title,
        )
    for cell in chapter.notebook.cells:
        for output in cell.get("outputs", ()):
            output.get("data", {}).pop(_WIDGET_MIME, None)  # it would be dead without a kernel


def _write_picture(png: str, path: Path) -> Image.Image:
    picture = Image.open(BytesIO(b64decode(png))).convert("RGB")
    picture.save(path, lossless=True, quality=25, method=1)  # far smaller than the PNG
    return picture
