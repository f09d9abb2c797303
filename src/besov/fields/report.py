"""What a fit found, and every approximation that it made."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from besov.arrays import Indices
from besov.domains import Domain
from besov.fields.notebooks import html_table
from besov.kernels import Kernel

_MOST_SHOWN = 6


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The account of a fit. It prints as a short summary."""

    domain: Domain
    sites: int
    """How many measurements were used."""
    dropped: Indices
    """The input rows left out because they have no value."""
    merged: Indices
    """The input rows that repeat an earlier exact measurement."""
    kernel: Kernel
    noise_std: Any
    """One number, or an array with one for each output."""
    estimated: tuple[str, ...]
    """The parameters that were estimated, not given."""
    correlation_distance: float
    """The distance at which the correlation falls to 5%: inf if it never does, NaN if it is undefined."""
    trend: str | None
    covariates: int
    caveats: tuple[str, ...]
    """What the fit warned about."""
    solver: str
    choices: tuple[str, ...] = ()
    """What a fit without a kernel chose or passed over, and why."""
    tolerance: float | None = None
    """The error that was allowed in the mean, if one was given."""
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
    functions: int | None = None
    """How many eigenfunctions least squares fitted, or how many centres a network has."""
    gamma: float | None = None
    """A network's error is at most this many times that of the best one on its centres."""
    transform: str | None = None
    """The transform of the values. The kernel, the noise and the trend are those of the transformed ones."""

    @property
    def length(self) -> float | tuple[Any, ...] | None:
        """The length in the kernel's formula. `correlation_distance` is easier to picture."""
        return getattr(self.kernel, "length", None)

    def __repr__(self) -> str:
        return "\n".join(f"{name:<12} {text}" for name, text in self.lines())

    def _repr_html_(self) -> str:
        return html_table("Report", self.lines())

    def lines(self) -> list[tuple[str, str]]:
        """Return the summary, as a name and a text for each line."""
        left_out = [
            f"{len(rows):,} {fate}" for fate in ("dropped", "merged") if len(rows := getattr(self, fate))
        ]
        reach = f"falls to 5% at a distance of {self.correlation_distance:.4g}"
        solved = {
            "functions": self.functions,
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
        details += [f"γ {self.gamma:.3g}"] if self.gamma else []
        if not math.isfinite(self.correlation_distance):
            reach = "stays above 5% everywhere" * math.isinf(self.correlation_distance)
        covariates = f" + {self.covariates} covariate{'s' * (self.covariates > 1)}" * bool(self.covariates)
        lines = {
            "sites": ", ".join([f"{self.sites:,} on {self.domain!r}", *left_out]),
            "transform": self.transform,
            "kernel": repr(self.kernel),
            "correlation": reach,
            "noise std": shown_noise(self.noise_std),
            "trend": f"{self.trend or 'none'}{covariates}",
            "estimated": ", ".join(self.estimated) or "nothing",
            "solver": ", ".join([self.solver, *details]),
        }
        shown = [(name, text) for name, text in lines.items() if text]
        return (
            shown
            + [("choice", choice) for choice in self.choices]
            + [("caveat", caveat) for caveat in self.caveats]
        )


def shown_noise(noise_std: Any) -> str:
    """Return the noise in a few characters, however many outputs there are."""
    each = np.atleast_1d(noise_std)
    if len(each) > _MOST_SHOWN:
        return f"{each.min():.4g} to {each.max():.4g}"
    return ", ".join(f"{std:.4g}" for std in each)
