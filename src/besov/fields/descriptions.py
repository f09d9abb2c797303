"""Domains, kernels and other plain values as JSON, with their arrays set aside. See docs/model-file.md."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from besov.domains import Domain
from besov.errors import InputError
from besov.kernels import Kernel

_SPARSE_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Describer:
    """Turns values into JSON and back. `arrays` holds the arrays that the JSON refers to by name."""

    arrays: dict[str, Any] = field(default_factory=dict)
    keeps_foreign: bool = False
    """Whether objects that JSON cannot describe stay as they are, as they may in a pickle."""

    def describe(self, value: Any, name: str) -> Any:
        """Return the JSON for a value whose arrays go under `name`."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "text": str(value)}
        if isinstance(value, complex):
            return {"type": "complex", "parts": [value.real, value.imag]}
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, tuple | list):
            return [self.describe(item, f"{name}/{index}") for index, item in enumerate(value)]
        if isinstance(value, Mapping):
            return {"type": "mapping", "items": self.describe(tuple(value.items()), name)}
        if isinstance(value, np.ndarray):
            self.arrays[name] = value
            return {"type": "array", "name": name}
        if hasattr(value, "tocsr"):
            matrix = value.tocsr()
            parts = {part: self.describe(getattr(matrix, part), f"{name}/{part}") for part in _SPARSE_PARTS}
            return {"type": "sparse", "shape": self.describe(matrix.shape, name), **parts}
        for kind, own in _own_classes().items():
            if type(value) is own:
                return {"type": kind, **self.entries(value, name)}
        if self.keeps_foreign:
            return value
        raise InputError(
            f"A model file holds only besov's own domains and kernels, and no code, so it cannot hold "
            f"{name}, which is a {type(value).__name__}. Pickle the field instead."
        )

    def entries(self, record: Any, name: str) -> dict[str, Any]:
        """Return the JSON for each argument that would build a dataclass again."""
        arguments = [entry.name for entry in fields(record) if entry.init]
        return {entry: self.describe(getattr(record, entry), f"{name}/{entry}") for entry in arguments}

    def build(self, description: Any) -> Any:
        """Return the value that was described. Lists come back as tuples."""
        if isinstance(description, list):
            return tuple(map(self.build, description))
        if not isinstance(description, dict):
            return description
        parts = self.arguments(description)
        match parts.pop("type"):
            case "float":
                return float(parts["text"])
            case "complex":
                return complex(*parts["parts"])
            case "mapping":
                return dict(parts["items"])
            case "array":
                return self.arrays[parts["name"]]
            case "sparse":
                from scipy.sparse import csr_array

                matrix = csr_array(tuple(parts[part] for part in _SPARSE_PARTS), shape=parts["shape"])
                matrix.check_format(full_check=True)
                return matrix
            case kind if kind in _own_classes():
                return _own_classes()[kind](**parts)
            case kind:
                raise ValueError(f"it names an unknown type, {kind!r}")

    def arguments(self, entries: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.build(description) for name, description in entries.items()}


def _own_classes() -> dict[str, type]:
    """Return the only classes that a model file can name."""
    return {
        f"{base.__name__.lower()}.{own.__name__}": own
        for base in (Domain, Kernel)
        for own in _descendants(base)
        if own.__module__.startswith("besov.") and is_dataclass(own)
    }


def _descendants(base: type) -> Iterator[type]:
    children: list[type] = base.__subclasses__()
    for child in children:
        yield child
        yield from _descendants(child)
