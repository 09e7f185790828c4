"""Several fits side by side, for a report: as text, HTML, LaTeX or Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from statbook.core.checks import check_option, check_probability
from statbook.core.errors import suggestion
from statbook.effects.contrasts import require_fit
from statbook.effects.term_names import readable_names
from statbook.results.model import Fit, LikelihoodModel
from statbook.results.nesting import require_comparable
from statbook.results.ratio_model import RatioModel

Rows = list[list[str]]

_RATIOS = {"logit": "odds ratios", "cloglog": "hazard ratios", "log": "ratios of means"}
_SUMMARIES = {
    "nobs": "n",
    "n_events": "Events",
    "clusters": "Clusters",
    "sets": "Matched sets",
    "sigma": "Residual SD",
    "shape": "Shape",
    "r2": "R²",
    "adj_r2": "Adjusted R²",
    "aic": "AIC",
}
_BAYESIAN = {"sd": "se", "low": "ci_low", "high": "ci_high"}
_STARS = {"***": 0.001, "**": 0.01, "*": 0.05}
_LATEX = {
    **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
    **{symbol: "{" + symbol + "}" for symbol in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "×": r"$\times$", "²": "$^2$"},
}


@dataclass(frozen=True, repr=False)
class RegressionTable:
    """The result of `regression_table`. Each part is rows of text: a label, then the fits."""

    head: Rows
    estimates: Rows
    summary: Rows
    notes: list[str]

    def to_html(self) -> str:
        """A table for a web page. Copied from a browser, it also pastes into a word processor."""

        def section(tag: str, rows: Rows, cell: str) -> str:
            lines = [
                f'<tr><th style="text-align:left;font-weight:normal">{escape(label)}</th>'
                + "".join(f'<{cell} style="text-align:right">{escape(v)}</{cell}>' for v in values)
                + "</tr>"
                for label, *values in rows
            ]
            return f'<{tag} style="border-bottom:1px solid">{"".join(lines)}</{tag}>'

        parts = [("thead", self.head, "th"), ("tbody", self.estimates, "td")]
        table = "".join(section(*part) for part in [*parts, ("tbody", self.summary, "td")])
        notes = "".join(f"<div>{escape(note)}</div>" for note in self.notes)
        # The classes keep MathJax away from a name such as "cost ($)".
        return (
            '<div class="sb-report tex2jax_ignore mathjax_ignore">'
            f'<table style="border-collapse:collapse">{table}</table>{notes}</div>'
        )

    def to_latex(self) -> str:
        """A `tabular` and its notes, which need no package."""

        def text(cell: str) -> str:
            return "".join(_LATEX.get(symbol, symbol) for symbol in cell)

        lines = [rf"\begin{{tabular}}{{l{'r' * (len(self.head[0]) - 1)}}}", r"\hline"]
        for rows in (self.head, self.estimates, self.summary):
            lines += [*(" & ".join(map(text, row)) + r" \\" for row in rows), r"\hline"]
        notes = " ".join(map(text, self.notes))
        return "\n".join([*lines, r"\end{tabular}", "", rf"{{\footnotesize {notes}\par}}", ""])

    def to_markdown(self) -> str:
        """A pipe table, as GitHub, Jupyter and pandoc read them."""

        def text(cell: str) -> str:
            return re.sub(r"[\\`*_\[\]|$~^#@]", r"\\\g<0>", escape(cell, quote=False))

        first, *rest = ["| " + " | ".join(map(text, row)) + " |" for row in self._rows]
        rule = "|:--|" + "--:|" * (len(self.head[0]) - 1)
        return "\n".join([first, rule, *rest, "", " ".join(map(text, self.notes)), ""])

    @property
    def _rows(self) -> Rows:
        return [*self.head, *self.estimates, *self.summary]

    def __repr__(self) -> str:
        first, *widths = [max(map(len, column)) for column in zip(*self._rows, strict=True)]
        lines = []
        for rows in (self.head, self.estimates, self.summary):
            lines += ["  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]) for r in rows]
            lines.append("-" * (first + sum(widths) + 2 * len(widths)))
        return "\n".join([*map(str.rstrip, lines), *self.notes])

    def _repr_html_(self) -> str:
        return self.to_html()


def regression_table(
    *fits: Fit,
    exponentiate: bool = False,
    intervals: bool | None = None,
    level: float = 0.95,
    p_values: bool = False,
    stars: bool = False,
    titles: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    digits: int = 3,
) -> RegressionTable:
    """Set fits side by side, with a row for each coefficient, and then n and measures of fit.

    The result displays in a notebook, and has `to_html`, `to_latex` and `to_markdown`. Each fit
    brings its own standard errors, intervals and tests.

    Parameters
    ----------
    exponentiate : bool
        Show exp(coef) for each fit in which that is a ratio: one with a log, logit or cloglog
        link, a Cox model, or a fit of ``log(y)``. A note says which columns those are.
    intervals : bool, optional
        Show intervals of this `level` in place of standard errors. By default ratios and Bayesian
        fits do.
    p_values, stars : bool
        Add each p-value; or mark those below 0.05, 0.01 and 0.001.
    titles : list of str, optional
        A heading for each fit. By default they are numbered.
    labels : dict, optional
        Words to show in place of a column's or a coefficient's name.
    digits : int
        Significant digits.

    Examples
    --------
    >>> import statbook as sb
    >>> cats = sb.datasets.load("cats")
    >>> sb.regression_table(sb.ols("heart ~ sex", cats), sb.ols("heart ~ sex + body", cats))
                                  (1)           (2)
    Response                    heart         heart
    Model                Linear model  Linear model
    -----------------------------------------------
    Intercept                    9.20        −0.415
                              (0.325)       (0.727)
    sex: male vs female          2.12       −0.0821
                              (0.396)       (0.304)
    body                                       4.08
                                            (0.295)
    -----------------------------------------------
    n                             144           144
    Residual SD                  2.23          1.46
    R²                          0.168         0.647
    Adjusted R²                 0.162         0.642
    AIC                         643.4         522.0
    -----------------------------------------------
    Standard errors are in parentheses.
    """
    titles = _checked_titles(fits, titles)
    check_probability("level", level)
    check_option("digits", digits, range(1, 16))
    for name, option in {
        "exponentiate": exponentiate,
        "p_values": p_values,
        "stars": stars,
    }.items():
        check_option(name, option, (True, False))
    check_option("intervals", intervals, (None, True, False))
    ratios = [_kind_of_ratio(fit) if exponentiate else "" for fit in fits]
    if exponentiate and not any(ratios):
        raise ValueError(
            "exp(coef) is a ratio only under a log, logit or cloglog link, or for a response such "
            "as log(y), and none of these fits has one. Leave out exponentiate."
        )
    if intervals is None:
        intervals = any(ratios) or any(fit.is_bayesian for fit in fits)

    labels = labels or {}
    _require_known(labels, fits)
    columns = [
        _estimates(fit, labels, _Format(digits, bool(ratio), intervals, level, p_values, stars))
        for fit, ratio in zip(fits, ratios, strict=True)
    ]
    responses = [labels.get(fit.design.response, fit.design.response) for fit in fits]
    kinds = [fit._title.partition(" (")[0] for fit in fits]
    head = [["", *titles], ["Response", *responses], ["Model", *kinds]]
    summary = _side_by_side([_summary(fit, digits) for fit in fits], order=_SUMMARIES.values())
    notes = [
        f"{100 * level:g}% intervals are in brackets."
        if intervals
        else "Standard errors are in parentheses.",
        *_notes(fits, titles, ratios),
        *["* p < 0.05, ** p < 0.01, *** p < 0.001."] * stars,
    ]
    parts = (head, _side_by_side(columns), summary)
    head, body, summary = ([[_one_line(cell) for cell in row] for row in rows] for rows in parts)
    return RegressionTable(head, body, summary, [_one_line(note) for note in notes])


@dataclass(frozen=True)
class _Format:
    digits: int
    as_ratio: bool
    intervals: bool
    level: float
    p_values: bool
    stars: bool

    def cells(self, row: Mapping[str, float]) -> list[str]:
        """One coefficient's lines: the estimate, then whatever is known and wanted of it."""
        names = ("coef", "se", "ci_low", "ci_high", "p_value")
        coef, se, low, high, p = (row.get(name, np.nan) for name in names)
        digits = self.digits
        if self.as_ratio:
            # A ratio near 1 needs more digits, or it and its interval would all read 1.00.
            if 0 < (size := np.fmax(abs(coef), se)) < 0.1:
                digits = min(digits - 1 - int(np.floor(np.log10(size))), 15)
            with np.errstate(over="ignore"):
                coef, low, high = np.exp([coef, low, high])
            se *= coef
        marks = next((marks for marks, limit in _STARS.items() if p < limit), "")
        lines = [_rounded(coef, digits) + marks * self.stars]
        if self.intervals and not np.isnan(low):
            lines.append(f"[{_rounded(low, digits)}, {_rounded(high, digits)}]")
        elif not np.isnan(se):
            lines.append(f"({_rounded(se, self.digits)})")
        if self.p_values and not np.isnan(p):
            lines.append("p < 0.001" if p < 0.001 else f"p = {p:.3f}")
        return lines


