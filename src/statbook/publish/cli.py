"""The `statbook` command."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path

from statbook.publish.errors import BookError
from statbook.publish.starter import PLAIN, copy_book

_CHAPTER = "a chapter's number or name, such as 7, or a notebook's path"


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # not every terminal can show every title
        sys.stdout.reconfigure(errors="replace")
    parser = _parser()
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    try:
        with _stopping_quietly():
            _run(options, others)
    except BookError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(
            f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error)
        )
    except ModuleNotFoundError as error:
        sys.exit(
            f"statbook {options.command} needs the publishing tools, and {error.name} is missing. "
            'Install them with: pip install "statbook[book]"'
        )
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def _stopping_quietly() -> Iterator[None]:
    """Ctrl-C ends in KeyboardInterrupt, whatever Sphinx or an import has made of it on the way."""
    was_pressed = False

    def stop(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one ends the program at once
        os.write(2, b"\nStopped.\n")
        # What libraries have to say about being interrupted is of no use to a reader.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        raise KeyboardInterrupt

    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:  # a job in the background ignores Ctrl-C
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        if was_pressed:
            raise KeyboardInterrupt
        signal.signal(signal.SIGINT, usual)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="statbook", description="Build, open and teach from Models in Motion."
    )
    command = parser.add_subparsers(dest="command", required=True).add_parser

    init = command("init", help="copy the book into a folder, keeping any file that you changed")
    init.add_argument("folder", type=Path)
    init.add_argument(
        "--plain",
        action=argparse.BooleanOptionalAction,
        help="use plain Markdown, for reading in VS Code or Colab; the folder remembers",
    )
    init.add_argument(
        "--restore",
        action="append",
        default=[],
        metavar="PATH",
        help="bring back a deleted file or folder, such as book/intro.ipynb, or . for all",
    )

    build = command("build", help="run the notebooks and build the site into _build/html")
    build.add_argument(
        "chapters", nargs="*", metavar="chapter", help="build only these, into _build/chosen"
    )
    build.add_argument(
        "--runtime",
        type=Path,
        metavar="FOLDER",
        help="copy Python for the page from here to beside the site, for use with no network",
    )

    lab = command(
        "lab", help="open the book in JupyterLab", epilog="Other --options=... go to JupyterLab."
    )
    lab.add_argument("chapter", nargs="?", help=_CHAPTER)

    slides = command(
        "slides",
        help="open or print a chapter's deck, or one of your own",
        epilog="In your own file, '## Heading' starts a slide, 'Notes:' starts its notes, and "
        "'{{ chapter 7: 2-5, 9 }}' takes slides from the book, by number or title.",
    )
    slides.add_argument(
        "decks", nargs="*", metavar="deck", help=f"{_CHAPTER}; or a Markdown file of your own"
    )
    slides.add_argument("--no-browser", action="store_true", help="only print the address")
    slides.add_argument("--list", action="store_true", help="only print numbers and titles")
    slides.add_argument(
        "--pdf", action="store_true", help="write a PDF, with Chrome, Edge or Chromium"
    )
    slides.add_argument("-o", "--output", type=Path, metavar="FILE", help="the PDF to create")

    handout = command("handout", help="write exercises as a notebook, without solutions")
    handout.add_argument(
        "exercises",
        nargs="+",
        metavar="exercise",
        help="one, such as 5.1 or mine.ipynb:2; or all those of a chapter or notebook, such as 5",
    )
    cards = command("cards", help="write the flashcards as an Anki deck")
    pdf = command("pdf", help="print the book as one PDF; needs Chrome, Edge or Chromium")
    for maker in (build, pdf):
        maker.add_argument(
            "--no-solutions",
            dest="solutions",
            action="store_false",
            help="leave out the solutions to the exercises; hints and quiz answers stay",
        )
    for maker in (cards, pdf):
        maker.add_argument("chapters", nargs="*", metavar="chapter", help="take only these")
    for maker in (handout, cards, pdf):
        maker.add_argument("-o", "--output", type=Path, metavar="FILE", help="a file to create")

    quiz = command("quiz", help="write problems and quiz questions as a question bank or a paper")
    quiz.add_argument(
        "sources",
        nargs="*",
        metavar="source",
        help="a chapter, such as 13; its second problem, 13:2; or your own .py file or notebook",
    )
    quiz.add_argument("--format", required=True, help="moodle, canvas or paper")
    quiz.add_argument(
        "--variants", type=int, metavar="N", help="of each problem: by default 20, or 1 on paper"
    )
    quiz.add_argument("--seed", type=int, help="to draw the same again; by default it is random")
    quiz.add_argument("--problems-only", action="store_true", help="leave out the quiz questions")
    quiz.add_argument("-o", "--output", type=Path, metavar="FILE", help="a file to create")

    refresh = command("refresh", help="rerun chapters and save their text outputs")
    refresh.add_argument("chapters", nargs="+", metavar="chapter", help=_CHAPTER)
    return parser


def _run(options: argparse.Namespace, others: Sequence[str]) -> None:
    if options.command == "init":
        return _init(options.folder.expanduser(), options.restore, options.plain)

    # The other commands need the publishing tools, which may not be installed.
    from statbook.publish import commands
    from statbook.publish.manuscript.book import Book

    book = Book.around(Path.cwd())
    if (book.root / PLAIN).exists() and options.command not in ("lab", "refresh"):
        raise BookError(
            f"This copy is in plain Markdown, and {options.command} needs the book's own markup. "
            "Use a copy made by: statbook init ANOTHER-FOLDER"
        )
    match options.command:
        case "build":
            commands.build(book, options.chapters, options.runtime, solutions=options.solutions)
        case "lab":
            commands.lab(book, options.chapter, others)
        case "slides":
            from statbook.publish.decks import command as decks

            if options.list:
                decks.list_slides(book, options.decks)
            elif options.pdf or options.output:
                decks.print_decks(book, options.decks, options.output)
            else:
                decks.open_decks(book, options.decks, open_browser=not options.no_browser)
        case "handout":
            commands.handout(book, options.exercises, options.output)
        case "cards":
            commands.cards(book, options.chapters, options.output)
        case "pdf":
            commands.pdf(book, options.chapters, options.output, solutions=options.solutions)
        case "quiz":
            from statbook.publish.quizzes.export import export

            export(
                book,
                options.sources,
                options.format,
                count=options.variants,
                seed=options.seed,
                quizzes=not options.problems_only,
                output=options.output,
            )
        case "refresh":
            commands.refresh(book, options.chapters)


def _init(folder: Path, restore: Sequence[str], plain: bool | None) -> None:
    copied = copy_book(folder, restore, plain=plain)
    start = "open book/intro.ipynb" if (folder / PLAIN).exists() else "run statbook lab or build"
    print(f"Wrote {len(copied.written)} file(s) in {folder}. There, {start}.")
    if copied.kept:
        print("Kept your version of these. For the book's, rename yours and add --restore PATH:")
        print("\n".join(f"  {name}" for name in copied.kept))
    if copied.deleted:
        print(f"Left out {len(copied.deleted)} file(s) that you deleted. To undo, add: --restore .")
