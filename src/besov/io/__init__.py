"""Tables, meshes and graphs in; grids and tables out."""

from besov.io.coordinates import EARTH
from besov.io.graphs import read_graph
from besov.io.measurements import Measurements, read_measurements
from besov.io.meshes import read_mesh
from besov.io.notation import Notation
from besov.io.results import REALIZATION, RESULTS, SAMPLE, grid_axes, realization_coordinate, sample_columns
from besov.io.table import naming_lines
from besov.io.targets import Targets, domain_of_targets, read_targets
from besov.io.times import choose_times, with_dates
from besov.io.writing import output_format, write_grid, write_points, write_table

__all__ = [
    "EARTH",
    "REALIZATION",
    "RESULTS",
    "SAMPLE",
    "Measurements",
    "Notation",
    "Targets",
    "choose_times",
    "domain_of_targets",
    "grid_axes",
    "naming_lines",
    "output_format",
    "read_graph",
    "read_measurements",
    "read_mesh",
    "read_targets",
    "realization_coordinate",
    "sample_columns",
    "with_dates",
    "write_grid",
    "write_points",
    "write_table",
]
