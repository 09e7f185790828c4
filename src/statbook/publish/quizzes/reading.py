"""Finding the problems and quiz questions in a notebook or a Python file."""

import ast
import re
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import cells_to_run, read_notebook
from statbook.study.problems import Problem
from statbook.study.questions import Displayed, Question

_ASKS = re.compile(r"@(\w+\.)?problem\b|\bquiz\(")
_IMPORTS = re.compile(r"^(?:import .*|from \S+ import (?:\([^)]*\)|.*))", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    problems: list[Problem]
    questions: list[Question]


def read_source(path: Path) -> Source:
    """Of a notebook, only the imports and the cells with a problem or a quiz are run."""
    if path.suffix not in (".py", ".ipynb"):
        raise BookError(f"{path.name} is neither a notebook nor a Python file.")
    names: dict[str, Any] = {"__name__": path.stem, "__file__": str(path)}
    shown = []
    pieces = [path.read_bytes()] if path.suffix == ".py" else _asking_cells(path)
    with running_code_of(path):
        for piece in pieces:
            for statement in ast.parse(piece, str(path)).body:
                if isinstance(statement, ast.Expr):
                    code = compile(ast.Expression(statement.value), path, "eval")
                    shown.append(eval(code, names))
                else:
                    exec(compile(ast.Module([statement], []), path, "exec"), names)
    values = [*shown, *names.values()]
    problems = dict.fromkeys(value for value in names.values() if isinstance(value, Problem))
    quizzes = (value for value in values if isinstance(value, Displayed))
    questions = {id(question): question for quiz in quizzes for question in quiz.questions}
    return Source(path, list(problems), list(questions.values()))


def _asking_cells(path: Path) -> list[str]:
    cells = [cell.source for cell in cells_to_run(read_notebook(path))]
    asking = [code for code in cells if _ASKS.search(code)]
    return [*_IMPORTS.findall("\n".join(cells)), *asking] if asking else []


@contextmanager
def running_code_of(path: Path) -> Iterator[None]:
    """Run in the file's folder, where its data are, and tell any error in one line."""
    try:
        with chdir(path.parent):
            yield
    except Exception as error:
        frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
        own = [frame for frame in frames if frame.filename == str(path)]
        place = f", in {own[-1].name}" if own and own[-1].name != "<module>" else ""
        line = f", line {own[-1].lineno}" if own and path.suffix == ".py" else ""
        message = " ".join(f"{type(error).__name__}: {error}".split())
        if isinstance(error, NameError) and path.suffix == ".ipynb":
            message += ". Only imports are run first, so define it in the same cell."
        raise BookError(f"{path.name}{line}{place}: {message}") from None
