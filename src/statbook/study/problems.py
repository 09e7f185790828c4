"""Problems that come with new numbers each time. The page and every export draw from these."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from statbook.study.questions import Question, box_html, digest, inline
from statbook.study.text import passage

ON_THE_SITE = 30
"""How many variants of each problem a page holds."""
_TRIES = 100
_MOST_ROWS = 5_000
_FORMULA = re.compile(r"\s*(=|@|[+-].*[(!|])")


@dataclass
class Number:
    """A part of a problem whose answer is a number.

    Parameters
    ----------
    within : float, optional
        How far from `answer` is still right; the reader is told. At least 0.001, since Canvas
        keeps four decimals. Leave it out if the answer is a count.
    wrong : mapping, optional
        From the result of each usual wrong method to a sentence on what went wrong. If one lies
        within twice the tolerance of the answer, the problem is drawn again.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.Number("The standard error", 12 / 7**0.5, within=0.02).key
    '4.536'
    """

    prompt: str
    answer: float
    within: float = field(default=0, kw_only=True)
    wrong: Mapping[float, str] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        if not (self.within == 0 or 0.001 <= self.within < math.inf):
            raise ValueError(f"within must be 0.001 or more, not {self.within}. Change the units.")
        if not np.isfinite([self.answer, *self.wrong]).all():
            raise ValueError(f"An answer to {self.prompt!r} is not a finite number.")
        if self.within == 0 and abs(self.answer - round(self.answer)) > 1e-9:
            raise ValueError(f"The answer to {self.prompt!r} is not whole, so give it a within=.")
        self.within = float(f"{self.within:.2g}")
        self.answer = float(self.written(self.answer))
        self.wrong = {float(self.written(value)): why for value, why in self.wrong.items()}
        if any(abs(value - self.answer) <= 2.001 * self.within for value in self.wrong):
            raise ValueError(f"A wrong method comes too near the answer to {self.prompt!r}.")

    @property
    def key(self) -> str:
        return self.written(self.answer)

    @property
    def asked(self) -> str:
        """The prompt, with how exact to be."""
        exactness = f"to within {self.written(self.within)}" if self.within else "a whole number"
        return f"{self.prompt} ({exactness})"

    def written(self, value: float) -> str:
        """With one more digit than the tolerance has."""
        decimals = max(0, 1 - math.floor(math.log10(self.within or 0.1)))
        return np.format_float_positional(round(float(value), decimals) + 0.0, trim="-")

    def html(self) -> str:
        return box_html(self.asked, self.answer, self.within, None, self.wrong)


class Variant:
    """One draw of a problem: what is given, the parts to answer, and a worked solution.

    Parameters
    ----------
    given, solution : text, or a list
        A list may also hold data frames, which become tables, and results such as a fit, which are
        printed. Text may hold $mathematics$, and code in backticks. A blank line ends a paragraph.
    *parts : Number or Question
        Each must make sense without the others, since Canvas asks them one at a time.
    data : DataFrame, optional
        Goes with the problem as a CSV file, without its index. At most 5,000 rows.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.Variant("Toss 3 coins.", sb.Number("Outcomes", 8), solution="2 × 2 × 2 = 8.").solution
    '<p>2 × 2 × 2 = 8.</p>'
    """

    def __init__(
        self,
        given: Any,
        *parts: Number | Question,
        solution: Any,
        data: pd.DataFrame | None = None,
    ) -> None:
        if not parts or not all(isinstance(part, Number | Question) for part in parts):
            raise TypeError("After what is given, a Variant takes one or more Number or Question.")
        if not isinstance(data, pd.DataFrame | None):
            raise TypeError(f"data must be a data frame, not {type(data).__name__}.")
        self.given, self.solution = passage(given), passage(solution)
        self.parts, self.data = parts, data
        self.csv = "" if data is None else _as_csv(data)
        self.id = digest(self.given + self.csv + "".join(inline(part.prompt) for part in parts))


@dataclass(frozen=True, repr=False)
class Problem:
    """A function of a random generator that returns a `Variant`."""

    function: Callable[[np.random.Generator], Variant]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def title(self) -> str:
        first_line = (self.function.__doc__ or "").strip().partition("\n")[0]
        return first_line.rstrip(".") or self.name.replace("_", " ").capitalize()

    def __repr__(self) -> str:
        return f"<Problem: {self.title}. To try it, call sb.practice({self.name})>"

    def site_variants(self) -> list[Variant]:
        return self.variants(ON_THE_SITE, seed=0)

    def variants(
        self, count: int, *, seed: int | None, unlike: Iterable[Variant] = ()
    ) -> list[Variant]:
        """`count` different ones, or as many as there are. Each problem has its own stream."""
        stream = np.random.SeedSequence(seed, spawn_key=[crc32(self.name.encode())])
        rng = np.random.default_rng(stream)
        seen, repeats = {variant.id for variant in unlike}, 0
        found: list[Variant] = []
        while len(found) < count and repeats < _TRIES:
            if (variant := self.draw(rng)).id in seen:
                repeats += 1
            else:
                found.append(variant)
                seen.add(variant.id)
                repeats = 0
        return found

    def draw(self, rng: np.random.Generator) -> Variant:
        """Data that cannot be fitted, or that make a poor question, are drawn again."""
        for _ in range(_TRIES):
            try:
                variant = self.function(rng)
            except ValueError as error:
                reason = error
                continue
            if not isinstance(variant, Variant):
                raise TypeError(f"{self.name} must return a Variant, not {type(variant).__name__}.")
            return variant
        raise ValueError(f"{_TRIES} draws in a row were of no use. {reason}") from reason


def problem(function: Callable[[np.random.Generator], Variant]) -> Problem:
    """Mark a function of `rng` as a problem. The first line of its docstring is the title.

    All its randomness must come from `rng`. If it raises a ValueError, as a fit does on separated
    data, it is called again.

    Examples
    --------
    >>> import statbook as sb
    >>> @sb.problem
    ... def degrees_of_freedom(rng):
    ...     n = int(rng.integers(10, 500))
    ...     return sb.Variant(
    ...         f"A straight line is fitted to {n} points.",
    ...         sb.Number("Residual degrees of freedom", n - 2, wrong={n - 1: "Count the slope."}),
    ...         solution=f"Two coefficients were estimated: {n} − 2 = {n - 2}.",
    ...     )
    ...
    >>> degrees_of_freedom.title
    'Degrees of freedom'
    """
    return Problem(function)


def redraw_if(is_unfit: bool) -> None:
    """In a problem, give up this draw, as when a p-value is too near 0.05 to call.

    Examples
    --------
    >>> import statbook as sb
    >>> p = 0.31
    >>> sb.redraw_if(0.03 < p < 0.08)
    """
    if is_unfit:
        raise ValueError("The condition of a redraw_if was true.")


def _as_csv(data: pd.DataFrame) -> str:
    if len(data) > _MOST_ROWS:
        raise TypeError(f"data has {len(data):,} rows, and at most {_MOST_ROWS:,} are allowed.")
    labels = (column for _, column in data.items() if column.dtype.kind not in "fiub")
    for text in {*data.columns, *(label for column in labels for label in column)}:
        if _FORMULA.match(str(text)):
            raise TypeError(f"A spreadsheet would run {text!r} as a formula. Rename it.")
    return data.to_csv(index=False, lineterminator="\n")
