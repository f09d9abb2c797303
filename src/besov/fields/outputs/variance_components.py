"""The most likely B and diagonal N for independent rows, of which row i has the covariance sizeᵢ·B + N."""

from typing import NamedTuple

import numpy as np

from besov.arrays import Floats
from besov.fields.outputs.mixture import diagonalise

# Of an output's variance, as logarithms: the range of its noise, and of the factor on a starting matrix.
_LEAST_NOISE, _MOST_NOISE, _WIDEST_FACTOR = -30.0, 5.0, 40.0
# Of each variance: what keeps the matrix invertible where the outputs depend on each other exactly.
_RIDGE = 1e-10
# Many outputs get a looser search, since a nat is spread over far more entries.
_NEGLIGIBLE, _FEWEST_STEPS, _STEPS_TIMES_OUTPUTS = 1e-6, 15, 750


class Split(NamedTuple):
    matrix: Floats
    noise: Floats
    cost: float  # the negative log likelihood, up to a constant
    precisions: Floats  # tr(B C⁻¹), for each row and its covariance C
    pulls: Floats  # a square root of B times C⁻¹ times the row
    matrix_slope: Floats
    noise_slope: Floats


def weigh(sizes: Floats, rows: Floats, matrix: Floats, noise: Floats) -> Split:
    """Return the cost of a matrix and a noise, and its slopes."""
    unit = sizes.mean()
    unmixing, signal, own_noise = diagonalise(unit * matrix, np.diag(noise))
    signal /= unit
    variances = np.outer(sizes, signal) + np.where(signal + own_noise > 0, own_noise, 1)
    unmixed, inverses = rows @ unmixing, 1 / variances
    weighted = unmixed * inverses
    cost = (np.log(variances).sum() + np.vdot(unmixed, weighted)) / 2
    by_matrix = np.diag(sizes @ inverses) - (weighted.T * sizes) @ weighted
    by_noise = np.diag(inverses.sum(axis=0)) - weighted.T @ weighted
    return Split(
        matrix,
        noise,
        float(cost - len(rows) * np.linalg.slogdet(unmixing)[1]),
        inverses @ signal,
        weighted * np.sqrt(signal),
        unmixing @ by_matrix @ unmixing.T / 2,
        np.einsum("ij,ij->i", unmixing @ by_noise, unmixing) / 2,
    )


def best_split(
    sizes: Floats,
    rows: Floats,
    matrix: Floats | None,
    any_scale: bool,
    noise: Floats | None,
    near: Split | None,
) -> Split:
    """Return the best of what is None, starting `near` an earlier answer. `any_scale` frees a factor on B."""
    from scipy.optimize import minimize

    variances, count = np.mean(rows**2, axis=0), rows.shape[1]
    start = near.matrix if near else rows.T @ rows / sizes.sum()
    if matrix is None:
        # A singular start would stay singular. Outputs that do not vary stay out.
        root = root_of(start + 1e-3 * np.diag(start.diagonal() + 1e-3 * variances / sizes.mean()) / count)
    else:
        root = root_of(matrix * (np.trace(start) / np.trace(matrix) if any_scale else 1))
    # A noise that has vanished would too, so it starts where it begins to matter.
    faint = np.minimum(0.1 * np.quantile(sizes, 0.1) * start.diagonal(), 0.1 * variances)
    first_noise = (near.noise + faint if near else 3 * faint) / np.where(variances > 0, variances, 1)
    # The vector holds the logarithms of a factor on B and of the noise, and the mix of the root's columns.
    x = np.r_[0, np.log(first_noise.clip(np.exp(_LEAST_NOISE))), np.eye(count).ravel()]
    free = np.r_[any_scale, np.full(count, noise is None), np.full(count**2, matrix is None)]
    low = np.r_[-_WIDEST_FACTOR, np.full(count, _LEAST_NOISE), np.full(count**2, -np.inf)]
    high = np.r_[_WIDEST_FACTOR, np.full(count, _MOST_NOISE), np.full(count**2, np.inf)]

    def evaluate(moved: Floats) -> tuple[Split, Floats]:
        x[free] = moved
        scale, mixed = np.exp(x[0]), root @ x[1 + count :].reshape(count, count)
        trial = scale * mixed @ mixed.T
        trial += _RIDGE * np.diag(trial.diagonal()) * (matrix is None)
        split = weigh(sizes, rows, trial, variances * np.exp(x[1 : 1 + count]) if noise is None else noise)
        by_mix = 2 * scale * root.T @ split.matrix_slope @ mixed
        slopes = np.r_[np.vdot(split.matrix_slope, trial), split.noise_slope * split.noise, by_mix.ravel()]
        return split, slopes[free]

    first, _ = evaluate(x[free])
    if not free.any():
        return first

    def objective(moved: Floats) -> tuple[float, Floats]:
        split, slopes = evaluate(moved)
        return (split.cost - first.cost) / len(rows), slopes / len(rows)

    steps = max(_STEPS_TIMES_OUTPUTS // count, _FEWEST_STEPS)
    options = {"ftol": _NEGLIGIBLE * count**3 / len(rows), "gtol": 1e-7, "maxiter": steps}
    bounds = np.column_stack([low, high])[free]
    best = minimize(
        objective, x[free].clip(*bounds.T), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return evaluate(best.x)[0]


def root_of(matrix: Floats) -> Floats:
    """Return R with R Rᵀ = matrix, as precise in a small output as in a large one."""
    stds = np.sqrt(matrix.diagonal())
    sizes, vectors = np.linalg.eigh(matrix / np.outer(*[np.where(stds > 0, stds, 1)] * 2))
    return stds[:, None] * vectors * np.sqrt(sizes.clip(0))
