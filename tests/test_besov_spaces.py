"""The results of Griebel, Rieger and Zwicknagl: bands, norms, rates and stability."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from geometries import Reference, icosphere, roads, square
from numpy.testing import assert_allclose
from reference import unit_vectors
from scipy import sparse
from scipy.special import expit

import besov as bv
from besov.analysis import (
    bands,
    bernstein_ratio,
    covering_number,
    native_norm,
    norm,
    stability,
    worst_case_error,
)
from besov.design import geometry, quasi_uniform
from besov.spectra.besov import BesovSpectrum, cutoff

SPHERE, CIRCLE = bv.Sphere(), bv.Torus(2 * np.pi)
COUNTS = {CIRCLE: (16, 48), SPHERE: (100, 200)}
RATES = pytest.mark.parametrize(
    ("domain", "sigma"), [(domain, sigma) for domain in COUNTS for sigma in (1.5, 2)]
)


def paper(sigma, **options):
    return bv.Besov(sigma=sigma, length=1, variance="spectral", **options)


def phi(u):
    t = np.clip(u - 1, 1e-9, 1 - 1e-9)
    return expit(1 / t - 1 / (1 - t))


def slope(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


def worst_error(domain, points, kernel, noise_std):
    field = bv.fit(domain, points, np.zeros(len(points)), kernel=kernel, noise_std=noise_std, trend=None)
    return worst_case_error(field)


def test_the_cutoff_and_the_spectrum():
    assert cutoff(np.array(1.25), 2) == pytest.approx(0.935030830871, abs=1e-12)
    spectrum = BesovSpectrum(2, 2, math.inf)
    k = np.exp(spectrum.log_shape(np.array([0, math.sqrt(2), 1.575])) + spectrum.log_scale(1))
    assert k[:2] == pytest.approx([0.0625, 0.106576103745], abs=1e-12)
    assert k[2] == pytest.approx(0.136, abs=5e-4)


def test_the_closed_form_on_the_circle():
    # Σ cos(nθ)/n⁴ is a Bernoulli polynomial.
    angles = np.linspace(0, 2 * np.pi, 50)
    series = np.pi**4 / 90 - (np.pi * angles) ** 2 / 12 + np.pi * angles**3 / 12 - angles**4 / 48
    expected = (1 + 2 * np.cos(angles)) / 16 + 2 * (series - np.cos(angles))
    assert_allclose(paper(2).on(CIRCLE)([0], angles)[0], expected, atol=1e-9)


@RATES
@pytest.mark.parametrize("noise_std", [0, "coupled"])
def test_the_error_falls_with_the_fill_distance(domain, sigma, noise_std):
    sets = [quasi_uniform(domain, count) for count in COUNTS[domain]]
    errors = [worst_error(domain, points, paper(sigma), noise_std) for points in sets]
    fills = [geometry(domain, points).fill_distance for points in sets]
    assert slope(fills, errors) == pytest.approx(sigma - domain.dimension / 2, abs=0.15)


def test_the_error_falls_with_the_fill_distance_on_a_mesh():
    # A mesh's own roughness sets a floor under the error, so it is refined along with the sites.
    fills, errors = [], []
    for side in (10, 16, 25):
        mesh, sites = bv.Mesh(*square(side)), np.flatnonzero((np.indices((side, side)) % 3 == 0).all(axis=0))
        fills.append(geometry(mesh, sites).fill_distance)
        errors.append(worst_error(mesh, sites, paper(2), 0))
    assert slope(fills, errors) == pytest.approx(1, abs=0.15)


@RATES
def test_stability_and_bernstein_ratios_follow_the_separation(domain, sigma):
    sets = [quasi_uniform(domain, count) for count in COUNTS[domain]]
    separations = [geometry(domain, points).separation for points in sets]
    smallest = [stability(domain, points, paper(sigma)).smallest_eigenvalue for points in sets]
    ratios = [bernstein_ratio(domain, points, paper(sigma)) for points in sets]
    assert slope(separations, smallest) == pytest.approx(2 * sigma - domain.dimension, abs=0.15)
    assert slope(separations, ratios) == pytest.approx(-sigma, abs=0.15)


def test_equal_steps_round_the_circle_have_known_eigenvalues():
    modes = np.abs(np.arange(-20_000, 20_000)).reshape(-1, 8)
    k = 3 / np.maximum(modes, 2.0) ** 4
    kernel, points = bv.Besov(sigma=2, length=1, variance=k.sum()), quasi_uniform(CIRCLE, 8)
    found = stability(CIRCLE, points, kernel)
    assert found == pytest.approx((8 * k.sum(0).min(), k.sum(0).max() / k.sum(0).min(), 1))
    assert bernstein_ratio(CIRCLE, points, kernel) ** 2 == pytest.approx((k.sum(0) / (k**2).sum(0)).max())
    assert stability(CIRCLE, [0, 1, 1], kernel) == (0, math.inf, 1)


def test_the_bernstein_ratio_on_the_line_is_for_lebesgue_measure():
    # 3 exp(−|x|/2) has squared norm 3, and its square has integral 18.
    kernel = bv.Matern(nu=0.5, length=2, variance=3)
    assert bernstein_ratio(bv.Euclidean(1), [0], kernel) == pytest.approx(math.sqrt(3 / 18))


@pytest.mark.parametrize(("count", "most"), [(50, 18), (33, 1.4), (25, 1.22)])
def test_enough_levels_lose_little(count, most):
    # With four levels, q · b^L is about 2, 3 and 4.
    assert 1 < stability(CIRCLE, quasi_uniform(CIRCLE, count), paper(2, levels=4)).truncation_loss < most


def test_bands_need_not_be_as_wide_as_the_appendix_demands():
    d = np.array([2, 3])
    r = np.ceil(7 / math.log(4) * np.log((d * math.log(2) + 1) / math.log(4)))
    demanded = 2 ** ((r + (3 - math.log(math.e - 2)) / math.log(2)) / d)
    assert demanded == pytest.approx([14.957, 9.636], abs=1e-3)
    points = quasi_uniform(SPHERE, 100)
    field = bv.fit(SPHERE, points, points[:, 1], kernel=paper(2, b=2, levels="auto"), noise_std=0)
    assert stability(SPHERE, points, field.kernel).truncation_loss < 1.22


def test_too_few_levels_cannot_interpolate():
    assert stability(CIRCLE, quasi_uniform(CIRCLE, 64), paper(2, levels=4)).condition == math.inf


def test_one_argument_couples_levels_and_regularisation():
    points, earth = quasi_uniform(SPHERE, 100), bv.Sphere(radius=6371)
    fill, separation, *_ = geometry(SPHERE, points)
    values = unit_vectors(points)[:, 0]
    field = bv.fit(SPHERE, points, values, kernel=paper(2), noise_std="coupled")
    assert field.kernel.levels == math.ceil(math.log2(4 / separation))
    assert field.noise_std**2 == pytest.approx(fill**2)
    scaled = bv.fit(
        earth, points, values, kernel=bv.Besov(sigma=2, length=6371, variance=9), noise_std="coupled"
    )
    assert (scaled.kernel.levels, scaled.noise_std) == pytest.approx(
        (field.kernel.levels, 3 * field.noise_std)
    )
    with pytest.raises(bv.InputError, match="needs a Besov kernel"):
        bv.fit(SPHERE, points, values, noise_std="coupled")


def test_small_errors_in_the_matrix_do_no_harm():
    # Theorem 9 asks for N ε < α. Corollary 2's ε is 10¹⁰ times smaller, and is not needed.
    points, targets, rng = quasi_uniform(CIRCLE, 256), np.linspace(0, 6, 100), np.random.default_rng(0)
    field = bv.fit(CIRCLE, points, np.sin(3 * points), kernel=paper(2), noise_std="coupled", trend=None)
    cov, alpha = field.kernel.on(CIRCLE), field.noise_std**2
    matrix = cov(points) + alpha * (np.eye(256) + rng.uniform(-1, 1, (256, 256)) / 2560)
    means = cov(targets, points) @ np.linalg.solve(matrix, field.values), field.mean(targets)
    perturbed, exact = np.abs(means - np.sin(3 * targets)).max(axis=1)
    assert perturbed == pytest.approx(exact, rel=0.01)


def test_the_covering_number_of_the_circle():
    found = covering_number(CIRCLE, paper(2), 0.3, radius=3)
    assert found == pytest.approx((210.65, 19, 0.00486457), rel=3e-5)
    with pytest.raises(bv.InputError, match="half the radius"):
        covering_number(CIRCLE, paper(2), 0.6)


# Each is a domain, an eigenfunction of mean square 1, its frequency, and its largest size.
MODES = [
    (CIRCLE, lambda x: 2**0.5 * np.cos(24 * x), 24, 2**0.5),
    (bv.Sphere(5), lambda x: 15**0.5 * unit_vectors(x)[:, 1] * unit_vectors(x)[:, 2], 6**0.5, 15**0.5 / 2),
    (
        bv.Box([(1, 3), (0, 1)]),
        lambda x: 2 * np.cos(1.5 * np.pi * (x[:, 0] - 1)) * np.cos(2 * np.pi * x[:, 1]),
        5,
        2,
    ),
    (bv.Box([(0, 1)], "dirichlet"), lambda x: 2**0.5 * np.sin(3 * np.pi * x), 3, 2**0.5),
    (bv.Jacobi(0, 0), lambda x: 5**0.5 * (1.5 * x**2 - 0.5), 6**0.5, 5**0.5),
]


@pytest.mark.parametrize(("domain", "mode", "u", "largest"), MODES)
def test_an_eigenfunction_has_known_bands_and_norms(domain, mode, u, largest):
    kept = phi(u / 2.0 ** np.arange(6))
    split = bands(mode, domain, levels=5, cells=8192)
    whole = split.sum("band")
    points = np.column_stack([whole[axis].broadcast_like(whole).values.ravel() for axis in domain.axes])
    expected = np.outer(np.diff(kept, prepend=0), mode(points.squeeze()))
    assert_allclose(split.values.reshape(6, -1), expected, atol=1e-9)
    terms, options = u**1.5 * np.sqrt(np.diff(kept**2, prepend=0)), {"sigma": 1.5, "cells": 8192}
    assert norm(mode, domain, **options) == pytest.approx(u**1.5)
    assert norm(mode, domain, q=1, **options) == pytest.approx(terms.sum())
    assert norm(mode, domain, p=math.inf, q=math.inf, **options) == pytest.approx(
        largest * terms.max(), rel=5e-3
    )


def test_the_mean_absolute_value_is_the_norm_for_p_of_one():
    assert norm(lambda x: np.cos(8 * x), CIRCLE, sigma=1, p=1) == pytest.approx(8 * 2 / np.pi, rel=1e-4)


@pytest.mark.parametrize("domain", [CIRCLE, SPHERE, bv.Mesh(*icosphere(2))])
def test_the_besov_norm_is_that_of_the_kernel(domain):
    points, values = quasi_uniform(domain, 7), np.sin(np.arange(7.0))
    field = bv.fit(domain, points, values, kernel=paper(3), noise_std=0, trend=None)
    exact = math.sqrt(values @ np.linalg.solve(paper(3).on(domain)(points), values))
    assert norm(field, cells=8192) == pytest.approx(exact, rel=1e-4)
    matern = bv.Matern(nu=2.5, length=0.7, variance=4)
    section = matern.on(domain)
    found = native_norm(lambda x: section(x, points[:1]), domain, kernel=matern, cells=8192)
    assert found**2 == pytest.approx(section(points[:1]).item(), rel=1e-4)


def test_bands_of_values_on_a_graph():
    rng = np.random.default_rng(0)
    adjacency, values = roads(50, rng)[0], rng.normal(size=50)
    dense = Reference(sparse.csr_array(sparse.csgraph.laplacian(adjacency)))
    split = bands(values, bv.Graph(adjacency), length=2)
    assert_allclose(
        split[0], dense.vectors @ (phi(2 * dense.values**0.5) * (values @ dense.vectors)), atol=1e-12
    )
    assert_allclose(split.sum("band"), values)


def test_a_field_in_the_plane_is_split_over_its_sites():
    points = np.random.default_rng(0).random((20, 2)) * [3, 1]
    kernel = bv.Matern(nu=1.5, length=1, variance=1)
    field = bv.fit(bv.Euclidean(2), points, points[:, 0], kernel=kernel, noise_std=0)
    whole = bands(field, cells=300).sum("band")
    assert whole.dims == ("y", "x")
    assert whole[2, 5] == pytest.approx(field.mean([whole.x[5], whole.y[2]]).item())


def test_a_norm_that_the_grid_cannot_resolve_is_flagged():
    with pytest.warns(bv.FitWarning, match="larger or infinite"):
        norm(lambda x: np.abs(np.sin(x)), CIRCLE, sigma=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: norm(np.cos, CIRCLE), "Give sigma"),
        (lambda: norm(np.cos, CIRCLE, sigma=1, p=0.5), "p must be"),
        (lambda: norm(np.cos, bv.Euclidean(1), sigma=1), "give the bounds"),
        (lambda: norm(np.cos, bv.Rotations(), sigma=1), "no transform"),
        (lambda: bands(np.zeros(5), CIRCLE), "Fit a field"),
        (lambda: native_norm(np.cos, CIRCLE, kernel=bv.Matern()), "every parameter given"),
        (lambda: bernstein_ratio(CIRCLE, [0, 1e-8], paper(2)), "too close"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(bv.InputError, match=message):
        call()


def test_the_page_on_the_papers_names_tests_that_exist():
    tests = Path(__file__).parent
    named = re.findall(r"`(test_\w+)`", (tests.parent / "docs" / "papers.md").read_text(encoding="utf-8"))
    code = "".join(path.read_text(encoding="utf-8") for path in tests.glob("test_*.py"))
    assert [name for name in named if f"def {name}(" not in code] == []


def test_the_native_norm_takes_the_kernels_of_default_fits():
    circle, bands = bv.Torus(2 * np.pi), bv.Multiscale(weights=(3, 1, 0.1))
    x = np.linspace(0, 2 * np.pi, 512, endpoint=False)
    multiplier = np.mean(bands.on(circle)([0], x) * np.cos(x))
    norm = bv.analysis.native_norm(np.cos, circle, kernel=bv.kernels.Adapted(bands, "constant"))
    assert norm == pytest.approx((2 * multiplier) ** -0.5, rel=1e-5)


def test_a_covering_number_is_for_one_output():
    pair = bv.Coregional(bv.Matern(nu=1.5, length=1, variance=1), np.eye(2))
    with pytest.raises(bv.InputError, match="single output"):
        bv.analysis.covering_number(bv.Torus(1), pair, 0.4)
