"""Files as users save them give the numbers of a clean file, or a message that names the cause."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import besov as bv
from besov.fields import Labels
from besov.io import Notation, read_measurements, read_targets

CLEAN = "lon,lat,temp\n7.5,46.25,12.5\n-8.25,47,-3\n9,45.5,0.75\n10.5,44,8\n11,43.5,4.25\n"
POINTS = [[7.5, 46.25], [-8.25, 47], [9, 45.5], [10.5, 44], [11, 43.5]]
VALUES = [12.5, -3, 0.75, 8, 4.25]
EARTH = bv.Sphere(radius=6371)


@pytest.fixture
def read(tmp_path):
    def read(content, value="temp", name="in.csv", missing=(), decimal=None, domain=None, where=(), **labels):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_measurements(
            path, Labels(value, **labels), Notation(missing, decimal), domain=domain, where=where
        )

    return read


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": '"'
    + CLEAN.strip().replace(",", '";"').replace(".", ",").replace(";", ",").replace("\n", '"\n"')
    + '"',
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": CLEAN.replace("\n", ",\n").replace("temp,", "temp"),
    "capitals": CLEAN.upper(),
    "unnamed first column": "," + CLEAN.strip().replace("\n", "\n0,"),
    "commas in a name": CLEAN.replace(",", ";").replace("\n", ";x\n").replace("temp;x", "temp;a, b, c, d, e"),
    "semicolon in a name": CLEAN.replace("\n", ",x\n").replace("temp,x", "temp,a;b"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_ways_of_saving_give_the_same_numbers(read, content):
    data = read(content)
    assert data.domain == EARTH
    assert_array_equal(data.points, POINTS)
    assert_array_equal(data.values, VALUES)


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert_array_equal(read(packed, name="IN.CSV.GZ").values, VALUES)
    with pytest.raises(bv.InputError, match="cut off or damaged"):
        read(packed[:-20], name="in.csv.gz")


def test_a_long_file_keeps_every_digit_and_line_number(read):
    numbers = np.random.default_rng(0).uniform(-80, 80, (40_000, 3))
    data = read("lon,lat,temp\n" + "\n\n".join(",".join(map(repr, row)) for row in numbers.tolist()))
    assert_array_equal(np.column_stack([data.points, data.values]), numbers)
    assert_array_equal(data.lines, 2 + 2 * np.arange(len(numbers)))


@pytest.mark.parametrize("blank", ["", " ", "NA", "NaN", "nan", "n/a", "#N/A", "NULL"])
def test_blank_values_are_nan_and_need_no_site(read, blank):
    assert_array_equal(read(f"{CLEAN}1,2,{blank}\n,95,\n").values, [*VALUES, np.nan, np.nan])


@pytest.mark.parametrize("fill", ["9999", "-9999", "-9999.0", "-999.9", "9.96921e36", "-99"])
def test_a_fill_must_be_declared(read, fill):
    content = f"{CLEAN}1,2,{fill}\n"
    with pytest.raises(bv.InputError, match=r"'temp', line 7: .* looks like a fill") as refusal:
        read(content)
    advised = str(refusal.value).split("--missing ")[1].split()[0]
    assert_array_equal(read(content, missing=(advised,)).values, [*VALUES, np.nan])
    assert_array_equal(read(content, missing=("none",)).values, [*VALUES, float(fill)])


@pytest.mark.parametrize("values", [[950, 980, 990, 999], [500, 9999, 20_000, 7], [3e21, 4e22, 1e20, 5e19]])
def test_measurements_that_resemble_fills_are_kept(read, values):
    rows = "".join(f"{site},0,{value}\n" for site, value in enumerate(values))
    assert_array_equal(read("x,y,temp\n" + rows).values, values)


def test_declared_fills_may_be_words_and_spare_the_coordinates(read):
    data = read(f"{CLEAN}1,2,M\n", missing=("M", "9", "8"))
    assert_array_equal(data.values, [12.5, -3, 0.75, np.nan, 4.25, np.nan])
    assert_array_equal(data.points[2], [9, 45.5])


def test_three_decimals_after_a_comma_need_evidence(read):
    content = "x;y;temp\n1,234;5;1\n2,500;6;2\n"
    with pytest.raises(bv.InputError, match=r"'x', lines 2, 3: '1,234' is ambiguous.*--decimal comma"):
        read(content)
    assert_array_equal(read(content, decimal=",").points[:, 0], [1.234, 2.5])
    assert_array_equal(read(content.replace(";6;", ";6,5;")).points[:, 0], [1.234, 2.5])


REFUSED = {
    "empty": ("", "is empty"),
    "header only": ("lon,lat,temp\n", "header but no rows"),
    "no values": ("lon,lat,temp\n1,2,\n", "no values in column 'temp'"),
    "no such column": (CLEAN.replace("temp", "rain"), "no column 'temp'.*'lon', 'lat', 'rain'"),
    "column twice": ("lon,lat,temp,temp\n1,2,3,4\n", "2 columns called 'temp'"),
    "title": ("Stations\n" + CLEAN, "Title rows"),
    "fixed width": (CLEAN.replace(",", "   "), "fixed-width"),
    "units": (CLEAN.replace("temp\n", "temp\ndeg,deg,K\n"), "line 2: 'K'.*row of units"),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8"),
    "word": (CLEAN + "1,2,warm\n", "'temp', line 7: 'warm' is not a number"),
    "infinity": (CLEAN + "1,2,inf\n", "line 7: 'inf' is not a finite"),
    "minutes and seconds": (CLEAN + "3°00'12W,2,1\n", "'lon', line 7.*decimal degrees"),
    "no coordinate": (CLEAN + "1,,3\n", "'lat', line 7: an empty cell"),
    "latitude": (CLEAN + "\n1,2,\n1,95,3\n", "latitude.*line 9 of columns 'lon', 'lat'"),
    "fill as a coordinate": (CLEAN.replace("lon,lat", "x,y") + "-9999,2,3\n", "'x', line 7.*fill"),
    "short row": (CLEAN + "1,2\n", "line 7: the row has 2 cells"),
    "bare decimal comma": (CLEAN + "1,2,3,5\n", "line 7: the row has 4 cells"),
    "open quote": (CLEAN + '1,2,"3\n4,5,6\n', "line 7.*quotation"),
    "line break in a cell": ('id,x,y,temp\n"a\nb",1,2,3\nc,4,5,oops\n', "line 4: 'oops'"),
    "thousands and decimals": ('x,y,temp\n1,2,"1,234.5"\n', "thousands separators"),
    "thousands commas": ('x,y,temp\n1.5,2,"1,234"\n3,4,870\n', "'1,234' is ambiguous"),
    "thousands points": ("x;y;temp\n1,5;2;1.234\n3;4;870\n", "'1.234' is ambiguous"),
    "mixed marks": ("x;y;temp\n1;2;1,5\n3;4;2.5\n", "mix commas and points"),
    "totals": ("x,y,temp\n1,2,3\n2,1,5\n3,3,1\n4,0,2\n10,6,11\n", "line 6.*row of totals"),
    "both kinds of coordinates": (
        "lon,lat,x,y,temp\n1,2,3,4,5\n",
        "both 'lon', 'lat' and 'x', 'y'.*--domain",
    ),
    "two longitudes": ("lon,longitude,lat,temp\n1,2,3,4\n", "'lon', 'longitude'.*--coords"),
    "unknown coordinates": ("x,north,temp\n1,2,3\n", "--coords"),
    "westward longitude": ("lon (W),lat,temp\n1,2,3\n", "--coords"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(bv.InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("header", "choices", "domain", "point"),
    [
        ("Latitude,Longitude,a,b", {}, EARTH, [2, 1]),
        ("lng,LAT,a,b", {}, EARTH, [1, 2]),
        ("decimalLongitude,decimalLatitude,a,b", {}, EARTH, [1, 2]),
        ("long (°E),lat_deg,long_name,late", {}, EARTH, [1, 2]),
        ("Y,X,a,b", {}, bv.Euclidean(2), [2, 1]),
        ("x,y,z,b", {}, bv.Euclidean(3), [1, 2, 3]),
        ("x,y,z,b", {"value": "z"}, bv.Euclidean(2), [1, 2]),
        ("x,y,z,b", {"covariates": ("z",)}, bv.Euclidean(2), [1, 2]),
        ("lon,lat,a,b", {"domain": "plane"}, bv.Euclidean(2), [1, 2]),
        ("x,y,a,b", {"domain": "earth"}, EARTH, [1, 2]),
        ("lon,lat,x,y", {"domain": "plane"}, bv.Euclidean(2), [3, 4]),
        ("lon,lat,x,y", {"coordinates": ("lat", "lon")}, EARTH, [1, 2]),
        ("a,b,c,d", {"coordinates": ("d", "b")}, bv.Euclidean(2), [4, 2]),
        ("a,b,c,d", {"coordinates": ("c",)}, bv.Euclidean(1), [3]),
    ],
)
def test_coordinates_and_domain(read, header, choices, domain, point):
    data = read(f"{header},temp\n1,2,3,4,5\n", **choices)
    assert data.domain == domain
    assert_array_equal(data.points, [point])


def test_names_that_hint_at_degrees_are_not_taken_for_the_plane(read):
    with pytest.raises(bv.InputError, match="--domain earth"):
        read("buoy_lon,buoy_lat,temp\n1,2,3\n", coordinates=("buoy_lon", "buoy_lat"))


def test_where_matches_numbers_by_value_and_identifiers_by_text(read):
    content = "id,day,x,y,temp\n007,1,0,0,1\n7,1.0,0,1,2\n7,2,1,1,oops\n"
    assert_array_equal(read(content, where=[("day", "1")]).values, [1, 2])
    assert_array_equal(read(content, where=[("id", "007")]).values, [1])
    assert_array_equal(read(content, where=[("id", "7"), ("day", "1")]).lines, [3])
    with pytest.raises(bv.InputError, match=r"'3' in column 'day'.*'1', '1.0', '2'"):
        read(content, where=[("day", "3")])


def test_errors_must_not_be_negative(read):
    with pytest.raises(bv.InputError, match="'sd', line 3: '-1' is negative"):
        read("x,y,temp,sd\n0,0,1,1\n1,1,2,-1\n", error="sd")


def test_targets_may_spell_the_coordinates_another_way(tmp_path):
    path = tmp_path / "at.csv"
    path.write_text("Height;Latitude;Longitude\n5;1,5;2\n")
    targets = read_targets(path, EARTH, Labels("temp", ("lon", "lat"), ("height",), "sd"), Notation())
    assert_array_equal(targets.points, [[2, 1.5]])
    assert_array_equal(targets.covariates, [[5]])
    assert targets.error_std is None


def test_a_published_file_with_semicolons(shared_data):
    path = shared_data("untidy_meteofrance_stations.csv")
    data = read_measurements(path, Labels("altitude"), Notation())
    expected = np.loadtxt(path, delimiter=";", skiprows=1, usecols=(3, 2, 4), encoding="utf-8")
    assert_array_equal(np.column_stack([data.points, data.values]), expected)
