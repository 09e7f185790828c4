"""Filling in the lines of a Markdown page that read `<!-- generated: NAME -->`."""

import re
from collections.abc import Callable, Iterator

from statbook.publish.course import digests, gallery, indexes
from statbook.publish.course.catalogue import catalogue
from statbook.publish.course.dependencies import dependency_map
from statbook.publish.course.page import Page
from statbook.publish.course.reference import reference
from statbook.publish.course.review import review
from statbook.publish.errors import BookError

# A quotation straight after a marker stands in for the part, where the file is read unbuilt.
_MARKER = re.compile(r"^<!-- generated: (.+) -->\r?$(?:\n>.*)*", re.MULTILINE)

# Each yields blocks of MyST Markdown. Words after the name in a marker are passed on.
_MAKERS: dict[str, Callable[..., Iterator[str]]] = {
    "data": catalogue,
    "decks": gallery.decks,
    "equivalents": digests.equivalents,
    "formulas": digests.formulas,
    "gallery": gallery.gallery,
    "glossary": indexes.glossary,
    "index": indexes.subject_index,
    "map": dependency_map,
    "misconceptions": digests.misconceptions,
    "reference": reference,
    "review": review,
    "syllabus": indexes.syllabus,
}


def filled_in(markdown: str, page: Page) -> str:
    def fill(marker: re.Match[str]) -> str:
        name, *arguments = marker[1].split()
        if name not in _MAKERS:
            raise BookError(f"{page.path.name}: {name!r} is not one of {', '.join(_MAKERS)}.")
        return "\n\n".join(_MAKERS[name](page, *arguments)) + "\n"

    return _MARKER.sub(fill, markdown)
