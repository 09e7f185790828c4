"""The library's own code, shown in a chapter."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Source:
    """Code that a notebook highlights."""

    code: str

    def __repr__(self) -> str:
        return self.code

    def _repr_markdown_(self) -> str:
        return f"```python\n{self.code}\n```"


def show_source(*functions: Callable[..., Any]) -> Source:
    """The source of some functions, with each docstring cut to its first line.

    Examples
    --------
    >>> import statbook as sb
    >>> from statbook.inference.t_tests import one_mean
    >>> sb.show_source(one_mean)  # doctest: +ELLIPSIS
    def one_mean(x: Array) -> ...
        return mean, np.sqrt(squares / (n - 1) / n), n - 1
    """
    return Source("\n\n\n".join(map(_abridged, functions)))


def _abridged(function: Callable[..., Any]) -> str:
    lines = textwrap.dedent(inspect.getsource(function)).splitlines()
    definition: Any = ast.parse("\n".join(lines)).body[0]
    if docstring := ast.get_docstring(definition):
        node = definition.body[0]
        summary = docstring.partition("\n")[0]
        lines[node.lineno - 1 : node.end_lineno] = [f'{" " * node.col_offset}"""{summary}"""']
    return "\n".join(lines)
