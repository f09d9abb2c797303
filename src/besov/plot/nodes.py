"""Pictures of a field on a surface or a network."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, TriMesh
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from besov.arrays import Floats
from besov.domains import Discrete, Mesh
from besov.domains.discrete import Surface
from besov.plot.layout import Scene, mark_sites, panels

if TYPE_CHECKING:
    import xarray as xr

_PIVOTS, _MOST_EDGES_DRAWN = 30, 50_000
_LIGHT = np.array([-0.3, 0.45, 0.84])
# The distance between the two sides of a surface, as a share of its width.
_GAP = 0.05


class Drawing(NamedTuple):
    """A domain laid out flat."""

    places: Floats  # of everything drawn
    paint: Callable[[Axes, Floats], Any]  # takes a colour for each index
    sites: Floats
    rows: Any  # which of the sites given each of those is


def draw_nodes(scene: Scene, grid: "xr.Dataset") -> Figure:
    domain, shown = scene.domain, scene.shown
    assert isinstance(domain, Discrete)
    reading = domain.reading(domain.embed(scene.points[shown]))
    drawing = _surface(domain, reading) if isinstance(domain, Surface) else _network(domain, reading)
    low, high = drawing.places.min(axis=0), drawing.places.max(axis=0)
    margin = 0.02 * ((high - low).max() or 1)
    low, high = low - margin, high + margin
    figure = Figure()
    layers = scene.layers(grid)
    frames = panels(figure, len(layers), float(np.clip((high - low)[1] / (high - low)[0], 0.2, 2.5)))
    for (axes, bar), layer in zip(frames, layers, strict=True):
        least, most, extend = layer.limits
        scale = ScalarMappable(Normalize(least, most), layer.colours)
        drawing.paint(axes, scale.to_rgba(layer.values))
        mark_sites(axes, layer, scale, drawing.sites, layer.measured[shown][drawing.rows], len(shown))
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        axes.set_axis_off()
        axes.set_title(layer.title, y=1, pad=8)
        figure.colorbar(scale, cax=bar, extend=extend)
    return figure


def _surface(surface: Surface, reading: sparse.csr_array) -> Drawing:
    """Look at a surface along its thinnest axis: from both sides, unless it is flat."""
    nodes = surface.node_coordinates
    attached = nodes[: len(nodes) - len(surface.loose)]
    spans = np.ptp(attached, axis=0)
    depth = 2 - int(spans[::-1].argmin())
    order = [*(axis for axis in range(3) if axis != depth), depth]
    # Swapping two axes would show the mirror image.
    turn = np.eye(3)[:, order] * [1, 1, -1 if depth == 1 else 1]
    centre, flat = (attached.min(axis=0) + attached.max(axis=0)) / 2, spans[depth] <= 1e-9 * spans.max()

    def both_sides(points: Floats) -> Floats:
        front = (points - centre) @ turn
        return (
            front if flat else np.vstack([front, front * [-1, 1, -1] + [(1 + _GAP) * spans[order[0]], 0, 0]])
        )

    vertices, sites, outline = both_sides(surface.xyz), both_sides(reading @ nodes), both_sides(attached)
    visible = np.flatnonzero(_is_in_front(sites, outline, 2 / np.sqrt(surface.pencil.typical)))
    paint = (
        _faces(vertices, surface.faces, surface.size)
        if isinstance(surface, Mesh)
        else _dots(vertices, surface.size)
    )
    return Drawing(outline[:, :2], paint, sites[visible, :2], visible % reading.shape[0])


def _is_in_front(sites: Floats, vertices: Floats, edge: float) -> Any:
    """Tell which sites have no vertex well in front of them."""
    _, near = KDTree(vertices[:, :2]).query(sites[:, :2], k=min(8, len(vertices)))
    return sites[:, 2] >= vertices[near, 2].max(axis=1) - 3 * edge


def _faces(vertices: Floats, faces: Any, count: int) -> Callable[[Axes, Floats], Any]:
    """Paint the faces from back to front, shaded by their slope."""
    faces = np.vstack([faces + first for first in range(0, len(vertices), count)])
    corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    weights = np.bincount(faces.ravel(), np.repeat(np.linalg.norm(normals, axis=1), 3), len(vertices))
    lit = np.bincount(faces.ravel(), np.repeat(np.abs(normals @ _LIGHT), 3), len(vertices))
    shade = np.minimum(0.55 + 0.45 * lit / (_LIGHT[2] * weights + 1e-300), 1)
    ordered = Triangulation(vertices[:, 0], vertices[:, 1], faces[corners[:, :, 2].sum(axis=1).argsort()])

    def paint(axes: Axes, colours: Floats) -> None:
        shaded = np.tile(colours[:, :3], (len(vertices) // count, 1)) * shade[:, None]
        axes.add_collection(TriMesh(ordered, facecolors=shaded), autolim=False)

    return paint


def _dots(places: Floats, count: int) -> Callable[[Axes, Floats], Any]:
    order, area = places[:, -1].argsort(), float(np.clip(120_000 / count, 0.5, 40))
    return lambda axes, colours: axes.scatter(
        places[order, 0], places[order, 1], s=area, c=colours[order % count], linewidths=0
    )


def _network(domain: Discrete, reading: sparse.csr_array) -> Drawing:
    links = sparse.triu(domain.pencil.pattern, 1).tocoo()
    places = (
        _layout(domain.pencil.pattern) if domain.node_coordinates is None else domain.node_coordinates[:, :2]
    )
    ends = np.column_stack(links.coords)[: links.nnz * (links.nnz <= _MOST_EDGES_DRAWN)]
    area = float(np.clip(8000 / len(places), 0.3, 40))

    def paint(axes: Axes, colours: Floats) -> None:
        lines = LineCollection(places[ends], colors=colours[ends].mean(axis=1), linewidths=0.5 * area**0.5)
        axes.add_collection(lines, autolim=False)
        axes.scatter(places[:, 0], places[:, 1], s=area, c=colours, linewidths=0, zorder=2)

    return Drawing(places, paint, reading @ places, slice(None))


def _layout(links: sparse.csr_array) -> Floats:
    """Place nodes by classical scaling of their distances in edges to a few far-apart pivots."""
    graph, squares = links.astype(float), []
    nearest = np.full(links.shape[0], np.inf)
    for _ in range(_PIVOTS):
        distances = csgraph.dijkstra(graph, indices=nearest.argmax())
        # Other components lie just beyond the end of this one.
        distances = np.minimum(distances, distances[np.isfinite(distances)].max() + 1)
        nearest = np.minimum(nearest, distances)
        squares.append(distances**2)
    centred = np.array(squares) - np.mean(squares, axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    sizes, directions = np.linalg.eigh(centred @ centred.T)
    return centred.T @ directions[:, :-3:-1] / (np.abs(sizes[:-3:-1]) + 1e-9 * sizes[-1] + 1e-300) ** 0.25
