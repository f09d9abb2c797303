"""Estimating what the user left out: by restricted maximum likelihood (REML), unless that would mislead."""

import math
from dataclasses import replace

import numpy as np

from besov.domains import Discrete
from besov.fields import discrete_search, search
from besov.fields.model import Data
from besov.fields.parameters import Maximum, Parameters, Unknowns
from besov.fields.repeats import find_copies, scatter_of_replicates
from besov.fields.survey import take_survey
from besov.kernels import Kernel
from besov.kernels.base import Elementary
from besov.progress import announce

# Of the values' magnitude: a spread below this is rounding.
_ROUNDING = 1e-15
# Of the kernel's variance: a noise variance below this is only there to keep the equations solvable.
_NO_NOISE = 1e-9
# Of the values' variance: about what a smooth function gives from sites too sparse for rounding to matter.
_SMOOTH_VARIANCE = 10
_ENOUGH_SITES_PER_PARAMETER = 4

_TOO_FEW = (
    "There are too few sites ({}) to estimate from, so the kernel is a guess and the error bars are wide. "
    "Add data, or give the kernel and noise_std."
)
_FEW = (
    "So few sites ({}) leave the kernel uncertain, so the error bars were widened {:.1f} times. "
    "Add data, or give the kernel and noise_std."
)
_CONSTANT = (
    "The values are constant, or follow the trend exactly, so the map is just that. "
    "Its error bars assume that the same holds everywhere."
)
_NO_STRUCTURE = (
    "No spatial structure was found: the values look like independent noise, so the map is nearly flat. "
    "Check the coordinates, or measure at closer sites."
)
_COPIES = (
    "{:,} of the rows repeat another's site and value, so they were not used to estimate the noise. "
    "Remove them unless they are separate measurements."
)


def estimate(data: Data, kernel: Kernel, noise_std: float | None) -> tuple[Parameters, list[str]]:
    """Return the completed parameters, and caveats if the data could not decide them."""
    if not kernel.unknowns and noise_std is not None:
        return Parameters(kernel, noise_std), []
    announce("Estimating the kernel")
    if noise_std is None and (copies := find_copies(data.measurements, data.sites.positions)).any():
        # Taken as replicates, even a few copies would prove that there is no noise.
        parameters, caveats = _estimate(data.where(~copies), kernel, noise_std)
        return parameters, [_COPIES.format(copies.sum()), *caveats]
    return _estimate(data, kernel, noise_std)


def _estimate(data: Data, kernel: Kernel, noise_std: float | None) -> tuple[Parameters, list[str]]:
    survey = take_survey(data.sites, data.residuals)
    unknowns = Unknowns(survey, kernel, noise_std, bool(data.measurements.error_std.any()))
    magnitude = float(np.abs(data.measurements.values).max()) or 1.0
    places, terms = len(np.unique(survey.sample, axis=0)), data.design.shape[1]
    if places < 3 or survey.sites - terms < 2:
        scatter = scatter_of_replicates(data.sites.positions, data.residuals, data.measurements.error_std)
        noise = (magnitude / 5) ** 2 if scatter is None else scatter
        return _assume(unknowns, 4 * magnitude**2, noise), [_TOO_FEW.format(places)]
    if survey.variance <= (16 * _ROUNDING * magnitude) ** 2:
        rounding = (_ROUNDING * magnitude) ** 2
        return _assume(unknowns, rounding, rounding / 2), [_CONSTANT]

    parameters, evidence, noise_alone = _maximise(data, unknowns)
    if not kernel.variance_is_open:
        return parameters, []
    sites_per_parameter = (places - terms) / (len(kernel.unknowns) + (noise_std is None))
    few = sites_per_parameter < _ENOUGH_SITES_PER_PARAMETER
    caveats = []
    if evidence <= math.log(survey.sites):
        caveats.append(_NO_STRUCTURE)
        if noise_std is None:
            # A field too weak to detect may still be there, and the error bars must leave room for it.
            share = 0.5 if few else min(0.5, 4 / survey.sites)
            parameters = _assume(unknowns, share * survey.variance, (1 - share) * noise_alone**2)
    elif isinstance(kernel, Elementary) and _is_shrunk(data, parameters, survey.variance):
        held = replace(unknowns, kernel=replace(kernel, variance=_SMOOTH_VARIANCE * survey.variance))
        parameters = _maximise(data, held).parameters
    if few:
        factor = _student_factor(sites_per_parameter)
        wider = parameters.kernel.scaled(factor**2)
        noise_is_known = noise_std is not None or places < survey.sites
        parameters = Parameters(wider, parameters.noise_std * (1 if noise_is_known else factor))
        caveats.append(_FEW.format(places, factor))
    return parameters, caveats


def _maximise(data: Data, unknowns: Unknowns) -> Maximum:
    return (discrete_search if isinstance(data.domain, Discrete) else search).maximise(data, unknowns)


def _assume(unknowns: Unknowns, variance: float, noise_variance: float) -> Parameters:
    """Fill in the open parameters without the likelihood."""
    guesses = {name: search.origin + search.start for name, search in unknowns.searches.items()}
    noise_std = math.sqrt(noise_variance) if unknowns.noise_std is None else unknowns.noise_std
    return Parameters(unknowns.kernel.filled(guesses, variance), noise_std)


def _is_shrunk(data: Data, parameters: Parameters, values_variance: float) -> bool:
    """Return whether exact, smooth data have driven the kernel's variance far below their own.

    Rounding errors grow with that variance, so the likelihood gains from a small one. The map stays right
    among the sites, but its error bars would be far too narrow in gaps and beyond.
    """
    assert isinstance(parameters.kernel, Elementary)
    variance = float(parameters.kernel.variance or 0)
    noise = parameters.noise_std**2 + data.measurements.error_std.min() ** 2
    return bool(noise < _NO_NOISE * variance and variance < values_variance / 2)


def _student_factor(degrees_of_freedom: float) -> float:
    """Return how much wider a 95% interval of Student's t is than a Gaussian's."""
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(max(degrees_of_freedom, 1.25), 0.975) / ndtri(0.975))
