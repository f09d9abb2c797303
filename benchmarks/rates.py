"""Measured rates beside those of Griebel, Rieger and Zwicknagl, as a table and a picture."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

import besov as bv

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from geometries import square

CIRCLE, SPHERE = bv.Torus(2 * np.pi), bv.Sphere()
COLOURS = {"circle": "#1f6fb0", "sphere": "#d7301f", "mesh": "#2e8b57"}
PANELS = {
    "Worst error, interpolating": "fill distance h",
    'Worst error, noise_std="coupled"': "fill distance h",
    "Smallest eigenvalue": "separation q",
    "Bernstein ratio": "separation q",
}


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    theory: float

    @property
    def slope(self) -> float:
        return np.polyfit(np.log(self.x), np.log(self.y), 1)[0]


def site_sets() -> dict[str, list[tuple[Any, np.ndarray]]]:
    """Return ever denser sites. The mesh is a square, refined so that they are every third vertex."""
    return {
        "circle": [(CIRCLE, bv.design.quasi_uniform(CIRCLE, count)) for count in (12, 24, 48, 96)],
        "sphere": [(SPHERE, bv.design.quasi_uniform(SPHERE, count)) for count in (100, 200, 400, 800)],
        "mesh": [
            (bv.Mesh(*square(side)), np.flatnonzero((np.indices((side, side)) % 3 == 0).all(axis=0)))
            for side in (10, 16, 25, 40)
        ],
    }


def curves(sets: list[tuple[Any, np.ndarray]], sigma: float) -> Iterator[Curve]:
    """Yield the curve of each panel in turn."""
    kernel, dimension = bv.Besov(sigma=sigma, length=1, variance="spectral"), sets[0][0].dimension
    fills, separations = np.transpose([bv.design.geometry(*sites)[:2] for sites in sets])
    for noise_std in (0, "coupled"):
        options = {"kernel": kernel, "noise_std": noise_std, "trend": None}
        fields = [bv.fit(domain, points, np.zeros(len(points)), **options) for domain, points in sets]
        yield Curve(fills, np.array(list(map(bv.analysis.worst_case_error, fields))), sigma - dimension / 2)
    smallest = [bv.analysis.stability(*sites, kernel).smallest_eigenvalue for sites in sets]
    yield Curve(separations, np.array(smallest), 2 * sigma - dimension)
    yield Curve(
        separations, np.array([bv.analysis.bernstein_ratio(*sites, kernel) for sites in sets]), -sigma
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="docs/images/rates.png")
    picture, figure = parser.parse_args().picture, Figure(figsize=(10, 8), layout="constrained")
    panels = dict(zip(PANELS, figure.subplots(2, 2).flat, strict=True))
    for name, sets in site_sets().items():
        for sigma, marker in ((1.5, "o"), (2, "s")):
            for (title, axes), curve in zip(panels.items(), curves(sets, sigma), strict=True):
                print(f"{name}, σ = {sigma:<4} {title:<34} {curve.slope:5.2f}, in theory {curve.theory:4.1f}")
                label = f"{name}, σ = {sigma}: {curve.slope:.2f}"
                axes.loglog(curve.x, curve.y, marker, color=COLOURS[name], markersize=5, label=label)
                line = curve.y[-1] * (curve.x / curve.x[-1]) ** curve.theory
                axes.loglog(curve.x, line, color=COLOURS[name], linewidth=0.8)
    for title, axes in panels.items():
        axes.set(title=title, xlabel=PANELS[title])
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.legend(frameon=False, fontsize=8, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    figure.savefig(picture, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
