"""The book as one PDF. Each page of the site is printed alone, and then they are bound."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import unquote, urldefrag

from playwright.sync_api import Browser
from pypdf import PdfReader, PdfWriter
from pypdf.constants import PageLabelStyle
from pypdf.generic import ArrayObject, Fit, NameObject
from tqdm import tqdm

from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.contents import Contents, Entry
from statbook.publish.manuscript.links import linked_pages
from statbook.publish.printing.printer import Printout, chromium, printed
from statbook.publish.site.building import build_site
from statbook.publish.site.static_files import ASSETS

_BIBLIOGRAPHY = "bibliography"
_CITATION = re.compile(rf'href="(?:[^":]*/)?{_BIBLIOGRAPHY}\.html#([^"]+)"')
_Places = dict[tuple[str, str], ArrayObject]
"""Where in the PDF each page of the site, and each anchor in it, has come to be."""


@dataclass(frozen=True)
class _Printed(Printout):
    entry: Entry
    url: str
    first_page: int


def write_pdf(book: Book, chosen: Collection[Path], path: Path, *, solutions: bool = True) -> None:
    with chromium():
        pass  # if it is missing, say so now and not after the build
    # In a folder of its own, so that printing never puts solutions into a site that has none.
    site = build_site(book, chosen, solutions=solutions, folder="print")
    pages = {
        entry: site / entry.path.relative_to(book.root).with_suffix(".html")
        for entry in _entries(book, chosen)
    }
    cited = {work for html in pages.values() for work in _CITATION.findall(html.read_text("utf-8"))}
    body: list[_Printed] = []
    with chromium() as browser:
        first_page = 1
        for entry, html in tqdm(pages.items(), desc="Printing", unit="chapter"):
            works = cited if html.stem == _BIBLIOGRAPHY else None
            if works == set():
                continue
            if out := printed(browser, html, first_page=first_page, cited=works):
                body.append(
                    _Printed(out.pdf, out.title, out.sections, entry, html.as_uri(), first_page)
                )
                first_page += len(out.pdf.pages)
        front = _front_matter(browser, site, body)
    _bound(front, body).write(path)


def _entries(book: Book, chosen: Collection[Path]) -> list[Entry]:
    """Chosen chapters come with the appendices that they link to, and with the bibliography."""
    wanted = {page for path in chosen for page in [path, *_appendices_cited_by(path)]}
    return [
        entry
        for entry in Contents(book.root)
        if not chosen or entry.path in wanted or entry.path.name == f"{_BIBLIOGRAPHY}.md"
    ]


def _appendices_cited_by(path: Path) -> list[Path]:
    linked = linked_pages(Chapter(path, read_notebook(path)).prose, path)
    return [page for page in linked if page.suffix == ".md"]


def _front_matter(browser: Browser, site: Path, body: Sequence[_Printed]) -> PdfReader:
    """The title page and the contents. They are numbered apart, so their length moves nothing."""
    lines = []
    for part, members in groupby(body, key=lambda member: member.entry.part):
        lines.append(f"<h3>{escape(part)}</h3>" if part else "")
        lines += [
            f'<a href="{escape(m.url)}" class="{"sb-section" * m.entry.is_section}">'
            f"<span>{escape(m.title)}</span><span>{m.first_page}</span></a>"
            for m in members
        ]
    template = Template((ASSETS / "front.html").read_text("utf-8"))
    html = site.parent / "front.html"
    text = template.substitute(static=escape((site / "_static").as_uri()), contents="".join(lines))
    html.write_text(text, encoding="utf-8")
    front = printed(browser, html, first_page=None)
    assert front
    return front.pdf


def _bound(front: PdfReader, body: Sequence[_Printed]) -> PdfWriter:
    writer, offset = PdfWriter(), len(front.pages)
    places: _Places = {}
    sources = [("", front), *((member.url, member.pdf) for member in body)]
    links = []
    for url, pdf in sources:
        pages = [writer.add_page(page, excluded_keys=["/StructParents"]) for page in pdf.pages]
        places[url, ""] = ArrayObject([pages[0].indirect_reference, NameObject("/Fit")])
        numbers = {page.indirect_reference: number for number, page in enumerate(pdf.pages)}
        for name, place in pdf.named_destinations.items():
            target = pages[numbers[place.dest_array[0]]].indirect_reference
            places[url, unquote(name.lstrip("/"))] = ArrayObject([target, *place.dest_array[1:]])
        links += [(url, page) for page in pages]
    for url, page in links:
        kept = [link for link in page.annotations or () if _relink(link.get_object(), url, places)]
        page[NameObject("/Annots")] = ArrayObject(kept)
    _add_bookmarks(writer, body, places)
    writer.set_page_label(0, offset - 1, style=PageLabelStyle.LOWERCASE_ROMAN)
    writer.set_page_label(offset, len(writer.pages) - 1, style=PageLabelStyle.DECIMAL, start=1)
    writer.add_metadata({"/Title": "Models in Motion"})
    writer.page_mode = "/UseOutlines"
    return writer


def _relink(link: Any, url: str, places: _Places) -> bool:
    """Point a link at its page of the PDF. False if it leads to a file that is not in the PDF."""
    if "/Dest" in link:
        anchor = link["/Dest"].lstrip("/")
    elif (address := link.get("/A", {}).get("/URI", "")).startswith("file:"):
        url, anchor = urldefrag(address)
        del link["/A"]
    else:
        return True
    link.pop("/Contents", None)
    place = places.get((url, unquote(anchor))) or places.get((url, ""))
    if place:
        link[NameObject("/Dest")] = place
    return bool(place)


def _add_bookmarks(writer: PdfWriter, body: Sequence[_Printed], places: _Places) -> None:
    def bookmark(title: str, place: ArrayObject, parent: Any, *, is_open: bool = True) -> Any:
        page, kind, *position = place
        fit = Fit(kind, tuple(position))
        return writer.add_outline_item(
            title=title, page_number=page, parent=parent, fit=fit, is_open=is_open
        )

    writer.add_outline_item(title="Contents", page_number=1)
    for part, group in groupby(body, key=lambda member: member.entry.part):
        members = list(group)
        parent = bookmark(part, places[members[0].url, ""], None) if part else None
        for member in members:
            chapter = bookmark(member.title, places[member.url, ""], parent, is_open=False)
            for anchor, heading in member.sections:
                if place := places.get((member.url, anchor)):
                    bookmark(heading, place, chapter)
