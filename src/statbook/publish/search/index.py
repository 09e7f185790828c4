"""The index that the search page loads.

Each stem is given one character, its *code*, and a text is stored beside the string of its words'
codes. So the page finds a word or a whole phrase with `indexOf`, and builds nothing when it loads.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

from statbook.publish.search.sections import Mark, Section
from statbook.publish.search.words import IGNORED, american, stem, words_in

_WORDINGS = Path(__file__).with_name("wordings.txt")
# These pages repeat the chapters, so only their openings are searched.
_DIGESTS = {"decks", "equivalents", "formulas", "gallery", "glossary", "misconceptions"} | {
    *("review", "subject-index", "syllabus")
}
# How far a match counts, beside one in a section that teaches.
_WEIGHT_OF_KIND = {"entry": 0.6, "member": 0.35, "exercise": 0.4}
_WEIGHT_OF_ANCHOR = {"summary": 0.65, "going-deeper": 0.4, "further-reading": 0.35}
_WEIGHT_OF_PAGE = {"prerequisites": 0.95, "bibliography": 0.3}
_WEIGHT_OF_APPENDIX = 0.7
_WEIGHT_OF_DEPTH = 0.92


def index_script(pages: Mapping[str, list[Section]], other_names: list[tuple[str, str]]) -> str:
    """A script, because a page opened from disk may load nothing else.

    `pages` go by their names in Sphinx. `other_names` are the glossary's pairs of synonyms.
    """
    pages = {
        name: sections[:1] if PurePosixPath(name).name in _DIGESTS else sections
        for name, sections in pages.items()
        if sections
    }
    synonyms = [*_wordings(), *((list(pair), list(pair)) for pair in other_names)]
    sections = list(chain.from_iterable(pages.values()))
    vocabulary = _Vocabulary(
        [passage for section in sections for passage in section.passages]
        + [name.text for section in sections for name in section.names]
        + [phrase for asked, meant in synonyms for phrase in (*asked, *meant)]
    )
    meanings: dict[str, list[str]] = {}
    for asked, meant in synonyms:
        for phrase in map(vocabulary.coded, asked):
            meanings.setdefault(phrase, []).extend(map(vocabulary.coded, meant))
    index = {
        "words": list(vocabulary.codes),
        "codes": "".join(vocabulary.codes.values()),
        "ignored": sorted(IGNORED),
        "synonyms": list(meanings.items()),
        "pages": [_page(name, sections, vocabulary) for name, sections in pages.items()],
    }
    text = json.dumps(index, ensure_ascii=False, separators=(",", ":"))
    # Browsers read JSON faster than they read the same thing as a script.
    return f"window.statbookIndex = JSON.parse({json.dumps(text, ensure_ascii=False)});\n"


class _Vocabulary:
    """The code of every word, commonest first, which makes their codes the shortest in UTF-8."""

    def __init__(self, texts: list[str]) -> None:
        self._words_in = cache(words_in)
        counts = Counter(chain.from_iterable(map(self._words_in, texts)))
        of_stem: dict[str, str] = {}
        self.codes: dict[str, str] = {}
        for word, _ in counts.most_common():
            if word not in IGNORED:
                code = of_stem.setdefault(stem(word), chr(ord("]") + len(of_stem)))
                self.codes[word] = self.codes[american(word)] = code

    def coded(self, text: str) -> str:
        return "".join([self.codes.get(word, "") for word in self._words_in(text)])


def _page(name: str, sections: list[Section], vocabulary: _Vocabulary) -> dict[str, Any]:
    return {
        "address": f"{name}.html",
        "title": sections[0].heading,
        "titleCodes": vocabulary.coded(sections[0].heading.lstrip("0123456789")),
        "sections": [
            {
                "anchor": section.anchor,
                "heading": section.heading,
                "weight": round(weight, 2),
                "isEntry": section.kind == "entry",
                "names": [
                    [codes, name.mark.value, name.passage, name.mark is Mark.CALL]
                    for name in section.names
                    if (codes := vocabulary.coded(name.text))
                ],
                "passages": section.passages,
                "codes": " ".join(map(vocabulary.coded, section.passages)),
            }
            for section, weight in zip(sections, _weights(name, sections), strict=True)
        ],
    }


def _weights(name: str, sections: list[Section]) -> Iterator[float]:
    page = PurePosixPath(name).name
    weight = 1.0 if re.match(r"\d+-", page) else _WEIGHT_OF_PAGE.get(page, _WEIGHT_OF_APPENDIX)
    for section in sections:
        if section.anchor == "going-deeper":
            weight *= _WEIGHT_OF_DEPTH
        yield _WEIGHT_OF_KIND.get(section.kind, weight * _WEIGHT_OF_ANCHOR.get(section.anchor, 1))


def _wordings() -> Iterator[tuple[list[str], list[str]]]:
    """For each line, the phrases that may be asked for, and those that are then looked for."""
    for line in _WORDINGS.read_text("utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            sides = line.split(">")
            yield sides[0].split(","), sides[-1].split(",")
