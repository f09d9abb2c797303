"""Designs, recovery, analysis, rough fields and the bridges to other libraries."""

import numpy as np
from scipy.linalg import cholesky

import besov as bv
from features.cases import Case, feature, floor

SECTION = "Tools"


@feature("`white_noise`", small=6, large=11)
def white_noise(level, rng):
    def work():
        return bv.white_noise(bv.Box([(0, 1), (0, 1)]), rng=0).masses(level)

    return Case(f"{2**level:,}² cells", work, floor("As many normals", lambda: rng.normal(size=4**level)))


@feature("`schauder.decompose` and a draw", small=7, large=11)
def schauder(level, rng):
    kernel, nodes = bv.PoweredExponential(alpha=0.25, length=1, variance=1), np.linspace(0, 1, 2**level + 1)

    def work():
        return bv.schauder.decompose(kernel, bv.schauder.Basis(level=level)).draw(rng=0)

    rival = floor(
        "Cholesky of the matrix", lambda: cholesky(np.exp(-np.sqrt(np.abs(nodes[:, None] - nodes))))
    )
    return Case(f"{len(nodes):,}", work, rival)


@feature("`analysis.holder_exponent`", small=10, large=20)
def holder(level, rng):
    path = rng.normal(size=2**level + 1).cumsum()
    rival = floor("Its FFT", lambda: np.fft.rfft(path[1:]))
    return Case(f"{len(path):,}", lambda: bv.analysis.holder_exponent(path), rival, "{:.2f} for 0.5".format)
