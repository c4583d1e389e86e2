"""However a table or a study file is saved or typed, it gives the same values as the clean one, or a clear refusal."""

import csv
import io
import re

import numpy as np
import openpyxl
import pytest
import shapely
from pyproj import Transformer

from areas import opened, sample_of
from landscapes import CRS, quiet_study, refusal
from slipmap import InputError, load_study, map_susceptibility
from slipmap.core.diagnostics import collecting
from slipmap.io.table import files
from slipmap.io.table.reader import read_table
from slipmap.study.layers import Layer

pytestmark = pytest.mark.usefixtures("without_resamples")

HEADER = ["site_id", "X", "Y", "slope", "rain", "rock", "label"]
ROCKS = ["Grès", "Black shale, weathered", "Marne altérée"]
ROWS = [
    [f"S{at}", 500_000.5 + 31 * at, 4_999_000.25 - 7 * at**2, 2.5 + at * 7 % 40, 950 + 37 * at, ROCKS[at % 3], at % 2]
    for at in range(24)
]


def text(delimiter=",", cell=str, header=HEADER, before="", after="", rows=ROWS):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(
        [header, *([cell(one) for one in row] for row in rows)]
    )
    return before + out.getvalue() + after


def german(value):
    return value if isinstance(value, str) else f"{value:,}".translate(str.maketrans(",.", ".,"))


def labelled(no, yes):
    return text(rows=[[*row[:-1], (no, yes)[row[-1]]] for row in ROWS])


FORMS = {
    "tabs": text("\t").encode(),
    "semicolons and decimal commas": text(";", german).encode(),
    "quoted thousands": text(cell=lambda one: one if isinstance(one, str) else f"{one:,}").encode(),
    "aligned columns": "\n".join(
        "".join(f"{f'{chr(34)}{one}{chr(34)}' if ' ' in str(one) else one:>26}" for one in row)
        for row in [HEADER, *ROWS]
    ).encode(),
    "byte-order mark": text().encode("utf-8-sig"),
    "UTF-16": text("\t").encode("utf-16"),
    "Windows line ends": text().replace("\n", "\r\n").encode(),
    "title and empty rows": text(before="Survey of 2020, all sites\n,,,\n\n", after="\n,,,,,,\n")
    .replace("S5,", "\nS5,")
    .encode(),
    "footnote": text(after="\nSource: field survey\n").encode(),
    "footnote with a comma": text(
        after="Source: Muenchow et al., 2012\n",
        header=["x0", *HEADER[1:]],
        rows=[[at, *row[1:]] for at, row in enumerate(ROWS)],
    ).encode(),
    "totals without a name": text(
        rows=[*ROWS, ["", "", "", *(sum(row[at] for row in ROWS) for at in (3, 4)), "", 12]]
    ).encode(),
    "mean and deviation": text(rows=[*ROWS, ["Mean", 1, 2, 3, 4, "", 0.5], ["SD", 1, 2, 3, 4, "", 0.5]]).encode(),
    "numbered columns": text(rows=[range(1, 8), *ROWS]).encode(),
    "row of units": text(rows=[["", "m", "m", "deg", "mm", "", ""], *ROWS]).encode(),
    "letter case": text(header=[name.upper() for name in HEADER]).replace("Grès", "GRÈS", 2).encode(),
    "spaces": text(cell=lambda one: f" {one} ").encode(),
    "TRUE": labelled("FALSE", "TRUE").encode(),
    "yes": labelled("No", "yes").encode(),
    "other names": text(header=["FID", "POINT_X", "Northing (m)", *HEADER[3:]]).encode(),
    "index and remarks": text(
        header=["", *HEADER, "Remarks"], rows=[[at, *row, ("ok", "check")[at % 2]] for at, row in enumerate(ROWS)]
    ).encode(),
}


def assert_as_clean(path):
    with opened(quiet_study(table=path, inventory={"label": "label"})) as found:
        source = found.source
    slope, rain, rock = (source.all_values[column.name] for column in source.columns)
    assert slope.tolist() == [row[3] for row in ROWS] and rain.tolist() == [row[4] for row in ROWS]
    assert [source.columns[2].labels[int(code)] for code in rock] == [row[5] for row in ROWS]
    assert source.labels.tolist() == [row[6] for row in ROWS]
    assert source.coordinates.T.tolist() == [row[1:3] for row in ROWS]


