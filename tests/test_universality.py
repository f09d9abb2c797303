"""Each rule of `universality`, and that the verdicts on strictness agree with Gram matrices."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import besov as bv
from besov import kernels
from besov.analysis.universal.facts import rule
from besov.domains import Domain
from besov.kernels import Constant, Kernel
from besov.kernels.adapted import Adapted

LINE, PLANE, SPACE, CIRCLE, TORUS = *map(bv.Euclidean, (1, 2, 3)), bv.Torus(1), bv.Torus([1, 1])
SQUARE, SPHERE = bv.Box([[0, 1], [0, 1]]), bv.Sphere()
PATH = bv.Graph(np.eye(4, k=1) + np.eye(4, k=-1), coordinates=[[0, 0], [1, 0], [1, 1], [0, 1]])
FULL, BANDED, OPAQUE = bv.Matern(), bv.Besov(levels=2), bv.Spectral(lambda u: np.exp(-(u**2)))
FIRST, SECOND = np.diag([1, 0]), np.diag([0, 1])
PAIR = bv.Coregional(FULL, FIRST) + bv.Coregional(FULL, SECOND)
CURL_FREE, DIVERGENCE_FREE = bv.CurlFree(FULL), bv.DivergenceFree(FULL)
GIVEN = bv.Matern(nu=2.5, length=0.2, variance=1)


def bump(p):
    return np.exp(-np.sum(p**2, axis=1))


def density(matrix, **options):
    return bv.Bochner(lambda p: bump(p)[:, None, None] * matrix, outputs=2, scale=None, **options)


def features(*assume):
    return bv.Features(lambda x: np.exp(x[:, 0]), assume=assume)


def moved(kernel, *assume):
    return bv.Mapped(kernel, inputs=np.arctan, assume=assume)


@dataclass(frozen=True)
class Foreign(Domain):
    dimension: int = 1


# The verdicts on being universal, compact-universal and strictly positive definite: yes, no or ?.
TABLE = {
    "scalar, translation invariant": [
        (FULL, PLANE, "yyy"),
        (bv.Besov(), LINE, "yyy"),
        (bv.Multiscale(), SPACE, "yyy"),
        (bv.MixedSobolev(), PLANE, "yyy"),
        (bv.PoweredExponential(), PLANE, "yyy"),
        (Adapted(GIVEN, "linear"), PLANE, "yyy"),
        (bv.Bochner(lambda p: 2 / (np.pi + 4 * np.pi * p**2), assume="definite"), LINE, "yyy"),
    ],
    "support with interior": [
        (bv.Bochner(lambda p: np.ones(len(p)), band=1), LINE, "nyy"),
        (BANDED, PLANE, "nyy"),
        (bv.Besov(levels="auto"), LINE, "nyy"),
    ],
    "injective density": [(density(np.eye(2), assume="definite"), PLANE, "yyy")],
    "support not full": [
        (density(np.eye(2), band=1), PLANE, "n??"),
        (density(np.eye(2), band=1, assume="definite"), PLANE, "nyy"),
        (BANDED + BANDED, PLANE, "nyy"),
        (BANDED * BANDED, PLANE, "nyy"),
    ],
    "compact abelian group": [
        (FULL, TORUS, "yyy"),
        (FULL, bv.Cyclic(7), "yyy"),
        (density(np.eye(2), assume="definite"), CIRCLE, "yyy"),
        (density(np.ones((2, 2))), CIRCLE, "nn?"),
        (density(np.eye(2), band=3), CIRCLE, "nnn"),
        (bv.Bochner([3, 1, 2, 1]), bv.Cyclic(4), "yyy"),
        (bv.Bochner([3, 1, 0, 1]), bv.Cyclic(4), "nnn"),
        (bv.Bochner([np.eye(2), FIRST], outputs=2), bv.Cyclic(2), "nnn"),
        (bv.Besov(levels=1, length=1.2), bv.Cyclic(8), "yyy"),
        (bv.Besov(levels=1, length=1.3), bv.Cyclic(8), "nnn"),
    ],
    "singular density": [(density(np.ones((2, 2)), assume="singular"), PLANE, "???")],
    "kernel times matrix": [
        (bv.Coregional(FULL, [[1e-20, 0], [0, 1e20]]), PLANE, "yyy"),
        (bv.Coregional(FULL, [[1, 3], [3, 9]]), PLANE, "nnn"),
        (bv.Coregional(BANDED, np.eye(2)), PLANE, "nyy"),
        (bv.Coregional(FULL), PLANE, "???"),
        (bv.Coregional(BANDED), SPHERE, "nnn"),
        (bv.Curves(FULL, FULL, [0, 1]), PLANE, "yyy"),
        (bv.Curves(FULL, FULL, [0, 1], over=CIRCLE), PLANE, "nnn"),
        (bv.Curves(FULL, BANDED, [0, 0.5], over=CIRCLE), PLANE, "???"),
    ],
    "sum": [
        (FULL + BANDED, PLANE, "yyy"),
        (FULL + Constant(), PLANE, "nyy"),
        (FULL + Constant(), SPHERE, "yyy"),
        (FULL + features(), LINE, "??y"),
        (FULL + features("continuous"), LINE, "?yy"),
        (OPAQUE + OPAQUE, SPHERE, "???"),
        (PAIR, PLANE, "yyy"),
        (bv.Coregional(FULL, FIRST) + bv.Coregional(BANDED, SECOND), PLANE, "nyy"),
        (bv.Independent([FULL, FULL]), PLANE, "yyy"),
        (bv.Independent([FULL, BANDED]), SPHERE, "nnn"),
        (bv.Coregional(FULL, FIRST) + bv.Coregional(BANDED, FIRST), PLANE, "nnn"),
    ],
    "product": [
        (BANDED * PAIR, PLANE, "yyy"),
        (BANDED * FULL, SPHERE, "yyy"),
        (OPAQUE * PAIR, SPHERE, "yyy"),
        (OPAQUE * PAIR, SQUARE, "???"),
        (FULL * bv.Coregional(Constant(), np.eye(2)), PLANE, "yyy"),
        (FULL * bv.Coregional(FULL, FIRST), PLANE, "nnn"),
        (features("continuous", "nonzero") * PAIR, PLANE, "?yy"),
        (features("continuous", "nonzero", "bounded") * PAIR, PLANE, "yyy"),
        (features("continuous") * PAIR, PLANE, "???"),
        (FULL * CURL_FREE, PLANE, "??y"),
        (bv.Separable(FULL, FULL), bv.Product(SPHERE, LINE), "yyy"),
        (bv.Separable(FULL, BANDED), bv.Product(SPHERE, LINE), "nyy"),
        (bv.Separable(BANDED, FULL), bv.Product(SPHERE, LINE), "nnn"),
    ],
    "output map": [
        (bv.Mapped(PAIR, [[1, 2j]]), PLANE, "yyy"),
        (bv.Mapped(PAIR, [[1, 0], [0, 1], [1, 1]]), PLANE, "nnn"),
        (bv.Mapped(FULL, [[1], [2]]), PLANE, "nnn"),
        (bv.Mapped(CURL_FREE, [[1, 0]]), PLANE, "??y"),
        (bv.Mapped(bv.Coregional(FULL, FIRST), [[1, 1]]), PLANE, "yyy"),
        (bv.Mapped(bv.Coregional(FULL, [[0.01, 0.03], [0.03, 0.09]]), [[3, -1]]), PLANE, "nnn"),
    ],
    "restriction": [
        (bv.Mapped(FULL, into=SPACE), SPHERE, "yyy"),
        (bv.Mapped(FULL, into=PLANE), PATH, "yyy"),
        (bv.Mapped(BANDED, into=PLANE), SQUARE, "yyy"),
        (bv.Mapped(BANDED, inputs=[[1], [0]]), LINE, "?yy"),
        (bv.Mapped(FULL, inputs=[[1], [0]]), LINE, "yyy"),
        (bv.Mapped(CURL_FREE, into=SPACE), SPHERE, "??y"),
        (bv.Mapped(BANDED, into=CIRCLE, inputs=lambda x: x / 4), PATH, "???"),
    ],
    "composition": [
        (moved(FULL), LINE, "???"),
        (moved(FULL, "injective"), LINE, "??y"),
        (moved(PAIR, "injective", "continuous"), LINE, "?yy"),
        (bv.Mapped(FULL, inputs=np.sinh, assume=("injective", "continuous", "proper")), LINE, "yyy"),
        (bv.Mapped(FULL, inputs=np.abs, assume="not injective"), LINE, "nnn"),
        (bv.Mapped(FULL, inputs=[[1, 1]]), PLANE, "nnn"),
        (bv.Mapped(FULL, inputs=lambda x: x % 2, into=LINE), PATH, "nnn"),
    ],
    "several maps": [
        (bv.Mapped(FULL, shifts=[0, 1]), LINE, "nnn"),
        (bv.Mapped(FULL, inputs=[[1], [0]], shifts=[[0, 0], [0, 1]]), LINE, "yyy"),
        (bv.Mapped(FULL, inputs=[[[1], [0]], [[0], [1]]]), LINE, "nnn"),
        (bv.Mapped(FULL, shifts=[0, 1.5], into=LINE), bv.Box([0, 1]), "yyy"),
        (bv.Mapped(FULL, shifts=[0, 0.5], into=LINE), bv.Box([0, 1]), "nnn"),
        (bv.Mapped(FULL, [[1, -1]], shifts=[0, 1]), LINE, "???"),
    ],
    "example 10": [
        (bv.Convolved([1, 1], [[1, 0], [1, 1]]), PLANE, "yyy"),
        (bv.Convolved([1, 1], [[1, 0], [2, 0]]), PLANE, "nnn"),
        (bv.Convolved([1, 2], [[1, 0], [2, 0]]), PLANE, "nyy"),
        (bv.Convolved(None, [[1, 0], [2, 0]]), PLANE, "n??"),
    ],
    "finite rank": [
        (features(), LINE, "nnn"),
        (features(), PATH, "???"),
        (Constant(), PATH, "nnn"),
        (bv.Representation([0, 1, 2]), bv.Rotations(), "nnn"),
        (BANDED, SPHERE, "nnn"),
        (BANDED * BANDED + Constant(), TORUS, "nnn"),
        (moved(features()), LINE, "nnn"),
    ],
    "opaque function": [
        (OPAQUE, SPHERE, "???"),
        (OPAQUE, PATH, "???"),
        (OPAQUE, PLANE, "?yy"),
        (density(np.eye(2)), PLANE, "???"),
        (density(np.eye(2)), CIRCLE, "???"),
        (FULL, Foreign(), "???"),
    ],
    "vector fields": [
        (CURL_FREE, PLANE, "nny"),
        (DIVERGENCE_FREE, SPHERE, "nny"),
        (CURL_FREE + CURL_FREE, SPACE, "nny"),
        (CURL_FREE + DIVERGENCE_FREE, SPACE, "yyy"),
        (CURL_FREE + DIVERGENCE_FREE, SPHERE, "yyy"),
        (CURL_FREE + DIVERGENCE_FREE, TORUS, "nny"),
        (CURL_FREE + DIVERGENCE_FREE + bv.Coregional(Constant(), np.eye(2)), TORUS, "yyy"),
        (bv.CurlFree(BANDED) + bv.DivergenceFree(BANDED), PLANE, "nyy"),
        (bv.CurlFree(BANDED), SPHERE, "nnn"),
    ],
    "other domains": [
        *((FULL, domain, "yyy") for domain in (SPHERE, SQUARE, PATH, bv.Jacobi(0, 0), bv.Rotations())),
        (FULL, bv.Product(bv.Hypersphere(3), LINE), "yyy"),
        (bv.PoweredExponential(), SPHERE, "yyy"),
        (FULL, bv.Box([0, 1], "dirichlet"), "nnn"),
        (bv.Besov(levels=0, length=0.9), PATH, "yyy"),
        (bv.Besov(levels=0, length=1.5), PATH, "nnn"),
        (BANDED, PATH, "???"),
    ],
}


@pytest.mark.parametrize(
    ("kernel", "domain", "expected"),
    [pytest.param(*case, id=f"{row} {i}") for row, cases in TABLE.items() for i, case in enumerate(cases)],
)
def test_the_decision_table(kernel, domain, expected):
    verdicts = bv.analysis.universality(kernel, domain)
    assert verdicts == tuple({"y": "yes", "n": "no", "?": "unknown"}[letter] for letter in expected)
    assert all(verdict.reason.endswith(".") for verdict in verdicts)


@pytest.mark.parametrize(
    ("kernel", "domain", "points"),
    [
        (bv.Besov(sigma=1, length=1.2, variance=1, levels=1), bv.Cyclic(8), range(8)),
        (bv.Besov(sigma=1, length=1.3, variance=1, levels=1), bv.Cyclic(8), range(8)),
        (bv.Besov(sigma=1, length=0.9, variance=1, levels=0), PATH, range(4)),
        (bv.Besov(sigma=1, length=1.5, variance=1, levels=0), PATH, range(4)),
        (bv.Convolved([1, 2], [[1], [2]]), LINE, [0, 0.4, 1]),
        (bv.Convolved([1, 1], [[1], [2]]), LINE, [0, 0.4, 1]),
        (bv.Mapped(GIVEN, shifts=[0, 1]), LINE, [0, 1]),
        (bv.CurlFree(GIVEN), PLANE, [[0, 0], [0, 0.1], [0.1, 0]]),
        (GIVEN, bv.Box([0, 1], "dirichlet"), [0, 0.5]),
    ],
)
def test_strictness_shows_in_a_gram_matrix(kernel, domain, points):
    eigenvalues = np.linalg.eigvalsh(kernel.on(domain)(points))
    strict = bv.analysis.universality(kernel, domain).strictly_positive_definite
    assert strict == ("yes" if eigenvalues[0] > 1e-9 * eigenvalues[-1] else "no")


def test_every_kernel_has_a_rule():
    classes = {getattr(kernels, name) for name in kernels.__all__} - {Kernel}
    assert not [own for own in classes if rule.dispatch(own) is rule.dispatch(object)]


def test_verdicts_read_as_words_and_only_yes_is_true():
    verdicts = pickle.loads(pickle.dumps(bv.analysis.universality(OPAQUE + Constant(), LINE)))
    assert [bool(verdict) for verdict in verdicts] == [False, True, True]
    assert not bv.analysis.universality(OPAQUE, LINE).universal
    assert str(verdicts).splitlines()[0].split(maxsplit=2) == ["universal", "no", verdicts.universal.reason]


def test_what_cannot_be_bound_gets_no_verdict():
    for kernel, domain in [(LINE, FULL), (CURL_FREE, PATH), (bv.Representation(1, scale=None), LINE)]:
        with pytest.raises(bv.InputError):
            bv.analysis.universality(kernel, domain)
