"""Mesh files, through meshio."""

import io
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from besov.archive import replacing
from besov.arrays import Floats
from besov.domains import Mesh, PointCloud
from besov.domains.discrete import Surface
from besov.errors import InputError
from besov.progress import announce

MESH_OUTPUTS = (".vtu", ".vtk", ".ply")
_POLYGONS = ("triangle", "quad", "polygon")


def read_mesh(path: Path) -> Surface:
    """Return the surface in a file, with the file's order of vertices. Without faces it is a point cloud."""
    announce(f"Reading {path.name}")
    contents = _contents(path)
    blocks = [block for block in contents.cells if block.dim >= 2 and len(block)]
    for block in blocks:
        if block.type not in _POLYGONS:
            raise InputError(
                f"{path} has cells of type {block.type}. Save its surface alone, as flat polygons."
            )
    if not len(contents.points):
        raise InputError(f"{path} has no vertices. Is it a mesh?")
    # A polygon becomes a fan of triangles round its first corner.
    fans = [
        block.data[:, [0, corner - 1, corner]] for block in blocks for corner in range(2, block.data.shape[1])
    ]
    try:
        return Mesh(contents.points[:, :3], np.vstack(fans)) if fans else PointCloud(contents.points[:, :3])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _contents(path: Path) -> Any:
    import meshio

    # On a bad file meshio prints and exits, or fails with whatever its parser met.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        try:
            if path.suffix.lower() != ".obj":
                return meshio.read(path)
            # It also refuses an OBJ file with more texture coordinates or normals than vertices.
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return meshio.read(
                    io.StringIO("".join(line for line in file if line.split()[:1] in (["v"], ["f"]))), "obj"
                )
        except (OSError, MemoryError):
            raise
        except (Exception, SystemExit):
            raise InputError(
                f"{path} cannot be read as a mesh: it is damaged, or its name does not tell its format. "
                "Save it as .obj, .ply, .vtk, .vtu, .stl or .off."
            ) from None


def write_mesh(path: Path, surface: Surface, results: Mapping[str, Floats]) -> None:
    """Write a surface with results at its vertices."""
    import meshio

    if isinstance(surface, Mesh):
        cells = [("triangle", surface.faces.astype(np.int32))]
    else:
        cells = [] if path.suffix.lower() == ".ply" else [("vertex", np.arange(surface.size)[:, None])]
    with replacing(path) as scratch:
        meshio.write(scratch, meshio.Mesh(surface.xyz, cells, dict(results)))
