"""One colour for each role, the same in every figure, and the matplotlib style."""

from pathlib import Path

import font_source_sans_pro
import matplotlib.style
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler

TRUTH = "#008a66"
"""Green: what is true in a simulated world."""
ESTIMATE = "#1f6fc4"
"""Blue: what was worked out from data."""
MISS = "#d9541e"
"""Orange: errors, misses and rejections."""
RIVAL = "#7a2a6e"
"""Purple: a second method, for comparison with the blue one."""
DATA = "#6b7280"
"""Grey: observations."""
GUIDE = "#c3c8d0"
"""Pale grey: reference lines and background."""
INK = "#1f2530"
"""Text, and totals."""


def use_style() -> None:
    """Draw every later matplotlib figure in the book's style.

    Examples
    --------
    >>> import matplotlib
    >>> import statbook as sb
    >>> with matplotlib.rc_context():
    ...     sb.use_style()
    ...     matplotlib.rcParams["axes.spines.top"]
    ...
    False
    """
    known = {font.fname for font in fontManager.ttflist}
    for face in ("", "It", "Bold", "BoldIt"):
        if (path := font_source_sans_pro.font_files_ttf[f"SourceSansPro{face}"]) not in known:
            fontManager.addfont(path)
    colours = {
        "axes.prop_cycle": cycler(color=[ESTIMATE, RIVAL, MISS, DATA, INK]),
        "patch.facecolor": ESTIMATE,
        **dict.fromkeys(
            ["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK
        ),
        **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], DATA),
    }
    matplotlib.style.use([Path(__file__).with_name("book.mplstyle"), colours])
