"""Estimating what the user left out: by restricted maximum likelihood (REML), unless that would mislead."""

import math
from dataclasses import replace
from typing import NamedTuple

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
ENOUGH_SITES_PER_PARAMETER = 4
# A field that holds the variance of this many sites goes unnoticed.
_HIDDEN_SITES = 8
# The ν given to a constant field, so that it has a gradient.
_SMOOTH = 2.5

TOO_FEW = (
    "There are too few sites ({}) to estimate from, so the kernel is a guess and the error bars are wide. "
    "Add data, or give the kernel and noise_std."
)
FEW = (
    "So few sites ({}) leave the kernel uncertain, so the error bars were widened {:.1f} times. "
    "Add data, or give the kernel and noise_std."
)
CONSTANT = (
    "The values are constant, or follow the trend exactly, so the map is just that. "
    "Its error bars assume that the same holds everywhere."
)
NO_STRUCTURE = (
    "No spatial structure was found: the values look like independent noise, so the map is nearly flat. "
    "Check the coordinates, or measure at closer sites."
)
COPIES = (
    "{:,} of the rows repeat another's site and value, so they were not used to estimate the noise. "
    "Remove them unless they are separate measurements."
)


class Estimate(NamedTuple):
    parameters: Parameters
    caveats: list[str]
    unknowns: Unknowns | None = None  # what was searched, if the data decided it


def estimate(data: Data, kernel: Kernel, noise_std: float | None) -> tuple[Parameters, list[str]]:
    """Return the completed parameters, and caveats if the data could not decide them."""
    if not kernel.unknowns and noise_std is not None:
        return Parameters(kernel, noise_std), []
    data, caveats = without_copies(data, noise_std)
    found = estimate_from_all(data, kernel, noise_std)
    return found.parameters, caveats + found.caveats


def without_copies(data: Data, noise_std: float | None) -> tuple[Data, list[str]]:
    """Return the rows to estimate from, and a caveat if those are not all."""
    if noise_std is None and (copies := find_copies(data.measurements, data.sites.positions)).any():
        # Taken as replicates, even a few copies would prove that there is no noise.
        return data.where(~copies), [COPIES.format(copies.sum())]
    return data, []


def estimate_from_all(data: Data, kernel: Kernel, noise_std: float | None, rough: bool = False) -> Estimate:
    """With `rough`, settle for a first look at many sites."""
    announce("Estimating the kernel")
    survey = take_survey(data.sites, data.residuals)
    unknowns = Unknowns(survey, kernel, noise_std, bool(data.measurements.error_std.any()))
    magnitude = float(np.abs(data.measurements.values).max()) or 1.0
    places, terms = survey.places, data.design.shape[1]
    if places < 3 or survey.sites - terms < 2:
        scatter = scatter_of_replicates(data.sites.positions, data.residuals, data.measurements.error_std)
        noise = (magnitude / 5) ** 2 if scatter is None else scatter
        return Estimate(_assume(unknowns, 4 * magnitude**2, noise), [TOO_FEW.format(places)])
    if survey.variance <= (16 * _ROUNDING * magnitude) ** 2:
        rounding = (_ROUNDING * magnitude) ** 2
        return Estimate(_assume(unknowns, rounding, rounding / 2, smooth=True), [CONSTANT])

    parameters, evidence, noise_alone = _maximise(data, unknowns, rough)
    if not kernel.variance_is_open:
        return Estimate(parameters, [], unknowns)
    sites_per_parameter = (places - terms) / (len(kernel.unknowns) + (noise_std is None))
    few = sites_per_parameter < ENOUGH_SITES_PER_PARAMETER
    caveats = []
    if evidence <= math.log(survey.sites):
        caveats.append(NO_STRUCTURE)
        if noise_std is None:
            # A field too weak to detect may still be there, and the error bars must leave room for it.
            # The fewer the sites, and the nearer they came to showing one, the stronger it may be.
            share = min(0.5, _HIDDEN_SITES / survey.sites * math.exp(max(evidence, 0) / 2))
            share = 0.5 if few else share
            parameters = _assume(unknowns, share * survey.variance, (1 - share) * noise_alone**2, stretch=0)
    elif isinstance(kernel, Elementary) and is_shrunk(data, parameters, survey.variance):
        held = replace(unknowns, kernel=replace(kernel, variance=_SMOOTH_VARIANCE * survey.variance))
        parameters = _maximise(data, held, rough).parameters
    if few:
        factor = student_factor(sites_per_parameter)
        parameters = widened(parameters, factor, noise_std is None and places == survey.sites)
        caveats.append(FEW.format(places, factor))
    return Estimate(parameters, caveats, None if caveats else unknowns)


def widened(parameters: Parameters, factor: float, noise_too: bool) -> Parameters:
    return Parameters(
        parameters.kernel.scaled(factor**2), parameters.noise_std * (factor if noise_too else 1)
    )


def _maximise(data: Data, unknowns: Unknowns, rough: bool) -> Maximum:
    if isinstance(data.domain, Discrete) and not unknowns.kernel.reads_points:
        return discrete_search.maximise(data, unknowns)
    return search.maximise(data, unknowns, rough)


def _assume(
    unknowns: Unknowns, variance: float, noise_variance: float, stretch: float = 0.5, smooth: bool = False
) -> Parameters:
    """Fill in the open parameters without the likelihood."""
    searches = unknowns.kernel.searches(unknowns.survey, stretch)
    guesses = {name: search.origin + search.start for name, search in searches.items()}
    if smooth:
        guesses |= {name: searches[name].origin + _SMOOTH for name in searches.keys() & {"nu", "sigma"}}
    noise_std = math.sqrt(noise_variance) if unknowns.noise_std is None else unknowns.noise_std
    return Parameters(unknowns.kernel.filled(guesses, variance), noise_std)


def is_shrunk(data: Data, parameters: Parameters, values_variance: float) -> bool:
    """Return whether exact, smooth data have driven the kernel's variance far below their own.

    Rounding errors grow with that variance, so the likelihood gains from a small one. The map stays right
    among the sites, but its error bars would be far too narrow in gaps and beyond.
    """
    variance = float(getattr(parameters.kernel, "variance", 0))
    noise = parameters.noise_std**2 + data.measurements.error_std.min() ** 2
    return bool(noise < _NO_NOISE * variance and variance < values_variance / 2)


def student_factor(degrees_of_freedom: float) -> float:
    """Return how much wider a 95% interval of Student's t is than a Gaussian's."""
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(max(degrees_of_freedom, 1.25), 0.975) / ndtri(0.975))
