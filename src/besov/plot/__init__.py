"""A picture of a field: its mean and its standard deviation, with the sites."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from besov.archive import PathLike
from besov.arrays import Floats, as_floats
from besov.domains import Discrete, Domain
from besov.domains.vectors import Vectors
from besov.errors import InputError
from besov.fields import Field
from besov.fields.grids import space_of, without_time
from besov.io import OUTPUT, SAMPLE, grid_axes
from besov.plot.layout import STYLE, Scene, save_png
from besov.plot.maps import draw_maps, draw_paths, draw_profile
from besov.plot.sections import Section, is_near, place_text

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["check_drawable", "draw", "plot", "save_picture"]


def check_drawable(domain: Domain) -> None:
    """Refuse a domain that has no picture."""
    if (count := len(without_time(domain).axes)) > 2:
        raise InputError(f"A picture needs one or two coordinates, and this field has {count}.")


def save_picture(path: PathLike, field: Field, grid: "xr.Dataset") -> None:
    """Write `draw(field, grid)` as a PNG file."""
    save_png(path, lambda: draw(field, grid))


def draw(field: Field, grid: "xr.Dataset") -> Figure:
    """Return a figure of one of the field's grids, with panels for the mean and the std, or for draws.

    Of a grid through time it shows the middle moment.
    """
    check_drawable(field.domain)
    labels = field.labels
    scene = Scene(
        field.domain, labels.coordinates or field.domain.axes, labels.value, field.points, field.values
    )
    if (space := space_of(field.domain)) is not None:
        scene, grid = _at_one_moment(scene._replace(domain=space), grid, labels.dates)
    return draw_scene(_of_field(scene, field), grid)


def plot(
    field: Field,
    spacing: ArrayLike | None,
    bounds: ArrayLike | None,
    at: Mapping[str, Any] | None,
    covariates: ArrayLike | None,
) -> Figure:
    """Return the figure of `Field.plot`, which pyplot and notebooks then show as one of their own."""
    import xarray as xr
    from matplotlib import pyplot

    labels, section = field.labels, Section(field.domain, field.labels, field.points, at or {})
    lines = section.lines(spacing, bounds)
    targets, where = section.targets(lines), [section.caption]
    if covariates is not None:
        row = _one_row(covariates, labels.covariates)
        covariates = np.broadcast_to(row, (len(targets), len(row)))
        names = labels.covariates or [f"covariate {index}" for index in range(len(row))]
        where += [f"{name} = {value:.4g}" for name, value in zip(names, row, strict=False)]
    mean, std = (quantity(targets, covariates=covariates) for quantity in (field.mean, field.std))
    ticks: dict[str, Any] = dict(zip(section.space.axes[::-1], lines[::-1], strict=True))
    if mean.ndim > 1:
        ticks = {OUTPUT: list(labels.outputs or range(mean.shape[1])), **ticks}
    shape = tuple(map(len, ticks.values()))
    maps = {"mean": (tuple(ticks), mean.T.reshape(shape)), "std": (tuple(ticks), std.T.reshape(shape))}
    near, sites = section.nearby()
    scene = Scene(section.space, section.names, labels.value, sites, field.values[near])
    scene = scene._replace(where=", ".join(filter(None, where)), dates=section.shows_dates)
    figure = draw_scene(_of_field(scene, field), xr.Dataset(maps, ticks))
    return pyplot.figure(FigureClass=lambda **_: figure)  # type: ignore[arg-type]


def _of_field(scene: Scene, field: Field) -> Scene:
    is_flow = field.shape == (2,) == (len(scene.names),) and isinstance(
        field.kernel.space(field.domain), Vectors
    )
    return scene._replace(sampled=len(field.points) < field.report.sites, is_flow=is_flow)


def _one_row(covariates: Any, names: tuple[str, ...]) -> Floats:
    """Return the covariates that a picture holds fixed, which may be given by name."""
    if hasattr(covariates, "keys") and names:
        if set(covariates.keys()) != set(names):
            raise InputError(f"covariates must give one number for each of {', '.join(names)}.")
        covariates = [covariates[name] for name in names]
    return as_floats(covariates, "covariates").ravel()


def draw_scene(scene: Scene, grid: "xr.Dataset") -> Figure:
    """Return the kind of picture that suits the scene's domain."""
    with style.context(STYLE):
        if isinstance(scene.domain, Discrete):
            from besov.plot.nodes import draw_nodes

            return draw_nodes(scene, grid)
        if len(scene.domain.axes) == 2:
            return draw_maps(scene, grid)
        return draw_paths(scene, grid) if SAMPLE in grid else draw_profile(scene, grid)


def _at_one_moment(scene: Scene, grid: "xr.Dataset", dates: bool) -> tuple[Scene, "xr.Dataset"]:
    time = grid_axes(grid)[-len(scene.names)]
    grid = grid.isel({time: grid.sizes[time] // 2})
    moment = float(grid[time])
    near, when = is_near(scene.points[:, -1], moment), place_text(scene.names[-1], moment, dates)
    names, points = scene.names[:-1], scene.points[near, :-1]
    return Scene(scene.domain, names, scene.subject, points, scene.values[near], when), grid
