"""A table of edges, and perhaps one of nodes, as a graph."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from besov.arrays import Floats
from besov.domains import Graph
from besov.errors import InputError
from besov.io.columns import node_names, read_points
from besov.io.coordinates import choose_coordinates
from besov.io.notation import Notation
from besov.io.numbers import read_numbers
from besov.io.reading import read_table
from besov.io.table import Header, Table, quote

_ENDS = (("source", "target"), ("from", "to"), ("u", "v"), ("i", "j"), ("node1", "node2"))
_NODES = ("node", "id", "name")


def read_graph(edges: Path, nodes: Path | None, notation: Notation) -> Graph:
    """Return the graph. Parallel edges add up, unless the file just lists every edge in both directions."""
    import pandas as pd
    from scipy import sparse

    table = read_table(edges, notation)
    ends, weight = _end_columns(table.header), table.header.lookup("weight")
    count = len(table.lines)
    if not count:
        raise InputError(f"{edges} has a header but no edges.")
    weights = np.ones(count) if weight is None else read_numbers(table, weight, notation)
    if weight is not None and (faulty := np.flatnonzero(~(weights >= 0))).size:
        raise table.fault(weight, faulty, "is no weight. Give an affinity of 0 or more: higher ties closer.")
    listed, places = (np.empty(0, object), None) if nodes is None else _read_nodes(nodes, notation)
    codes, names = pd.factorize(np.concatenate([listed, *(_names(table, end) for end in ends)]))
    if nodes is not None and len(names) > len(listed):
        raise InputError(f"{edges} has a node {quote(names[len(listed)])} that {nodes} lacks. Add it there.")
    if all(map(str.isdecimal, names)):
        order = np.argsort(list(map(int, names)), kind="stable")
        codes, names, places = (
            np.argsort(order)[codes],
            names[order],
            None if places is None else places[order],
        )
    directed = sparse.csr_array((weights, tuple(codes[len(listed) :].reshape(2, count))), (len(names),) * 2)
    adjacency = directed + directed.T if (directed != directed.T).nnz else directed
    numbered = names.tolist() == list(map(str, range(len(names))))
    return Graph(adjacency, coordinates=places, names=None if numbered else names)


def _end_columns(header: Header) -> list[int]:
    for pair in _ENDS:
        if all(header.lookup(name) is not None for name in pair):
            return [header.find(name) for name in pair]
    raise header.lacks("columns called source and target", "Give the two ends of an edge those names.")


def _names(table: Table, column: int) -> NDArray[Any]:
    names = node_names(table, column)
    if (blank := np.flatnonzero(names == "")).size:
        raise table.fault(column, blank, "names no node. Fill it in or remove the row.")
    return names


def _read_nodes(path: Path, notation: Notation) -> tuple[NDArray[Any], Floats]:
    """Return the nodes' names and coordinates."""
    import pandas as pd

    table = read_table(path, notation)
    header = table.header
    column = header.find(next((name for name in _NODES if header.lookup(name) is not None), _NODES[0]))
    try:
        space, axes = choose_coordinates(header, (), None, [column], ())
    except InputError:
        raise header.lacks("single pair of columns called lon and lat, or x and y") from None
    names = _names(table, column)
    if (repeated := np.flatnonzero(pd.Index(names).duplicated())).size:
        raise table.fault(column, repeated, "is listed twice. Give each node one row.")
    return names, read_points(table, axes, space, notation, needed=None)
