"""What all pictures share: their style, their panels and their colour scales."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.dates import AutoDateFormatter, AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from besov.archive import PathLike, replacing
from besov.arrays import Floats
from besov.domains import Domain
from besov.io import OUTPUT, SAMPLE

if TYPE_CHECKING:
    import xarray as xr

INK = "#30343a"
STYLE = {
    "axes.edgecolor": INK,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.dpi": 110,
    "font.size": 9,
    # Column names are the user's: "$ per m^2" is not a formula.
    "text.parse_math": False,
}
_FIELD_COLOURS, _STD_COLOURS = "Spectral_r", "YlGnBu"
# Light enough throughout for dark arrows.
_SPEED_COLOURS = LinearSegmentedColormap.from_list("speed", ["#ffffe5", "#fee391", "#fe9929", "#e0524a"])
_MOST_DRAWS_MAPPED, _MOST_OUTPUTS = 4, 6
# Inches round each map. A layout engine would nearly double the time it takes to draw.
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.95, 1.1, 0.5, 0.5
_BAR_GAP, _BAR_WIDTH = 0.15, 0.14
STACKED_BELOW = 0.56
_MOST_SITES_SHOWN = 12_000
MOST_SITES_ON_THE_MEAN = 1000


class Layer(NamedTuple):
    """What one panel shows."""

    title: str
    values: Floats
    limits: tuple[float, float, str]  # as from `colour_range`
    measured: Floats  # at each site, or NaN where only other outputs were
    is_std: bool = False
    arrows: Floats | None = None  # the two components, where `values` is their speed

    @property
    def colours(self) -> str | Colormap:
        if self.arrows is not None:
            return _SPEED_COLOURS
        return _STD_COLOURS if self.is_std else _FIELD_COLOURS


class Scene(NamedTuple):
    """What a picture shows beside the grid."""

    domain: Domain
    names: tuple[str, ...]  # of the coordinates
    subject: str | None
    points: Floats
    values: Floats
    where: str = ""  # what is held fixed
    sampled: bool = False  # whether the sites are only some of those that were fitted
    dates: bool = False  # whether the last coordinate counts days since 1970
    is_flow: bool = False  # whether the two outputs are the components of a vector on the map

    @property
    def of_subject(self) -> str:
        subject = self.subject or "the field" * bool(self.where)
        return f" of {subject}" * bool(subject) + f" at {self.where}" * bool(self.where)

    @property
    def titles(self) -> tuple[str, str]:
        count = len(self.points) - int(np.isnan(self.values).sum())
        sites = f"{count:,} {'sampled ' * self.sampled}site{'s' * (count != 1)}"
        if count > _MOST_SITES_SHOWN:
            sites = f"{_MOST_SITES_SHOWN:,} of the {sites}"
        return f"Mean{self.of_subject}", f"Standard deviation, with {sites}"

    def outputs_of(self, grid: "xr.Dataset") -> list[tuple["Scene", "xr.Dataset"]]:
        """Return the first few outputs, each with its own values and grid."""
        if OUTPUT not in grid.dims:
            return [(self, grid)]
        names, parts = grid[OUTPUT].to_numpy().tolist(), []
        for index, name in enumerate(names[:_MOST_OUTPUTS]):
            subject = name if isinstance(name, str) else f"output {name}"
            subject += f" ({index + 1} of {len(names):,})" * (len(names) > _MOST_OUTPUTS)
            values = self.values.reshape(-1, len(names))[:, index]
            parts.append((self._replace(subject=subject, values=values), grid.isel({OUTPUT: index})))
        return parts

    def layers(self, grid: "xr.Dataset") -> list[Layer]:
        """Return each output's mean and std, or else its first few draws on one colour scale."""
        if self.is_flow:
            return self._flow_layers(grid.transpose(OUTPUT, ...))
        outputs = self.outputs_of(grid)
        draws = _MOST_DRAWS_MAPPED if len(outputs) == 1 else 2
        return [layer for scene, own in outputs for layer in scene._own_layers(own, draws)]

    def _flow_layers(self, grid: "xr.Dataset") -> list[Layer]:
        """Return speeds with arrows, and as the std the length of the vector of the components'."""
        measured, unknown = np.fmax(*self.values.T), np.full(len(self.values), np.nan)
        if SAMPLE in grid:
            draws = grid[SAMPLE].to_numpy()[:, :_MOST_DRAWS_MAPPED]
            speeds = np.hypot(*draws)
            return [
                Layer(
                    f"Realisation {number}, with its speed",
                    speed,
                    colour_range(speeds),
                    unknown,
                    arrows=draws[:, number],
                )
                for number, speed in enumerate(speeds)
            ]
        mean, std = grid["mean"].to_numpy(), np.hypot(*grid["std"].to_numpy())
        speed, title = np.hypot(*mean), self._replace(values=measured).titles[1]
        return [
            Layer(f"Mean{self.of_subject}, with its speed", speed, colour_range(speed), unknown, arrows=mean),
            Layer(title, std, colour_range(std), measured, is_std=True),
        ]

    def _own_layers(self, grid: "xr.Dataset", most_draws: int) -> list[Layer]:
        if SAMPLE not in grid:
            mean, std = grid["mean"].to_numpy(), grid["std"].to_numpy()
            return [
                Layer(self.titles[0], mean, colour_range(mean), self.values),
                Layer(self.titles[1], std, colour_range(std), self.values, is_std=True),
            ]
        draws = grid[SAMPLE].to_numpy()[:most_draws]
        limits = colour_range(draws)
        return [
            Layer(f"Realisation {number}{self.of_subject}", draw, limits, self.values)
            for number, draw in enumerate(draws)
        ]

    @property
    def shown(self) -> Any:
        """The rows to draw. A regular stride could fall in step with the order of the file."""
        return np.random.default_rng(0).permutation(len(self.points))[:_MOST_SITES_SHOWN]


