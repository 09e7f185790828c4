"""The pictures and other files that slides link to, which are copied to beside the deck."""

import re
from base64 import b64decode
from hashlib import sha256
from html import unescape
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from statbook.publish.decks.slides import Part
from statbook.publish.errors import BookError
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.markdown import html_of

_ADDRESS = re.compile(r'(?<=<img src=")[^"]*|(?<=<a href=")[^"]*')
_PAGE_LINK = re.compile(r'<a href="(([^":#]*)\.(?:ipynb|md|html))([#"][^>]*>)(.*?)</a>', re.DOTALL)


def files_linked(chapter: Chapter) -> list[Path]:
    """Those that the chapter's deck has copies of."""
    cells = (cell for cell in chapter.notebook.cells if "slideshow" in cell.metadata)
    html = "".join(html_of(cell.source) for cell in cells if "]" in cell.source)
    files = (_file(address, chapter.path) for address in _ADDRESS.findall(html))
    return [file for file in files if file]


def with_files_copied(html: str, part: Part, folder: Path) -> str:
    """`html` is that of `part`. The copies go into `folder`, which is beside the deck."""

    def copy(match: re.Match[str]) -> str:
        if match[0].startswith("attachment:"):  # a picture that was pasted into the cell
            name = unquote(unescape(match[0].removeprefix("attachment:")))
            if not (kinds := part.cell.get("attachments", {}).get(name)):
                raise BookError(f"{part.source.name}: a slide's picture {name} is not attached.")
            kind, data = next(iter(kinds.items()))
            content = data.encode() if data.lstrip().startswith("<") else b64decode(data)
            name = "pasted." + re.split(r"\W", kind)[1]
        elif file := _file(match[0], part.source):
            if not file.is_file():
                raise BookError(f"{part.source.name}: a slide needs {file}, which is not a file.")
            name, content = file.name, file.read_bytes()
        elif html.endswith('src="', 0, match.start()) and urlsplit(match[0]).netloc:
            raise BookError(
                f"{part.source.name}: a deck must work with no network, so save {match[0]} "
                "beside that file, and give its name instead."
            )
        else:
            return match[0]
        target = folder / sha256(content).hexdigest()[:12] / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        return quote(target.relative_to(folder.parent).as_posix())

    return _ADDRESS.sub(copy, html)


def with_page_links(html: str, part: Part, *, is_on_site: bool) -> str:
    """A link to a page leads to the built one. Away from the site there is none, so it is text."""
    new = r'<a href="\2.html\3\4</a>' if is_on_site else r"\4"
    return _PAGE_LINK.sub(
        lambda link: link[0] if _file(link[1], part.source) else link.expand(new), html
    )


def _file(address: str, source: Path) -> Path | None:
    url = urlsplit(unescape(address))
    if url.scheme or url.netloc or not url.path:
        return None
    file = source.parent / unquote(url.path)
    # A web page that is there already, such as a saved explorer, is no page of the site.
    is_page = file.suffix in (".ipynb", ".md") or (file.suffix == ".html" and not file.is_file())
    return None if is_page else file
