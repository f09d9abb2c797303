"""A kernel with its outputs mixed by a matrix, or its points moved by maps."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from besov.arrays import Floats
from besov.covariances import Covariance
from besov.covariances.compiled import Compiled
from besov.covariances.matrix.algebra import add, multiply
from besov.covariances.matrix.coregional import Uniform
from besov.covariances.matrix.helmholtz import Helmholtz
from besov.covariances.matrix.mapped import Pulled, Reweighted, Stacked
from besov.covariances.matrix.parts import terms_of
from besov.covariances.warped import Warped
from besov.domains import Domain, Euclidean
from besov.domains.components import Components
from besov.domains.outputs import AlikeComponents, ComplexComponents, outputs_of, real_form, space_for
from besov.errors import InputError
from besov.kernels.base import Kernel, Search, Survey, require_domain
from besov.kernels.matrix.base import Derived
from besov.kernels.matrix.given import described, read_array, read_facts
from besov.kernels.matrix.input_maps import InputMap
from besov.kernels.survey import measure_spans

_FACTS = ("injective", "not injective", "continuous", "proper")


@dataclass(frozen=True, repr=False)
class Mapped(Derived):
    """The kernel of the field w · f(Ψ(x)), where f has `kernel`: K(x, y) = w kernel(Ψx, Ψy) w*.

    Args:
        kernel: The kernel of f, on the domain `into`. Its parameters that are `None` are estimated.
        matrix: w, real or complex, with a row for each new output and a column for each of f.
        inputs: Ψ, as a function of (n, d) points or as a matrix. A list of them reads a scalar f at several
            places, with one output for each: Kᵢⱼ(x, y) = kernel(Ψᵢx, Ψⱼy).
        shifts: One row per output, added to Ψ(x). `shifts=[0, 1]` gives the outputs f(x) and f(x + 1).
        into: Where Ψ leads: by default the same domain, or Euclidean space for a matrix. Given alone, it
            restricts the kernel: `into=Euclidean(3)` measures straight distances on a sphere or a mesh.
        assume: What `universality` may take for granted of the maps: "injective" or "not injective",
            "continuous", "proper". Several maps are injective if no two pairs (i, x) lead to one place.
    """

    matrix: Any = None
    _: KW_ONLY
    inputs: Any = None
    shifts: Any = None
    into: Domain | None = None
    assume: Any = ()

    __repr__ = described

    def __post_init__(self) -> None:
        super().__post_init__()
        read: dict[str, Any] = {"assume": read_facts(self.assume, "Mapped", _FACTS)}
        if self.matrix is not None:
            read["matrix"] = read_array(self.matrix, "Mapped's matrix", (2,), "a row for each new output")
            if not np.any(read["matrix"]):
                raise InputError("Mapped's matrix is zero, which leaves no field. Give it a nonzero entry.")
        if isinstance(self.inputs, list | tuple) and self.inputs and all(map(callable, self.inputs)):
            read["inputs"] = tuple(self.inputs)
        elif self.inputs is not None and not callable(self.inputs):
            wanted = "a function or a matrix, or a list of either"
            read["inputs"] = read_array(self.inputs, "Mapped's inputs", (2, 3), wanted, real=True)
        if self.shifts is not None:
            read["shifts"] = read_array(self.shifts, "Mapped's shifts", (1, 2), "a row per output", real=True)
        vars(self).update(read)
        if self.into is not None:
            require_domain(self.into)
        if self.matrix is None and not self.moves_points:
            raise InputError(
                "Mapped needs a matrix for the outputs, or inputs, shifts or into for the points."
            )
        if self.is_stacked and not self.kernel.is_scalar:
            raise InputError(f"Several maps need a kernel with one real output, not {self.kernel!r}.")
        if self.shifts is not None and len(self._inputs) not in (1, len(self.shifts)):
            raise InputError(
                f"Mapped has {len(self._inputs)} inputs and {len(self.shifts)} shifts. Pair them."
            )

    @property
    def moves_points(self) -> bool:
        return any(part is not None for part in (self.inputs, self.shifts, self.into))

    @property
    def is_stacked(self) -> bool:
        """Whether there is an output for each of several maps."""
        return self.shifts is not None or self._inputs is self.inputs

    @property
    def _inputs(self) -> tuple[Any, ...]:
        listed = isinstance(self.inputs, tuple) and (callable(self.inputs[0]) or np.ndim(self.inputs) == 3)
        return self.inputs if listed else (self.inputs,)

    @property
    def is_scalar(self) -> bool:
        return self.kernel.is_scalar and self.matrix is None and not self.is_stacked

    @property
    def reads_points(self) -> bool:
        return self.moves_points or self.kernel.reads_points

    def target(self, domain: Domain) -> Domain:
        """Return the domain that `kernel` lives on."""
        first = self._inputs[0]
        return self.into or (Euclidean(len(first)) if isinstance(first, tuple) else domain)

    def maps(self, domain: Domain) -> list[InputMap]:
        shifts = [None] * len(self._inputs) if self.shifts is None else list(map(np.atleast_1d, self.shifts))
        return [
            InputMap(domain, self.target(domain), matrix=np.array(one), shift=shift)
            if isinstance(one, tuple)
            else InputMap(domain, self.target(domain), function=one, shift=shift)
            for one, shift in zip(self._inputs * (len(shifts) // len(self._inputs)), shifts, strict=True)
        ]

    def _unmixed(self, domain: Domain) -> Domain:
        """Return the space of f(Ψ(x))."""
        if self.is_stacked:
            return AlikeComponents(domain, len(self.maps(domain)))
        inner = self.kernel.space(self.target(domain))
        if not isinstance(inner, Components):
            return domain
        if isinstance(inner, ComplexComponents):
            return replace(inner, base=domain)
        return (AlikeComponents if inner.shares_noise else Components)(domain, inner.outputs)

    def space(self, domain: Domain) -> Domain:  # type: ignore[override]
        unmixed = self._unmixed(domain)
        if self.matrix is None:
            return unmixed
        was_complex = isinstance(unmixed, ComplexComponents)
        outputs = outputs_of(unmixed)
        if len(self.matrix[0]) != outputs:
            raise InputError(
                f"Mapped's matrix has {len(self.matrix[0])} columns. Give it one for each of the "
                f"{outputs} output{'s' * (outputs > 1)} that it mixes."
            )
        return space_for(domain, len(self.matrix), was_complex or np.iscomplexobj(self.matrix))

    def for_values(self, covariance: Floats) -> Self:
        inner = covariance if self.matrix is None else np.eye(len(self.matrix[0]))
        return self if self.kernel.is_scalar else replace(self, kernel=self.kernel.for_values(inner))

    def _moved(self, domain: Domain, positions: Floats) -> Floats:
        return np.vstack([one(positions) for one in self.maps(domain)]) if self.moves_points else positions

    def searches(self, survey: Survey, stretch: float = 0.5) -> dict[str, Search]:
        if self.moves_points:
            target, sample = self.target(survey.domain), self._moved(survey.domain, survey.sample)
            sites = survey.sites * len(sample) // len(survey.sample)
            (spans,) = measure_spans([target], [sample], sites)
            survey = survey._replace(domain=target, sample=sample, sites=sites, spans=spans)
        return self.kernel.searches(survey, stretch)

    def coupled(self, estimate: Self, domain: Domain, positions: Floats) -> Self:
        return super().coupled(estimate, self.target(domain), self._moved(domain, positions))

    def stored(self, domain: Domain) -> Kernel:
        return super().stored(self.target(domain))

    def separated(self) -> tuple[Kernel, Floats] | None:
        inner = (self.kernel, np.ones((1, 1))) if self.kernel.is_scalar else self.kernel.separated()
        if inner is None or self.is_scalar or self.is_stacked:
            return None
        scalar, matrix = inner
        if self.matrix is not None:
            matrix = np.sum([w @ matrix @ w.T for w in self._real_matrices(len(matrix))], axis=0)
        return replace(self, kernel=scalar, matrix=None) if self.moves_points else scalar, matrix

    def _real_matrices(self, columns: int) -> list[Floats]:
        """Return the w that give the new real outputs as Σ w K wᵀ, if K has so many real ones."""
        matrix = np.eye(columns) if self.matrix is None else np.array(self.matrix)
        if columns > matrix.shape[1]:
            return [real_form(matrix)]
        if np.iscomplexobj(matrix):
            # A real kernel describes a complex field as two independent parts.
            return [real_form(matrix)[:, part::2] / np.sqrt(2) for part in (0, 1)]
        return [matrix]

    def _bind(self, domain: Domain) -> Covariance:
        space, maps = self.space(domain), self.maps(domain)
        if separated := self.separated():
            assert isinstance(space, Components)
            return multiply(space, [separated[0].on(domain)], Uniform(space, separated[1]))
        inner = self.kernel.on(self.target(domain))
        if not isinstance(space, Components):
            return Pulled(domain, inner, maps[0])
        if self.is_stacked:
            inner = Stacked(AlikeComponents(domain, len(maps)), inner, tuple(maps))
            if self.matrix is None:
                return inner
        assert isinstance(inner.domain, Components)
        return add(space, [self._mixed(space, inner, w) for w in self._real_matrices(inner.domain.outputs)])

    def _mixed(self, space: Components, inner: Covariance, matrix: Floats) -> Covariance:
        before = inner.domain
        assert isinstance(before, Components)
        move = self.maps(space.base)[0] if self.moves_points and not self.is_stacked else None
        # A warp keeps the solvers for many sites, but through it a mixed field would pass for curl-free.
        is_plain = not any(isinstance(term, Helmholtz) for term in terms_of(inner))
        if (
            move is None
            and is_plain
            and before.width == before.outputs
            and isinstance(inner, Compiled | Warped)
        ):
            return Warped.of(inner, space, block_diag(np.eye(len(space.base.wraps)), matrix))

        def moved(positions: Floats) -> Floats:
            places, weights = space.split(positions)
            places = move(places) if move else places
            return np.hstack([places, np.einsum("iq,iqw->iw", weights @ matrix, before.frames_at(places))])

        return Reweighted(space, inner, moved)
