"""A field whose tiles stay on the workers, and its folder of model files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask

from besov import archive, fields
from besov.distributed.cluster import require_shared
from besov.distributed.mosaic import Mosaic
from besov.distributed.rows import kept
from besov.distributed.tiles import Model, Tile
from besov.distributed.tiling import Tiling
from besov.errors import InputError
from besov.fields import Field, Labels
from besov.fields.descriptions import Describer
from besov.io.stores import replacing_store

_SAMPLE, _SHARED = "sample.besov", "tiling.zip"


class TiledField(Field):
    """A field in overlapping tiles, from `besov.distributed.fit` or `load`. Its cluster must stay up.

    `points` and `values` are the sample from which the parameters were estimated, which spans all the sites.
    """

    def __init__(self, sample: Field, mosaic: Mosaic, account: Mapping[str, Any]) -> None:
        """`account` holds the entries in which the report differs from the sample's."""
        super().__init__(sample.measurements, mosaic, replace(sample.report, **account), sample.labels)
        self._sample, self._account, self.mosaic = sample, account, mosaic

    @property
    def tiles(self) -> int:
        return len(self.mosaic.tiling)

    def labelled(self, labels: Labels) -> "TiledField":
        return TiledField(self._sample.labelled(labels), self.mosaic, self._account)

    def __reduce__(self) -> tuple[Any, ...]:
        return TiledField, (self._sample, self.mosaic, self._account)

    def save(self, path: archive.PathLike) -> None:
        """Write the field to a new folder that all workers see, which `besov.distributed.load` reads."""
        mosaic = self.mosaic
        # Workers go back to a loaded field's folder for any tile that they lose.
        if Path(path).exists():
            raise InputError(f"{path} exists, and a field in tiles needs a new folder. Choose another name.")
        require_shared(path)
        kinds = {"mean": mosaic.for_mean} | ({"std": mosaic.for_std} if self.report.covariates else {})
        shared = {"kinds": list(kinds), "cuts": mosaic.tiling.cuts, "tolerance": mosaic.model.tolerance}
        with replacing_store(Path(path)) as folder:
            folder.mkdir()
            self._sample.save(folder / _SAMPLE)
            _write(
                folder / _SHARED,
                shared | {"account": {**self._account, "kernel": self.kernel.stored(self.domain)}},
            )
            dask.compute(
                [
                    dask.delayed(_write_tile)(tile, _tile_path(folder, kind, index))
                    for kind, tiles in kinds.items()
                    for index, tile in enumerate(tiles)
                ]
            )


def load(path: archive.PathLike) -> TiledField:
    """Read a field that `TiledField.save` wrote. Workers read their own tiles, and no code is run."""
    folder = Path(path).resolve()
    if not (folder / _SHARED).is_file():
        raise InputError(f"{path} is not the folder of a field in tiles. For a model file, use besov.load.")
    sample, shared = fields.load(folder / _SAMPLE), _read(folder / _SHARED)
    model = replace(Model.of(sample, shared["tolerance"]), kernel=shared["account"]["kernel"])
    tiling = Tiling(shared["cuts"])
    sent = dask.delayed(model, traverse=False)
    tiles = [
        kept(
            [dask.delayed(_read_tile)(_tile_path(folder, kind, index), sent) for index in range(len(tiling))]
        )
        for kind in shared["kinds"]
    ]
    dask.compute([tile.solver for kind in tiles for tile in kind])  # so that a damaged file is refused now
    return TiledField(sample, Mosaic(model, tiling, tiles[0], tiles[-1]), shared["account"])


def _tile_path(folder: Path, kind: str, index: int) -> Path:
    return folder / f"{kind}-{index}.zip"


def _write_tile(tile: Tile, path: Path) -> None:
    _write(
        path, {name: getattr(tile, name) for name in ("rows", "held", "solver", "state", "approximations")}
    )


def _read_tile(path: Path, model: Model) -> Tile:
    return Tile(model, **_read(path))


def _write(path: Path, entries: Mapping[str, Any]) -> None:
    describer = Describer()
    archive.write(path, {"tiled": describer.describe(entries, "tiled")}, describer.arrays)


def _read(path: Path) -> dict[str, Any]:
    with archive.reading(path) as (header, arrays):
        return Describer(arrays).build(header["tiled"])
