"""Files as users save them give the numbers of a clean file, or a message that names the cause."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import besov as bv
from besov.fields import Labels
from besov.io import Notation, read_measurements, read_targets

CLEAN = "lon,lat,temp\n7.5,46.25,12.5\n-8.25,47,-3\n9,45.5,0.75\n10.5,44,8\n11,43.5,4.25\n"
POINTS = [[7.5, 46.25], [-8.25, 47], [9, 45.5], [10.5, 44], [11, 43.5]]
VALUES = [12.5, -3, 0.75, 8, 4.25]
EARTH = bv.Sphere(radius=6371)


@pytest.fixture
def read(tmp_path):
    def read(content, value="temp", name="in.csv", domain=None, where=(), **choices):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        notation = Notation(**{key: choices.pop(key) for key in vars(Notation()) if key in choices})
        return read_measurements(path, Labels(value, **choices), notation, domain=domain, where=where)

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
    "bars": CLEAN.replace(",", "|"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("temp", "temp (°C)").encode("cp1252"),
    "titles": "Stations, July 2011\nSource: the weather service\n\n" + CLEAN,
    "titles from a spreadsheet": "Stations;;\nYear;2011;\n;;\n" + CLEAN.replace(",", ";"),
    "a title that names the coordinates": "Columns, lon, lat, value, all checked\n" + CLEAN,
    "comments": "# made 2011-07-01\n# " + CLEAN.replace("\n9,", "\n# moved\n9,"),
    "groups above the names": "place,,weather\n" + CLEAN,
    "units": CLEAN.replace("temp\n", "temp\ndeg,deg,K\n"),
    "trailing delimiters in the header": CLEAN.replace("temp", "temp,,"),
    "a remark without a name": CLEAN.replace("\n", ",\n").replace("-3,", "-3,checked twice"),
    "true minus signs": CLEAN.replace("-", "−"),
    "whitespace": CLEAN.replace(",", "   "),
    "numpy's savetxt": "# " + CLEAN.replace(",", " "),
    "quoted names among spaces": '"id" ' + CLEAN.strip().replace(",", " ").replace("\n", '\n"a b" '),
    "fixed width": "Station name    lon   lat   temp flag\n"
    + "".join(
        f"{name:<12}{lon:7}{lat:6}{value:7} {'x' * (value < 0)}\n"
        for name, (lon, lat), value in zip(
            ["A", "La Paz", "C", "D by the E", ""], POINTS, VALUES, strict=True
        )
    ),
    "r's write.table": '"lon" "lat" "temp"' + CLEAN.strip()[12:].replace(",", " ").replace("\n", '\n"r" '),
    "a rule below the units": CLEAN.replace("temp\n", "temp\ndeg,deg,K\n---,---,---\n"),
    "more notes than rows": "Note 1 says what was done here\n" * 30 + CLEAN.replace(",", ";"),
    "very many comments": "# measured with care, in 2011\n" * 400 + CLEAN,
    "minutes in columns": "lon_deg,lon_min,lat_deg,lat_min,temp\n"
    "7,30,46,15,12.5\n-8,15,47,0,-3\n9,0,45,30,0.75\n10,30,44,0,8\n11,0,43,30,4.25\n",
    "gslib": "Stations\n3\nlon\nlat\ntemp   deg C\n" + CLEAN.partition("\n")[2].replace(",", " "),
    "hemispheres in columns": "lon,ew,lat,ns,temp\n"
    + "".join(
        f"{abs(lon)},{'EW'[lon < 0]},{lat},N,{value}\n"
        for (lon, lat), value in zip(POINTS, VALUES, strict=True)
    ),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_ways_of_saving_give_the_same_numbers(read, content):
    data = read(content)
    assert data.domain == EARTH
    assert_array_equal(data.points, POINTS)
    assert_array_equal(data.values, VALUES)


def test_columns_by_position_lose_no_row_where_nothing_names_them(read):
    rows = CLEAN.replace("lon,lat,temp", "Stations in July").replace("\n", "\nA,").removesuffix("A,")
    data = read(rows, value="4", coordinates=("2", "3"), domain="earth")
    assert_array_equal(np.c_[data.points, data.values], np.c_[POINTS, VALUES])


def test_a_minimum_is_not_taken_for_minutes(read):
    assert_array_equal(read("lon_deg,lat_deg,temp_min,temp\n1,2,3,4\n").points, [[1, 2]])


def test_a_name_comes_before_a_position(read):
    assert_array_equal(read("e,n,1,2,3\n5,6,7,8,9\n6,5,1,2,3\n", "1", coordinates=("e", "n")).values, [7, 1])


def test_options_overrule_what_would_be_found(read):
    content = ("x:y:temp\n" + CLEAN.replace("temp", "тепло").replace(",", ":")).encode("cp1251")
    assert_array_equal(read(content, "тепло", encoding="cp1251", separator=":", header=2).values, VALUES)


def test_a_note_below_the_table_is_left_out_aloud(read):
    with pytest.warns(UserWarning, match="line 8.*'Source: the weather service'"):
        assert_array_equal(read(CLEAN + "\nSource: the weather service\n").values, VALUES)


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        ("48°51'18N", 48.855),
        ("48°51'18\"S", -48.855),
        ("S 48° 51′ 18,0″", -48.855),
        ("48d51m18s", 48.855),
        ("48 51 18 s", -48.855),
        ("-0:30:00", -0.5),
        ("48-51-18N", 48.855),
        ("48°51.3'", 48.855),
        ("48,855", 48.855),
        ("48.855°S", -48.855),
    ],
)
def test_angles(read, text, degrees):
    assert_allclose(read(f"lat;lon;temp\n{text};3°00'36W;1\n1;2;3\n").points[0], [-3.01, degrees])


@pytest.mark.parametrize("cells", ["1,234.5 1,000", "1.234,5 1.000", "1\xa0234,5 1\xa0000", "1'234.5 1'000"])
def test_thousands_that_show_what_they_are(read, cells):
    rows = "".join(f"1;{site};{cell}\n" for site, cell in enumerate([*cells.split(" "), 7]))
    assert_array_equal(read("x;y;temp\n" + rows).values, [1234.5, 1000, 7])


def test_workbooks(read, tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN)).assign(day=pd.to_datetime(["2011-07-01"] * 4 + ["2011-07-02"]))
    with pd.ExcelWriter(tmp_path / "in.xlsx") as book:
        pd.DataFrame({"Notes": ["Collected in 2011"]}).to_excel(book, sheet_name="About", index=False)
        table.to_excel(book, sheet_name="July", index=False, startrow=2, startcol=1)
    data = read(None, name="in.xlsx", where=[("day", "2011-07-01")])
    assert_array_equal(np.c_[data.points, data.values, data.lines], np.c_[POINTS, VALUES, 4:9][:4])
    with pd.ExcelWriter(tmp_path / "in.xlsx", mode="a") as book:
        table[:2].to_excel(book, sheet_name="August", index=False)
    with pytest.raises(bv.InputError, match=r"'July', 'August'.*--sheet"):
        read(None, name="in.xlsx")
    assert_array_equal(read(None, name="in.xlsx", sheet="august").values, VALUES[:2])


def test_parquet_keeps_its_types_and_shows_a_fill_in_single_precision(read, tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN + "1,2,-999.9\n1,2,\n"), dtype={"temp": "float32"})
    table.assign(day=pd.Timestamp("2011-07-01"), kind=pd.Categorical(["a"] * 7)).to_parquet(
        tmp_path / "in.parquet"
    )
    with pytest.raises(bv.InputError, match=r"Add --missing -999.9 if"):
        read(None, name="in.parquet")
    data = read(None, name="in.parquet", missing=("-999.9",), where=[("day", "2011-07-01"), ("kind", "A")])
    assert_array_equal(data.values, [*VALUES, np.nan, np.nan])
    assert_array_equal(data.points[:5], POINTS)


def test_netcdf_of_stations_through_time(read, tmp_path):
    lon, lat = np.transpose(POINTS)
    days = pd.to_datetime(["2011-07-01", "2011-07-02"])
    xr.Dataset(
        {"temp": (("time", "station"), [np.zeros(5), [*VALUES[:4], np.nan]]), "other": ("sample", range(99))},
        {"lon": ("station", lon), "lat": ("station", lat), "time": days, "name": ("station", list("abcde"))},
    ).to_netcdf(tmp_path / "in.nc", encoding={"temp": {"_FillValue": -9999}})
    data = read(None, name="in.nc", where=[("time", "2011-07-02")])
    assert_array_equal(data.values, [*VALUES[:4], np.nan])
    assert_array_equal(data.points[:4], POINTS[:4])


@pytest.mark.parametrize("name", ["in.xlsx", "in.parquet", "in.nc", "in.csv.gz", "in.csv.xz"])
@pytest.mark.parametrize("content", ["", CLEAN], ids=["empty", "text"])
def test_a_file_that_is_not_what_its_name_says(read, name, content):
    with pytest.raises(bv.InputError, match=rf"{name} is .*(damaged|empty)"):
        read(content, name=name)


@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz", "in.xlsx", "in.parquet", "in.nc"])
def test_the_limit_counts_the_unpacked_size(read, tmp_path, monkeypatch, name):
    table = pd.DataFrame(np.ones((1000, 3)), columns=["x", "y", "temp"])
    writers = {"xlsx": table.to_excel, "parquet": table.to_parquet, "nc": table.to_xarray().to_netcdf}
    writers.get(name[3:], table.to_csv)(tmp_path / name)
    monkeypatch.setattr("besov.io.text.LARGEST_TABLE_BYTES", 10_000)
    with pytest.raises(bv.InputError, match="the limit for a table"):
        read(None, name=name)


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


@pytest.mark.parametrize(
    "values",
    [[3, 9999], [0, 4e5, 9e5, 2, -9999], [-10_900, -3000, -40, 7, *[-9999] * 4], [11, 14, 12, 17, 99]],
    ids=["two rows", "alone below zero", "among the values", "short"],
)
def test_less_plain_fills_are_noticed(read, values):
    with pytest.raises(bv.InputError, match=f"Add --missing {values[-1]} if"):
        read("x,y,temp\n" + "".join(f"{site},0,{value}\n" for site, value in enumerate(values)))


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
    "word": (CLEAN + "1,2,warm\n", "'temp', line 7: 'warm' is not a number"),
    "infinity": (CLEAN + "1,2,inf\n", "line 7: 'inf' is not a finite"),
    "no coordinate": (CLEAN + "1,,3\n", "'lat', line 7: an empty cell"),
    "latitude": (CLEAN + "\n1,2,\n1,95,3\n", "latitude.*line 9 of columns 'lon', 'lat'"),
    "fill as a coordinate": (CLEAN.replace("lon,lat", "x,y") + "-9999,2,3\n", "'x', line 7.*fill"),
    "short row": (CLEAN + "1,2\n", "line 7: the row has 2 cells"),
    "bare decimal comma": (CLEAN + "1,2,3,5\n", "line 7: the row has 4 cells"),
    "open quote in a column that is not used": (
        'x,y,temp,note\n1,2,3,"a\n4,5,6,b\n7,8,9,c"\n',
        "line 2.*quotation",
    ),
    "short row among spaces": (CLEAN.replace(",", " ") + "1 2\n", "line 7: the row has 2 cells"),
    "means": ("id,x,y,temp\na,1,2,3\nb,3,2,1\nMean,2,2,2\n", "line 4: 'Mean' marks a summary"),
    "no header": (CLEAN.partition("\n")[2], "--coords 1,2 --value 3"),
    "columns numbered by pandas": (CLEAN.replace("lon,lat,temp", "0,1,2"), "--header 1 or --header 0"),
    "binary": (bytes(range(256)), "--encoding"),
    "swapped hemispheres": (CLEAN + "3N,2E,1\n", "'lon', line 7: '3N' is not a longitude"),
    "sixty minutes": (CLEAN + "3°60',2,1\n", "line 7.*not a longitude"),
    "sign and hemisphere": (CLEAN + "-3W,2,1\n", "line 7.*not a longitude"),
    "open quote": (CLEAN + '1,2,"3\n4,5,6\n', "line 7.*quotation"),
    "line break in a cell": ('id,x,y,temp\n"a\nb",1,2,3\nc,4,5,oops\n', "line 4: 'oops'"),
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


def test_a_published_file_of_fixed_width(shared_data):
    path = shared_data("untidy_ghcn_v4_inventory.txt.gz")
    with pytest.raises(bv.InputError, match="--missing 9999"):
        read_measurements(path, Labels("elev-m"), Notation())
    data = read_measurements(path, Labels("elev-m"), Notation(("9999", "-999")))
    expected = np.genfromtxt(path, delimiter=(11, 9, 10, 7), skip_header=1, usecols=(2, 1, 3))
    expected[np.isin(expected[:, 2], (9999, -999))] = np.nan
    assert_array_equal(np.column_stack([data.points, data.values]), expected)


def test_a_published_file_with_minutes_and_seconds(shared_data):
    data = read_measurements(shared_data("untidy_molene_stations_dms.csv"), Labels("altitude"), Notation())
    assert_allclose([*data.points[0], data.values[0]], [-3 - 12 / 3600, 48 + 51 / 60 + 18 / 3600, 25])


def test_a_published_file_with_a_name_on_each_line(shared_data):
    data = read_measurements(shared_data("untidy_sic97_full.dat"), Labels("rainfall"), Notation())
    clean = pd.concat(pd.read_csv(shared_data(f"sic97_{part}.csv")) for part in ("train", "test"))
    rows = np.column_stack([data.points, data.values])
    assert sorted(rows.tolist()) == sorted(clean[["x", "y", "rainfall"]].to_numpy().tolist())
