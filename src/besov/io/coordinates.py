"""Which columns are the coordinates, and on which domain."""

import re
from collections.abc import Collection, Sequence

from besov.domains import Discrete, Domain, Euclidean, Sphere
from besov.domains.discrete import Surface
from besov.domains.names import axis_of, fold
from besov.errors import InputError
from besov.fields.grids import space_of
from besov.io.table import Header, listing

EARTH = Sphere(radius=6371)

_HINT_OF_DEGREES = re.compile(r"(?<![a-z])(lon|lng|lat)|(lon|long|lng|lat|itude)(?![a-z])")


def names_coordinates(names: Sequence[str]) -> bool:
    axes = set(map(axis_of, names))
    return {"lon", "lat"} <= axes or {"x", "y"} <= axes


def choose_coordinates(
    header: Header,
    names: Sequence[str],
    domain: str | None,
    measured: Collection[int],
    covariates: Collection[int],
) -> tuple[Domain, list[int]]:
    """Return the domain and its coordinates' columns.

    `names` and `domain` ("earth" or "plane") are the user's choices, if any. A `measured` column is
    never a coordinate, and a z among the `covariates` is not a third one.
    """
    columns = _named(header, names) if names else _recognised(header, domain, measured, covariates)
    chosen = [header.names[column] for column in columns]
    axes = [axis_of(name) for name in chosen]
    if domain is None and axes not in (["lon", "lat"], ["lat", "lon"]):
        if len(chosen) > 1 and any(_HINT_OF_DEGREES.search(fold(name)) for name in chosen):
            raise InputError(
                f"It is unclear whether {listing(chosen)} are longitude and latitude. "
                "Add --domain earth or --domain plane."
            )
        domain = "plane"
    if domain == "plane":
        return Euclidean(len(columns)), _x_first(header, columns)
    if len(columns) != 2:
        raise InputError(f"The Earth needs two coordinates, longitude and latitude, not {listing(chosen)}.")
    return EARTH, _longitude_first(header, columns)


def match_coordinates(
    header: Header, domain: Domain, fitted: Sequence[str], names: Sequence[str]
) -> list[int]:
    """Return the coordinates' columns in a file of targets: `names`, or else those like the `fitted` ones."""
    if isinstance(domain, Discrete):
        return site_columns(header, domain, names, (), fitted)
    if (space := space_of(domain)) is not None:
        # --coords names the coordinates in space, and may end with the time.
        has_time = len(names) == len(domain.axes)
        time = header.find((names if has_time else fitted or domain.axes)[-1])
        return [*match_coordinates(header, space, fitted[:-1], names[: len(names) - has_time]), time]
    on_sphere = isinstance(domain, Sphere)
    if names:
        if len(names) != len(domain.axes):
            raise InputError(f"--coords must name one column for each of {listing(fitted or domain.axes)}.")
        columns = _named(header, names)
        if on_sphere:
            return _longitude_first(header, columns)
        return _x_first(header, columns) if axis_of((fitted or domain.axes)[0]) in ("x", "lon") else columns
    columns = []
    for axis, name in zip(domain.axes, fitted or domain.axes, strict=True):
        column = header.lookup(name)
        if column is None:
            column = _only(header, axis if on_sphere else axis_of(name), ())
        columns.append(header.find(name) if column is None else column)
    return columns


def site_columns(
    header: Header, domain: Discrete, names: Sequence[str], taken: Collection[int], fitted: Sequence[str] = ()
) -> list[int]:
    """Return the column of nodes or vertices or, for a surface, failing that the columns of coordinates."""
    on_surface = isinstance(domain, Surface)
    if names:
        if len(names) > (3 if on_surface else 1):
            raise InputError(
                f"--coords must name the column of the {domain.noun}{', or x, y and z' * on_surface}."
            )
        return _named(header, names)
    for choice in (fitted, [domain.noun], ["node"]):
        if choice and all(header.lookup(name) not in (None, *taken) for name in choice):
            return _named(header, choice)
    x, y, z = (_only(header, axis, taken) if on_surface else None for axis in "xyz")
    if x is None or y is None:
        raise header.lacks(
            f"column called {domain.noun}{', or x, y and z' * on_surface}", "Name it with --coords."
        )
    return [x, y] if z is None else [x, y, z]


def _named(header: Header, names: Sequence[str]) -> list[int]:
    columns = [header.find(name) for name in names]
    if len(set(columns)) < len(columns):
        raise InputError(f"--coords names a column twice: {listing(names)}.")
    return columns


def _longitude_first(header: Header, columns: list[int]) -> list[int]:
    first, second = (axis_of(header.names[column]) for column in columns)
    return columns[::-1] if first == "lat" or second == "lon" else columns


def _x_first(header: Header, columns: list[int]) -> list[int]:
    """Put y, x in the order of the plane's axes, or else a grid would hold each under the other's name."""
    axes = [axis_of(header.names[column]) for column in columns[:2]]
    return [*columns[1::-1], *columns[2:]] if axes in (["y", "x"], ["lat", "lon"]) else columns


def _only(header: Header, axis: str | None, taken: Collection[int]) -> int | None:
    found = [
        column
        for column, name in enumerate(header.names)
        if axis and axis_of(name) == axis and column not in taken
    ]
    if len(found) > 1:
        raise InputError(
            f"{header.path} has several columns that could be {axis}: "
            f"{listing([header.names[column] for column in found])}. Choose with --coords."
        )
    return found[0] if found else None


def _recognised(
    header: Header, domain: str | None, measured: Collection[int], covariates: Collection[int]
) -> list[int]:
    taken = {*measured, *covariates}
    lon, lat, x, y = (_only(header, axis, measured) for axis in ("lon", "lat", "x", "y"))
    z = _only(header, "z", taken)
    earth = [] if lon is None or lat is None else [lon, lat]
    plane = [] if x is None or y is None else [x, y] if z is None or domain == "earth" else [x, y, z]
    if earth and plane and domain is None:
        pairs = (listing([header.names[column] for column in pair]) for pair in (earth, plane))
        raise InputError(
            f"{header.path} has both {' and '.join(pairs)}. Choose with --domain earth or --domain plane."
        )
    if earth or plane:
        return (plane or earth) if domain == "plane" else (earth or plane)
    # Beside any other column, a lone x may have a partner under a name that is not recognised.
    if x is not None and len(header.names) == len({x, *taken}):
        return [x]
    raise header.lacks("columns called lon and lat, or x and y", "Name the coordinates with --coords.")
