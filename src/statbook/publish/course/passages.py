"""Which section of its chapter teaches a card."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import unescape
from itertools import pairwise
from math import log
from pathlib import Path

import snowballstemmer
from docutils.nodes import make_id
from markdown_it import MarkdownIt

from statbook.publish.course.cards import DEEPER, Card
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.markdown import inline_html_of

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_AS_TYPED = MarkdownIt("commonmark")
_TEACH_NOTHING_NEW = {
    *(DEEPER, "Summary", "Exercises", "Problems", "Quiz", "Flashcards", "Further reading")
}
_stem = cache(snowballstemmer.stemmer("english").stemWord)


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    """As HTML."""
    anchor: str
    is_deeper: bool
    words: Counter[str]


def stated_passages(folder: Path) -> dict[str, str]:
    """The rows of `passages.csv`, for cards whose words mislead.

    Each has a flashcard's name or a question's first words, and the anchor of the right section.
    """
    if not (path := folder / "passages.csv").exists():
        return {}
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return {row[0].strip(): row[1].strip() for row in csv.reader(lines[1:]) if row[1:] and row[0]}


def sections_of(chapter: Chapter) -> list[Section]:
    lines, tokens = chapter.prose.split("\n"), _BLOCKS.parse(chapter.prose)
    headings = [
        (token.map[0], token.tag, text.content)
        for token, text in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    sections, above = [], ""
    for (start, tag, title), (stop, _, _) in pairwise([*headings, (len(lines), "", "")]):
        above = title if tag == "h2" else above
        if tag != "h1" and (above not in _TEACH_NOTHING_NEW or above == DEEPER != title):
            text = "\n".join(lines[start:stop])
            # A heading, or a term being defined, says most about what is taught.
            stressed = " ".join([title, *re.findall(r"\*\*\*(.+?)\*\*\*", text)])
            words = Counter(_words(text) + 2 * _words(stressed))
            # Sphinx makes a heading's id before it curls the apostrophes.
            anchor = make_id(_plain(_AS_TYPED.renderInline(title)))
            sections.append(Section(inline_html_of(title), anchor, above == DEEPER, words))
    return sections


def passage_of(
    card: Card, sections: Sequence[Section], stated: Mapping[str, str]
) -> Section | None:
    """The section that is stated for it, or else the best match for its words, by BM25."""
    question = _plain(card.question)
    anchors = [stated[key] for key in stated if key == card.name or question.startswith(key)]
    for section in sections:
        if section.anchor in anchors:
            return section
    if not sections:
        return None
    asked = Counter(2 * _words(question) + _words(_plain(card.answer)))
    usual_length = sum(section.words.total() for section in sections) / len(sections) or 1
    having = {word: sum(word in section.words for section in sections) for word in asked}

    def match(section: Section) -> float:
        damping = 1.2 * (0.25 + 0.75 * section.words.total() / usual_length)
        return sum(
            min(times, 3) * log((len(sections) + 1) / (having[word] + 0.5)) * n / (n + damping)
            for word, times in asked.items()
            if (n := section.words[word])
        )

    as_deep = [section for section in sections if section.is_deeper == card.is_deeper]
    return max(as_deep or sections, key=match)


def _plain(html: str) -> str:
    return unescape(re.sub(r"<[^>]*>|\\[()]", "", html.replace("</summary>", " ")))


def _words(text: str) -> list[str]:
    """Stems, and each pair of neighbours, so that a shared phrase counts for more."""
    stems = [_stem(word) for word in re.findall(r"[^\W_]+", text.lower())]
    return [*stems, *map(" ".join, pairwise(stems))]
