"""Scattered measurements in, a field with honest error bars out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from besov.errors import FitWarning, InputError, SolveError

if TYPE_CHECKING:
    from besov import analysis, design, schauder
    from besov.domains import (
        Box,
        Cyclic,
        Euclidean,
        Graph,
        Hypersphere,
        Jacobi,
        Mesh,
        Operator,
        PointCloud,
        Product,
        Rotations,
        Sphere,
        Torus,
    )
    from besov.fields import Average, Field, Report, fit, load, prior
    from besov.kernels import (
        Besov,
        Bochner,
        Convolved,
        Coregional,
        CurlFree,
        Curves,
        DivergenceFree,
        Features,
        Independent,
        Mapped,
        Matern,
        MixedSobolev,
        Multiscale,
        PoweredExponential,
        Representation,
        Separable,
        Spectral,
    )
    from besov.noise import white_noise
    from besov.recovery import least_squares, network

__version__ = "0.1.0"

__all__ = [
    "Average",
    "Besov",
    "Bochner",
    "Box",
    "Convolved",
    "Coregional",
    "CurlFree",
    "Curves",
    "Cyclic",
    "DivergenceFree",
    "Euclidean",
    "Features",
    "Field",
    "FitWarning",
    "Graph",
    "Hypersphere",
    "Independent",
    "InputError",
    "Jacobi",
    "Mapped",
    "Matern",
    "Mesh",
    "MixedSobolev",
    "Multiscale",
    "Operator",
    "PointCloud",
    "PoweredExponential",
    "Product",
    "Report",
    "Representation",
    "Rotations",
    "Separable",
    "SolveError",
    "Spectral",
    "Sphere",
    "Torus",
    "analysis",
    "design",
    "fit",
    "least_squares",
    "load",
    "network",
    "prior",
    "schauder",
    "white_noise",
]


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `besov --help` needs no numerical library.
    if name in ("analysis", "design", "distributed", "recovery", "schauder", "sklearn"):
        return import_module(f"besov.{name}")
    if name in __all__:
        for layer in ("domains", "kernels", "fields", "noise", "recovery"):
            module = import_module(f"besov.{layer}")
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module 'besov' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
