"""Pictures to browse: every explorer, and every deck."""

from collections.abc import Iterator
from html import escape

from statbook.publish.chapter import Chapter
from statbook.publish.course.page import Page, title_html
from statbook.publish.decks.markup import deck_path
from statbook.publish.decks.slides import slides_of
from statbook.publish.figures import THUMBNAIL, PageFigure, figures_of
from statbook.publish.markdown import literal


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
    caption = escape(" ".join(words.split()))
    text = f"<b>{title_html(chapter)}</b><span>{caption}</span>"
    return f"<li>{page.link(chapter, picture + text, figure.anchor)}</li>"
