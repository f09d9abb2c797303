"""pandas and xarray objects at the door: their columns are found by name, and their grids flattened."""

import sys
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from besov.arrays import Floats, as_floats
from besov.domains import Domain
from besov.domains.names import axis_of, fold
from besov.errors import InputError
from besov.fields.model import Labels

_TIMES = ("t", "time", "date", "datetime")


class Unpacked(NamedTuple):
    """The arguments of `fit` with a row per point, and the names that they came under."""

    points: Any
    values: Any
    error_std: Any
    covariates: Any
    labels: Labels


def unpack(domain: Domain, points: Any, values: Any, error_std: Any, covariates: Any) -> Unpacked:
    """Return the measurements as rows. A name stands for that column of `points`. Arrays pass unchanged."""
    points = _with_coordinates_as_columns(points, domain.axes)
    named = [values] if isinstance(values, str) else []
    values, error_std = _looked_up(points, values, "values"), _looked_up(points, error_std, "error_std")
    covariates = _looked_up(points, covariates, "covariates")
    measured = [*_names(values), *_names(error_std)]
    # A covariate may be a coordinate too, as a height is.
    others = [name for name in _names(covariates) if not any(_like(axis, [name]) for axis in domain.axes)]
    names, columns, layout = _coordinates(domain, points, "points", (), measured + others)
    if set(named) & set(names):
        raise InputError(
            f"points has only {', '.join(map(repr, names))}, and {named[0]!r} holds the values. "
            f"Give it a column for each of {', '.join(domain.axes)} too."
        )
    values, error_std = _flat(values, layout, "values"), _flat(error_std, layout, "error_std")
    covariates = _as_frame(_flat(covariates, layout, "covariates"))
    dates = bool(columns) and _holds_dates(columns[-1])
    labels = Labels(
        value=_only(_names(values)),
        coordinates=names,
        covariates=_names(covariates),
        error=_only(_names(error_std)),
        dates=dates,
    )
    return Unpacked(
        _stacked(columns, dates, "points") if columns else points, values, error_std, covariates, labels
    )


def unpack_targets(
    domain: Domain, labels: Labels, targets: Any, covariates: Any, name: str = "targets"
) -> tuple[Any, Any]:
    """Return targets and their covariates as rows, with the columns in the fitted order."""
    targets = _with_coordinates_as_columns(targets, labels.coordinates or domain.axes)
    others = set(labels.covariates) - set(labels.coordinates or domain.axes)
    _, columns, layout = _coordinates(domain, targets, name, labels.coordinates, others)
    fitted = list(labels.covariates)
    if covariates is None and fitted and set(fitted) <= set(_offered(targets)):
        covariates = fitted
    covariates = _flat(_looked_up(targets, covariates, "covariates"), layout, "covariates")
    if set(fitted) & set(given := _names(covariates)):
        require_columns(fitted, given, "covariates")
        covariates = _as_frame(covariates)[fitted]
    return _stacked(columns, labels.dates, name) if columns else targets, covariates


def choose_columns(
    domain: Domain, offered: Sequence[str], name: str, fitted: Sequence[str] = (), ordered: bool = True
) -> tuple[str, ...]:
    """Return the column for each of the domain's axes. `ordered` columns may be taken as they stand."""
    axes = domain.axes
    if len(fitted) == len(axes) and all(found := [_like(column, offered) for column in fitted]):
        return tuple(map(str, found))
    found = [_like(axis, offered) for axis in axes]
    if ordered and len(offered) == len(axes):
        if any(offered[index] != column for index, column in enumerate(fitted) if column in offered):
            require_columns(fitted, offered, name)
        # A lone y may come first, as in a section through y and z.
        placed = ("lon", "lat", "x", "y") if _like("x", offered) and _like("y", offered) else ("lon", "lat")
        found = [column if axis in placed else None for axis, column in zip(axes, found, strict=True)]
        others = (column for column in offered if column not in found)
        return tuple(column or next(others) for column in found)
    if not all(found):
        wanted = ", ".join(fitted or axes)
        raise InputError(
            f"{name} has {', '.join(map(repr, offered)) or 'no named columns'}, and it is unclear which are "
            f"the coordinates of {domain!r}. Give it only those, or call them {wanted}."
        )
    return tuple(map(str, found))


