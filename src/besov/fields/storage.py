"""A field as a JSON header and plain arrays, for the model file and for pickling. See docs/model-file.md."""

from dataclasses import replace
from typing import Any

import numpy as np

from besov.fields.descriptions import Describer
from besov.fields.measurements import Measurements
from besov.fields.model import Data, Labels
from besov.fields.report import Report
from besov.fields.trends import TrendBasis
from besov.solvers import Posterior, Sites, restore
from besov.solvers.prior import PriorPosterior

Header = dict[str, Any]
Arrays = dict[str, Any]
Parts = tuple[Data, float | None, Posterior, Report, Labels]


def pack(parts: Parts, pickling: bool = False) -> tuple[Header, Arrays]:
    data, tolerance, posterior, report, labels = parts
    describer = Describer(keeps_foreign=pickling)
    stored = report.kernel.stored(report.domain)
    header = {
        "tolerance": tolerance,
        "report": describer.entries(replace(report, kernel=stored), "report"),
        "labels": describer.entries(labels, "labels"),
    }
    return header, {
        **describer.arrays,
        **_prefixed("measurements", vars(data.measurements)),
        **_prefixed("trend", {"centre": data.basis.centre, "transform": data.basis.transform}),
        **_prefixed("solver", dict(posterior.state)),
    }


def unpack(header: Header, arrays: Arrays) -> Parts:
    describer = Describer(arrays)
    report = Report(**describer.arguments(header["report"]))
    domain, measurements = report.domain, Measurements(**_section("measurements", arrays))
    sites = Sites(domain, domain.embed(domain.check(measurements.points)))
    data = Data(domain, measurements, sites, TrendBasis(domain, report.trend, **_section("trend", arrays)))
    problem = data.problem(report.kernel, report.noise_std, header["tolerance"])
    posterior = (
        restore(problem, report.solver, _section("solver", arrays)) if len(sites) else PriorPosterior(problem)
    )
    return data, header["tolerance"], posterior, report, Labels(**describer.arguments(header["labels"]))


def _prefixed(section: str, arrays: Arrays) -> Arrays:
    return {f"{section}/{name}": np.asarray(array) for name, array in arrays.items()}


def _section(section: str, arrays: Arrays) -> Arrays:
    return {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{section}/")}
