"""Checks on the finished site: links lead somewhere, TeX parses, and nothing needs the network."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from statbook.publish.running.provenance import fingerprint
from statbook.publish.site.mathematics import tex_errors

_LOADING = ("src", "data-frames", "data-notebook")


@dataclass
class Page:
    """What is checked in one built page. A later build reuses it if the page is the same."""

    version: str
    ids: set[str | None] = field(default_factory=lambda: {""})
    links: set[str] = field(default_factory=set)
    resources: set[str] = field(default_factory=set)
    bad_tex: list[str] = field(default_factory=list)


class _Reader(HTMLParser):
    def __init__(self, path: Path, page: Page) -> None:
        super().__init__()
        self.formulas: list[str] = []
        self._page, self._is_in_formula = page, False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        page, attributes = self._page, {name: value for name, value in attrs if value}
        page.ids.add(attributes.get("id"))
        page.resources |= {attributes[key] for key in _LOADING if key in attributes}
        if "href" in attributes:
            is_loaded = attributes.get("rel") in ("stylesheet", "preload", "icon")
            (page.resources if is_loaded else page.links).add(attributes["href"])
        self._is_in_formula |= "math" in attributes.get("class", "").split()

    def handle_data(self, data: str) -> None:
        text = data.strip()
        if self._is_in_formula and text.startswith((r"\(", r"\[")):
            self.formulas.append(text[2:-2])
            self._is_in_formula = False


def read_pages(site: Path, earlier: dict[Path, Page]) -> dict[Path, Page]:
    """Every page of the site. Only those that differ from `earlier` are parsed."""
    paths = [path for path in site.rglob("*.html") if "_static" not in path.relative_to(site).parts]
    pages = {path: Page(fingerprint(path)) for path in sorted(paths)}
    same = {path: old for path, old in earlier.items() if path in pages}
    same = {path: old for path, old in same.items() if old.version == pages[path].version}
    if new := {path: page for path, page in pages.items() if path not in same}:
        formulas = [_Reader(path, page).formulas for path, page in new.items()]
        for page, errors in zip(new.values(), tex_errors(formulas), strict=True):
            page.bad_tex = errors
    return pages | same


def problems_in(site: Path, pages: dict[Path, Page]) -> list[str]:
    """A line for each fault, starting with the page that has it."""

    @cache  # most of a page's links are the contents, which every page repeats
    def leads_somewhere(folder: Path, name: str, anchor: str) -> bool:
        target = Path(os.path.normpath(folder / unquote(name)))
        # After a "?" come an explorer's settings.
        place = unquote(anchor.partition("?")[0])
        return target.exists() and (target not in pages or place in pages[target].ids)

    def bad_addresses(path: Path, page: Page) -> Iterator[str]:
        for address in sorted(page.links | page.resources):
            url = urlsplit(address)
            if url.netloc and address in page.resources:
                yield f"loads from another host: {address}"
            is_local = not (url.scheme or url.netloc)
            if is_local and not leads_somewhere(path.parent, url.path or path.name, url.fragment):
                yield f"broken link: {address}"

    return [
        f"{path.relative_to(site).as_posix()}: {problem}"
        for path, page in pages.items()
        for problem in (*page.bad_tex, *bad_addresses(path, page))
    ]
