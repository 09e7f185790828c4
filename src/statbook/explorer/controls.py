"""The controls of an explorer.

A control's setting is a short text, its *key*: the same in a link, in a request for a live frame,
and in the list of settings that a page stores.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np


class Control:
    """The stored settings: a value, a text and a key for each, and the position to start at."""

    kind: str
    """Its name in `markup.py` and in `assets/controls.js`."""

    def __init__(self, values: Sequence[Any], texts: Sequence[str], start: int, label: str) -> None:
        if len(values) < 2:
            raise ValueError(f"A {type(self).__name__} needs at least two values.")
        if len(set(texts)) < len(texts):
            raise ValueError(f"Some values of a {type(self).__name__} read alike: {list(texts)}.")
        self.values, self.texts, self.start, self.label = values, texts, start, label
        self.keys = [text.replace("−", "-") for text in texts]
        self.on_paper = start
        """The position that a printed page shows."""

    def value_of(self, key: str) -> Any:
        """What the drawing function gets."""
        return self.values[self.keys.index(key)]

    def described(self) -> dict[str, Any]:
        """Plain data, from which a page makes the control."""
        names = ("kind", "label", "keys", "texts", "start", "on_paper")
        return {name: getattr(self, name) for name in names}


class Slider(Control):
    """A slider over ordered values.

    Parameters
    ----------
    values : iterable
        Every position, in order.
    start : optional
        One of `values`. The first by default.
    label : str, optional
        By default, the name of the function's parameter.
    format : str, optional
        How a value reads, such as ``"{:.0%}"``.
    play : bool
        Add a button that steps through the values.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.Slider([0.8, 0.9, 0.95], start=0.95, format="{:.0%}").texts
    ['80%', '90%', '95%']
    """

    kind = "slider"

    def __init__(
        self,
        values: Iterable[Any],
        *,
        start: Any = None,
        label: str = "",
        format: str | None = None,
        play: bool = False,
    ) -> None:
        listed = [v.item() if isinstance(v, np.generic) else v for v in values]
        texts = [format.format(v) if format else _text_of(v) for v in listed]
        super().__init__(listed, texts, _position_of(start, listed), label)
        self.play = play
        # A number stands for itself, so that a link survives a change of format.
        if all(isinstance(value, int | float) for value in listed):
            numbers = [_text_of(value).replace("−", "-") for value in listed]
            self.keys = numbers if len(set(numbers)) == len(numbers) else self.keys

    def described(self) -> dict[str, Any]:
        return super().described() | {"play": self.play}


class Choice(Control):
    """A row of buttons, one of which is on.

    Parameters
    ----------
    options : iterable or mapping
        The values, or a mapping from each button's text to the value that the function gets.
    start : optional
        The button that is on at first: a value, or a key of the mapping.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.Choice({"z": False, "t": True}, start="t").value_of("t")
    True
    """

    kind = "choice"

    def __init__(self, options: Iterable[Any], *, start: Any = None, label: str = "") -> None:
        keys = list(options)
        values = list(options.values()) if isinstance(options, Mapping) else keys
        super().__init__(values, [_text_of(key) for key in keys], _position_of(start, keys), label)


class NewSample(Control):
    """A button that hands the function a random generator with a new seed.

    Between presses the function gets the same seed every time, so the draws stay put while
    other controls move. Python never runs out of samples; a page without it cycles
    through `stored`.

    Examples
    --------
    >>> import statbook as sb
    >>> button = sb.NewSample(seed=7)
    >>> button.value_of("1").random() == button.value_of("1").random()
    True
    """

    kind = "sample"

    def __init__(self, *, stored: int = 3, seed: int = 0, label: str = "New sample") -> None:
        super().__init__(range(stored), [f"{k + 1} of {stored}" for k in range(stored)], 0, label)
        self.seed, self.keys = seed, [str(k + 1) for k in range(stored)]

    def value_of(self, key: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, int(key) - 1])


class Draws(Control):
    """Buttons that draw 1, 10 or 100 more samples. The function gets how many have been drawn.

    Make all the samples once, outside the function, and show the first so many. Then earlier
    draws stay. A page without Python stores every count to 20, the tens to 100 and then the
    hundreds, and each button says how many it will really add.

    Parameters
    ----------
    most : int
        The largest count. It is also the one that a printed page shows.
    start : int
        The count at first, and after "Start again".
    label : str
        What is being counted.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.Draws(300, start=18).values
    [18, 19, 20, 30, 40, 50, 60, 70, 80, 90, 100, 200, 300]
    """

    kind = "draws"

    def __init__(self, most: int = 1000, *, start: int = 0, label: str = "Samples") -> None:
        if not (all(isinstance(n, int | np.integer) for n in (start, most)) and 0 <= start < most):
            raise ValueError(
                f"Draws needs whole numbers with 0 ≤ start < most, not {start=} and {most=}."
            )
        ladder = {int(start), *range(20), *range(20, 100, 10), *range(100, most, 100), int(most)}
        counts = sorted(count for count in ladder if start <= count <= most)
        super().__init__(counts, [f"{count:,}" for count in counts], 0, label)
        self.keys, self.on_paper = [str(count) for count in counts], len(counts) - 1

    def value_of(self, key: str) -> int:
        return int(key)


class Steps(Control):
    """Back and Next buttons that build a picture up. The function gets the step, counted from 0.

    Marks that keep their colour and their number of points glide from one step to the next, and
    others fade. On a slide the arrow keys step. A printed page shows the last step.

    Parameters
    ----------
    sentences : iterable of str
        One for each step, saying what has changed.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.Steps(["Here are the data.", "This line fits them best."]).values
    [0, 1]
    """

    kind = "steps"

    def __init__(self, sentences: Iterable[str], *, label: str = "Step") -> None:
        texts = list(sentences) if isinstance(sentences, Iterable) else [sentences]
        if isinstance(sentences, str) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"Steps takes a list with a sentence for each step: {sentences!r}.")
        super().__init__(list(range(len(texts))), texts, 0, label)
        self.keys, self.on_paper = [str(step + 1) for step in self.values], len(texts) - 1


def _text_of(value: Any) -> str:
    # Rounding hides the dust that np.arange leaves, such as 2e-16 for zero.
    if isinstance(value, float):
        return f"{value if abs(value) > 1e-13 else 0:g}".replace("-", "−")
    return str(value).replace("-", "−") if isinstance(value, int) else str(value)


def _position_of(start: Any, values: Sequence[Any]) -> int:
    if start is None:
        return 0
    texts = [_text_of(value) for value in values]
    if start in values:
        return values.index(start)
    if _text_of(start) in texts:
        return texts.index(_text_of(start))
    raise ValueError(f"start={start!r} is not among the values: {', '.join(texts)}.")