def as_days(dates: Any) -> Floats:
    """Return dates as days since 1970. Without a zone they are in UTC."""
    import pandas as pd

    moments = pd.to_datetime(pd.Index(dates), utc=True)
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), np.float64)


def _is(given: object, library: str, *classes: str) -> bool:
    # Whoever holds such an object has imported its library.
    module = sys.modules.get(library)
    return module is not None and isinstance(given, tuple(getattr(module, name) for name in classes))


def _names(given: Any) -> tuple[str, ...]:
    """Return the names of the columns or variables that hold an object's numbers, if they are all text."""
    if _is(given, "pandas", "DataFrame") or _is(given, "xarray", "Dataset"):
        names = tuple(given)
    else:
        names = (getattr(given, "name", None),)
    return names if all(isinstance(name, str) for name in names) else ()


def _offered(table: Any) -> tuple[str, ...]:
    """Return the names that can be looked up in a table."""
    if _is(table, "xarray", "Dataset", "DataArray"):
        return tuple(
            name for name in (*table.coords, *getattr(table, "data_vars", ())) if isinstance(name, str)
        )
    return _names(table) if _is(table, "pandas", "DataFrame") else ()


def _only(names: tuple[str, ...]) -> str | None:
    return names[0] if len(names) == 1 else None


def _like(wanted: str, offered: Sequence[str]) -> str | None:
    """Return the one column that has this name, or else stands for the same axis."""

    def meaning(name: str) -> str:
        return axis_of(name) or ("t" if fold(name) in _TIMES else fold(name))

    alike = [name for name in offered if name == wanted]
    return _only(tuple(alike or (name for name in offered if meaning(name) == meaning(wanted))))


def require_columns(wanted: Sequence[str], offered: Collection[str], name: str) -> None:
    if missing := [column for column in wanted if column not in offered]:
        raise InputError(
            f"{name} has no column {missing[0]!r}, only {', '.join(map(repr, offered))}. Add or rename it."
        )


def _with_coordinates_as_columns(table: Any, axes: Sequence[str]) -> Any:
    """Return a table, given one row of it or one that holds the `axes` in its index. Else change nothing."""

    def has_axes(names: Any) -> bool:
        texts = [name for name in names if isinstance(name, str)]
        return all(_like(axis, texts) for axis in axes)

    if _is(table, "pandas", "Series") and len(axes) > 1 and has_axes(table.index):
        return table.to_frame().T.infer_objects()
    if _is(table, "pandas", "DataFrame") and not has_axes(table):
        levels = [level for level in table.index.names if level is not None and level not in table]
        return table.reset_index(levels) if has_axes([*levels, *table]) else table
    return table


def _looked_up(table: Any, given: Any, name: str) -> Any:
    """Return the columns of a table that `given` names, or `given` itself if it holds no names."""
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list | tuple) and names and all(isinstance(one, str) for one in names)):
        return given
    if not (offered := _offered(table)):
        if not isinstance(given, str):
            return given
        raise InputError(
            f"{name} names the column {names[0]!r}, but the points are not a DataFrame or a Dataset "
            "with text for all its names. Give the numbers themselves."
        )
    require_columns(names, offered, f"The table from which {name} is taken")
    columns = table.coords.to_dataset() if _is(table, "xarray", "DataArray") else table
    if _is(columns, "xarray", "Dataset"):
        columns = columns.reset_coords(
            [one for one in names if one in columns.coords and one not in columns.dims]
        )
    return columns[given if isinstance(given, str) else list(names)]


