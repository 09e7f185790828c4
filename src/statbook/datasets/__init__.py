"""Real data sets. Each is a CSV file in `files/`, beside a TOML file that describes it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from statbook.core.errors import suggestion
from statbook.core.report import Report, Reported

_FILES = Path(__file__).parent / "files"


@dataclass(frozen=True, repr=False)
class Description(Reported):
    """What a data set is, where it came from, and the terms on which it is shared."""

    title: str
    about: str
    source: str
    obtained_from: str
    licence: str
    columns: Mapping[str, str]
    levels: Mapping[str, list[str]] = field(default_factory=dict)

    def _report(self) -> Report:
        columns = [f"{name}: {meaning}" for name, meaning in self.columns.items()]
        credit = f"Obtained from {self.obtained_from}. Licence: {self.licence}."
        return Report(self.title, notes=[self.about, *columns, f"Source: {self.source}", credit])


def names() -> list[str]:
    """The name of every data set.

    Examples
    --------
    >>> import statbook as sb
    >>> "cars" in sb.datasets.names()
    True
    """
    return sorted(path.stem for path in _FILES.glob("*.toml"))


def describe(name: str) -> Description:
    """A data set's story, columns with their units, source and licence.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.datasets.describe("cars").columns["dist"]
    'stopping distance, in feet'
    """
    if name not in names():
        raise ValueError(f"There is no data set {name!r}. {suggestion(name, names())}")
    return Description(**tomllib.loads((_FILES / f"{name}.toml").read_text(encoding="utf-8")))


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a data set. Factors with a natural order of levels are categorical.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.datasets.load("cars").shape
    (50, 2)
    """
    factors = {key: pd.CategoricalDtype(order) for key, order in describe(name).levels.items()}
    return pd.read_csv(_FILES / f"{name}.csv", dtype=factors, keep_default_na=False, na_values=[""])
