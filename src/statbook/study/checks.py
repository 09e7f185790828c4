"""Marking the result of an exercise."""

import inspect
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

RIGHT, WRONG, WAITING = "✓", "✗", "○"
"""The marks that begin a verdict."""


def check(
    result: str,
    answer: Any,
    *,
    within: float | None = None,
    wrong: Mapping[Any, str] | None = None,
) -> None:
    """Print whether the reader's result is right. The verdict never gives the answer.

    Parameters
    ----------
    result : str
        The name of the reader's variable, or an expression such as ``"len(medians)"``.
    answer : number, sequence of numbers, text or bool
        Text is compared without regard to case.
    within : float, optional
        How far each number may be from the answer. Whole numbers need none.
    wrong : mapping, optional
        From each usual wrong result to a sentence on what went wrong. Write several numbers
        as a tuple.

    Examples
    --------
    >>> import statbook as sb
    >>> se = 79 / 100
    >>> sb.check("se", 7.9, within=0.05, wrong={0.79: "Divide by the square root of n."})
    ✗ se is 0.79, which is not right. Divide by the square root of n.
    >>> se = 79 / 100**0.5
    >>> sb.check("se", 7.9, within=0.05)
    ✓ se is right.
    """
    caller: Any = inspect.currentframe()
    names = {**caller.f_back.f_globals, **caller.f_back.f_locals}
    print(Check(result, answer, within, wrong or {}).verdict_in(names))


@dataclass(frozen=True)
class Check:
    """What `check` was asked to do."""

    result: str
    answer: Any
    within: float | None
    wrong: Mapping[Any, str]

    def __post_init__(self) -> None:
        if not isinstance(self.result, str):
            raise ValueError('Name the result in quotes, as in check("slope", 2.5, within=0.01).')
        if self.within is not None and not 0 < self.within < math.inf:
            raise ValueError(f"within must be positive and finite, not {self.within}.")
        if not isinstance(self.answer, str):
            numbers = _numbers(self.answer)
            if numbers is None or not np.isfinite(numbers).all():
                raise ValueError("answer must be text, True or False, or finite numbers.")
            if self.within is None and (numbers % 1).any():
                raise ValueError("The answer is not a whole number, so say how close: within=.")
        for mistake in self.wrong:
            if self._matches(mistake, self.answer):
                raise ValueError(f"The wrong result {mistake!r} would be marked right.")

    def verdict_in(self, names: dict[str, Any]) -> str:
        """The verdict on the variables in `names`."""
        code = compile(self.result, "<check>", "eval")
        for name in re.findall(r"(?<![\w.'\"])\w+", self.result):
            if name in code.co_names and name in names and _is_blank(names[name]):
                return f"{WAITING} {name} is not filled in yet."
        try:
            value = eval(code, names)
        except NameError as error:
            return f"{WAITING} {error.name} has no value yet. Run the code that gives it one."
        except Exception as error:
            kind = type(error).__name__
            return f"{WRONG} {self.result} could not be worked out. {kind}: {error}"
        return self.verdict_on(value)

    def verdict_on(self, value: Any) -> str:
        if _is_blank(value):
            return f"{WAITING} {self.result} is not filled in yet."
        if self._matches(value, self.answer):
            return f"{RIGHT} {self.result} is right."
        why = next((why for was, why in self.wrong.items() if self._matches(value, was)), "")
        if not why and (fault := self._fault_of_form(value)):
            return f"{WRONG} {self.result} {fault}."
        return f"{WRONG} {self.result} is {_shown(value)}, which is not right. {why}".strip()

    def _matches(self, value: Any, target: Any) -> bool:
        if isinstance(target, str):
            return isinstance(value, str) and value.strip().casefold() == target.casefold()
        got, wanted = _numbers(value), _numbers(target)
        if got is None or wanted is None or got.shape != wanted.shape:
            return False
        if _is_truth(value) != _is_truth(target):
            return False
        return bool(np.isclose(got, wanted, rtol=1e-12, atol=self.within or 1e-9).all())

    def _fault_of_form(self, value: Any) -> str:
        """What makes `value` the wrong kind of thing, if anything does."""
        if (form := _form(value)) != _form(self.answer):
            return f"should be {_form(self.answer)}, but it is {form}"
        if (numbers := _numbers(value)) is not None and np.isnan(numbers).any():
            return "holds nan, which means not a number. Look for missing values, or for 0/0"
        return ""


def _is_blank(value: Any) -> bool:
    parts = value if isinstance(value, list | tuple) else [value]
    return any(part is ... or part is None for part in parts)


def _is_truth(value: Any) -> bool:
    return np.asarray(value).dtype == bool


def _numbers(value: Any) -> np.ndarray | None:
    """Numbers in any container, so that a column or a list of one passes for what it holds."""
    try:
        array = np.asarray(value)
        is_text = any(isinstance(part, str | bytes) for part in array.flat[:1])
        return None if is_text or array.dtype.kind == "c" else array.astype(float).squeeze()
    except (TypeError, ValueError, OverflowError):
        return None


def _form(value: Any) -> str:
    if isinstance(value, str):
        return "text"
    if (numbers := _numbers(value)) is None:
        if inspect.isroutine(value):
            return "a function that has not been called"
        return f"of the type {type(value).__name__}"
    if numbers.ndim == 0:
        return "True or False" if _is_truth(value) else "one number"
    size = " by ".join(f"{length:,}" for length in numbers.shape)
    return f"{size} {'true-or-false values' if _is_truth(value) else 'numbers'}"


def _shown(value: Any) -> str:
    if (numbers := _numbers(value)) is None:
        return repr(str(value))
    kind, pattern = (bool, "{}") if _is_truth(value) else (float, "{:.6g}")
    first = ", ".join(pattern.format(kind(number)) for number in numbers.flat[:4])
    return f"({first}{', …' * (numbers.size > 4)})" if numbers.ndim else first
