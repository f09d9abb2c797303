"""Tables, meshes and graphs in; grids and tables out."""

from besov.io.columns import lacks_all
from besov.io.conventions import as_cf, by_output, fit_attributes, site_descriptions
from besov.io.coordinates import EARTH
from besov.io.graphs import read_graph
from besov.io.measurements import Measurements, read_measurements
from besov.io.meshes import read_mesh
from besov.io.nodes import Nodes, Quantities, evaluate
from besov.io.notation import Notation
from besov.io.results import (
    OUTPUT,
    REALIZATION,
    RESULTS,
    SAMPLE,
    grid_axes,
    output_names,
    quantile_name,
    realization_coordinate,
    result_name,
    sample_columns,
)
from besov.io.systems import read_system, system_of
from besov.io.table import Mask, naming_lines
from besov.io.targets import Targets, domain_of_targets, read_targets
from besov.io.templates import read_template
from besov.io.times import choose_times
from besov.io.writing import check_layout, output_format, write_grid, write_points, write_table

__all__ = [
    "EARTH",
    "OUTPUT",
    "REALIZATION",
    "RESULTS",
    "SAMPLE",
    "Mask",
    "Measurements",
    "Nodes",
    "Notation",
    "Quantities",
    "Targets",
    "as_cf",
    "by_output",
    "check_layout",
    "choose_times",
    "domain_of_targets",
    "evaluate",
    "fit_attributes",
    "grid_axes",
    "lacks_all",
    "naming_lines",
    "output_format",
    "output_names",
    "quantile_name",
    "read_graph",
    "read_measurements",
    "read_mesh",
    "read_system",
    "read_targets",
    "read_template",
    "realization_coordinate",
    "result_name",
    "sample_columns",
    "site_descriptions",
    "system_of",
    "write_grid",
    "write_points",
    "write_table",
]
