"""The options that say what to fit."""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from besov.cli.groups import MODEL, option
from besov.cli.inputs import refuse_together
from besov.errors import InputError
from besov.progress import announce

if TYPE_CHECKING:
    from besov.fields import Field
    from besov.io import Measurements
    from besov.kernels import Kernel


@dataclass(frozen=True, kw_only=True)
class KernelChoice:
    """A family of kernels, and those of its parameters that are known."""

    kernel: Annotated[
        Literal["matern", "besov", "multiscale"] | None,
        option(MODEL, "NAME", "matern, besov or multiscale. By default the data decide."),
    ] = None
    nu: Annotated[float | None, option(MODEL, "NUMBER", "The Matérn kernel's smoothness.")] = None
    sigma: Annotated[float | None, option(MODEL, "NUMBER", "The Besov kernel's order.")] = None
    length: Annotated[
        float | None,
        option(MODEL, "NUMBER", "The kernel's length: km on the Earth, else the coordinates' unit."),
    ] = None
    variance: Annotated[float | None, option(MODEL, "NUMBER", "The field's variance about its trend.")] = None
    vector: Annotated[
        bool,
        option(
            MODEL, None, "The values are a vector's components, east then north, as of a wind.", "--vector"
        ),
    ] = False
    curl_free: Annotated[
        bool, option(MODEL, None, "They are a vector with no curl: a gradient.", "--curl-free")
    ] = False
    divergence_free: Annotated[
        bool, option(MODEL, None, "They are a vector with no divergence.", "--divergence-free")
    ] = False

    @property
    def given(self) -> dict[str, Any]:
        """The options that were used, by name."""
        options = vars(self).items()
        return {
            name.replace("_", "-"): value
            for name, value in options
            if value is not None and value is not False
        }

    @property
    def is_vector(self) -> bool:
        return self.vector or self.curl_free or self.divergence_free

    def build(self) -> "Kernel":
        """Return the kernel, with the parameters that were given. A vector's are those of its potentials."""
        from besov.kernels import CurlFree, DivergenceFree

        kernel = self._scalar()
        refuse_together(**{name: True for name in ("curl-free", "divergence-free") if name in self.given})
        if self.curl_free or self.divergence_free:
            return CurlFree(kernel) if self.curl_free else DivergenceFree(kernel)
        return CurlFree(kernel) + DivergenceFree(kernel) if self.vector else kernel

    def _scalar(self) -> "Kernel":
        from besov.kernels import Besov, Matern, Multiscale

        parameters = {name: value for name, value in self.given.items() if value is not True}
        # `sigma` alone is enough to mean Besov.
        name = parameters.pop("kernel", "besov" if self.sigma is not None and self.nu is None else "matern")
        family: Any = {"matern": Matern, "besov": Besov, "multiscale": Multiscale}[name]
        for parameter in parameters.keys() - {field.name for field in fields(family)}:
            raise InputError(
                f"The {name} kernel has no --{parameter}. --nu is for matern and --sigma for besov."
            )
        return family(**parameters)

    def complete(self) -> "Kernel":
        """Return the kernel for a job without data, which estimates nothing. The variance defaults to 1."""
        choice = (
            replace(self, variance=1.0) if self.variance is None and self.kernel != "multiscale" else self
        )
        if unknowns := choice._scalar().unknowns:
            flags = (
                "another --kernel"
                if "weights" in unknowns
                else " and ".join(f"--{name}" for name in unknowns)
            )
            raise InputError(
                f"With no data nothing is estimated. Give {flags}, or a model saved by besov fit."
            )
        return choice.build()


@dataclass(frozen=True, kw_only=True)
class Model:
    """The arguments of `besov.fit` that do not come from the file."""

    choice: KernelChoice
    noise: Annotated[
        str | None,
        option(MODEL, "NUMBER", "The standard deviation of the noise, or one per --value. 0 interpolates."),
    ] = None
    trend: Annotated[
        Literal["auto", "none", "constant", "linear"],
        option(MODEL, "KIND", "auto (the default), none, constant or linear."),
    ] = "auto"
    transform: Annotated[
        str | None, option(MODEL, "log|boxcox|POWER", "Fit a transform of skewed, positive values.")
    ] = None
    solver: Annotated[
        str, option(MODEL, "NAME", "auto (the default), or one such as dense, neighbors or sparse.")
    ] = "auto"
    tolerance: Annotated[
        float | None,
        option(MODEL, "NUMBER", "The RMS error allowed in the mean, over the values' standard deviation."),
    ] = None

    @property
    def noise_std(self) -> Any:
        """One number, one for each output, or `None`."""
        if self.noise is None:
            return None
        try:
            numbers = [float(text) for text in self.noise.split(",")]
        except ValueError:
            raise InputError(
                f"--noise takes a number, or one for each --value, not {self.noise!r}."
            ) from None
        return numbers if len(numbers) > 1 else numbers[0]

    def arguments(self) -> dict[str, Any]:
        """Return the keywords of `besov.fit`."""
        return {
            "kernel": self.choice.build() if self.choice.given else None,
            "noise_std": self.noise_std,
            "trend": None if self.trend == "none" else self.trend,
            "solver": self.solver,
            "tolerance": self.tolerance,
        } | ({} if self.transform is None else {"transform": _transform(self.transform)})

    def fit(self, data: "Measurements") -> "Field":
        """Return the field, labelled with the file's columns. Errors name the file's lines."""
        from besov.fields import fit
        from besov.fields.grids import space_of
        from besov.io import naming_lines

        if space_of(data.domain) is not None and self.choice.length is not None:
            raise InputError(
                "Space and time each have a length, so leave out --length and both are estimated."
            )
        if self.choice.is_vector and len(data.labels.outputs) < 2:
            raise InputError(
                "A vector needs a column for each component, east then north, as in --value u,v."
            )
        values: Any = data.values
        covariates = None
        if data.covariates or data.labels.outputs:
            import pandas as pd

            # A table carries the columns' names into the library's messages.
            values = pd.DataFrame(values, columns=data.labels.outputs) if data.labels.outputs else values
            covariates = pd.DataFrame(data.covariates) if data.covariates else None
        announce("Fitting")
        with naming_lines(data.path, data.lines):
            known: dict[str, Any] = {"error_std": data.error_std, "covariates": covariates}
            field = fit(data.domain, data.points, values, **known | self.arguments())
        return field.labelled(data.labels)


def _transform(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text.lower().replace("-", "")
