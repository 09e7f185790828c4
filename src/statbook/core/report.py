"""How a result shows itself: one rounded table, as text in a terminal and HTML in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

_SMALLEST_P_SHOWN = 1e-16


@dataclass(frozen=True)
class Report:
    """A titled table of numbers, with lines of notes beneath. With no rows it is only text."""

    title: str
    rows: Sequence[str] = ()
    columns: Mapping[str, ArrayLike] | None = None
    notes: Sequence[str] = ()

    def _cells(self) -> list[list[str]]:
        if not self.columns:
            return []
        rounded = [
            map(format_p if name == "p_value" else format_number, np.ravel(values))
            for name, values in self.columns.items()
        ]
        return [["", *self.columns], *map(list, zip(self.rows, *rounded, strict=True))]

    def text(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [
            "  ".join([label.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])])
            for label, *numbers in cells
        ]
        return "\n".join([self.title, *lines, *self.notes])

    def html(self) -> str:
        table = ""
        if cells := self._cells():
            body = "".join(f"<tr>{_tags('th', r[:1])}{_tags('td', r[1:])}</tr>" for r in cells[1:])
            head = f"<tr>{_tags('th', cells[0])}</tr>"
            table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
        # The class keeps MathJax away from a column name such as "cost ($)".
        return (
            f'<div class="sb-report tex2jax_ignore mathjax_ignore"><b>{escape(self.title)}</b>'
            f"{table}{_tags('div', self.notes)}</div>"
        )


class Reported(ABC):
    """A result that displays as its `Report`."""

    @abstractmethod
    def _report(self) -> Report: ...

    def __repr__(self) -> str:
        return self._report().text()

    def _repr_html_(self) -> str:
        return self._report().html()


def format_number(value: float) -> str:
    """Four significant digits, or every digit before the point when there are a few more."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def format_p(value: float) -> str:
    return f"<{_SMALLEST_P_SHOWN:g}" if value < _SMALLEST_P_SHOWN else f"{value:.3g}"


def state_p(value: float) -> str:
    """A p-value in a sentence: "p = 0.03", or "p < 1e-16"."""
    return f"p = {format_p(value)}".replace("= <", "< ")


def batch_report(title: str, failed: ArrayLike) -> Report:
    """What a batch of fits shows in place of thousands of tables."""
    return Report(f"{title}: {np.size(failed):,} replications, {np.sum(failed):,} failed")


def dropped_note(count: int) -> list[str]:
    """The line that owns up to incomplete rows, if there were any."""
    rows = "1 row" if count == 1 else f"{count} rows"
    return [f"{rows} with missing values left out"] if count else []


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
