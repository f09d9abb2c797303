"""How a field's variance is shared among scales."""

import math

import numpy as np
from matplotlib import pyplot, style
from matplotlib.figure import Figure

from besov.arrays import Floats
from besov.errors import InputError
from besov.fields import Field
from besov.fields.survey import take_survey
from besov.plot.layout import INK, STYLE, label_plainly

_BARS = "#3288bd"


def variance_by_scale(field: Field) -> tuple[Floats, Floats]:
    """Return distances that double across those among the sites, and the variance between each and the next.

    That is the rise of the kernel's semivariogram, along the first axis if the axes differ.
    """
    if field.shape or field.kernel.reads_points or len(field.points) < 2:
        raise InputError(
            "Variance by scale needs a field of one output, fitted to some sites with a stationary kernel."
        )
    data = field.solution.latents[0].data
    spacing, extent = take_survey(data.sites, data.residuals).spans
    longest = min(extent, field.domain.reach / 2)
    distances = longest / 2.0 ** np.arange(max(math.ceil(math.log2(longest / spacing)), 2) + 1, -1, -1)
    return distances, np.diff([field.solution.prior.variation(distance) for distance in distances])


def plot_scales(field: Field) -> Figure:
    """Draw `variance_by_scale` beside the noise's variance, and return the Matplotlib figure."""
    distances, variances = variance_by_scale(field)
    with style.context(STYLE):
        figure, axes = pyplot.subplots(figsize=(6, 3.4), layout="constrained")
        axes.bar(distances[:-1], variances, np.diff(distances), align="edge", color=_BARS, edgecolor="white")
        axes.set(xscale="log", xlabel="distance", ylabel="variance per doubling of the distance")
        axes.set_title("Variance by scale" + f" of {field.labels.value}" * bool(field.labels.value))
        if 0 < 30 * variances.min() < variances.max():
            axes.set_yscale("log")
        label_plainly(axes.xaxis)
        label_plainly(axes.yaxis)
        if field.noise_std**2 > variances.min() / 10:
            axes.axhline(field.noise_std**2, color=INK, linestyle="--", linewidth=1, label="noise")
            axes.legend(frameon=False)
    return figure
