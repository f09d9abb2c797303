"""Projections: how a grid lies on a pair of axes."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from besov.arrays import Floats
from besov.domains import Sphere
from besov.plot.layout import INK, STACKED_BELOW, Scene


class Chart:
    """A flat map: how a grid's cells and the sites are laid out on a pair of axes."""

    projection: str | None = None

    def __init__(self, x: Floats, y: Floats, names: tuple[str, ...]) -> None:
        self.x, self.y, self.names = edges(x, y), edges(y, x), names

    @property
    def shape(self) -> float:
        """Height over width, held within what can be read."""
        return float(np.clip(np.ptp(self.y) / np.ptp(self.x), 0.2, 2.5))

    @property
    def columns(self) -> int:
        """How many labels fit below the map."""
        return 6 if self.shape < STACKED_BELOW else min(5, round(5 / self.shape))

    def place(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return x, y

    def cells(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        return self.x, self.y, values

    def frame(self, axes: Axes) -> None:
        axes.set(xlim=self.x[[0, -1]], ylim=self.y[[0, -1]], xlabel=self.names[0], ylabel=self.names[1])
        axes.locator_params(nbins=5)
        axes.locator_params("x", nbins=self.columns)


class _Region(Chart):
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
        axes.grid(color=INK, alpha=0.25, linewidth=0.4)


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
        axes.grid(color=INK, alpha=0.25, linewidth=0.4)


def choose_chart(scene: Scene, x: Floats, y: Floats) -> Chart:
    names = scene.names
    if not isinstance(scene.domain, Sphere):
        return Chart(x, y, names)
    region = _Region(x, y, names)
    if np.ptp(region.x) < 360 - 1e-6:
        return region
    # A grid whose spacing does not divide 90° stops up to a step short of the pole.
    step = np.diff(region.y).max()
    south, north = region.y[0] < step / 2 - 90 + 1e-6, region.y[-1] > 90 - step / 2 - 1e-6
    if south and north:
        return _Globe(x, y, names)
    return _Cap(x, y, names) if (south or north) and np.ptp(region.y) < 100 else region


def edges(nodes: Floats, across: Floats) -> Floats:
    """Return the edges of the cells round some nodes. A single cell is as wide as those `across` it."""
    if len(nodes) == 1:
        return nodes + np.array([-0.5, 0.5]) * (across[1] - across[0] if len(across) > 1 else 1)
    padded = np.pad(nodes, 1, mode="reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def _degrees(angle: float, sides: str) -> str:
    angle = round((angle + 180) % 360 - 180, 9)
    return f"{abs(angle):.8g}°{'' if angle in (0, -180) else sides[int(angle > 0)]}"