def _estimates(fit: Fit, labels: Mapping[str, str], form: _Format) -> dict[str, list[str]]:
    parts = [("", fit), *([("Zero part: ", fit.zero)] if hasattr(fit, "zero") else [])]
    lines = {}
    for prefix, part in parts:
        words = {
            term + end: labels.get(term, text) + end
            for term, text in readable_names(part.design, labels)
            for end in fit.equations
        }
        for term, row in part.term_table(form.level).rename(columns=_BAYESIAN).iterrows():
            name = prefix + labels.get(term, words.get(term, term))
            lines[f"{name} [{term}]" if name in lines else name] = form.cells(row)
    return lines


def _summary(fit: Fit, digits: int) -> dict[str, list[str]]:
    values = fit.model_table().iloc[0]
    lines = {}
    for column, label in _SUMMARIES.items():
        if np.isnan(value := float(values.get(column, np.nan))):
            continue
        if column in ("nobs", "n_events", "clusters", "sets"):
            lines[label] = [f"{value:,.0f}"]
        else:
            decimals = {"aic": 1, "r2": 3, "adj_r2": 3}.get(column)
            text = f"{value:.{decimals}f}" if decimals else _rounded(value, digits)
            lines[label] = [text.replace("-", "−")]
    if fit.family.is_discrete:
        lines.pop("Residual SD", None)
    if (people := fit.frequencies.sum()) != fit.nobs:
        lines["Individuals"] = [f"{people:,.0f}"]
    for grouping, effects in getattr(fit, "random_effects", {}).items():
        lines[f"Groups of {grouping}"] = [f"{len(effects):,}"]
    for kind, attribute in {"SD": "random_sd", "Correlation": "random_correlation"}.items():
        for name, value in getattr(fit, attribute, {}).items():
            effects, _, grouping = name.rpartition("|")
            lines[f"{kind} of {effects} by {grouping}"] = [_rounded(value, digits)]
    return lines


