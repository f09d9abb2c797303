"""A field as a JSON header and plain arrays, for the model file and for pickling. See docs/model-file.md."""

import math
from dataclasses import fields
from types import ModuleType
from typing import Any

import numpy as np

from besov import domains, kernels
from besov.errors import InputError
from besov.fields.measurements import Measurements
from besov.fields.model import Data, Labels
from besov.fields.report import Report
from besov.fields.trends import TrendBasis
from besov.solvers import Posterior, Sites, restore

Header = dict[str, Any]
Arrays = dict[str, Any]
Parts = tuple[Data, float | None, Posterior, Report, Labels]


def pack(
    data: Data, tolerance: float | None, posterior: Posterior, report: Report, labels: Labels
) -> tuple[Header, Arrays]:
    entries = _entries(report)
    arrays = {
        **_prefixed("report", {name: entries.pop(name) for name in ("dropped", "merged")}),
        **_prefixed("measurements", vars(data.measurements)),
        **_prefixed("trend", {"centre": data.basis.centre, "transform": data.basis.transform}),
        **_prefixed("solver", dict(posterior.state)),
    }
    header = {name: _describe(entries.pop(name)) for name in ("domain", "kernel")}
    return {**header, "tolerance": tolerance, "report": entries, "labels": _entries(labels)}, arrays


def unpack(header: Header, arrays: Arrays) -> Parts:
    domain, kernel = _build(domains, header["domain"]), _build(kernels, header["kernel"])
    report = Report(
        domain=domain, kernel=kernel, **_section("report", arrays), **_arguments(header["report"])
    )
    measurements = Measurements(**_section("measurements", arrays))
    sites = Sites(domain, domain.embed(domain.check(measurements.points)))
    data = Data(domain, measurements, sites, TrendBasis(domain, report.trend, **_section("trend", arrays)))
    problem = data.problem(kernel, report.noise_std, header["tolerance"])
    posterior = restore(problem, report.solver, _section("solver", arrays))
    return data, header["tolerance"], posterior, report, Labels(**_arguments(header["labels"], text=True))


def _entries(record: Any) -> Header:
    """Return a dataclass's fields. JSON has no infinity, so that is written as text."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {
        name: "inf" if isinstance(value, float) and math.isinf(value) else value
        for name, value in values.items()
    }


def _arguments(entries: Header, text: bool = False) -> dict[str, Any]:
    return {
        name: tuple(value) if isinstance(value, list) else math.inf if value == "inf" and not text else value
        for name, value in entries.items()
    }


def _describe(record: Any) -> Header:
    name = type(record).__name__
    if not any(getattr(module, name, None) is type(record) for module in (domains, kernels)):
        raise InputError(f"{name} is not one of besov's own classes, so a model file cannot describe it.")
    return {"type": name, **_entries(record)}


def _build(module: ModuleType, description: Header) -> Any:
    arguments = _arguments(description)
    name = arguments.pop("type")
    if name not in module.__all__:
        raise ValueError(f"it names an unknown type, {name!r}")
    return getattr(module, name)(**arguments)


def _prefixed(section: str, arrays: Arrays) -> Arrays:
    return {f"{section}/{name}": np.asarray(array) for name, array in arrays.items()}


def _section(section: str, arrays: Arrays) -> Arrays:
    return {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{section}/")}
