"""An author's text, tables and printed results as HTML. Nothing in them is taken for markup."""

import re
import textwrap
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from statbook.study.questions import inline


def passage(content: Any) -> str:
    """Text becomes paragraphs, and a data frame a table. Anything else is printed."""
    if isinstance(content, list | tuple):
        return "".join(map(passage, content))
    if isinstance(content, pd.DataFrame):
        return table(content)
    if not isinstance(content, str):
        return _printed(str(content))
    html = []
    for k, piece in enumerate(re.split(r"```\w*\n(.*?)\n *```", content, flags=re.DOTALL)):
        if k % 2:
            html.append(_printed(textwrap.dedent(piece)))
        else:
            paragraphs = (re.sub(r" *\n *", " ", p).strip() for p in re.split(r"\n\s*\n", piece))
            html += [f"<p>{inline(paragraph)}</p>" for paragraph in paragraphs if paragraph]
    return "".join(html)


def table(frame: pd.DataFrame) -> str:
    columns = [[str(name), *_cells(column)] for name, column in frame.items()]
    if frame.index.name or not pd.api.types.is_integer_dtype(frame.index):
        columns.insert(0, [str(frame.index.name or ""), *map(str, frame.index)])
    head, *rows = zip(*columns, strict=True)
    lines = [_row(head, "th"), *(_row(row, "td") for row in rows)]
    return f'<table border="1" cellpadding="4">{"".join(lines)}</table>'


def _row(cells: tuple[str, ...], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _cells(column: pd.Series) -> list[str]:
    """Numbers get the decimals that the column needs, up to six."""
    if column.dtype.kind != "f":
        return ["" if pd.isna(value) else str(value) for value in column]
    values = column.to_numpy(float, na_value=np.nan)
    known = values[np.isfinite(values)]
    decimals = next((d for d in range(6) if (abs(known.round(d) - known) < 1e-9).all()), 6)
    return ["" if np.isnan(v) else f"{v:z.{decimals}f}".replace("-", "−") for v in values]


def _printed(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"
