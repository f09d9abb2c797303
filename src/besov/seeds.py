"""Random numbers that repeat, whatever order they are asked for in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from besov.errors import InputError

Seed = int | np.random.Generator | np.random.SeedSequence | None


@dataclass(frozen=True)
class Streams:
    """Any number of independent streams, each of which can be replayed."""

    entropy: tuple[int, ...]

    @classmethod
    def of(cls, rng: Seed) -> Self:
        """Return the streams of a seed, or fresh ones from a generator."""
        try:
            return cls(tuple(np.random.default_rng(rng).integers(2**32, size=4).tolist()))
        except (TypeError, ValueError):
            raise InputError(
                f"rng must be a whole number, 0 or more, or a numpy.random.Generator, not {rng!r}."
            ) from None

    def generator(self, *key: int) -> np.random.Generator:
        """Return the stream with this key, from its start."""
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=key))