def _notes(fits: Sequence[Fit], titles: Sequence[str], ratios: Sequence[str]) -> Iterator[str]:
    for fit, title, ratio in zip(fits, titles, ratios, strict=True):
        facts = [ratio or "not exponentiated"] if any(ratios) else []
        if details := fit._title.partition(" (")[2]:
            facts.insert(0, details.removesuffix(")").replace("_", " "))
        if (event := getattr(fit, "event", None)) is not None:
            facts.append(f"the event is {event}")
        if hasattr(fit, "original"):
            facts.append(fit.description)  # type: ignore[attr-defined]
        if fit.is_bayesian:
            facts.append("posterior summaries")
        if facts:
            yield f"{title}: {'; '.join(facts)}."
    models = [getattr(fit, "original", fit) for fit in fits]
    scored = [fit for fit in models if isinstance(fit, LikelihoodModel) and np.isfinite(fit.aic)]
    try:
        require_comparable(scored)
    except ValueError as reason:
        yield f"These AICs cannot be compared. {str(reason).partition('. ')[0].rstrip('.')}."


def _side_by_side(columns: Sequence[Mapping[str, list[str]]], order: Iterable[str] = ()) -> Rows:
    """Rows for every name that any column has, with blanks where another lacks it."""
    names = dict.fromkeys(name for column in columns for name in column)
    first = [name for name in order if name in names]
    rows = []
    for name in dict.fromkeys([*first, *names]):
        cells = [column.get(name, []) for column in columns]
        for line in range(max(map(len, cells))):
            rows.append(["" if line else name, *("".join(own[line : line + 1]) for own in cells)])
    return rows


def _kind_of_ratio(fit: Fit) -> str:
    if isinstance(fit, RatioModel):
        return fit.family.name.replace("ratio", "ratios")
    if len(fit.designs) > 1:
        return "ratios of means in the count part, and odds ratios in the zero part"
    link = fit.family.link.name
    if link == "identity" and re.fullmatch(r"(np\.)?log\([^()]*\)", fit.design.response):
        return "ratios of geometric means"
    return "risk ratios" if link == "log" and fit.family.is_proportion else _RATIOS.get(link, "")


def _checked_titles(fits: Sequence[Fit], titles: Sequence[str] | None) -> list[str]:
    if not fits or isinstance(fits[0], list | tuple | dict):
        raise ValueError("Give the fits one by one, or a list of them as regression_table(*fits).")
    for fit in fits:
        require_fit(fit)
        if not fit.terms:
            raise ValueError(f"{fit._title} has no coefficients to list. Draw it: effect_plot().")
    if titles is None:
        return [f"({number})" for number in range(1, len(fits) + 1)]
    if isinstance(titles, str) or len(titles) != len(fits):
        raise ValueError(f"titles must be a list with a heading for each of the {len(fits)} fits.")
    return list(map(str, titles))


def _require_known(labels: Mapping[str, str], fits: Sequence[Fit]) -> None:
    designs = [design for fit in fits for design in fit.designs]
    known = {name for d in designs for name in (d.response, *d.terms, *map(str, d.data.columns))}
    known |= {term for fit in fits for term in fit.terms}
    for name in labels.keys() - known:
        raise ValueError(
            f"labels has {name!r}, which no fit does. {suggestion(name, sorted(known))}"
        )


def _rounded(value: float, digits: int) -> str:
    """Significant digits, with trailing zeros. Only the very large or small get an exponent."""
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:.0f}".replace("-", "−")
    text = f"{value:#.{digits}g}".removesuffix(".")
    return "" if np.isnan(value) else re.sub("^-", "−", text)


def _one_line(text: str) -> str:
    return " ".join(text.split())
