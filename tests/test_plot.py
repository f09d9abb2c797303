"""Pictures show the right numbers in the right places."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import besov as bv
from besov.fields import Labels
from besov.plot import draw, save_picture

EARTH = bv.Sphere(radius=6371)


def fitted(domain, low, high, count=60, length=4000):
    points = np.random.default_rng(0).uniform(low, high, (count, len(low)))
    angles = np.radians(points)
    values = np.sin(angles[:, 0]) * np.cos(angles[:, -1]) + angles[:, -1]
    return bv.fit(
        domain, points, values, kernel=bv.Matern(nu=2.5, length=length, variance=1), noise_std=0.001
    )


@pytest.mark.parametrize(
    ("domain", "low", "high", "grid", "projection"),
    [
        (EARTH, (0, -70), (360, 70), {"spacing": 3}, "mollweide"),
        (EARTH, (-180, -70), (180, 70), {"spacing": 3.5, "bounds": [(20, 380), (-90, 90)]}, "mollweide"),
        (EARTH, (-200, -40), (-160, -10), {"spacing": 0.5}, "rectilinear"),
        (EARTH, (0, -20), (360, 20), {"spacing": 2}, "rectilinear"),
        (EARTH, (0, 65), (360, 88), {"spacing": 1}, "polar"),
        (EARTH, (0, -88), (360, -65), {"spacing": 1}, "polar"),
        (bv.Euclidean(2), (0, 0), (30, 90), {"spacing": 1}, "rectilinear"),
    ],
)
def test_the_map_has_each_measurement_s_colour_where_its_site_is_drawn(domain, low, high, grid, projection):
    # About 40° either way: short enough for the mean to pass through the measurements.
    field = fitted(domain, low, high, length=4000 if domain == EARTH else 40)
    figure = draw(field, field.grid(**grid))
    axes = figure.axes[0]
    mesh, sites = axes.collections
    assert axes.name == projection
    sites.set_visible(False)
    axes.set_axis_off()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    column, row = axes.transData.transform(sites.get_offsets()).astype(int).T
    behind = np.asarray(canvas.buffer_rgba())[::-1][row, column] / 255
    assert_allclose(np.sort(sites.get_facecolors(), axis=0), np.sort(mesh.to_rgba(field.values), axis=0))
    assert np.quantile(np.abs(behind - sites.get_facecolors()).max(axis=1), 0.9) < 0.1


def test_the_second_panel_is_the_std():
    field = fitted(bv.Euclidean(2), (0, 0), (30, 20), length=20)
    grid = field.grid(2)
    assert_array_equal(draw(field, grid).axes[2].collections[0].get_array(), grid["std"])


def test_a_field_on_the_line_is_a_curve():
    field = fitted(bv.Euclidean(1), (0,), (300,), length=100)
    above, below = draw(field, field.grid(5)).axes
    x, mean = above.lines[0].get_data()
    assert_allclose(mean, field.mean(x))
    assert_allclose(below.lines[0].get_ydata(), field.std(x))


def test_many_sites_are_thinned_and_kept_off_the_mean(monkeypatch):
    field = fitted(bv.Euclidean(2), (0, 0), (30, 20))
    grid = field.grid(1)
    crowd = np.random.default_rng(1).uniform(0, (30, 20), (200_000, 2))
    monkeypatch.setattr(bv.Field, "points", crowd)
    monkeypatch.setattr(bv.Field, "values", crowd[:, 0])
    mean, _, std, _ = draw(field, grid).axes
    assert len(mean.collections) == 1
    assert len(std.collections[1].get_offsets()) == 12_000
    assert "12,000 of the 200,000 sites" in std.get_title("left")


@pytest.mark.parametrize("dimension", [1, 2])
def test_column_names_are_not_read_as_formulas(tmp_path, dimension):
    name = r"$\nonsense{ per m^2$"
    field = fitted(bv.Euclidean(dimension), (0,) * dimension, (30,) * dimension)
    field = field.labelled(Labels(name, (name,) * dimension))
    assert name in draw(field, field.grid(3)).axes[0].get_title("left")
    save_picture(tmp_path / "map.png", field, field.grid(3))
    assert imread(tmp_path / "map.png").shape[1] > 900


@pytest.mark.parametrize("domain", [EARTH, bv.Euclidean(2)])
def test_a_single_site_and_cell(tmp_path, domain):
    field = bv.fit(domain, [[10, 20]], [5.0], kernel=bv.Matern(nu=1, length=1, variance=1), noise_std=0.1)
    grid = field.grid()
    save_picture(tmp_path / "map.png", field, grid)
    assert draw(field, grid).axes[0].collections[0].norm(5.0) == pytest.approx(0.5)


def test_a_grid_of_space_has_no_picture():
    field = fitted(bv.Euclidean(3), (0, 0, 0), (9, 9, 9))
    with pytest.raises(bv.InputError, match="one or two coordinates"):
        draw(field, field.grid(3))


@pytest.fixture
def model():
    """Parameters for fields whose figures pyplot holds."""
    yield {"kernel": bv.Matern(nu=1.5, length=1, variance=1), "noise_std": 0.1}
    pyplot.close("all")


def unit_vectors(lon, lat):
    lon, lat = np.radians([lon, lat])
    return np.column_stack([np.cos(lon) * np.cos(lat), np.sin(lon) * np.cos(lat), np.sin(lat)])


@pytest.mark.parametrize(
    ("domain", "at", "point"),
    [
        (bv.Euclidean(3), {"y": 0.3}, lambda x, z: np.column_stack([x, 0 * x + 0.3, z])),
        (bv.Box([(-1, 1)] * 3), {"z": 1}, lambda x, y: np.column_stack([x, y, 0 * x + 1])),
        (
            bv.Product(bv.Euclidean(1), bv.Sphere()),
            {"x": 2},
            lambda *on: np.column_stack([0 * on[0] + 2, *on]),
        ),
        (bv.Hypersphere(2), {}, unit_vectors),
        (bv.Hypersphere(3), {"lat2": 30}, lambda *on: np.insert(0.75**0.5 * unit_vectors(*on), 3, 0.5, 1)),
        (
            bv.Rotations(),
            {"twist": 70},
            lambda lon, lat: Rotation.from_euler(
                "ZYZ", np.transpose([lon, 90 - lat, 70 - lon]), True
            ).as_quat(),
        ),
    ],
)
def test_a_section_shows_the_field_and_the_sites_that_lie_on_it(model, domain, at, point):
    rng = np.random.default_rng(0)
    is_flat = isinstance(domain, bv.Euclidean | bv.Box)
    bounds = np.array([(-1, 1), (-1, 1)]) * (1 if is_flat else 40)
    places = rng.uniform(*bounds.T, (12, 2))
    # One more site lies off the section, where there is room for that.
    sites = np.vstack([point(*places.T), np.eye(len(domain.axes))[[-2]]])
    field = bv.fit(domain, sites[: 12 + bool(at)], rng.normal(size=12 + bool(at)), **model)
    figure = field.plot(bounds[0, 1] / 4, bounds=bounds, at=at)
    mesh, dots = figure.axes[0].collections
    x, y = np.meshgrid(*np.linspace(*bounds.T, 9).T)
    assert_allclose(mesh.get_array().ravel(), field.mean(point(x.ravel(), y.ravel())), atol=1e-9)
    assert_allclose(np.sort(dots.get_offsets(), axis=0), np.sort(places, axis=0), atol=1e-9)
    assert pyplot.gcf() is figure


def test_the_circle_is_drawn_by_angle(model):
    angles = np.arange(10.0, 360, 30)
    field = bv.fit(bv.Hypersphere(1), unit_vectors(angles, 0 * angles)[:, :2], np.sin(angles), **model)
    x, mean = field.plot().axes[0].lines[0].get_data()
    assert_allclose(mean, field.mean(unit_vectors(x, 0 * x)[:, :2]), atol=1e-9)


def test_each_output_has_its_own_panels_and_sites(model):
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 3, (20, 5)), columns=["x", "y", "Cd", "Zn", "h"])
    table.loc[:4, "Zn"] = np.nan
    model["kernel"] = bv.Coregional(model["kernel"], [[1, 0.5], [0.5, 1]])
    field = bv.fit(bv.Euclidean(2), table, ["Cd", "Zn"], covariates="h", **model)
    zinc, its_std = field.plot(1, covariates={"h": 2}).axes[4::2]
    cells = np.reshape(np.meshgrid(range(4), range(4)), (2, -1)).T
    assert zinc.get_title("left") == "Mean of Zn at h = 2"
    assert_allclose(zinc.collections[0].get_array().ravel(), field.mean(cells, covariates=[2] * 16)[:, 1])
    assert len(its_std.collections[1].get_offsets()) == 15


def test_a_section_is_placed_by_a_coordinate_s_name_or_a_date(model):
    table = pd.DataFrame(
        {"east": [0, 1, 2], "north": [0, 2, 1], "day": pd.date_range("2011-07-01", periods=3)}
    )
    field = bv.fit(bv.Product(bv.Euclidean(2), bv.Euclidean(1)), table, [1, 2, 4], **model)
    assert field.plot(1).axes[0].get_title("left").endswith("at 2011-07-02")
    assert field.plot(1, at={"day": "2011-07-03"}).axes[0].get_title("left").endswith("at 2011-07-03")
    with pytest.raises(bv.InputError, match="east, north, day"):
        field.plot(at={"depth": 1})


def test_masked_cells_do_not_spoil_the_colours():
    field = fitted(bv.Euclidean(2), (0, 0), (30, 20), length=20)
    grid = field.grid(2).where(lambda grid: grid.x > 9)
    assert draw(field, grid).axes[0].collections[0].norm.vmax == grid["mean"].max()