def _coordinates(
    domain: Domain, points: Any, name: str, fitted: Sequence[str], taken: Collection[str]
) -> tuple[tuple[str, ...], list[Any], Any]:
    """Return the coordinates' names, their flat columns, and any xarray grid that they were spread over.

    There are no columns if the points are plain numbers.
    """
    width, offered = len(domain.axes), _offered(points)
    if len(offered) > width:
        offered = tuple(column for column in offered if column not in taken)
    if _is(points, "pandas", "DataFrame") and offered:
        if len(set(offered)) < len(offered):
            raise InputError(f"{name} has two columns of the same name. Rename or drop one.")
        names = choose_columns(domain, offered, name, fitted)
        return names, [points[column] for column in names], None
    if _is(points, "xarray", "DataArray") and width > 1:
        located = any(all(_like(one, offered) for one in names) for names in (domain.axes, fitted) if names)
        if not located and points.shape[-1:] == (width,):
            return (), [], None
    elif not _is(points, "xarray", "Dataset"):
        is_column = width == 1 and getattr(points, "ndim", None) == 1
        return (_names(points), [points], None) if is_column and _is_labelled(points) else ((), [], None)
    names = choose_columns(domain, offered, name, fitted, ordered=False)
    layout = _layout(points, names)
    return names, [_spread(points[column], layout, name) for column in names], layout


def _is_labelled(column: Any) -> bool:
    # A mask stays one, for the domain to refuse.
    return (bool(_names(column)) and column.dtype != np.bool_) or _holds_dates(column)


def _layout(table: Any, names: Sequence[str]) -> Any:
    """Return an array over the coordinates' dimensions, in the order that the table's own values have."""
    import xarray as xr

    layout = xr.broadcast(*(table[name] for name in reversed(names)))[0]
    arrays = table.data_vars.values() if isinstance(table, xr.Dataset) else [table]
    dims = next((array.dims for array in arrays if set(layout.dims) <= set(array.dims)), layout.dims)
    return layout.transpose(*(dim for dim in dims if dim in layout.dims))


def _spread(array: Any, layout: Any, name: str) -> Any:
    """Return an xarray variable with a number for each cell of the layout."""
    import xarray as xr

    array = array.squeeze([dim for dim, size in array.sizes.items() if size == 1 and dim not in layout.dims])
    if extra := [dim for dim in array.dims if dim not in layout.dims]:
        raise InputError(
            f"{name} has the dimension {extra[0]!r}, which the coordinates do not. Select one "
            f"{extra[0]}, or give several outputs as the variables of a Dataset."
        )
    try:
        xr.align(array, layout, join="exact", copy=False)
    except ValueError:
        raise InputError(
            f"{name} is not on the same grid as the coordinates. Align them first, as with interp_like."
        ) from None
    return array.variable.set_dims(dict(layout.sizes)).to_numpy().ravel()


def _flat(given: Any, layout: Any, name: str) -> Any:
    """Return a row for each cell of the layout, with the names kept in a pandas object."""
    if _is(given, "xarray", "Dataset"):
        import pandas as pd

        layout = _layout(given, list(given)) if layout is None else layout
        return pd.DataFrame({column: _spread(given[column], layout, name) for column in given})
    if layout is None:
        return given
    if _is(given, "xarray", "DataArray"):
        import pandas as pd

        return pd.Series(_spread(given, layout, name), name=given.name)
    on_grid = isinstance(given, np.ndarray) and given.shape[: layout.ndim] == layout.shape
    return given.reshape(layout.size, *given.shape[layout.ndim :]) if on_grid else given


def _as_frame(covariates: Any) -> Any:
    """Return one named column as a table of one, and anything else as it is."""
    if getattr(covariates, "ndim", None) != 1 or not (names := _names(covariates)):
        return covariates
    import pandas as pd

    return pd.DataFrame({names[0]: as_floats(covariates, "covariates")})


def _holds_dates(column: Any) -> bool:
    return getattr(getattr(column, "dtype", None), "kind", None) == "M"


def _stacked(columns: list[Any], dates: bool, name: str) -> Floats:
    """Return the columns side by side. With `dates` the last may hold dates."""
    if dates and _holds_dates(columns[-1]):
        columns = [*columns[:-1], as_days(columns[-1])]
    if any(map(_holds_dates, columns)):
        raise InputError(
            f"{name} has dates where numbers are needed. Dates can be the last coordinate, "
            "of a field that is fitted to dates."
        )
    return np.column_stack([as_floats(column, name) for column in columns])
