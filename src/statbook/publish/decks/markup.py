"""Slides as a reveal.js page. `assets/deck.js` brings it to life."""

import json
import re
from collections.abc import Sequence
from html import escape
from itertools import count
from pathlib import Path
from string import Template
from urllib.parse import quote

from nbformat import NotebookNode

from statbook.publish.decks.linked_files import with_files_copied, with_page_links
from statbook.publish.decks.slides import EMBED, Part, Slide, makes_explorer, slides_of
from statbook.publish.manuscript.book import has_tag
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.markdown import highlighted, html_of
from statbook.publish.site.figures import figures_folder
from statbook.publish.site.mathematics import MATHJAX_CONFIG, MATHJAX_SCRIPT
from statbook.publish.site.static_files import ASSETS

_PICTURES = re.compile(r"<p>((?:<img [^>]*>\s*)+)</p>")
_FIGURE_ID = re.compile(r'( (?:id|for|name|aria-labelledby)=")(?=figure-)')


def deck_path(page: Path) -> Path:
    return page.with_suffix(".slides.html")


def write_deck(chapter: Chapter, page: Path, site: Path) -> Path | None:
    """Write the deck beside `page`, if the notebook has slides. Its figures are published."""
    deck_path(page).unlink(missing_ok=True)
    if not (slides := slides_of(chapter)):
        return None
    deck_path(page).write_text(deck_html(chapter.title, slides, page, site), encoding="utf-8")
    return deck_path(page)


def deck_html(title: str, slides: Sequence[Slide], page: Path, site: Path | None = None) -> str:
    """The figures have been published for `page`. With no `site`, `_static` is beside it."""
    depth = len(page.relative_to(site).parts) - 1 if site else 0
    link = f'<a href="{quote(page.name)}">Read the chapter</a> · ' if site else ""
    hint = f'<p class="sb-hint">{link}arrow keys move · S shows the speaker notes</p>'
    writer = _Writer(figures_folder(page), is_on_site=site is not None)
    sections = (
        writer.section(slide, hint if number == 0 and slide.style == "title" else "")
        for number, slide in enumerate(slides)
    )
    return Template((ASSETS / "deck.html").read_text("utf-8")).substitute(
        title=escape(title),
        static="../" * depth + "_static",
        mathjax_config=json.dumps(MATHJAX_CONFIG),
        mathjax_script=MATHJAX_SCRIPT,
        slides="\n".join(sections),
    )


class _Writer:
    def __init__(self, folder: Path, *, is_on_site: bool) -> None:
        self._folder, self._is_on_site, self._copies = folder, is_on_site, count(1)

    def section(self, slide: Slide, footer: str) -> str:
        body = "".join(self._part(part) for part in slide.parts if part.kind != "notes")
        notes = "".join(self._part(part) for part in slide.parts if part.kind == "notes")
        classes = f"sb-slide sb-{slide.style}" if slide.style else "sb-slide"
        aside = f'<aside class="notes">{notes}</aside>' if notes else ""
        return f'<section><div class="{classes}">{body}{footer}</div>{aside}</section>'

    def _part(self, part: Part) -> str:
        cell, shown = part.cell, part.cells_shown()
        if cell.cell_type == "code":
            # An explorer leaves no room for its code.
            is_hidden = has_tag(cell, "hide-input", "remove-input") or makes_explorer(cell)
            html = "" if is_hidden else f"<pre>{highlighted(cell.source)}</pre>"
            html += self._outputs(cell)
        else:
            html = with_page_links(html_of(cell.source), part, is_on_site=self._is_on_site)
            html = with_files_copied(html, part, self._folder)
            html = _PICTURES.sub(r'<div class="sb-pictures">\1</div>', html)
            html = EMBED.sub(lambda _: self._outputs(next(shown)), html)
        return f'<div class="fragment">{html}</div>' if part.kind == "fragment" else html

    def _outputs(self, cell: NotebookNode) -> str:
        html = "".join(map(_output, cell.get("outputs", ())))
        # A figure may be shown several times, and each copy needs its own ids.
        return _FIGURE_ID.sub(rf"\g<1>copy-{next(self._copies)}-", html)


def _output(output: NotebookNode) -> str:
    data = output.get("data", {"text/plain": output.get("text", "")})
    if "text/html" in data:
        return str(data["text/html"])
    if "image/png" in data:
        image = f'<img alt="" src="data:image/png;base64,{data["image/png"]}">'
        return f'<div class="sb-pictures">{image}</div>'
    if "text/markdown" in data:
        return html_of(data["text/markdown"])
    return f"<pre>{escape(data.get('text/plain', ''))}</pre>"
