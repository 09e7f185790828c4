"""The `quiz` command: draw a bank, and save it in the format that was asked for."""

import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book
from statbook.publish.output import save
from statbook.publish.quizzes.bank import draw_bank
from statbook.publish.quizzes.canvas import write_canvas
from statbook.publish.quizzes.moodle import write_moodle
from statbook.publish.quizzes.paper import write_paper

_SUFFIXES = {"moodle": ".xml", "canvas": ".zip", "paper": ".pdf"}


def export(
    book: Book,
    sources: Sequence[str],
    format: str,
    *,
    count: int | None,
    seed: int | None,
    quizzes: bool,
    output: Path | None,
) -> None:
    if not (suffix := _SUFFIXES.get(format := format.lower())):
        raise BookError(f"There is no format {format!r}. Choose moodle, canvas or paper.")
    # The problems are public, so a seed that a student could guess would give away the answers.
    seed = secrets.randbelow(10**9) if seed is None else seed
    if count is None:
        count = 1 if format == "paper" else 20
    path = (output or book.root / "quizzes" / f"{format}-{seed}{suffix}").expanduser()
    draw = partial(draw_bank, book, sources, count, seed, quizzes=quizzes)

    if format == "moodle":
        path = save(book, path, lambda draft: write_moodle(draw(), draft))
        print(f"Wrote {path}. In Moodle's question bank, choose Import and Moodle XML format.")
    elif format == "canvas":
        path = save(book, path, lambda draft: write_canvas(draw(), draft))
        print(f"Wrote {path}. In Canvas, choose Import Course Content and QTI .zip file.")
    else:
        key = path.with_name(f"{path.stem}-key{path.suffix}").absolute()

        def write_both(paper: Path) -> None:
            save(book, key, lambda draft: write_paper(draw(), paper, draft))

        print(f"Wrote {save(book, path, write_both)}, and its key, {key}")
    print(f"To draw the same again, add --seed {seed}. Keep that number from the students.")
