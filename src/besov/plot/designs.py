"""A picture of a design: the worst error before and after its sites."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from besov.archive import PathLike
from besov.arrays import Floats
from besov.domains import Discrete
from besov.plot import draw_scene
from besov.plot.layout import INK, Layer, Scene, dot_area, save_png

_NEW = "#d7301f"


class _DesignScene(Scene):
    """Its values are 0 at the old sites and 1 at the new."""

    def layers(self, grid: xr.Dataset) -> list[Layer]:
        limits, new = (0.0, float(grid["before"].max()) or 1.0, "neither"), self.values == 1
        titles = (
            f"Worst error{self.of_subject}, with {_sites(np.sum(~new))}",
            f"After {_sites(new.sum(), 'new ')}",
        )
        return [
            Layer(title, grid[name].to_numpy(), limits, np.where(marked, 0, np.nan), is_std=True)
            for title, name, marked in zip(titles, ("before", "after"), (~new, new), strict=True)
        ]

    @property
    def shown(self) -> Any:
        return np.union1d(super().shown, np.flatnonzero(self.values))


def save_design(path: PathLike, old: Scene, new: Floats, grid: xr.Dataset) -> None:
    """Write a PNG of a grid's `before`, with the scene's sites, and of its `after`, with the new ones."""
    flags = np.repeat([0.0, 1.0], [len(old.points), len(new)])
    scene = _DesignScene(*old._replace(points=np.vstack([old.points, new]), values=flags))
    is_line = len(scene.domain.axes) == 1 and not isinstance(scene.domain, Discrete)
    save_png(path, lambda: _profile(scene, grid) if is_line else _maps(scene, grid))


def _maps(scene: _DesignScene, grid: xr.Dataset) -> Figure:
    figure = draw_scene(scene, grid)
    # The axes are each map and then its colour bar, and the sites are drawn last.
    dots = figure.axes[2].collections[-1]
    dots.set(
        sizes=[2.5 * dot_area(int(scene.values.sum()))],
        facecolor=_NEW,
        edgecolor="white",
        linewidth=0.5,
        alpha=1,
    )
    return figure


def _profile(scene: _DesignScene, grid: xr.Dataset) -> Figure:
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes, x = figure.subplots(), grid[scene.domain.axes[0]].to_numpy()
    for layer, colour in zip(scene.layers(grid), (INK, _NEW), strict=True):
        sites = scene.points[~np.isnan(layer.measured), 0]
        axes.plot(x, layer.values, color=colour, linewidth=1, label=layer.title)
        axes.scatter(sites, np.zeros(len(sites)), s=14, color=colour, clip_on=False, zorder=3)
    axes.set(xlabel=scene.names[0], ylim=(0, None))
    axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _sites(count: Any, kind: str = "") -> str:
    return f"{count:,} {kind}site{'s' * int(count != 1)}"
