"""What goes into one deck: a chapter's slides, or those that a lecturer's file lists.

The file is Markdown. `book/appendix/teaching.md` describes it.
"""

import codecs
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from statbook.publish.decks.choosing import chosen_numbers
from statbook.publish.decks.slides import Part, Slide, named_cells, refuse_directives, slides_of
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.chapter import Chapter

_SUFFIXES = (".md", ".markdown", ".txt")
_BLOCKS = MarkdownIt("commonmark").use(dollarmath_plugin).disable("inline")
_VERBATIM = ("fence", "code_block", "math_block", "math_block_label")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_PULL = re.compile(r"\{\{\s*(chapter|figure)\s+([^:]+?)\s*(?::(.*))?\}\}", re.IGNORECASE)
_NO_COLON = re.compile(r"\d+[\s,;]+\d.*")
_HEADING = re.compile(r"(#(?=\s)|#{2,3}(?!#))\s*(question:\s*)?(.*)", re.IGNORECASE)
_NOTES = re.compile(r"notes:\s*(.*)", re.IGNORECASE)
_PICTURE = re.compile(r"!\[[^\]]*\]\((?:<[^>]*>|[^)]*)\)")
_SPACED_NAME = re.compile(r'(!\[[^\]]*\]\()((?:[^()<>"]|\([^()]*\))+\.\w+)\)')


@dataclass(frozen=True)
class Lecture:
    source: Path
    title: str
    slides: list[Slide]
    chapters: list[Chapter]
    """Those that the slides come from, not yet run."""


def find_lecture(book: Book, name: str) -> Lecture:
    """`name` is a chapter's, or that of a lecturer's file."""
    path = book.file(name)
    if not path and name.lower().endswith(_SUFFIXES):
        raise BookError(f"There is no file {name}.")
    if path and path.suffix.lower() in _SUFFIXES:
        return _Reader(book, path).lecture()
    if path and path.suffix != ".ipynb":
        raise BookError(f"{name} cannot be made into a deck. Give a chapter, or a Markdown file.")
    chapter = _read_chapter(book.chapter(name))
    return Lecture(chapter.path, chapter.title, _some_slides(chapter), [chapter])


def _read_chapter(path: Path) -> Chapter:
    return Chapter(path, read_notebook(path))


def _some_slides(chapter: Chapter) -> list[Slide]:
    if not (slides := slides_of(chapter)):
        raise BookError(f"{chapter.path.stem} has no slides. A chapter needs slide cells for that.")
    return slides


class _Reader:
    def __init__(self, book: Book, path: Path) -> None:
        self._book, self._path = book, path
        self._slides: list[Slide] = []
        self._chapters: dict[Path, Chapter] = {}
        self._figures: dict[str, NotebookNode] = {}
        self._open: Part | None = None  # where the next line of text goes

    def lecture(self) -> Lecture:
        for number, line, is_verbatim in _lines(_text_of(self._path)):
            try:
                (self._write if is_verbatim else self._read)(line)
            except BookError as error:
                raise BookError(f"{self._path.name}, line {number}: {error}") from None
        if not self._slides:
            raise BookError(
                f"{self._path.name} has no slides. Start one with a heading, as in '## Today', "
                "or take some from the book, as in {{ chapter 7: 2-5 }}."
            )
        for part in (part for slide in self._slides for part in slide.parts):
            refuse_directives(part)
        first = self._slides[0]
        title = first.title if first.style == "title" else self._path.stem
        return Lecture(self._path, title, self._slides, list(self._chapters.values()))

    def _read(self, line: str) -> None:
        text = line.strip()
        if heading := _HEADING.fullmatch(text):
            self._start("ask" if heading[2] else "title" if heading[1] == "#" else "")
            self._write(f"{heading[1]} {heading[3]}")
        elif re.fullmatch("-{3,}", text):
            self._open = None
        elif (notes := _NOTES.fullmatch(text)) and self._slides:
            self._add("notes")
            self._write(notes[1])
        elif text == ". . ." and self._slides:
            self._add("notes" if self._open and self._open.kind == "notes" else "fragment")
        elif re.match(r"(?:[-*+] +|\d+\. +)?\{\{|\{\s*(?:chapter|figure)\b", text, re.IGNORECASE):
            self._pull(text)
        elif text or self._open:
            # Markdown would show a picture as text if its file's name had a space.
            line = _SPACED_NAME.sub(r"\1<\2>)", line)
            is_pictures = text and not _PICTURE.sub("", text).strip()
            self._write(f"\n{line.strip()}\n" if is_pictures else line)

    def _pull(self, text: str) -> None:
        if not (pull := _PULL.fullmatch(text)) or _NO_COLON.fullmatch(pull[2]):
            raise BookError(
                f"cannot read {text}. Give it a line of its own, in the form "
                "{{ chapter 7: 2-5, 9 }} or {{ figure 7: coverage }}."
            )
        chapter, wanted = self._chapter(pull[2]), (pull[3] or "").strip()
        if pull[1].lower() == "figure":
            return self._show(chapter, wanted)
        slides = _some_slides(chapter)
        try:
            numbers = chosen_numbers(wanted, [slide.title for slide in slides])
        except BookError as error:
            listing = f"statbook slides {shlex.quote(pull[2])} --list"
            raise BookError(f"chapter {pull[2]} {error} To see them all: {listing}") from None
        self._slides += [replace(slides[n - 1], parts=[*slides[n - 1].parts]) for n in numbers]
        self._open = None

    def _show(self, chapter: Chapter, name: str) -> None:
        if name not in (named := named_cells(chapter)):
            others = f" It has: {', '.join(named)}." if named else ""
            raise BookError(f"{chapter.path.stem} has no figure called {name!r}.{others}")
        self._figures[key := str(len(self._figures))] = named[name]
        self._write(f"\n{{{{ {key} }}}}\n")

    def _chapter(self, name: str) -> Chapter:
        beside = self._path.parent / name
        is_beside = beside.suffix == ".ipynb" and beside.is_file()
        path = self._book.chapter(str(beside) if is_beside else name)
        if path not in self._chapters:
            self._chapters[path] = _read_chapter(path)
        return self._chapters[path]

    def _start(self, style: str = "") -> Part:
        self._slides.append(Slide([], style))
        return self._add("body")

    def _add(self, kind: str) -> Part:
        self._open = Part(new_markdown_cell(), self._path, kind, self._figures)
        self._slides[-1].parts.append(self._open)
        return self._open

    def _write(self, line: str) -> None:
        (self._open or self._start()).cell.source += f"{line}\n"


def _lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line without comments, with its number and whether it is in code or mathematics."""
    lines, verbatim = text.split("\n"), set[int]()
    for token in _BLOCKS.parse(text):
        start, stop = token.map or (0, 0)
        if token.type in _VERBATIM:
            verbatim.update(range(start, stop))
        elif token.type in ("html_block", "inline"):
            block = "\n".join(lines[start:stop])
            bare = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), block)
            lines[start:stop] = bare.split("\n")
    return ((index + 1, line, index in verbatim) for index, line in enumerate(lines))


def _text_of(path: Path) -> str:
    is_wide = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return path.read_text(encoding="utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        raise BookError(f"{path.name} is not UTF-8 text. Save it again as UTF-8.") from None