@pytest.mark.parametrize("form", FORMS)
def test_a_table_of_samples(form, tmp_path):
    (tmp_path / "samples.csv").write_bytes(FORMS[form])
    assert_as_clean(tmp_path / "samples.csv")


def test_code_page_with_too_little_text_is_asked_about(tmp_path):
    (path := tmp_path / "samples.csv").write_bytes(text().encode("cp1252"))
    with pytest.raises(InputError, match=r"--encoding samples\.csv=cp1252"):
        assert_as_clean(path)
    assert_as_clean({"path": path, "encoding": "cp1252"})


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [["Survey"], [], HEADER, *ROWS]:
        sheet.append(row)
    book.save(tmp_path / "samples.xlsx")
    assert_as_clean(tmp_path / "samples.xlsx")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (text().replace("9.5", "about 9.5", 1), r"line 3: 'about 9\.5' in 'slope' is not a number"),
        (text(rows=[*ROWS, [*ROWS[0][:-1], "maybe"]]), "line 26: 'maybe' in 'label' is neither yes nor no"),
        ('a,b,label\n"1,234",5,1\n"2,345",6,0\n"3,456",7,1\n', "decimal comma or a thousands separator"),
        (text(header=[*HEADER[:4], "slope", *HEADER[5:]]), "'slope' is repeated"),
        (text().replace("9.5", "9,5", 1), "line 3 has more cells than the header"),
        (text(rows=ROWS[::2]), "only one kind"),
    ],
)
def test_an_ambiguous_table_names_the_place(content, words, tmp_path):
    (tmp_path / "samples.csv").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=words):
        sample_of(quiet_study(table=tmp_path / "samples.csv", inventory={"label": "label"}))


def test_the_label_is_no_factor_even_when_it_is_not_named(tmp_path):
    (tmp_path / "samples.csv").write_text(text(), encoding="utf-8")
    result = map_susceptibility(quiet_study(table=tmp_path / "samples.csv", factors={"slope": {"units": "degrees"}}))
    assert list(result.study.factors) == ["slope", "rain", "rock"]
    assert any("looks like a landslide label" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("header", "order"), [("lon,lat", "lat lon"), ("longitude,latitude", "x y"), ("x,y", "y x"), ("", "lon lat")]
)
def test_misnamed_coordinates_of_an_inventory(land, tmp_path, header, order):
    x, y = shapely.get_coordinates(land.points).T
    lon, lat = Transformer.from_crs(CRS, 4326, always_xy=True).transform(x, y)
    columns = [{"x": x, "y": y, "lon": lon, "lat": lat}[name] for name in order.split()]
    np.savetxt(tmp_path / "slides.csv", np.column_stack(columns), "%.7f", ",", header=header, comments="")
    ours, clean = (sample_of(land.study(inventory=path)) for path in (tmp_path / "slides.csv", land.slides))
    assert np.array_equal(ours.cells, clean.cells)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_saved_on_windows(tmp_path, encoding):
    lines = [
        "# Étude de la vallée",
        r'dem = "données\new\terrain.tif"',
        r"mask = 'données\zone.shp'",
        r'inventory = "a\\b.shp"',
    ]
    (tmp_path / "study.toml").write_bytes("\r\n".join(lines).encode(encoding))
    study = load_study(tmp_path / "study.toml")
    assert [layer.path for layer in study.layers] == [
        tmp_path / name for name in ("données/new/terrain.tif", "données/zone.shp", "a/b.shp")
    ]


def test_vietnams_tables_agree_with_its_shapefile(data):
    """Semicolons, decimal commas, and metres in columns called longitude and latitude."""
    factors = {"rock": {"path": data / "vietnam/Lithologie.tif", "kind": "categorical"}}
    table = {"path": data / "vietnam/ls_sampled.csv", "crs": "EPSG:32648"}
    with opened(quiet_study(factors=factors, inventory=table)) as found:
        assert found.landslide_counts["used"] > 750 and found.landslide_counts["off_the_map"] == 0
    with pytest.raises(InputError, match="does not overlap the map"):
        sample_of(quiet_study(factors=factors, inventory=table["path"]))


