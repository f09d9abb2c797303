"""What a fit found, and every approximation that it made."""

import math
from dataclasses import dataclass
from typing import Any

from besov.arrays import Indices
from besov.domains import Domain
from besov.kernels import Kernel


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The account of a fit. It prints as a short summary."""

    domain: Domain
    sites: int
    """How many measurements were used."""
    dropped: Indices
    """The input rows left out because their value is missing."""
    merged: Indices
    """The input rows that repeat an earlier exact measurement."""
    kernel: Kernel
    noise_std: float
    estimated: tuple[str, ...]
    """The parameters that were estimated, not given."""
    correlation_distance: float
    """The distance at which the correlation first falls to 5%, or inf if it never does."""
    trend: str | None
    covariates: int
    caveats: tuple[str, ...]
    """What the fit warned about."""
    solver: str
    jitter: float = 0.0
    """The variance added to the noise to keep the equations solvable."""
    error: float | None = None
    """The solver's RMS error in the mean, as a fraction of the posterior std, estimated at trial targets."""
    std_error: float | None = None
    """The RMS relative error of the std, measured at trial targets."""
    residual: float | None = None
    """The RMS residual of the equations, as a fraction of the values' spread."""
    neighbors: int | None = None
    """How many sites, or averages of distant sites, a local prediction draws on."""
    iterations: int | None = None
    """The steps of conjugate gradients."""
    bandwidth: int | None = None
    """The highest degree or wavenumber that goes through the fast transform."""
    truncation: float = 0.0
    """The largest error in the covariance that the solver worked with, as a fraction of the variance."""

    @property
    def length(self) -> float | tuple[Any, ...] | None:
        """The length in the kernel's formula. `correlation_distance` is easier to picture."""
        return getattr(self.kernel, "length", None)

    def __repr__(self) -> str:
        left_out = [
            f"{len(rows):,} {fate}" for fate in ("dropped", "merged") if len(rows := getattr(self, fate))
        ]
        reach = f"falls to 5% at a distance of {self.correlation_distance:.4g}"
        solved = {
            "iterations": self.iterations,
            "bandwidth": self.bandwidth,
            "neighbours": self.neighbors,
            "error/std": self.error,
            "error of std": self.std_error,
            "residual": self.residual,
            "truncation": self.truncation,
            "jitter": self.jitter,
        }
        details = [
            f"{name} {value:{'.1e' if isinstance(value, float) else ','}}"
            for name, value in solved.items()
            if value
        ]
        covariates = f" + {self.covariates} covariate{'s' * (self.covariates > 1)}" * bool(self.covariates)
        lines = {
            "sites": ", ".join([f"{self.sites:,} on {self.domain!r}", *left_out]),
            "kernel": repr(self.kernel),
            "correlation": reach if math.isfinite(self.correlation_distance) else "stays above 5% everywhere",
            "noise std": f"{self.noise_std:.4g}",
            "trend": f"{self.trend or 'none'}{covariates}",
            "estimated": ", ".join(self.estimated) or "nothing",
            "solver": ", ".join([self.solver, *details]),
        }
        return "\n".join(
            f"{name:<12} {text}" for name, text in [*lines.items(), *(("caveat", c) for c in self.caveats)]
        )