def save_png(path: PathLike, draw: Callable[[], Figure]) -> None:
    """Draw a figure and write it, the same whatever the user's Matplotlib settings."""
    with style.context(["default", STYLE]), replacing(path) as scratch:
        draw().savefig(scratch, format="png", metadata={"Software": None})


def mark_sites(
    axes: Axes, layer: Layer, scale: ScalarMappable, places: Floats, measured: Floats, count: int
) -> None:
    """Mark those of `count` sites that have a value: as dots on a std, and if they are few on a mean."""
    known, area, few = ~np.isnan(measured), dot_area(count), count <= MOST_SITES_ON_THE_MEAN
    x, y = places[known].T
    if layer.is_std:
        axes.scatter(x, y, s=area / 2, color=INK, linewidths=0, alpha=0.8 if few else 0.55, zorder=3)
    elif few:
        axes.scatter(
            x, y, s=area, c=scale.to_rgba(measured[known]), edgecolors=INK, linewidths=0.35, zorder=3
        )


def label_plainly(axis: Axis) -> None:
    """The usual labels of a log axis are formulas, which the style turns off."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def label_dates(axis: Axis) -> None:
    """Label days since 1970, which is how Matplotlib counts too, as dates."""
    locator = AutoDateLocator(maxticks=8)  # type: ignore[no-untyped-call]
    # Up the side, the concise form would put its year over the title.
    formatter = ConciseDateFormatter if isinstance(axis, XAxis) else AutoDateFormatter
    axis.set(major_locator=locator, major_formatter=formatter(locator))


def dot_area(count: int) -> float:
    return float(np.clip(8000 / max(count, 1) ** 1.05, 0.7, 14))


def panels(
    figure: Figure, count: int, shape: float, projection: str | None = None
) -> list[tuple[Axes, Axes]]:
    """Size the figure, and return the axes of each map and of its colour bar. Two wide maps are stacked."""
    stacked = shape < STACKED_BELOW
    width = 7.2 if stacked else min(4.8, 5.5 / shape)
    height = width * shape
    # A title may be wider than a narrow map.
    cell = np.array([_LEFT + max(width + _BAR_GAP + _RIGHT, 4), _BELOW + height + _ABOVE])
    columns = 1 if count == 1 or (stacked and count == 2) else 2
    rows = math.ceil(count / columns)
    size = cell * (columns, rows)
    figure.set_size_inches(*size)

    def add(corner: Floats, *box: float, projection: str | None = None) -> Axes:
        left, bottom, across, up = (np.append(corner, (0, 0)) + box) / np.tile(size, 2)
        return figure.add_axes((left, bottom, across, up), projection=projection)

    return [
        (
            add(corner, _LEFT, _BELOW, width, height, projection=projection),
            add(corner, _LEFT + width + _BAR_GAP, _BELOW + 0.05 * height, _BAR_WIDTH, 0.9 * height),
        )
        for corner in cell
        * np.array([(index % columns, rows - 1 - index // columns) for index in range(count)])
    ]


def colour_range(values: Floats) -> tuple[float, float, str]:
    """Return the limits of a colour scale and the ends that are cut, lest a few spikes flatten it."""
    known = values[np.isfinite(values)]
    least, low, high, most = np.quantile(known if known.size else 0.0, [0, 0.005, 0.995, 1])
    slack = (high - low) / 4
    cut_low, cut_high = bool(0 < slack < low - least), bool(0 < slack < most - high)
    extend = ("neither", "min", "max", "both")[cut_low + 2 * cut_high]
    # Rounding errors in a constant field are not worth a scale of their own.
    if most - least <= 1e-12 * abs(most):
        return most - (abs(most) or 1) / 100, most + (abs(most) or 1) / 100, "neither"
    return low if cut_low else least, high if cut_high else most, extend
