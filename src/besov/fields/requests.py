"""What `fit` was asked, once that is checked, and what comes of it."""

from typing import NamedTuple

from besov.covariances import Covariance
from besov.domains import Domain
from besov.fields.measurements import Measurements, Noise
from besov.fields.model import Data, Labels
from besov.fields.solution import Answer, Solution
from besov.kernels import Kernel
from besov.solvers import solve


class Request(NamedTuple):
    domain: Domain
    measurements: Measurements
    kernel: Kernel | None
    noise_std: Noise | None
    trend: str | None
    labels: Labels
    solver: str
    tolerance: float | None
    couples_noise: bool = False  # whether the noise is to follow from the sites

    def solved(self, data: Data, covariance: Covariance, noise_std: Noise) -> Solution:
        problem = data.posed(covariance, noise_std, self.tolerance)
        return Solution(data, problem, solve(problem, self.solver))


class Fitted(NamedTuple):
    solution: Answer
    kernel: Kernel
    noise_std: Noise
    unknowns: tuple[str, ...]  # the kernel's parameters that were estimated
    caveats: list[str]
    choices: tuple[str, ...] = ()
