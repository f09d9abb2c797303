"""The fields of this package as a JSON header and plain arrays. See docs/model-file.md."""

from dataclasses import replace
from typing import Any

from besov.fields.descriptions import Describer
from besov.fields.measurements import Measurements
from besov.fields.model import Labels
from besov.fields.storage import Arrays, Header
from besov.recovery.complex_field import ComplexField
from besov.recovery.expansion import Expansion
from besov.recovery.field import Model, Recovered
from besov.recovery.networks import Network

_KINDS: dict[str, Any] = {"least squares": Expansion, "network": Network}


def pack(field: Recovered[Any] | ComplexField, pickling: bool = False) -> tuple[Header, Arrays]:
    describer = Describer(keeps_foreign=pickling)
    parts = {"real": field.real, "imag": field.imag} if isinstance(field, ComplexField) else {"real": field}
    return {"recovery": [_described(part, name, describer) for name, part in parts.items()]}, describer.arrays


def unpack(header: Header, arrays: Arrays) -> Any:
    parts = [_built(part, Describer(arrays)) for part in header["recovery"]]
    return ComplexField(*parts) if len(parts) > 1 else parts[0]


def _described(field: Recovered[Any], name: str, describer: Describer) -> Header:
    model = replace(field._settled, kernel=field._settled.kernel.stored(field.domain))
    records = {"model": model, "measurements": field.measurements, "labels": field.labels}
    return {
        "method": field._method.name,
        "coefficients": describer.describe(field._coefficients, f"{name}/coefficients"),
        "recipe": {key: describer.describe(value, f"{name}/{key}") for key, value in field._recipe().items()},
        **{key: describer.entries(record, f"{name}/{key}") for key, record in records.items()},
    }


def _built(part: Header, describer: Describer) -> Any:
    kind, model = _KINDS[part["method"]], Model(**describer.arguments(part["model"]))
    measurements = Measurements(**describer.arguments(part["measurements"]))
    positions = model.domain.embed(model.domain.check(measurements.points))
    method = kind._method_from(model, positions, describer.arguments(part["recipe"]))
    labels = Labels(**describer.arguments(part["labels"]))
    return kind(measurements, method, describer.build(part["coefficients"]), model, labels)
