"""A field as a JSON header and plain arrays, for the model file and for pickling. See docs/model-file.md."""

from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from besov.domains.components import Components
from besov.fields.defaults.solution import with_local_scale
from besov.fields.descriptions import Describer
from besov.fields.measurements import Measurements
from besov.fields.model import Data, Labels
from besov.fields.outputs.components import ComponentBasis, ComponentData
from besov.fields.outputs.mixture import Decoupling, Mixture
from besov.fields.outputs.side_by_side import SideBySide
from besov.fields.report import Report
from besov.fields.solution import Answer, Solution
from besov.fields.trends import TrendBasis
from besov.kernels import Independent
from besov.solvers import Posterior, Problem, Sites, restore
from besov.solvers.prior import PriorPosterior

Header = dict[str, Any]
Arrays = dict[str, Any]
Parts = tuple[Measurements, Answer, Report, Labels]


def pack(parts: Parts, pickling: bool = False) -> tuple[Header, Arrays]:
    measurements, solution, report, labels = parts
    describer, basis = Describer(keeps_foreign=pickling), solution.latents[0].data.basis
    stored = report.kernel.stored(report.domain)
    entries = describer.entries(replace(report, kernel=stored), "report")
    header = {
        "tolerance": entries.pop("tolerance"),
        "solvers": [latent.posterior.name for latent in solution.latents],
        "trends": [latent.data.basis.kind for latent in solution.latents],
        "report": entries,
        "labels": describer.entries(labels, "labels"),
    }
    return header, {
        **describer.arrays,
        **_prefixed("measurements", vars(measurements)),
        **_prefixed("trend", {"centre": basis.centre, "transform": basis.transform}),
        **_prefixed("solver", dict(solution.state)),
    }


def unpack(header: Header, arrays: Arrays) -> Parts:
    describer = Describer(arrays)
    report = Report(**describer.arguments(header["report"]), tolerance=header["tolerance"])
    measurements = Measurements(**_section("measurements", arrays))
    report.domain.check(measurements.points)
    solution = _restored(header, measurements, report, _section("trend", arrays), _section("solver", arrays))
    return measurements, solution, report, Labels(**describer.arguments(header["labels"]))


def _restored(
    header: Header, measurements: Measurements, report: Report, trend: Arrays, state: Arrays
) -> Answer:
    domain, kernel, noise_std = report.domain, report.kernel, report.noise_std

    def scalar_data(rows: Measurements, kind: str | None = report.trend, basis: Arrays = trend) -> Data:
        return Data(domain, rows, Sites(domain, domain.embed(rows.points)), TrendBasis(domain, kind, **basis))

    def latent(index: int, problem: Problem) -> Posterior:
        return restore(problem, header["solvers"][index], _section(str(index), state))

    if isinstance(kernel, Independent) and len(measurements):
        parts = []
        for index, part in enumerate(kernel.parts):
            data = scalar_data(
                measurements.output(index), header["trends"][index], _section(f"trend {index}", state)
            )
            problem = data.problem(part, noise_std[index], report.tolerance)
            posterior = latent(index, problem)
            parts.append(with_local_scale(Solution(data, problem, posterior), part))
        return SideBySide(tuple(parts))
    if "unmixing" in state and (separated := kernel.separated()):
        decoupling = Decoupling(*(state[name] for name in Decoupling._fields))
        sites, covariance = scalar_data(measurements.output(0)), separated[0].on(domain)
        return Mixture.of(
            sites,
            measurements.values,
            decoupling,
            covariance,
            report.tolerance,
            lambda problems: list(starmap(latent, enumerate(problems))),
        )
    space = kernel.space(domain)
    if isinstance(space, Components):
        basis = ComponentBasis(space, report.trend, **trend)
        data = ComponentData.lift(space, measurements, state.pop("scales"), basis)
    else:
        data = scalar_data(measurements)
    problem = data.problem(kernel, noise_std, report.tolerance)
    posterior = restore(problem, report.solver, state) if len(measurements) else PriorPosterior(problem)
    return with_local_scale(Solution(data, problem, posterior), kernel)


def _prefixed(section: str, arrays: Arrays) -> Arrays:
    return {f"{section}/{name}": np.asarray(array) for name, array in arrays.items()}


def _section(section: str, arrays: Arrays) -> Arrays:
    return {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{section}/")}
