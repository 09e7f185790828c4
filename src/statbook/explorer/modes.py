"""How the build, the tests and Python in the page say what is to be done with figures."""

from collections.abc import Callable

MODE_VARIABLE = "STATBOOK_EXPLORERS"

CHECK = "check"
"""Move every control, to find errors, and then show the widget as usual."""

STORE = "store"
"""Output every frame under `STORED_FIGURE_MIME`, in place of the widget."""

STORED_FIGURE_MIME = "application/vnd.statbook.figure+json"

Host = Callable[[Callable[[], str], Callable[[str], str] | None], object]
"""Gets a function that draws a figure as HTML, and for an explorer one that answers requests."""

host: Host | None = None


def show_with(new_host: Host | None) -> None:
    """Hand every later figure to `new_host`, in place of Jupyter. It need not draw them."""
    global host
    host = new_host
