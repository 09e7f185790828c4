"""Problems in a notebook or on a page. The variants travel with them, so they need no kernel."""

import gzip
import json
import os
import re
from base64 import b64encode
from dataclasses import dataclass
from html import escape

import pandas as pd

from statbook.explorer.modes import MODE_VARIABLE
from statbook.study.problems import ON_THE_SITE, Problem, Variant
from statbook.study.questions import ANSWER_SCRIPT, STYLE, on_one_line

_STYLE = on_one_line("practice.css")
_SCRIPT = f"{{ const markAnswers = () => {{ {ANSWER_SCRIPT} }}; {on_one_line('practice.js')} }}"


@dataclass(frozen=True, repr=False)
class Practice:
    """Nothing is drawn until this is shown."""

    problems: tuple[Problem, ...]

    def __repr__(self) -> str:
        return f"<{len(self.problems)} problem(s). Run this cell for new numbers>"

    def _repr_html_(self) -> str:
        is_for_site = bool(os.environ.get(MODE_VARIABLE))
        sections = [
            _section(f"Problem {number}: {problem.title}", problem, is_for_site)
            for number, problem in enumerate(self.problems, start=1)
        ]
        return f"<style>{STYLE} {_STYLE}</style>{''.join(sections)}<script>{_SCRIPT}</script>"


def practice(*problems: Problem) -> Practice:
    """Show problems that mark themselves, with a button that brings new numbers.

    In Jupyter each run of the cell draws a new supply.

    Examples
    --------
    >>> import statbook as sb
    >>> @sb.problem
    ... def double(rng):
    ...     n = int(rng.integers(1000))
    ...     return sb.Variant(f"Take {n}.", sb.Number("Twice that", 2 * n), solution=f"{n} + {n}.")
    ...
    >>> sb.practice(double)
    <1 problem(s). Run this cell for new numbers>
    """
    if not problems or not all(isinstance(problem, Problem) for problem in problems):
        raise ValueError("practice takes one or more functions that are marked with @sb.problem.")
    return Practice(problems)


def _section(heading: str, problem: Problem, is_for_site: bool) -> str:
    variants = problem.site_variants() if is_for_site else problem.variants(ON_THE_SITE, seed=None)
    pages = {variant.id: _html(variant, problem.name) for variant in variants}
    packed = b64encode(gzip.compress(json.dumps(list(pages.items())).encode(), mtime=0)).decode()
    # Jupyter typesets an output only once, so later variants borrow their formulas from here.
    formulas = set(re.findall(r'<span class="math">(.*?)</span>', "".join(pages.values())))
    store = "".join(
        f'<span data-tex="{tex}"><span class="math">{tex}</span></span>' for tex in sorted(formulas)
    )
    return (
        f'<div class="sb-practice" data-name="{escape(problem.name)}" data-variants="{packed}">'
        f'<p class="sb-title" tabindex="-1">{escape(heading)}</p>'
        f'<div class="sb-variant">{pages[variants[0].id]}</div>'
        '<p class="sb-another"><button type="button" hidden>New numbers</button> '
        '<span role="status"></span></p>'
        f'<div class="sb-spoken sb-formulas" inert>{store}</div></div>'
    )


def _html(variant: Variant, name: str) -> str:
    data = "" if variant.data is None else _data(variant.data, variant.csv, name)
    parts = "".join(part.html() for part in variant.parts)
    solution = f"<details><summary>Worked solution</summary>{variant.solution}</details>"
    html = f"{variant.given}{data}{parts}{solution}"
    # On a phone these scroll sideways, which a keyboard can do only if they take the focus.
    return re.sub("<(pre|table)", r'<\1 tabindex="0"', html)


def _data(data: pd.DataFrame, csv: str, name: str) -> str:
    quoted = csv.replace("\\", "\\\\").replace('"', '\\"')
    code = f'import io\nimport pandas as pd\n\ndata = pd.read_csv(io.StringIO("""{quoted}"""))'
    return (
        f"<details><summary>The data: {len(data)} rows</summary>"
        f'<p><button type="button" data-file="{escape(name)}.csv" data-csv="{escape(csv)}">'
        "Download as CSV</button> or paste this into a cell:</p>"
        f'<pre class="sb-data">{escape(code)}</pre></details>'
    )
