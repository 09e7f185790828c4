"""Pictures to browse: every explorer, and every deck."""

import re
from collections.abc import Iterator
from html import escape

from statbook.publish.course.page import Page, title_html
from statbook.publish.decks.markup import deck_path
from statbook.publish.decks.slides import slides_of
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.markdown import literal
from statbook.publish.site.figures import THUMBNAIL, PageFigure, figures_of


def gallery(page: Page) -> Iterator[str]:
    appendices = [chapter for chapter in page.chapters[1:] if not chapter.number]
    for caption, chapters in [*page.by_part(), ("Appendices", appendices)]:
        tiles = [
            _tile(page, chapter, figure)
            for chapter in chapters
            for figure in figures_of(chapter)
            if figure.stored.is_explorer
        ]
        if tiles:
            yield f"## {literal(caption)}"
            yield f'<ul class="sb-gallery sb-screen-only tex2jax_ignore">{"".join(tiles)}</ul>'


def decks(page: Page) -> Iterator[str]:
    for caption, chapters in page.by_part():
        rows = "".join(
            f'<li><a href="{page.url(deck_path(chapter.path))}">{title_html(chapter)}</a> '
            f"<span>{len(slides)} slides</span></li>"
            for chapter in chapters
            if (slides := slides_of(chapter))
        )
        yield f'## {literal(caption)}\n\n<ul class="sb-decks sb-screen-only">{rows}</ul>'


def _tile(page: Page, chapter: Chapter, figure: PageFigure) -> str:
    thumbnail = page.url(figure.file(chapter.path, THUMBNAIL))
    picture = f'<img src="{thumbnail}" alt="" loading="lazy" width="640" height="400">'
    stored = figure.stored
    words = stored.guess["question"] if stored.guess else stored.caption or stored.alt
    is_unfinished = stored.guess and not words.rstrip().endswith(("?", ".", "…"))
    caption = escape(" ".join(words.split())) + (" …" if is_unfinished else "")
    name = escape(_name(chapter, figure))
    link = page.link(chapter, f"{picture}<b>{name}</b>", figure.anchor)
    return f"<li>{link}<small>{title_html(chapter)}</small><span>{caption}</span></li>"


def _name(chapter: Chapter, figure: PageFigure) -> str:
    """The `title` in its cell's metadata, or else its number and the heading above it."""
    heading = chapter.title
    for cell in chapter.notebook.cells:
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^#{2,} (.+)", cell.source, re.MULTILINE)][-1]
        elif any(output.get("data") is figure.output for output in cell.get("outputs", ())):
            break
    return str(cell.metadata.get("title") or f"{figure.title or figure.anchor}: {heading}")
