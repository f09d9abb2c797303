"""A picture of a field: its mean and its standard deviation, with the sites."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from besov.archive import PathLike, replacing
from besov.domains import Discrete, Domain
from besov.errors import InputError
from besov.fields import Field
from besov.fields.grids import space_of
from besov.io import SAMPLE, grid_axes
from besov.io.times import date_texts, to_dates
from besov.plot.layout import STYLE, Scene
from besov.plot.maps import draw_maps, draw_paths, draw_profile

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["check_drawable", "draw", "save_picture"]

# A picture of one moment shows the sites within this share of the whole period.
_SAME_MOMENT = 0.01


def check_drawable(domain: Domain) -> None:
    """Refuse a domain that has no picture."""
    if (count := len((space_of(domain) or domain).axes)) > 2:
        raise InputError(f"A picture needs one or two coordinates, and this field has {count}.")


def save_picture(path: PathLike, field: Field, grid: "xr.Dataset") -> None:
    """Write `draw(field, grid)` as a PNG file."""
    with style.context(["default", STYLE]), replacing(path) as scratch:
        draw(field, grid).savefig(scratch, format="png", metadata={"Software": None})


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
    with style.context(STYLE):
        if isinstance(scene.domain, Discrete):
            from besov.plot.nodes import draw_nodes

            return draw_nodes(scene, grid)
        if len(scene.domain.axes) == 2:
            return draw_maps(scene, grid)
        return draw_paths(scene, grid) if SAMPLE in grid else draw_profile(scene, grid)


def _at_one_moment(scene: Scene, grid: "xr.Dataset", dates: bool) -> tuple[Scene, "xr.Dataset"]:
    time = grid_axes(grid)[0]
    grid = grid.isel({time: grid.sizes[time] // 2})
    moment, times = float(grid[time]), scene.points[:, -1]
    near = np.abs(times - moment) <= _SAME_MOMENT * (np.ptp(times) if len(times) else 0)
    when = date_texts(to_dates(np.array([moment])))[0] if dates else f"{scene.names[-1]} = {moment:g}"
    subject = f"{scene.subject or 'the field'} at {when}"
    return Scene(scene.domain, scene.names[:-1], subject, scene.points[near, :-1], scene.values[near]), grid
