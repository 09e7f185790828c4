"""The session on this Python. tests/browser runs it on Pyodide."""

import builtins
import gc
import json
import warnings
from contextlib import redirect_stdout
from io import StringIO

import matplotlib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statbook.explorer.modes import show_with
from statbook.runner import settings as python_settings
from statbook.runner.session import Session, Step


@pytest.fixture(autouse=True)
def leave_no_trace():
    gc.freeze()  # a session collects garbage, and need not search the whole test suite for it
    with matplotlib.rc_context(), warnings.catch_warnings():
        yield
        python_settings.reset()
    gc.unfreeze()
    show_with(None)
    vars(builtins).pop("display", None)


class Page:
    def __init__(self):
        self.news = []
        self.session = Session(self.news.append)

    def run(self, *cells):
        """What the last cell shows."""
        self.news.clear()
        steps = [Step(str(k), c) if isinstance(c, str) else c for k, c in enumerate(cells)]
        self.failure = self.session.run(steps)
        return "".join(message.get("text", "") for message in self.news)

    @property
    def caught_up(self):
        return [message["catching_up"] for message in self.news if message.get("catching_up")]


START = """
import functools, numpy as np
rng = np.random.default_rng(1); np.random.seed(1)
a = [0]; alias = a; table = {"a": a}; x = np.zeros(2); view = x[:1]; n = 0
def grow(): a.append(len(a))
def counter():
    seen = []
    return lambda: seen.append(1) or len(seen)
count = counter()
@functools.cache
def draw(k): return rng.random()
class Box: size = 0
numbers = iter(range(99)); stream = (k for k in range(99))
"""
CELLS = [
    *("n += 1", "n = 5", "m = 1", "alias.append(n)", "table['a'].append(7)", "a = [9]", "grow()"),
    *("view += 1", "x = x + 1 / 3", "print(rng.random())", "print(np.random.random())"),
    *("print(count())", "print(draw(1))", "Box.size += 1; print(Box.size)", "print(next(numbers))"),
    *("print(next(stream))", "np.set_printoptions(precision=2)", "globals()['a'].append(3)"),
    *("print(rng.spawn(1)[0].random())", "print(a, alias, x, n, 'm' in dir(), rng.random())"),
]


def from_the_top(cells):
    python_settings.reset()
    names = {"__name__": "__main__"}
    for cell in cells:
        with redirect_stdout(printed := StringIO()):
            exec(cell, names)
    return printed.getvalue()


def assert_as_from_the_top(runs):
    expected, page = [from_the_top(cells) for cells in runs], Page()
    assert [page.run(*cells) for cells in runs] == expected


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(1, 3), st.sampled_from(CELLS), st.integers(1, 4)), max_size=8)
)
def test_any_edits_in_any_order_give_what_running_from_the_top_gives(moves):
    cells, runs = [START, "pass", "pass", "pass", CELLS[-1]], []
    for edited, code, run in moves:
        cells[edited] = code
        runs += [cells[: edited + 1], cells[: run + 1]]
    assert_as_from_the_top(runs)


@pytest.mark.parametrize("cell", CELLS)
def test_a_cell_leaves_no_trace_when_it_is_run_again_or_replaced(cell):
    assert_as_from_the_top([[START, cell], [START, cell], [START, f"x += 1 / 3; {CELLS[-1]}"]])


def test_only_what_is_missing_is_caught_up_on():
    page, cells = Page(), [START, "m = 2", "y = rng.normal(size=m); print(y)", "print(y.sum())"]
    page.run(*cells[:2])
    assert page.caught_up == ["0"]
    page.run(*cells)
    assert page.caught_up == ["2"]
    page.run(*cells[:3], "y = y + rng.normal()")
    page.run(*cells[:3], "y = (")
    page.run(*cells[:3], "y += 1")
    assert page.caught_up == []
    page.run(*cells)
    assert page.caught_up == ["0", "1", "2"]


EXPLORER = """
import statbook as sb
@sb.explore(k=sb.Slider([1, 2]))
def line(ax, k):
    a.append(k)
    return f"n is {n}"
"""


def test_nothing_is_drawn_while_catching_up():
    plot = "import matplotlib.pyplot as plt; plt.plot([1, 2]); print('drawn')"
    assert Page().run(START, EXPLORER, plot, "a, plt.get_fignums()") == "([0], [])"


def test_a_live_explorer_keeps_its_own_variables_and_disturbs_no_others():
    page = Page()
    assert page.run(START, EXPLORER).startswith("<figure")
    page.run(START, EXPLORER, "n = 8")
    frame = json.loads(page.session.frame("1", 0, '{"k": "2"}'))["frames"][0]
    assert frame["readout"] == "n is 0"
    assert page.run(START, EXPLORER, "n = 8", "n, a") == "(8, [0])"
    page.run(START, "pass")
    assert "error" in json.loads(page.session.frame("1", 0, '{"k": "2"}'))


def test_an_earlier_error_stops_the_run_unless_it_is_in_an_exercise():
    page = Page()
    assert page.run("x = 1", "1 / 0", "x") == ""
    assert page.failure == {
        "id": "1",
        "error": "Line 1: 1 / 0\nZeroDivisionError: division by zero",
    }
    assert page.run("x = 1", Step("1", "1 / 0", may_fail=True), "x") == "1"


def test_a_check_runs_after_its_cell_unless_that_fails():
    page, check = Page(), "import statbook as sb; sb.check('x', 3)"
    page.run(Step("0", "x = 3", check))
    assert page.news[-1] == {"kind": "verdict", "text": "✓ x is right.\n"}
    assert "right" not in page.run(Step("0", "x = 3; 1 / 0", check))


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("print('a', end=''); 1 + 1", "a2"),
        ("1 + 1;", ""),
        ("display(1, 2)", "12"),
        ("f()", "Line 1: f()\nLine 2 of an earlier cell: def f(): json.loads('{')\njson."),
        ("x = (", "Line 1:\n    x = (\n        ^\nSyntaxError"),
        ("raise SystemExit(3)", "Line 1: raise SystemExit(3)\nSystemExit: 3"),
        ("def g(): g()\ng()", "Line 2: g()\nLine 1: def g(): g()\nRecursionError"),
    ],
)
def test_what_a_cell_shows(code, shown):
    given = Page().run("import json\ndef f(): json.loads('{')", code)
    assert given.startswith(shown) if "Line" in shown else given == shown


@pytest.mark.parametrize("code", ["for k in range(50_000): print(k)", "print('x' * 10**7)"])
def test_a_flood_of_output_is_cut_short(code):
    shown = Page().run(code)
    assert len(shown) < 201_000 and shown.endswith("The rest of the output is left out.\n")
