"""What a lecturer has asked for, drawn and ready to be written in any format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book
from statbook.publish.manuscript.contents import chapter_number
from statbook.publish.quizzes.reading import read_source, running_code_of
from statbook.study.problems import Problem, Variant

MOST_VARIANTS = 500


@dataclass(frozen=True)
class Entry:
    """One question of the quiz. A student gets one of its variants; a quiz question has one."""

    topic: str
    title: str
    variants: list[Variant]
    is_problem: bool


@dataclass(frozen=True)
class Bank:
    entries: list[Entry]
    count: int
    seed: int


def draw_bank(book: Book, names: Sequence[str], count: int, seed: int, *, quizzes: bool) -> Bank:
    """A name is a chapter or a file. With `:2` after it, it is that one's second problem."""
    if not 1 <= count <= MOST_VARIANTS:
        raise BookError(f"--variants must be from 1 to {MOST_VARIANTS}, not {count}.")
    if seed < 0:
        raise BookError(f"--seed must be a whole number from 0 up, not {seed}.")
    pages = book.notebooks()
    picks = [_pick(book, name) for name in names] or [
        (path, None) for path in pages if chapter_number(path.name)
    ]
    entries: dict[tuple[Path, str], Entry] = {}
    for path, number in picks:
        source, topic = read_source(path), _topic(path)
        if not source.problems and not source.questions:
            raise BookError(f"{path.name} has no @sb.problem and no sb.quiz.")
        if number is not None and not 1 <= number <= len(source.problems):
            raise BookError(f"{path.stem} has {len(source.problems)} problem(s), and no {number}.")
        for problem in source.problems if number is None else [source.problems[number - 1]]:
            variants = _variants(problem, path, count, seed, is_public=path in pages)
            entries[path, problem.name] = Entry(topic, problem.title, variants, True)
        for k, question in enumerate(source.questions if quizzes and not number else (), start=1):
            with running_code_of(path):
                variant = Variant("", question, solution=question.right[1])
            entries[path, str(k)] = Entry(topic, f"Quiz question {k}", [variant], False)
    if not entries:
        raise BookError("There are no problems there, only quiz questions.")
    return Bank(list(entries.values()), count, seed)


def _pick(book: Book, name: str) -> tuple[Path, int | None]:
    if numbered := re.fullmatch(r"(.+):(\d+)", name):
        return book.chapter(numbered[1]), int(numbered[2])
    if name.endswith(".py") and not book.file(name):
        raise BookError(f"There is no file {name}.")
    return book.chapter(name), None


def _topic(path: Path) -> str:
    return path.stem.replace("-", " ").replace("_", " ")


def _variants(
    problem: Problem, path: Path, count: int, seed: int, *, is_public: bool
) -> list[Variant]:
    with running_code_of(path):
        public = problem.site_variants() if is_public else []
        variants = problem.variants(count, seed=seed, unlike=public)
    where = f"{problem.name}, in {path.name},"
    if len(variants) < count:
        raise BookError(f"{where} gave only {len(variants)} different variant(s), not {count}.")
    if len({tuple(map(type, variant.parts)) for variant in variants}) > 1:
        raise BookError(f"{where} must have the same parts in every variant, to be marked fairly.")
    return variants
