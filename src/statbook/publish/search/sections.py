"""A built page as sections: their passages, and the names of what each one teaches."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import PurePosixPath

import turbohtml
from turbohtml import Element, Text

from statbook.publish.search.formulas import plain_formula
from statbook.publish.search.words import stems_in

# Answers, tests of the reader, and furniture.
_LEFT_OUT = """.solution, .hint, .flashcard, .sb-practice, .sb-question, .sb-answer, .sb-review,
    .sb-deck-link, .sb-used, .headerlink, .rubric, .toctree-wrapper, summary, thead,
    script, style, noscript, dd pre, #quiz, #flashcards"""
# A chapter's note of its length and prerequisites names what other chapters teach.
_BEFORE_YOU_START = re.compile(r"Allow about .* to reach the summary")
_HEADINGS = {"h1", "h2", "h3", "h4"}
_PASSAGES = {"p", "tr", "figcaption"}
# A name that is called, that follows its R package, or that is all of the code.
_CALL = re.compile(r"[A-Za-z][\w.]+(?=\(|::)|(?<=::)[\w.]+|^[\w.]+$")
_OWNER = re.compile(r"^(?:sb|sm|smf|stats|np|pd|fit|model)\.(?:\w+\.)*")


class Mark(Enum):
    """The ways in which the book says what a section teaches, by how surely each says it."""

    TITLE = 1.1
    TERM = 1.0
    HEADING = 0.9
    TOPIC = 0.85
    STATEMENT = 0.7
    JOB = 0.65
    CALL = 0.6
    QUESTION = 0.55
    MYTH = 0.5


_SURE = {Mark.TERM, Mark.HEADING}


@dataclass(frozen=True)
class Name:
    text: str
    mark: Mark
    passage: int | None = None
    """The number of the passage that it names, unless it names the whole section."""


@dataclass(eq=False)
class Section:
    """The text under one heading. An exercise is a section too, and so is a reference entry."""

    anchor: str
    heading: str
    kind: str = "prose"
    names: list[Name] = field(default_factory=list)
    passages: list[str] = field(default_factory=list)
    code: list[set[str]] = field(default_factory=list)
    """The names that each of its unfolded cells uses."""

    def name(self, text: str, mark: Mark) -> None:
        """Name the passage that comes next. Straight after the heading, most marks name it all."""
        is_of_passage = self.passages or mark in (Mark.TERM, Mark.TITLE)
        self.names.append(Name(text, mark, len(self.passages) if is_of_passage else None))


def sections_in(html: str, topic_titles: Mapping[str, str]) -> list[Section]:
    """The first is the page's opening, headed by its title."""
    article = turbohtml.parse(html).select_one("article")
    if article is None:
        return []
    for element in article.select(_LEFT_OUT):
        element.extract()
    reader = _Reader(topic_titles)
    reader.read(article)
    lessons = [section for section in reader.sections if section.kind == "prose"]
    for summary, row in reader.rows_of_calls:
        _name_after_row([summary, *lessons], *row)
    return reader.sections


def name_after_cards(pages: Mapping[str, list[Section]], review_html: str) -> None:
    """A flashcard asks as a student would, and the review page knows which section answers it."""
    sections = {
        (PurePosixPath(name).name, section.anchor): section
        for name, of_page in pages.items()
        for section in of_page
    }
    for card in turbohtml.parse(review_html).select("template[data-kind=flashcard]"):
        place = str(card.attr("data-chapter")), str(card.attr("data-anchor"))
        if place in sections:
            question = turbohtml.parse(card.inner_html).select(".sb-front")[0]
            sections[place].names.append(Name(_text(question), Mark.QUESTION))


