"""The figure of a validation: a row of panels for each output."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import ndtri

from besov.arrays import Floats
from besov.plot.layout import INK, STYLE, label_plainly

if TYPE_CHECKING:
    from besov.fields.validation import Validation
    from besov.fields.variograms import Variogram

_DATA, _MODEL, _SUSPECT = "#2b6ca3", "#d9822b", "#c22f2f"
_MOST_POINTS, _MOST_OUTPUTS = 4000, 8
# Inches.
_PANEL, _LEFT, _RIGHT, _BELOW, _ABOVE = 2.9, 0.85, 0.2, 0.55, 0.45


def draw_validation(validation: "Validation") -> Figure:
    """Return measured against predicted values, the standard scores' quantiles, and the variograms."""
    variograms = [validation.variograms(output) for output in range(len(validation.outputs))[:_MOST_OUTPUTS]]
    rows, columns = len(variograms), 2 + max(map(len, variograms))
    width, height = columns * (_LEFT + _PANEL) + _RIGHT, rows * (_BELOW + _PANEL + _ABOVE)
    spacing = {
        "left": _LEFT / width,
        "right": 1 - _RIGHT / width,
        "bottom": _BELOW / height,
        "top": 1 - _ABOVE / height,
        "wspace": _LEFT / _PANEL,
        "hspace": (_BELOW + _ABOVE) / _PANEL,
    }
    with style.context(STYLE):
        figure = Figure((width, height))
        for output, panels in enumerate(figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing)):
            name, scores = validation.outputs[output], validation.scores[output]
            values, mean, _, z = validation.of_output(output)
            scored = ~np.isnan(z)
            _draw_predictions(
                panels[0], values[scored], mean[scored], np.abs(z[scored]) > validation.outlier_z
            )
            panels[0].set(title=f"{validation.method}: RMSE {scores.rmse:.3g}")
            panels[0].set(xlabel=f"predicted {name}", ylabel=f"measured {name}")
            _draw_quantiles(panels[1], z[scored], validation.outlier_z)
            panels[1].set(title=f"95% intervals hold {scores.coverage:.1%}")
            for panel, variogram in zip(panels[2:], variograms[output], strict=False):
                _draw_variogram(panel, variogram)
                if columns > 3:
                    panel.set(xlabel=f"distance over {', '.join(variogram.axes)}")
                panel.set(title=f"variogram of {'transformed ' * bool(validation.transform)}{name}")
    return figure


def _draw_predictions(panel: Axes, values: Floats, mean: Floats, suspect: NDArray[np.bool_]) -> None:
    shown = np.random.default_rng(0).permutation(np.flatnonzero(~suspect))[:_MOST_POINTS]
    size, alpha = (14, 0.7) if len(shown) < 500 else (5, 0.35)
    panel.scatter(mean[shown], values[shown], size, _DATA, alpha=alpha, linewidths=0)
    if len(worst := np.flatnonzero(suspect)[:_MOST_POINTS]):
        panel.scatter(mean[worst], values[worst], 14, _SUSPECT, linewidths=0, label="suspicious")
        panel.legend(loc="best")
    ends = [*panel.get_xlim(), *panel.get_ylim()]
    limits = min(ends), max(ends)
    panel.plot(limits, limits, color=INK, linewidth=0.7)
    panel.set(xlim=limits, ylim=limits)
    panel.locator_params(nbins=5)


def _draw_quantiles(panel: Axes, z: Floats, outlier_z: float) -> None:
    z = np.sort(z)
    expected = ndtri((np.arange(len(z)) + 0.5) / len(z))
    # Thinned evenly along the axis, so the tails keep every point.
    shown = np.unique(np.round(expected, 2), return_index=True)[1]
    colours = np.where(np.abs(z[shown]) > outlier_z, _SUSPECT, _DATA)
    panel.scatter(expected[shown], z[shown], 10, colours, linewidths=0)
    panel.axline((0, 0), slope=1, color=INK, linewidth=0.7)
    panel.set(xlabel="quantile of a standard normal", ylabel="z, the error in stds")


def _draw_variogram(panel: Axes, variogram: "Variogram") -> None:
    _, distance, empirical, fitted, pairs = variogram
    panel.plot(distance, fitted, color=_MODEL, label="fitted")
    sizes = 8 + 30 * np.sqrt(pairs / pairs.max(initial=1))
    panel.scatter(distance, empirical, sizes, _DATA, linewidths=0, label="empirical", zorder=3)
    if len(distance) and distance.max() > 200 * distance.min():
        panel.set_xscale("log")
        label_plainly(panel.xaxis)
    else:
        panel.set_xlim(left=0)
        panel.locator_params("x", nbins=5)
    panel.set(xlabel="distance", ylabel="semivariance", ylim=(0, None))
    panel.legend(loc="best")
