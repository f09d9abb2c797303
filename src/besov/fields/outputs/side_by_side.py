"""Outputs that were fitted alone, each with its own sites, kernel and trend."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from besov.arrays import Floats, Indices
from besov.fields.solution import Answer, Quantity, Solution
from besov.solvers.base import State
from besov.solvers.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class SideBySide(Answer):
    """A target's row of the design holds those of all the parts."""

    parts: tuple[Solution, ...]

    @property
    def latents(self) -> tuple[Solution, ...]:
        return self.parts

    @property
    def state(self) -> State:
        arrays: dict[str, Floats] = {}
        for index, part in enumerate(self.parts):
            arrays |= {f"{index}/{name}": array for name, array in part.state.items()}
            arrays |= {
                f"trend {index}/{name}": getattr(part.data.basis, name) for name in ("centre", "transform")
            }
        return arrays

    def place(self, points: Floats, covariates: Floats) -> tuple[Floats, Floats]:
        positions = self.parts[0].data.domain.embed(points)
        return positions, np.hstack([part.data.basis.design(positions, covariates) for part in self.parts])

    def split(self, design: Floats) -> list[Floats]:
        """Return each part's columns of the design."""
        ends = np.cumsum([len(part.data.basis.transform) for part in self.parts[:-1]], dtype=int)
        return [np.ascontiguousarray(columns) for columns in np.split(design, ends, axis=1)]

    def _each(self, quantity: Callable[..., Floats], *designs: Floats) -> Floats:
        own = zip(self.parts, *map(self.split, designs), strict=True)
        return np.stack([quantity(*arguments) for arguments in own], axis=-1)

    def noise_scale(self, x: Floats) -> Floats:
        return self._each(lambda part: part.noise_scale(x))

    def mean(self, x: Floats, design: Floats) -> Floats:
        return self._each(lambda part, own: part.mean(x, own), design)

    def grid_mean(self, lines: list[Floats], x: Floats, design: Floats) -> Floats:
        return self._each(lambda part, own: part.grid_mean(lines, x, own), design)

    def variance(self, x: Floats, design: Floats) -> Floats:
        return self._each(lambda part, own: part.variance(x, own), design)

    def covariance(self, x: Floats, x_design: Floats, y: Floats, y_design: Floats) -> Floats:
        own = self._each(lambda part, rows, columns: part.covariance(x, rows, y, columns), x_design, y_design)
        return np.einsum("ija,ab->iajb", own, np.eye(len(self.parts))).reshape(len(x) * len(self.parts), -1)

    def variance_of_sums(self, x: Floats, design: Floats, weights: Floats) -> Floats:
        return self._each(lambda part, own: part.variance_of_sums(x, own, weights), design)[0]

    def held_out(self, folds: Indices) -> HeldOut:
        by_point = np.argsort(
            np.concatenate([part.data.measurements.rows for part in self.parts]), kind="stable"
        )
        return HeldOut(*np.hstack([part.held_out(folds) for part in self.parts])[:, by_point])

    def sample_departures(self, x: Floats, design: Floats, size: int, rng: np.random.Generator) -> Floats:
        return self._each(lambda part, own: part.sample_departures(x, own, size, rng), design)

    def draw_departure(self, rng: np.random.Generator) -> Quantity:
        departures = {part: part.draw_departure(rng) for part in self.parts}
        return lambda x, design: self._each(lambda part, own: departures[part](x, own), design)
