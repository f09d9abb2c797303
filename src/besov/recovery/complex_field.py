"""Complex values, as two real fields."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besov import archive
from besov.arrays import Floats, require
from besov.domains import Domain
from besov.domains.outputs import as_pairs, holds_complex
from besov.kernels import Kernel
from besov.seeds import Seed, Streams

if TYPE_CHECKING:
    import xarray

    from besov.recovery.basis import Basis
    from besov.recovery.expansion import Expansion

Complexes = NDArray[np.complexfloating[Any, Any]]


def parts_of(values: Any) -> list[Any]:
    """Return real values as they are, and complex ones as two parts that are missing in the same rows."""
    if not holds_complex(values, "values"):
        return [values]
    pairs = as_pairs(values)
    require(~np.isinf(pairs), "The value is infinite in {rows}. Fix it, or mark it missing (NaN).")
    return [pairs[:, part::2].reshape(np.shape(values) or -1) for part in (0, 1)]


@dataclass(frozen=True, eq=False, repr=False)
class ComplexField:
    """The result of `least_squares` for complex values. The errors of its parts count as independent."""

    real: "Expansion"
    imag: "Expansion"

    def __repr__(self) -> str:
        return f"<Complex {repr(self.real)[1:]}"

    @property
    def domain(self) -> Domain:
        return self.real.domain

    @property
    def points(self) -> Floats:
        return self.real.points

    @property
    def values(self) -> Complexes:
        return self.real.values + 1j * self.imag.values

    @property
    def kernel(self) -> Kernel:
        """That of the real part."""
        return self.real.kernel

    @property
    def basis(self) -> "Basis":
        return self.real.basis

    @property
    def coefficients(self) -> Complexes:
        return self.real.coefficients + 1j * self.imag.coefficients

    def mean(self, targets: ArrayLike) -> Complexes:
        return self.real.mean(targets) + 1j * self.imag.mean(targets)

    def std(self, targets: ArrayLike, *, noise: bool = False) -> Floats:
        """Return the root mean square of the error's modulus."""
        return np.hypot(self.real.std(targets, noise=noise), self.imag.std(targets, noise=noise))

    def sample(self, targets: ArrayLike, size: int = 1, *, rng: Seed = None) -> Complexes:
        streams = Streams.of(rng)
        real = self.real.sample(targets, size, rng=streams.generator(0))
        return real + 1j * self.imag.sample(targets, size, rng=streams.generator(1))

    def cardinal_weights(self, targets: ArrayLike) -> Floats:
        return self.real.cardinal_weights(targets)

    def grid(
        self,
        spacing: ArrayLike | None = None,
        *,
        bounds: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> "xarray.Dataset":
        """Return a complex `mean` and its `std` on a regular grid; see `Field.grid`."""
        grid, imag = (part.grid(spacing, bounds=bounds, times=times) for part in (self.real, self.imag))
        return grid.assign(
            mean=grid["mean"].copy(data=grid["mean"].data + 1j * imag["mean"].data),
            std=grid["std"].copy(data=np.hypot(grid["std"].data, imag["std"].data)),
        )

    def save(self, path: archive.PathLike) -> None:
        """Write the field to a model file, which `besov.load` reads."""
        from besov.recovery.storage import pack

        archive.write(path, *pack(self))
