"""Arrows on a map of a vector field."""

import numpy as np
from matplotlib.axes import Axes

from besov.arrays import Floats
from besov.domains import Domain, Sphere
from besov.plot.charts import Chart
from besov.plot.layout import INK

_INCHES_APART = 0.23
# Of the grid's extent: a step that shows which way an arrow points once it is projected.
_STEP = 1e-7


def draw_arrows(axes: Axes, chart: Chart, domain: Domain, x: Floats, y: Floats, vectors: Floats) -> None:
    """Draw some of a grid's (2, len(y), len(x)) vectors, evenly spaced on the page in any projection."""

    def in_inches(points: Floats) -> Floats:
        return axes.transData.transform(np.column_stack(chart.place(*points.T))) / axes.figure.dpi

    axes.apply_aspect()
    points, vectors = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2), vectors.reshape(2, -1).T
    speeds = np.hypot(*vectors.T)
    moving = np.flatnonzero((speeds > 0) & ((np.abs(points[:, 1]) < 89.9) | (not isinstance(domain, Sphere))))
    chosen = moving[_one_per_cell(in_inches(points[moving]) / _INCHES_APART)]
    if not len(chosen):
        return
    points, speeds, steps = points[chosen], speeds[chosen], vectors[chosen] / speeds[chosen, None]
    if isinstance(domain, Sphere):
        steps[:, 0] /= np.cos(np.radians(points[:, 1]))
    steps *= _STEP * max(np.ptp(chart.x), np.ptp(chart.y))
    # A step across the map's seam comes out long, so the shorter of the two ways is taken.
    here = in_inches(points)
    ahead, behind = in_inches(points + steps) - here, here - in_inches(points - steps)
    ways = np.where((np.hypot(*ahead.T) < np.hypot(*behind.T))[:, None], ahead, behind)
    lengths = _INCHES_APART * np.minimum(speeds / np.quantile(speeds, 0.9), 1.3)
    axes.quiver(
        *axes.transAxes.inverted().transform(here * axes.figure.dpi).T,
        *(ways.T * lengths / np.hypot(*ways.T)),
        transform=axes.transAxes, units="inches", scale_units="inches", scale=1, width=0.012,
        pivot="middle", headwidth=4, color=INK, zorder=4,
    )  # fmt: skip


def _one_per_cell(places: Floats) -> np.ndarray:
    """Return the rows nearest to the middles of the unit squares, where they are near them."""
    cells = np.rint(places)
    offsets = np.abs(places - cells).max(axis=1, initial=0)
    order = np.argsort(offsets, kind="stable")
    nearest = order[np.unique(cells[order], axis=0, return_index=True)[1]]
    return nearest[offsets[nearest] <= 4 * np.median(offsets[nearest])] if len(nearest) else nearest
