"""`prior`: a field with no data."""

import math

import numpy as np

from besov.domains import Domain
from besov.domains.components import Components
from besov.errors import InputError
from besov.fields.defaults.solution import with_local_scale
from besov.fields.field import Field
from besov.fields.measurements import Measurements
from besov.fields.model import Data, Labels
from besov.fields.outputs.components import ComponentBasis, ComponentData
from besov.fields.report import Report
from besov.fields.solution import Solution
from besov.fields.trends import TrendBasis
from besov.kernels import Kernel
from besov.kernels.base import require_domain
from besov.solvers import Sites
from besov.solvers.prior import PriorPosterior


def prior(domain: Domain, kernel: Kernel) -> Field:
    """Return the Gaussian field of mean zero that a kernel describes, before any measurement.

    Every parameter of the kernel must be given, as in `Matern(nu=1.5, length=0.2, variance=1)`.
    """
    domain = require_domain(domain)
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"kernel must be one such as besov.Matern(nu=1.5, length=1, variance=1), not {kernel!r}."
        )
    covariance = kernel.on(domain)
    space, no_rows, no_terms = covariance.domain, np.empty(0, np.int64), np.empty((0, 0))
    no_values = np.empty((0, space.outputs) if isinstance(space, Components) else 0)
    measurements = Measurements(np.empty((0, len(domain.axes))), no_values, no_values, no_terms, no_rows)
    if isinstance(space, Components):
        basis = ComponentBasis(space, None, np.empty(0), no_terms)
        data: Data = ComponentData.lift(space, measurements, np.ones(space.outputs), basis)
    else:
        sites = Sites(domain, np.empty((0, len(domain.wraps))))
        data = Data(domain, measurements, sites, TrendBasis(domain, None, no_values, no_terms))
    problem = data.posed(covariance, 0.0, None)
    report = Report(
        domain=domain,
        sites=0,
        dropped=no_rows,
        merged=no_rows,
        kernel=kernel,
        noise_std=0.0,
        estimated=(),
        correlation_distance=math.nan if kernel.reads_points else covariance.correlation_distance(),
        trend=None,
        covariates=0,
        caveats=(),
        solver=PriorPosterior.name,
    )
    return Field(
        measurements,
        with_local_scale(Solution(data, problem, PriorPosterior(problem)), kernel),
        report,
        Labels(),
    )
