"""Points that the reader moves on the picture itself."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from statbook.explorer.controls import Control


class Drag(Control):
    """Handles on the picture. The function gets their data coordinates, in the shape of `start`.

    The function draws the points, and the page puts a ring round each one that can be moved.
    With Python every point moves freely. Without it one point moves, and snaps to `x` and `y`.

    If the function raises a `ValueError`, or its arithmetic breaks down, once a point has been
    moved, the reader is told that this position has no answer, and why.

    Parameters
    ----------
    start : array_like
        A point ``(x, y)``, or a row for each of several. For handles that move along one axis,
        a number or a list of numbers.
    x, y : array_like or float, optional
        For an axis along which handles move, the coordinates that a page stores. No handle
        leaves their range, or the axes. For an axis along which they do not, a single number
        says where they sit, and the default is the middle of the panel.
    stored : int
        Which of several points moves without Python.
    panel : int
        Which panel they are on, counted from 0.
    label : str
        What one handle is called.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> point = sb.Drag((2, 1), x=range(5), y=[0, 1, 2])
    >>> len(point.values), point.value_of("3.5,0.25")
    (15, array([3.5 , 0.25]))
    >>> sb.Drag(0.5, x=np.linspace(0, 1, 21), label="Threshold").value_of("0.35")
    0.35
    """

    kind = "drag"

    def __init__(
        self,
        start: ArrayLike,
        *,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        stored: int = 0,
        panel: int = 0,
        label: str = "Point",
    ) -> None:
        given = {"x": x, "y": y}
        self._held = {axis: float(at) for axis, at in given.items() if np.isscalar(at)}  # type: ignore[arg-type]
        grids = {axis: np.unique(_tidy(at)) for axis, at in given.items() if np.ndim(at)}  # type: ignore[arg-type]
        self._shape, points = np.shape(start), _checked_points(_tidy(start), grids)
        if stored not in range(len(points)):
            raise ValueError(f"stored={stored!r} must count, from 0, one of {len(points)} points.")
        self.panel, self._stored = panel, int(stored)
        self._ranges = {axis: [grid[0], grid[-1]] for axis, grid in grids.items()}
        # The start must be a stored position, so it takes the place of the nearest.
        for grid, at in zip(grids.values(), points[stored], strict=True):
            grid[np.argmin(np.abs(grid - at))] = at
        self._grids = {axis: grid.tolist() for axis, grid in grids.items()}
        places = list(product(*self._grids.values()))
        keys = [_key([*points[:stored], place, *points[stored + 1 :]]) for place in places]
        super().__init__(places, keys, keys.index(_key(points)), label)

    def value_of(self, key: str) -> float | NDArray[np.float64]:
        coordinates = np.array(key.split(","), dtype=float).reshape(self._shape)
        return coordinates if self._shape else float(coordinates)

    def described(self) -> dict[str, Any]:
        """The page works out the other keys from the grids."""
        return super().described() | {
            "keys": [self.keys[self.start]],
            "texts": [],
            "start": 0,
            "on_paper": 0,
            "grids": self._grids,
            "ranges": self._ranges,
            "held": self._held,
            "stored": self._stored,
            "panel": self.panel,
        }


def _checked_points(start: NDArray[Any], grids: dict[str, NDArray[Any]]) -> NDArray[Any]:
    """A row for each handle, and a column for each axis along which it moves."""
    if not grids:
        raise ValueError("A Drag needs the positions to store, such as x=np.linspace(0, 10, 21).")
    point = (2,) if len(grids) == 2 else ()
    if point not in (start.shape, start.shape[1:]) or not start.size:
        wanted = "a point (x, y), or a row for each point" if point else "one or more numbers"
        raise ValueError(
            f"A Drag along {' and '.join(grids)} starts at {wanted}, not at shape {start.shape}."
        )
    points = start.reshape(-1, len(grids))
    for (axis, grid), along in zip(grids.items(), points.T, strict=True):
        if len(grid) < 2 or not np.isfinite(grid).all():
            raise ValueError(f"A Drag's {axis} needs two or more positions, all finite.")
        if not np.all((grid[0] <= along) & (along <= grid[-1])):
            raise ValueError(
                f"A Drag must start within its {axis}, {grid[0]:g} to {grid[-1]:g}, "
                f"but its points run from {along.min():g} to {along.max():g}."
            )
    return points


def _tidy(numbers: ArrayLike) -> NDArray[Any]:
    """Without the dust that np.linspace leaves, which would make links long."""
    array = np.asarray(numbers, dtype=float)
    array = np.where(np.abs(array) < 1e-13, 0, array)
    return np.reshape([float(f"{number:.12g}") for number in array.flat], array.shape)


def _key(points: Any) -> str:
    return ",".join(f"{number:.12g}" for point in points for number in point)
