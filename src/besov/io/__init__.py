"""Tables in; grids and tables out."""

from besov.io.coordinates import EARTH
from besov.io.measurements import Measurements, read_measurements
from besov.io.numbers import Notation
from besov.io.table import naming_lines
from besov.io.targets import RESULTS, Targets, read_targets
from besov.io.writing import output_format, write_grid, write_points

__all__ = [
    "EARTH",
    "RESULTS",
    "Measurements",
    "Notation",
    "Targets",
    "naming_lines",
    "output_format",
    "read_measurements",
    "read_targets",
    "write_grid",
    "write_points",
]