_CHANGES = {
    "regular": lambda lines: lines,
    "quoted": lambda lines: [line.replace("shale", '"shale, grès"') + "\r" for line in lines],
    "header again": lambda lines: [*lines[:300], lines[0], *lines[300:]],
    "empty row": lambda lines: [*lines[:300], ",,,,", *lines[300:]],
    "short row": lambda lines: [*lines[:300], lines[300].rpartition(",")[0], *lines[301:]],
    "formula": lambda lines: [*lines[:300], "007,=1+1,30.0,1,0", *lines[300:]],
    "total": lambda lines: [*lines, "Total,,1,1,1"],
    "title": lambda lines: ["Samples of 2020", *lines],
}


@pytest.mark.parametrize("change", _CHANGES)
def test_a_long_file_gives_what_a_short_one_does(tmp_path, monkeypatch, change):
    rng = np.random.default_rng(0)
    lines = ["id,rock,slope,rain,label"] + [
        f"{at:03},{rng.choice(['shale', 'granite'])},{slope:.2f},{rng.choice(['NA', '', '1.50', '2e1'])},"
        f"{int(slope > rng.uniform(0, 90))}"
        for at, slope in enumerate(rng.uniform(0, 60, 700))
    ]
    (path := tmp_path / "rows.csv").write_bytes("\n".join(_CHANGES[change](lines)).encode())
    study = quiet_study(table=path, inventory={"label": "label"})
    short = map_susceptibility(study)
    monkeypatch.setattr(files, "_MIN_BYTES_TO_PARSE", 0)
    long = map_susceptibility(study)
    assert long.files["susceptibility"].read_bytes() == short.files["susceptibility"].read_bytes()
    assert long.warnings == short.warnings
    with collecting():
        has_parsed_numbers = files.read_frame(study.table, True).csv_file is not None
    assert has_parsed_numbers == (change in ("regular", "quoted", "empty row", "total"))


def test_a_long_file_that_changes_during_a_run_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "rows.csv"
    path.write_text("slope,rain\n" + "".join(f"{at % 50}.5,{900 + at}\n" for at in range(500)))
    monkeypatch.setattr(files, "_MIN_BYTES_TO_PARSE", 0)
    as_given = files.read_frame(quiet_study(table=path).table, True).csv_file
    with as_given.open_lines(np.array([2])) as lines:
        assert next(lines) == b"0.5,900\n"
    path.write_text(path.read_text().replace("0.5,900\n", ""))
    with pytest.raises(InputError, match="changed while it was being mapped"), as_given.open_lines(np.array([2])):
        pass


@pytest.mark.parametrize("line", [199, 200, 201, 202])
def test_extra_cell_is_named_on_any_line(tmp_path, line):
    lines = ["id,slope,rain", *(f"{index},{index % 37}.5,{index + 900}" for index in range(400))]
    lines[line - 1] += ",7"
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert f"line {line}" in refusal(table=tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("header", "row", "odd_row"),
    [
        ("id,x,note", '{},5, "two\nlines"', "0,5,a"),
        ("id,x,note", "{},5,a", "0,5,\"a; 'b'; c\""),
        ("id,x,note", "{},5,\"a; 'b'; c\"", "0,5,a"),
        ("id,x,note", "{},5,a b", "0,5"),
        ("id;x;note", "{},5;2,5;a", "0,5;1,5"),
        ("wkt", "POINT ({} 2)", "POINT (1 2)"),
        ("wkt", "POLYGON ((0 0, {} 1, 1 0, 0 0))", "POLYGON ((0 0, 1 1, 1 0, 0 0))"),
    ],
)
def test_text_keeps_its_rows_and_columns(tmp_path, header, row, odd_row):
    rows = [odd_row if index % 7 == 3 else row.format(index) for index in range(300)]
    (tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    table = read_table(Layer(path=tmp_path / "a.csv"))
    assert (list(table.columns), len(table)) == (re.split("[,;]", header), 300)
