"""A picture of a field: its mean and its standard deviation, with the sites."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from besov.archive import PathLike, replacing
from besov.arrays import Floats
from besov.domains import Domain, Sphere
from besov.errors import InputError
from besov.fields import Field

if TYPE_CHECKING:
    import xarray as xr

_INK = "#30343a"
_STYLE = {
    "axes.edgecolor": _INK,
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
_COLOURS = {"mean": "Spectral_r", "std": "YlGnBu"}
# Inches round each map. A layout engine would nearly double the time it takes to draw.
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.95, 1.1, 0.5, 0.5
_BAR_GAP, _BAR_WIDTH = 0.15, 0.14
_STACKED_BELOW = 0.56
_MOST_NODES_A_SIDE = 800
_MOST_SITES_SHOWN = 12_000
_MOST_SITES_ON_THE_MEAN = 1000


def check_drawable(domain: Domain) -> None:
    """Refuse a domain that has no picture."""
    if domain.dimension > 2:
        raise InputError(f"A picture needs one or two coordinates, and this field has {domain.dimension}.")


def save_picture(path: PathLike, field: Field, grid: "xr.Dataset") -> None:
    """Write `draw(field, grid)` as a PNG file."""
    with style.context(["default", _STYLE]), replacing(path) as scratch:
        draw(field, grid).savefig(scratch, format="png", metadata={"Software": None})


def draw(field: Field, grid: "xr.Dataset") -> Figure:
    """Return a figure of one of the field's grids, with a panel each for the mean and the std."""
    check_drawable(field.domain)
    with style.context(_STYLE):
        return _profile(field, grid) if field.domain.dimension == 1 else _maps(field, grid)


class _Chart:
    """A flat map: how a grid's cells and the sites are laid out on a pair of axes."""

    projection: str | None = None

    def __init__(self, x: Floats, y: Floats, names: tuple[str, ...]) -> None:
        self.x, self.y, self.names = _edges(x, y), _edges(y, x), names

    @property
    def shape(self) -> float:
        """Height over width, held within what can be read."""
        return float(np.clip(np.ptp(self.y) / np.ptp(self.x), 0.2, 2.5))

    @property
    def columns(self) -> int:
        """How many labels fit below the map."""
        return 6 if self.shape < _STACKED_BELOW else min(5, round(5 / self.shape))

    def place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return x, y

    def cells(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        return self.x, self.y, values

    def frame(self, axes: Axes) -> None:
        axes.set(xlim=self.x[[0, -1]], ylim=self.y[[0, -1]], xlabel=self.names[0], ylabel=self.names[1])
        axes.locator_params(nbins=5)
        axes.locator_params("x", nbins=self.columns)


class _Region(_Chart):
    """Longitude against latitude, true to scale in the middle."""

    def __init__(self, x: Floats, y: Floats, names: tuple[str, ...]) -> None:
        super().__init__(x, y, names)
        self.y = self.y.clip(-90, 90)

    @property
    def shape(self) -> float:
        width = np.ptp(self.x) * math.cos(math.radians(self.y.mean()))
        return float(np.clip(np.ptp(self.y) / width, 0.2, 2.5))

    def place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self.x[0] + (x - self.x[0]) % 360, y

    def frame(self, axes: Axes) -> None:
        super().frame(axes)
        axes.set(xlabel="", ylabel="")
        for axis, sides, count in ((axes.xaxis, "WE", self.columns), (axes.yaxis, "SN", 5)):
            axis.set_major_locator(MaxNLocator(count + 1, steps=[1, 2, 3, 5, 6, 10]))
            axis.set_major_formatter(FuncFormatter(lambda angle, _, sides=sides: _degrees(angle, sides)))


class _Globe(_Region):
    """The whole sphere, with equal areas."""

    projection = "mollweide"

    @property
    def shape(self) -> float:
        return 0.5

    def place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return np.radians((x + 180) % 360 - 180), np.radians(y)

    def cells(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        # Cells are drawn with straight sides, so they are cut small enough to follow the outline.
        lon = np.linspace(-180, 180, max(len(self.x), 361))
        lat = np.linspace(-90, 90, max(len(self.y), 181))
        x, y = _Region.place(self, (lon[1:] + lon[:-1]) / 2, (lat[1:] + lat[:-1]) / 2)
        rows, columns = np.searchsorted(self.y[1:-1], y), np.searchsorted(self.x[1:-1], x)
        return np.radians(lon), np.radians(lat), values[np.ix_(rows, columns)]

    def frame(self, axes: Axes) -> None:
        axes.set_xticks(np.radians(np.arange(-120, 121, 60)), [""] * 5)
        parallels = range(-60, 61, 30)
        axes.set_yticks(np.radians(parallels), [_degrees(angle, "SN") for angle in parallels])
        axes.grid(color=_INK, alpha=0.25, linewidth=0.4)


class _Cap(_Region):
    """The view from above a pole."""

    projection = "polar"

    @property
    def shape(self) -> float:
        return 1.0

    @property
    def north(self) -> bool:
        return bool(self.y.mean() > 0)

    def place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return np.radians(x), 90 - y if self.north else 90 + y

    def cells(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        return *self.place(np.append(self.x[:-1], self.x[0] + 360), self.y), values

    def frame(self, axes: Axes) -> None:
        rim = self.place(self.x, self.y)[1].max()
        axes.set(
            theta_offset=math.radians(-90 if self.north else 90), theta_direction=1 if self.north else -1
        )
        axes.set(ylim=(0, rim), rlabel_position=20)
        meridians = range(45, 360, 90)
        axes.set_xticks(np.radians(meridians), [_degrees(angle, "WE") for angle in meridians])
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], prune="both"))
        axes.yaxis.set_major_formatter(lambda away, _: _degrees(90 - away, "SN" if self.north else "NS"))
        axes.grid(color=_INK, alpha=0.25, linewidth=0.4)


