"""Pictures show the right numbers in the right places."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal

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


def test_space_has_no_picture():
    field = fitted(bv.Euclidean(3), (0, 0, 0), (9, 9, 9))
    with pytest.raises(bv.InputError, match="one or two coordinates"):
        draw(field, field.grid(3))
