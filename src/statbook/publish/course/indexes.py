"""Ways to look something up: the glossary, the subject index and the syllabus."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from statbook.publish.course.mentions import Phrases
from statbook.publish.course.page import Page
from statbook.publish.course.tables import rows_of
from statbook.publish.course.terms import Term, terms_in
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.markdown import literal

_MENTIONS_WORTH_LISTING = 3


def glossary(page: Page) -> Iterator[str]:
    """A term that two chapters define gets both sentences. A synonym points to its term."""
    terms = _terms(page)
    entries: dict[str, list[str]] = defaultdict(list)
    for term in terms:
        key = _sort_key(term.name)
        name = "" if entries[key] else f'<dfn id="{_entry(key)}">{_capitalised(term.name)}</dfn> '
        place = page.link(term.chapter, _place(term.chapter), term.anchor)
        gap = "\n\n" if term.sentence.startswith("$$") else " "
        entries[key].append(f"{name}({place}){gap}{page.quote(term.chapter, term.sentence)}")
    for synonym, meant in _synonyms(page, terms).items():
        links = (f'<a href="#{_entry(_sort_key(name))}">{name}</a>' for name in meant)
        entries[_sort_key(synonym)].append(
            f"<dfn>{_capitalised(literal(synonym))}</dfn>: see {' and '.join(links)}."
        )
    for letter, keys in groupby(sorted(entries), key=_initial):
        yield f"## {letter}"
        yield from (entry for key in keys for entry in entries[key])


def subject_index(page: Page) -> Iterator[str]:
    """Terms, topics and synonyms. A term also lists the chapters that use it often."""
    terms = _terms(page)
    synonyms = _synonyms(page, terms)
    names: dict[str, str] = {}
    places: dict[str, dict[Chapter, str]] = defaultdict(dict)
    for name, chapter, anchor in _subjects(page, terms):
        names.setdefault(key := _sort_key(name), _capitalised(name))
        places[key].setdefault(chapter, f"<b>{page.number_link(chapter, anchor)}</b>")
    for key, chapter in _frequent_uses(page, terms, synonyms):
        places[key].setdefault(chapter, page.number_link(chapter))
    for synonym, meant in synonyms.items():
        key = _sort_key(synonym)
        names[key] = f"{_capitalised(literal(synonym))} ({' or '.join(meant)})"
        for name in meant:
            places[key] = places[_sort_key(name)] | places[key]
    for letter, keys in groupby(sorted(names), key=_initial):
        entries = (
            ", ".join([names[key], *(places[key][c] for c in page.chapters if c in places[key])])
            for key in keys
        )
        yield f'## {letter}\n\n<div class="sb-index">'
        yield "\n".join(f"- {entry}" for entry in entries) + "\n\n</div>"


def syllabus(page: Page) -> Iterator[str]:
    titles = _topic_titles(page)
    for caption, chapters in page.by_part():
        yield f"## {literal(caption)}"
        for chapter in chapters:
            yield page.heading(chapter, level=3)
            yield "\n".join(
                f"- {page.link(chapter, literal(titles.get(topic, topic)), f'topic-{topic}')}"
                for topic in _topics(chapter)
            )


def _terms(page: Page) -> list[Term]:
    return [term for chapter in page.chapters for term in terms_in(chapter)]


def _synonyms(page: Page, terms: list[Term]) -> dict[str, list[str]]:
    """Other names for the terms of the chapters being built, each with the terms that it means."""
    defined, synonyms = {_sort_key(term.name) for term in terms}, defaultdict(list)
    for row in rows_of(page.path.with_name("synonyms.csv"), "name", "see"):
        if _sort_key(row["see"]) in defined and _sort_key(row["name"]) not in defined:
            synonyms[row["name"]].append(row["see"])
    return synonyms


def _frequent_uses(
    page: Page, terms: list[Term], synonyms: dict[str, list[str]]
) -> Iterator[tuple[str, Chapter]]:
    meanings = {term.name: [term.name] for term in terms} | synonyms
    # A single word may be meant in its everyday sense, as "power" and "level" often are.
    phrases = Phrases(name for name in meanings if re.search("[ –-]|[A-Z]{2}|.{11}", name))
    for chapter in page.numbered:
        uses = Counter[str]()
        for phrase, count in phrases.count_in(chapter.prose).items():
            uses.update({_sort_key(name): count for name in meanings[phrase]})
        yield from ((key, chapter) for key in uses if uses[key] >= _MENTIONS_WORTH_LISTING)


def _topics(chapter: Chapter) -> list[str]:
    named = (topic for cell in chapter.cells for topic in cell.metadata.get("topics", ()))
    return list(dict.fromkeys(named))


def _topic_titles(page: Page) -> dict[str, str]:
    rows = rows_of(page.path.with_name("topics.csv"), "id", "title")
    return {row["id"]: row["title"] for row in rows}


def _subjects(page: Page, terms: list[Term]) -> Iterator[tuple[str, Chapter, str]]:
    yield from ((term.name, term.chapter, term.anchor) for term in terms)
    titles = _topic_titles(page)
    for chapter in page.numbered:
        for topic in _topics(chapter):
            yield literal(titles.get(topic, topic)), chapter, f"topic-{topic}"


def _entry(key: str) -> str:
    return f"entry-{key.replace(' ', '-')}"


def _place(chapter: Chapter) -> str:
    return f"chapter {chapter.number}" if chapter.number else "appendix"


def _capitalised(name: str) -> str:
    is_symbol_first = re.match(r"([a-z]|df)\b", name)  # as in p-value and t test
    return name if is_symbol_first else name[0].upper() + name[1:]


def _sort_key(name: str) -> str:
    """Letters and digits alone, and singular, so that two spellings of a subject meet."""
    letters = unicodedata.normalize("NFKD", re.sub(r"\\(?:math\w+|text)", "", name))
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"\\?['’]", "", letters))
    return " ".join(words).removesuffix("s").lower()  # the S of GLS is no plural


def _initial(name: str) -> str:
    return first.upper() if (first := _sort_key(name)[:1]).isalpha() else "Symbols"
