"""What a chapter calls: `explore` for a figure with controls, `show` for one without."""

import os
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from statbook.explorer import live, modes
from statbook.explorer.cells import close_with_cell, running_cell, shell
from statbook.explorer.controls import Control
from statbook.explorer.explorer import Explorer
from statbook.explorer.guess import Guess
from statbook.explorer.markup import still_html
from statbook.explorer.modes import CHECK, MODE_VARIABLE, STORE, STORED_FIGURE_MIME
from statbook.explorer.stored import StoredFigure, still

_SCREEN_DPI = 100
_PLACEHOLDER = "<Figure: run the notebook to see it>"
_INVITATION = "This is a still. Run the cell to get its controls."


def explore(
    *,
    alt: str = "",
    caption: str = "",
    panels: int = 1,
    size: tuple[float, float] | None = None,
    **controls: Control | Guess,
) -> Callable[[Callable[..., Any]], Explorer]:
    """Show a matplotlib drawing function with controls, in Jupyter, on the site and on slides.

    The function gets the axes, then a value for each control. Any text that it returns is shown
    beneath the picture and announced to screen readers. The function's name then holds an
    `Explorer`, whose `save` writes it as a web page. A plain script shows nothing, but can save.

    Parameters
    ----------
    alt : str
        What the picture looks like, for a reader who cannot see it.
    caption : str
        What it shows.
    panels : int
        With more than one, the function gets a list of axes, side by side.
    size : (width, height), optional
        In inches.
    **controls : Slider, Choice, NewSample, Drag, Draws or Steps
        One for each of the function's other parameters. There may also be one `Guess`.

    Examples
    --------
    >>> import statbook as sb
    >>> @sb.explore(power=sb.Slider([1, 2, 3]), alt="A curve from (0, 0) to (2, 2 to the power)")
    ... def curve(ax, power):
    ...     ax.plot([0, 1, 2], [0, 1, 2**power])
    ...     return f"2 to the power {power} is {2**power}"
    ...
    >>> curve.readout(power=3)
    '2 to the power 3 is 8'
    """

    def decorate(function: Callable[..., Any]) -> Explorer:
        explorer = Explorer(function, controls, alt=alt, caption=caption, panels=panels, size=size)
        if modes.host:
            modes.host(partial(live.explorer_html, explorer), partial(live.answer, explorer))
            return explorer
        _ = explorer.first_frame  # so that a mistake fails here, even in a plain script
        mode = os.environ.get(MODE_VARIABLE)
        if mode == STORE:
            _display_stored(explorer.stored(), repr(explorer))
            return explorer
        if mode == CHECK:
            explorer.try_each_control()
        if shell():
            _display_widget(explorer)
        return explorer

    return decorate


def show(figure: Figure, *, alt: str, caption: str = "") -> None:
    """Show a finished matplotlib figure with its alt text and caption, and close it.

    On the site it then follows the theme, and a row of panels stacks on a phone.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import statbook as sb
    >>> figure, ax = plt.subplots()
    >>> sb.show(figure, alt="Empty axes")
    <Figure: run the notebook to see it>
    """
    plt.close(figure)
    if modes.host:
        modes.host(partial(live.finished_html, figure, alt, caption), None)
        return None
    if os.environ.get(MODE_VARIABLE) == STORE:
        return _display_stored(StoredFigure.of_figure(figure, alt, caption), _PLACEHOLDER)
    if not shell():
        return print(_PLACEHOLDER)
    png, width = still(figure), _width(figure)
    picture = {"image/png": png, "text/plain": _PLACEHOLDER}
    # HTML follows an editor's dark theme, but the tests would compare it as text, pixels and all.
    if running_cell():
        picture["text/html"] = still_html(png, width=width, alt=alt, lines=[caption])
    _display(picture, metadata={"image/png": {"width": width, "alt": alt}})
    if caption and not running_cell():
        literal = re.sub(r"([\\`*_\[\]<>$&#])", r"\\\1", caption)
        _display({"text/markdown": f"*{literal}*"})
    return None


def _display_widget(explorer: Explorer) -> None:
    from statbook.explorer.widget import LiveExplorer  # a build has no use for ipywidgets

    _display(widget := LiveExplorer(explorer), raw=False)
    if running_cell():
        close_with_cell(widget.close)
        # A saved notebook keeps this and not the widget, which hides it for as long as it lives.
        figure, guess = explorer.figure_before_guess(), explorer.guess
        lines = [guess.question] if guess else [explorer.first_frame.readout, explorer.caption]
        html = still_html(
            still(figure),
            width=_width(figure),
            alt=explorer.alt,
            lines=[*lines, _INVITATION],
            classes=f"sb-stand-in {widget.stand_in}",
        )
        _display({"text/html": html})


def _width(figure: Figure) -> int:
    return round(figure.get_figwidth() * _SCREEN_DPI)


def _display_stored(figure: StoredFigure, plain_text: str) -> None:
    _display({STORED_FIGURE_MIME: asdict(figure), "text/plain": plain_text})


def _display(output: object, *, raw: bool = True, **options: Any) -> None:
    from IPython.display import display  # Python in the page does without IPython

    display(output, raw=raw, **options)