def _choose_chart(field: Field, x: Floats, y: Floats) -> _Chart:
    names = field.labels.coordinates or field.domain.axes
    if not isinstance(field.domain, Sphere):
        return _Chart(x, y, names)
    region = _Region(x, y, names)
    if np.ptp(region.x) < 360 - 1e-6:
        return region
    # A grid whose spacing does not divide 90° stops up to a step short of the pole.
    step = np.diff(region.y).max()
    south, north = region.y[0] < step / 2 - 90 + 1e-6, region.y[-1] > 90 - step / 2 - 1e-6
    if south and north:
        return _Globe(x, y, names)
    return _Cap(x, y, names) if (south or north) and np.ptp(region.y) < 100 else region


def _maps(field: Field, grid: "xr.Dataset") -> Figure:
    dims = grid["mean"].dims
    grid = grid.isel({dim: _evenly(grid.sizes[dim], _MOST_NODES_A_SIDE) for dim in dims})
    chart = _choose_chart(field, grid[dims[1]].to_numpy(), grid[dims[0]].to_numpy())
    figure = Figure()
    shown = _shown_sites(field)
    sites, few = chart.place(*field.points[shown].T), len(shown) <= _MOST_SITES_ON_THE_MEAN
    area = float(np.clip(8000 / len(shown) ** 1.05, 0.7, 14))
    for (axes, bar), name, title in zip(_panels(figure, chart), _COLOURS, _titles(field), strict=True):
        values = grid[name].to_numpy()
        low, high, extend = _colour_range(values)
        mesh = axes.pcolormesh(*chart.cells(values), cmap=_COLOURS[name], vmin=low, vmax=high, zorder=0)
        if name == "std":
            axes.scatter(*sites, s=area / 2, color=_INK, linewidths=0, alpha=0.8 if few else 0.55)
        elif few:
            measured = mesh.to_rgba(field.values[shown])
            axes.scatter(*sites, s=area, c=measured, edgecolors=_INK, linewidths=0.35)
        chart.frame(axes)
        axes.set_title(title, y=1, pad=8)
        figure.colorbar(mesh, cax=bar, extend=extend)
        bar.yaxis.get_offset_text().set_horizontalalignment("left")
    return figure


