"""Pictures of a regular grid."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from besov.io import REALIZATION, SAMPLE, grid_axes
from besov.plot.arrows import draw_arrows
from besov.plot.charts import choose_chart, edges
from besov.plot.layout import INK, MOST_SITES_ON_THE_MEAN, Scene, label_dates, mark_sites, panels

if TYPE_CHECKING:
    import xarray as xr

_MOST_NODES_A_SIDE = 800
_MOST_PATHS = 10


def draw_maps(scene: Scene, grid: "xr.Dataset") -> Figure:
    dims = grid_axes(grid)[-2:]
    grid = grid.isel({dim: _evenly(grid.sizes[dim], _MOST_NODES_A_SIDE) for dim in dims})
    up, across = (grid[dim].to_numpy() for dim in dims)
    chart = choose_chart(scene, across, up)
    figure = Figure()
    shown = scene.shown
    sites = np.column_stack(chart.place(*scene.points[shown].T))
    layers = scene.layers(grid)
    for (axes, bar), layer in zip(
        panels(figure, len(layers), chart.shape, chart.projection), layers, strict=True
    ):
        low, high, extend = layer.limits
        mesh = axes.pcolormesh(*chart.cells(layer.values), cmap=layer.colours, vmin=low, vmax=high, zorder=0)
        mark_sites(axes, layer, mesh, sites, layer.measured[shown], len(shown))
        chart.frame(axes)
        if layer.arrows is not None:
            draw_arrows(axes, chart, scene.domain, across, up, layer.arrows)
        if scene.dates:
            label_dates(axes.yaxis)
            axes.set_ylabel("")
        axes.set_title(layer.title, y=1, pad=8)
        figure.colorbar(mesh, cax=bar, extend=extend)
        bar.yaxis.get_offset_text().set_horizontalalignment("left")
    return figure


def draw_profile(scene: Scene, grid: "xr.Dataset") -> Figure:
    outputs = scene.outputs_of(grid)
    figure = Figure(figsize=(9, 1.6 + 4 * len(outputs) ** 0.8), layout="constrained")
    rows = figure.subplots(2 * len(outputs), sharex=True, height_ratios=(2.4, 1) * len(outputs))
    for output, pair in zip(outputs, rows.reshape(-1, 2), strict=True):
        _profile(*output, *pair)
    rows[0].legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0.2)
    _name_the_line(scene, rows[-1])
    return figure


def _profile(scene: Scene, grid: "xr.Dataset", above: Axes, below: Axes) -> None:
    grid = grid.isel({dim: _evenly(size, 25 * _MOST_NODES_A_SIDE) for dim, size in grid.sizes.items()})
    x, mean, std = (grid[name].to_numpy() for name in (grid["mean"].dims[0], "mean", "std"))
    shown = scene.shown[~np.isnan(scene.values[scene.shown])]
    sites, dots = scene.points[shown, 0], _dots(len(shown))
    above.fill_between(x, mean - 2 * std, mean + 2 * std, color="#c3dcee", linewidth=0, label="± 2 std")
    above.scatter(sites, scene.values[shown], label="measured", **dots)
    above.plot(x, mean, color="#1f6fb0", label="mean")
    below.plot(x, std, color="#1f6fb0")
    below.scatter(sites, np.full(len(sites), 0.04), transform=below.get_xaxis_transform(), **dots)
    below.set(xlim=edges(x, x)[[0, -1]], ylim=(0, None))
    for axes, title in zip((above, below), scene.titles, strict=True):
        axes.set_title(title)
        axes.spines[["top", "right"]].set_visible(False)


def draw_paths(scene: Scene, grid: "xr.Dataset") -> Figure:
    outputs = scene.outputs_of(grid)
    figure = Figure(figsize=(9, 1.2 + 3 * len(outputs)), layout="constrained")
    rows = figure.subplots(len(outputs), sharex=True, squeeze=False)[:, 0]
    for output, axes in zip(outputs, rows, strict=True):
        _paths(*output, axes)
    _name_the_line(scene, rows[-1])
    return figure


def _paths(scene: Scene, grid: "xr.Dataset", axes: Axes) -> None:
    (dim,), count = grid_axes(grid), grid.sizes[REALIZATION]
    grid = grid.isel(
        {dim: _evenly(grid.sizes[dim], 25 * _MOST_NODES_A_SIDE), REALIZATION: slice(_MOST_PATHS)}
    )
    x, shown = grid[dim].to_numpy(), scene.shown
    axes.plot(x, grid[SAMPLE].to_numpy().T, linewidth=0.8)
    axes.scatter(scene.points[shown, 0], scene.values[shown], zorder=3, **_dots(len(shown)))
    axes.set(xlim=edges(x, x)[[0, -1]])
    which = f"{_MOST_PATHS} of " * (count > _MOST_PATHS) + f"{count:,} realisation{'s' * (count > 1)}"
    axes.set_title(which + scene.of_subject)
    axes.spines[["top", "right"]].set_visible(False)


def _name_the_line(scene: Scene, axes: Axes) -> None:
    axes.set_xlabel(scene.names[0])
    if scene.dates:
        label_dates(axes.xaxis)


def _dots(count: int) -> dict[str, Any]:
    few = count <= MOST_SITES_ON_THE_MEAN
    return {"color": INK, "linewidths": 0, "s": 10 if few else 2, "alpha": 0.8 if few else 0.3}


def _evenly(count: int, most: int) -> Any:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
