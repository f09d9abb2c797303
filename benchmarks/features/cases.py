"""What a row of the table is made of."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Timed(NamedTuple):
    """Work returns this if it keeps its own time: in another process, or on a part of the job."""

    seconds: float
    result: Any = None
    peak: int | None = None
    is_scaled: bool = False


class Rival(NamedTuple):
    """Another library at the same job, or a floor: simpler work that the job cannot do without."""

    name: str
    work: Callable[[], Any]
    is_floor: bool = False


class Case(NamedTuple):
    size: str
    work: Callable[[], Any]
    rival: Rival
    score: Callable[[Any], str] | None = None


class Feature(NamedTuple):
    section: str
    name: str
    prepare: Callable[[Any, np.random.Generator], Case]
    sizes: dict[str, Any]


FEATURES: dict[str, Feature] = {}


def feature(name: str, **sizes: Any) -> Callable[[Callable[..., Case]], Callable[..., Case]]:
    """Register `prepare(size, rng)` for the sizes `small` and `large`, under its module's `SECTION`."""

    def register(prepare: Callable[..., Case]) -> Callable[..., Case]:
        assert name not in FEATURES, name
        FEATURES[name] = Feature(sys.modules[prepare.__module__].SECTION, name, prepare, sizes)
        return prepare

    return register


def floor(name: str, work: Callable[[], Any]) -> Rival:
    return Rival(name, work, is_floor=True)
