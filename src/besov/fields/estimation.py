"""Estimating what the user left out, by restricted maximum likelihood (REML)."""

import math

import numpy as np

from besov.domains import Discrete
from besov.fields import discrete_search, search
from besov.fields.model import Data
from besov.fields.parameters import Parameters, Unknowns
from besov.fields.survey import take_survey
from besov.kernels import Kernel
from besov.progress import announce

# Of the values' magnitude: a spread below this is rounding.
_ROUNDING = 1e-15


def estimate(data: Data, kernel: Kernel, noise_std: float | None) -> tuple[Parameters, str | None]:
    """Return the completed parameters, and a caveat if the data could not decide them."""
    if not kernel.unknowns and noise_std is not None:
        return Parameters(kernel, noise_std), None
    announce("Estimating the kernel")
    values, design, errors = data.residuals, data.design, data.measurements.error_std**2
    magnitude = float(np.abs(data.measurements.values).max())
    survey = take_survey(data.sites, values)
    unknowns = Unknowns(survey, kernel, noise_std, bool(errors.any()))
    count, variance = survey.sites, survey.variance
    if count - design.shape[1] < 2 or count < 3:
        return _assume(unknowns, 4 * (magnitude or 1.0) ** 2, 0.01), (
            f"There are too few measurements ({count}) to estimate from, so the kernel is a guess and the "
            "error bars are wide. Add data, or give the kernel and noise_std."
        )
    if variance <= (16 * _ROUNDING * magnitude) ** 2:
        return _assume(unknowns, (_ROUNDING * (magnitude or 1.0)) ** 2, 0.5), (
            "The values are constant, or follow the trend exactly, so the map is just that. "
            "Its error bars assume that the same holds everywhere."
        )
    maximise = discrete_search.maximise if isinstance(data.domain, Discrete) else search.maximise
    parameters, evidence, noise_alone = maximise(data, unknowns)
    if evidence > math.log(count) or not kernel.variance_is_open:
        return parameters, None
    if noise_std is None:
        # A field too weak to detect may still be there, and the error bars must leave room for it.
        share = min(0.5, 4 / count)
        parameters = _assume(unknowns, share * variance, (1 - share) * noise_alone**2 / (share * variance))
    return parameters, (
        "No spatial structure was found: the values look like independent noise, so the map is nearly flat. "
        "Check the coordinates, or measure at closer sites."
    )


def _assume(unknowns: Unknowns, variance: float, noise_ratio: float) -> Parameters:
    """Fill in the open parameters without the likelihood."""
    guesses = {name: search.origin + search.start for name, search in unknowns.searches.items()}
    noise_std = math.sqrt(noise_ratio * variance) if unknowns.noise_std is None else unknowns.noise_std
    return Parameters(unknowns.kernel.filled(guesses, variance), noise_std)
