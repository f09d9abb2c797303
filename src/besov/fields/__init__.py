"""From measurements to a field: checks, estimation, and the result."""

from besov.fields.derivatives import Estimate, HelmholtzParts
from besov.fields.field import Field, load
from besov.fields.fitting import fit
from besov.fields.model import Labels
from besov.fields.priors import prior
from besov.fields.regions import Average
from besov.fields.report import Report
from besov.fields.validation import Validation

__all__ = [
    "Average",
    "Estimate",
    "Field",
    "HelmholtzParts",
    "Labels",
    "Report",
    "Validation",
    "fit",
    "load",
    "prior",
]
