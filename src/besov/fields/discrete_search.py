"""Reserved."""

from besov.fields.model import Data
from besov.fields.parameters import Maximum, Unknowns


def maximise(data: Data, unknowns: Unknowns) -> Maximum:
    raise NotImplementedError
