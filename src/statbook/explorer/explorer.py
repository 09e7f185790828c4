"""A drawing function with its controls: any one frame of it, or the whole grid."""

import inspect
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NoReturn

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statbook.core.progress import progress
from statbook.explorer.controls import Control
from statbook.explorer.drag import Drag
from statbook.explorer.frames import Frame
from statbook.explorer.guess import Guess
from statbook.explorer.recorder import answers_in
from statbook.explorer.saving import save_page
from statbook.explorer.stage import Stage
from statbook.explorer.stored import Outline, StoredFigure, compressed, still

MOST_SETTINGS = 1000

Setting = Mapping[str, str]
"""The key of each control, by name."""


class Explorer:
    """What `explore` returns."""

    def __init__(
        self,
        function: Callable[..., Any],
        controls: Mapping[str, Control | Guess],
        *,
        alt: str = "",
        caption: str = "",
        panels: int = 1,
        size: tuple[float, float] | None = None,
    ) -> None:
        _check_options(alt=alt, caption=caption, panels=panels, size=size)
        self.function, self.name = function, function.__name__
        self.alt, self.caption = alt or self.name.replace("_", " "), caption
        self.controls, self.guess = _checked_controls(controls, panels)
        try:
            inspect.signature(function).bind(None, **self.controls)
        except TypeError as error:
            wanted = ", ".join(["ax" if panels == 1 else "axes", *self.controls])
            raise ValueError(f"{self.name}() must take ({wanted}): {error}.") from None
        self._panels = panels
        self._size = size or ((5.8, 3.4) if panels == 1 else (3.7 * panels, 3.3))
        self._drags = [name for name, c in self.controls.items() if isinstance(c, Drag)]
        self._stage = Stage(panels, self._size, has_rulers=bool(self._drags))
        self.start = {name: c.keys[c.start] for name, c in self.controls.items()}

    def __repr__(self) -> str:
        return f"<Explorer {self.name}: run the notebook to see it>"

    @cached_property
    def first_frame(self) -> Frame:
        """It is drawn before any other, since it fixes where the panels sit."""
        return self._stage_frame(self.start)

    def frame(self, setting: Setting) -> Frame:
        """The picture and readout at one setting."""
        size = self.first_frame.size
        if all(setting[name] == self.start[name] for name in self._drags):
            return self._stage_frame(setting)
        # A reader may put points anywhere, so a breakdown is an answer and not a fault.
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                frame = self._stage_frame(setting)
            if not re.search(r"\bnan\b", frame.readout):
                return frame
            reason = "The result is not a number."
        except (ArithmeticError, RuntimeWarning):
            reason = "The arithmetic breaks down."
        except ValueError as error:
            reason = str(error).partition("\n")[0].rstrip(".") + "."
        return Frame(size, (), readout=f"This position has no answer. {reason}")

    def try_each_control(self) -> None:
        """Draw a few frames across each control's range, so that a fault in them is raised."""
        for name, control in self.controls.items():
            for key in {*control.keys[:: len(control.keys) // 8 + 1], control.keys[-1]}:
                self.frame({**self.start, name: key})

    def grid(self) -> list[Frame]:
        """The frame at every stored setting. The last control varies fastest."""
        counts = [len(control.keys) for control in self.controls.values()]
        if prod(counts) > MOST_SETTINGS:
            raise ValueError(
                f"The explorer {self.name} has {' × '.join(map(str, counts))} = {prod(counts):,} "
                f"settings, and a page stores at most {MOST_SETTINGS:,}. Give it fewer values."
            )
        settings = [
            dict(zip(self.controls, keys, strict=True))
            for keys in product(*(control.keys for control in self.controls.values()))
        ]
        frames = [self.frame(setting) for setting in progress(settings, self.name)]
        # So many are the sign of a mistake in the function, which the sentence would hide.
        if len(blank := [frame for frame in frames if not frame.marks]) > len(frames) / 2:
            raise ValueError(f"Most settings of {self.name} draw nothing: {blank[0].readout}")
        return frames

    def outline(self) -> Outline:
        """The controls, the words and the shape of the picture, as plain data."""
        return Outline(
            alt=self.alt,
            caption=self.caption,
            size=self.first_frame.size,
            cuts=self.first_frame.cuts,
            readout=self.first_frame.readout,
            controls=[
                control.described() | {"name": name, "label": control.label or name}
                for name, control in self.controls.items()
            ],
            guess=vars(self.guess) if self.guess else None,
        )

    def stored(self) -> StoredFigure:
        """The outline and every frame, for a page that has no Python."""
        frames = self.grid()
        on_paper = {name: c.keys[c.on_paper] for name, c in self.controls.items()}
        paper, paper_readout = None, self.first_frame.readout
        if self.guess or on_paper != self.start:
            paper, paper_readout = self._on_new_figure(on_paper)
        return StoredFigure(
            **vars(self.outline()),
            frames=compressed(frames),
            still=still(self.figure_before_guess()),
            paper_still=still(paper) if paper else "",
            paper_readout=_typeset(paper_readout),
            longest_readout=max((frame.readout for frame in frames if frame.marks), key=len),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one web page on which the controls work, offline and without Python.

        Every setting is drawn, up to 1,000 of them. That shows its progress if it is slow, and
        an interruption leaves no file.

        Raises
        ------
        FileExistsError
            If `path` holds anything but a page that `save` wrote, unedited.
        OSError
            If `path` cannot be written. Both are raised before anything is drawn.
        """
        save_page(path, self.name, self.stored)

    def figure(self, **values: Any) -> Figure:
        """An ordinary matplotlib figure of one setting. Controls not named are at their start."""
        return self._on_new_figure(self.start, **values)[0]

    def readout(self, **values: Any) -> str:
        """The readout at one setting, for checking what the text says about it."""
        return self._on_new_figure(self.start, **values)[1]

    def figure_before_guess(self) -> Figure:
        """The figure that a reader sees first."""
        figure = self.figure()
        for artist in answers_in(figure) if self.guess else ():
            artist.set_visible(False)
        return figure

    def _stage_frame(self, setting: Setting) -> Frame:
        try:
            return self._stage.frame(lambda axes: _typeset(self._draw(axes, setting)))
        except Exception as error:
            shown = ", ".join(f"{name}={key}" for name, key in setting.items())
            error.add_note(f"In the explorer {self.name}, at {shown}.")
            raise

    def _on_new_figure(self, setting: Setting, /, **values: Any) -> tuple[Figure, str]:
        figure = Figure(self._size, layout="constrained")
        axes = list(figure.subplots(1, self._panels, squeeze=False)[0])
        return figure, self._draw(axes, setting, **values)

    def _draw(self, axes: list[Axes], setting: Setting, /, **changes: Any) -> str:
        values = {name: control.value_of(setting[name]) for name, control in self.controls.items()}
        with _without_pyplot():
            readout = self.function(axes[0] if len(axes) == 1 else axes, **values | changes)
        if not isinstance(readout, str | None):
            raise ValueError(f"Return the readout as text, or nothing, not {readout!r}.")
        return readout or ""


def _typeset(readout: str) -> str:
    """Python writes a negative number with a hyphen, and the axes beside it have a minus sign."""
    return re.sub(r"(?<![^\s(\[=])-(?=\d)", "−", readout)


@contextmanager
def _without_pyplot() -> Iterator[None]:
    """Every pyplot call that draws gets its figure from one of these two functions."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise ValueError(
            "Draw on the axes that you are given: ax.plot(), not plt.plot(), and pass ax=ax to "
            "pandas. An explorer needs no plt.figure() or plt.show()."
        )

    originals = plt.figure, plt.gcf
    plt.figure = plt.gcf = refuse
    try:
        yield
    finally:
        plt.figure, plt.gcf = originals


def _check_options(**options: Any) -> None:
    for name, option in options.items():
        if isinstance(option, Control | Guess):
            raise ValueError(
                f"A control cannot be called {name}, which is an option of explore() itself. "
                f"Give it another name, such as my_{name}, here and in the function."
            )
    panels, size = options["panels"], options["size"]
    if not (isinstance(panels, int) and panels >= 1):
        raise ValueError(f"panels must be a whole number from 1 up, not {panels!r}.")
    is_pair = isinstance(size, tuple | list) and len(size) == 2
    if not (size is None or (is_pair and all(isinstance(inches, Real) for inches in size))):
        raise ValueError(f"size is the figure's (width, height) in inches, not {size!r}.")


def _checked_controls(
    given: Mapping[str, Control | Guess], panels: int
) -> tuple[dict[str, Control], Guess | None]:
    for name, control in given.items():
        if not isinstance(control, Control | Guess):
            raise ValueError(
                f"{name}={control!r} is not a Slider, Choice, NewSample, Drag, Draws, Steps or "
                "Guess. The other options of explore() are alt, caption, panels and size."
            )
        if isinstance(control, Drag) and control.panel not in range(panels):
            raise ValueError(f"{name} is on panel {control.panel}, but the last is {panels - 1}.")
    guesses = [c for c in given.values() if isinstance(c, Guess)]
    if len(guesses) > 1:
        raise ValueError("An explorer takes one Guess at most.")
    controls = {name: c for name, c in given.items() if isinstance(c, Control)}
    return controls, next(iter(guesses), None)