def _panels(figure: Figure, chart: _Chart) -> list[tuple[Axes, Axes]]:
    """Size the figure, and return the axes of two maps and of their colour bars. Wide maps are stacked."""
    stacked = chart.shape < _STACKED_BELOW
    width = 7.2 if stacked else min(4.8, 5.5 / chart.shape)
    height = width * chart.shape
    # A title may be wider than a narrow map.
    cell = np.array([_LEFT + max(width + _BAR_GAP + _RIGHT, 4), _BELOW + height + _ABOVE])
    size = cell * ((1, 2) if stacked else (2, 1))
    figure.set_size_inches(*size)

    def add(corner: Floats, *box: float, projection: str | None = None) -> Axes:
        left, bottom, across, up = (np.append(corner, (0, 0)) + box) / np.tile(size, 2)
        return figure.add_axes((left, bottom, across, up), projection=projection)

    return [
        (
            add(corner, _LEFT, _BELOW, width, height, projection=chart.projection),
            add(corner, _LEFT + width + _BAR_GAP, _BELOW + 0.05 * height, _BAR_WIDTH, 0.9 * height),
        )
        for corner in cell * np.array([(0, 1), (0, 0)] if stacked else [(0, 0), (1, 0)])
    ]


def _profile(field: Field, grid: "xr.Dataset") -> Figure:
    grid = grid.isel({dim: _evenly(size, 25 * _MOST_NODES_A_SIDE) for dim, size in grid.sizes.items()})
    x, mean, std = (grid[name].to_numpy() for name in (grid["mean"].dims[0], "mean", "std"))
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(2.4, 1))
    shown = _shown_sites(field)
    sites, few = field.points[shown, 0], len(shown) <= _MOST_SITES_ON_THE_MEAN
    dots: dict[str, Any] = {
        "color": _INK,
        "linewidths": 0,
        "s": 10 if few else 2,
        "alpha": 0.8 if few else 0.3,
    }
    above.fill_between(x, mean - 2 * std, mean + 2 * std, color="#c3dcee", linewidth=0, label="± 2 std")
    above.scatter(sites, field.values[shown], label="measured", **dots)
    above.plot(x, mean, color="#1f6fb0", label="mean")
    above.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0.2)
    below.plot(x, std, color="#1f6fb0")
    below.scatter(sites, np.full(len(sites), 0.04), transform=below.get_xaxis_transform(), **dots)
    below.set(
        xlim=_edges(x, x)[[0, -1]], ylim=(0, None), xlabel=(field.labels.coordinates or field.domain.axes)[0]
    )
    for axes, title in zip((above, below), _titles(field), strict=True):
        axes.set_title(title)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _titles(field: Field) -> tuple[str, str]:
    count = len(field.points)
    sites = f"{count:,} site{'s' * (count != 1)}"
    if count > _MOST_SITES_SHOWN:
        sites = f"{_MOST_SITES_SHOWN:,} of the {sites}"
    return (
        f"Mean of {field.labels.value}" if field.labels.value else "Mean",
        f"Standard deviation, with {sites}",
    )


def _shown_sites(field: Field) -> Any:
    """Return the rows to draw. A regular stride could fall in step with the order of the file."""
    return np.random.default_rng(0).permutation(len(field.points))[:_MOST_SITES_SHOWN]


def _evenly(count: int, most: int) -> Any:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _edges(nodes: Floats, across: Floats) -> Floats:
    """Return the edges of the cells round some nodes. A single cell is as wide as those `across` it."""
    if len(nodes) == 1:
        return nodes + np.array([-0.5, 0.5]) * (across[1] - across[0] if len(across) > 1 else 1)
    padded = np.pad(nodes, 1, mode="reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def _colour_range(values: Floats) -> tuple[float, float, str]:
    """Return the limits of a colour scale and the ends that are cut, lest a few spikes flatten it."""
    least, low, high, most = np.quantile(values, [0, 0.005, 0.995, 1])
    slack = (high - low) / 4
    cut_low, cut_high = bool(0 < slack < low - least), bool(0 < slack < most - high)
    extend = ("neither", "min", "max", "both")[cut_low + 2 * cut_high]
    # Rounding errors in a constant field are not worth a scale of their own.
    if most - least <= 1e-12 * abs(most):
        return most - (abs(most) or 1) / 100, most + (abs(most) or 1) / 100, "neither"
    return low if cut_low else least, high if cut_high else most, extend


def _degrees(angle: float, sides: str) -> str:
    angle = round((angle + 180) % 360 - 180, 9)
    return f"{abs(angle):.8g}°{'' if angle in (0, -180) else sides[int(angle > 0)]}"
