"""Learning where the field is rough and where it is quiet, from how well each site was predicted."""

import math

import numpy as np

from besov.covariances.local_scale import LocalScale
from besov.fields.defaults.bench import Bench
from besov.fields.defaults.contest import NO_EVIDENCE, judge, noise_of
from besov.fields.defaults.models import Model
from besov.fields.scores import gaussian_crps
from besov.kernels.adapted import Adapted

_JUDGES = 4000
_STANDARD_ERRORS = 2.0


def learn_roughness(bench: Bench, model: Model) -> tuple[Adapted | None, str]:
    """Return the kernel with a local scale if that makes the error bars better, and the reason."""
    data, covariance = model.data, model.covariance
    likelihood, rows = bench.in_sequence(data)
    innovations = likelihood.innovations(covariance, noise_of(model))
    if innovations is None or not innovations.errors.any():
        return None, NO_EVIDENCE
    # Unlike errors with one site left out, innovations are independent if the model is right.
    # So neighbours are alike in size only where it is not.
    sizes = np.abs(innovations.errors / innovations.stds)
    unit = math.sqrt(np.mean(sizes**2))
    positions, step = data.sites.positions[rows], -(-len(rows) // _JUDGES)
    scale = LocalScale(covariance, positions, sizes, 1.0)
    scale = scale.reaching_half_of_its_neighbors(model.unknowns.survey.sample)
    judges, stds = sizes[::step], scale.held_out_singly(step)
    factor = math.sqrt(np.mean((judges / stds) ** 2) / np.mean(judges**2)) * unit
    before = gaussian_crps(judges, np.full(len(judges), unit))
    changes = (gaussian_crps(judges, factor * stds) - before) / before.mean()
    wins, reason = judge(changes, _STANDARD_ERRORS)
    points, roughness = data.measurements.points[rows], sizes * factor / unit
    return Adapted(model.parameters.kernel, None, points, roughness, scale.reach) if wins else None, reason