class _Reader:
    def __init__(self, topic_titles: Mapping[str, str]) -> None:
        self.sections: list[Section] = []
        self.rows_of_calls: list[tuple[Section, list[Element]]] = []
        self._topic_titles = topic_titles
        self._topics: list[str] = []  # a topic's anchor comes just before its heading or passage

    def read(self, parent: Element) -> None:
        for element in _elements(parent):
            anchor = str(element.attr("id") or "")
            if element.tag in _HEADINGS:
                self._heading(element, parent)
            elif not self.sections:
                self.read(element)
            elif anchor.startswith("topic-"):
                topic = anchor.removeprefix("topic-")
                self._topics.append(self._topic_titles.get(topic, topic))
            elif element.tag == "dt" and anchor.startswith("statbook."):
                self._entry(anchor)
            elif element.has_class("admonition-title"):
                self._title(_text(element), parent)
            elif element.has_class("cell"):
                self._cell(element)
            elif element.has_class("math"):
                self._displayed_formula()
            elif element.tag in _PASSAGES:
                self._passage(element)
            else:
                self.read(element)

    def _heading(self, heading: Element, parent: Element) -> None:
        self._start(section := Section(str(parent.attr("id") or ""), _text(heading)))
        mark = Mark.TITLE if heading.tag == "h1" else Mark.HEADING
        section.name(re.sub(r"^\d+\. ", "", section.heading), mark)
        if heading.tag == "h1" and (number := re.match(r"\d+(?=\. )", section.heading)):
            section.name(f"Chapter {number[0]}", Mark.TITLE)

    def _start(self, section: Section) -> None:
        self.sections.append(section)
        self._take_topics()

    def _take_topics(self) -> None:
        while self._topics:
            self.sections[-1].name(self._topics.pop(), Mark.TOPIC)

    def _entry(self, anchor: str) -> None:
        """Its anchor is like statbook.cox, or statbook.survival.cox.CoxModel.predict."""
        path = anchor.split(".")
        is_member = path[-2][0].isupper()
        name = f"sb.{path[1]}" if len(path) == 2 else ".".join(path[-1 - is_member :])
        self._start(Section(anchor, name, "member" if is_member else "entry"))
        self.sections[-1].name(name, Mark.TITLE)
        self.sections[-1].name(path[-1], Mark.HEADING)

    def _title(self, title: str, box: Element) -> None:
        self._take_topics()
        name = re.sub(r"^\w+ [\d.]+ \((.*)\)$", r"\1", title)
        if box.has_class("exercise"):
            self._start(Section(str(box.attr("id") or ""), title, "exercise"))
        if number := re.match(r"\w+ \d+\.\d+", title):  # as in Exercise 7.1
            self.sections[-1].name(number[0], Mark.TITLE)
        is_myth = box.has_class("misconception")
        self.sections[-1].name(name, Mark.MYTH if is_myth else Mark.STATEMENT)
        if is_myth:  # and its first words would make no sense without it
            self.sections[-1].passages.append(title)

    def _cell(self, cell: Element) -> None:
        if code := cell.select_one(".cell > .cell_input"):
            self.sections[-1].code.append(set(re.findall(r"\w+", code.text)))
        for caption in cell.select("figcaption"):
            self._passage(caption)

    def _displayed_formula(self) -> None:
        """It is too large for an excerpt, so the sentence that leads into it trails off."""
        passages = self.sections[-1].passages
        if passages and not passages[-1].endswith((".", "…")):
            passages[-1] += " …"

    def _passage(self, element: Element) -> None:
        self._take_topics()
        section = self.sections[-1]
        for term in element.select("dfn"):
            section.name(_text(term), Mark.TERM)
        cells = list(_elements(element)) if element.tag == "tr" else [element]
        if element.tag == "tr" and element.closest(".sb-calls") and len(cells) > 1:
            self.rows_of_calls.append((section, cells))
        text = " · ".join(filter(None, map(_text, cells)))
        if text and not _BEFORE_YOU_START.match(text):
            section.passages.append(text)


def _name_after_row(sections: list[Section], job: Element, ours: Element, *theirs: Element) -> None:
    """A row of the table of calls names the first section that does its job or makes its call."""
    wanted, calls = set(re.findall(r"[A-Za-z]\w+", ours.text)), _calls(ours)
    subjects = [stems_in(text) for text in (_text(job), *calls)]

    def claim(section: Section) -> float:
        names = [stems_in(name.text) for name in section.names if name.mark in _SURE]
        uses = (1 + len(code & wanted) / len(wanted) for code in section.code if code & calls)
        alike = (len(a & b) / len(a | b) for a in names if a for b in subjects)
        evidence = max(uses, default=0) + 4 * max(alike, default=0) ** 2
        return evidence * max(0.9 ** sections.index(section), 0.45)

    section = max(sections, key=claim)
    section.names.append(Name(_text(job), Mark.JOB))
    section.names += [Name(call, Mark.CALL) for call in sorted(calls.union(*map(_calls, theirs)))]


def _calls(cell: Element) -> set[str]:
    found = (call for code in cell.select("code") for call in _CALL.findall(code.text))
    return {_OWNER.sub("", call) for call in found}


def _elements(parent: Element) -> Iterator[Element]:
    return (child for child in parent.children if isinstance(child, Element))


def _text(element: Element) -> str:
    return " ".join("".join(_pieces(element)).split())


def _pieces(element: Element) -> Iterator[str]:
    for child in element.children:
        if isinstance(child, Text):
            yield child.text
        elif isinstance(child, Element) and child.has_class("math"):
            yield plain_formula(child.text.strip()[2:-2])
        elif isinstance(child, Element):
            yield from " " if child.tag == "br" else _pieces(child)
