import csv
import io
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from matplotlib.transforms import Affine2D
from PIL import Image
from pyproj import CRS
from scipy.spatial.distance import cdist

from conftest import require
from landscapes import CELL, QUICK, TRANSFORM, centres, read_raster, slipmap, write_vector
from slipmap import Study, compare, map_susceptibility, predict
from slipmap.core.grid import Grid
from slipmap.io import colours
from slipmap.io.raster.bands import Band
from slipmap.pipeline.tiles.previews import Lattice
from slipmap.report import drawing
from slipmap.report.cell_picture import draw_cells
from slipmap.report.data import MapLayer
from slipmap.report.drawing import place, rendered, sheet
from slipmap.report.map_frame import cells_note
from slipmap.report.skill import whole_counts

NAMES = ["<script>alert(1)</script>", "$x^$", "=1+1"]
EVERYTHING = {"zones": True, "factors": True}


@pytest.fixture(scope="module")
def result(land):
    return map_susceptibility(land.study(model={"method": "ocure", "clusters": 40}, output=EVERYTHING))


@pytest.fixture(scope="module")
def hostile(land, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    strips = [shapely.box(*centres(131, left), *centres(-1, left + 51)) for left in (-1, 50, 101)]
    units = {"path": write_vector(folder / "units.gpkg", strips, name=NAMES), "field": "name"}
    factors = {
        NAMES[0]: units,
        NAMES[1]: {"path": land.rainfall, "units": NAMES[0]},
        NAMES[2]: {"distance_to": land.road},
    }
    model = {"method": "kmeans", "clusters": 8}
    return map_susceptibility(
        land.study(title=NAMES[0], terrain=["slope"], factors=factors, model=model, output=EVERYTHING)
    )


def point_at(page, across, down):
    """The readout's values and coordinates, with the pointer at shares of the canvas."""
    box = page.locator("#map").bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
    *values, place = page.locator("#readout").inner_text().split(" · ")
    return dict(value.split(": ") for value in values), [float(number) for number in re.findall(r"-?[\d.]+", place)]


def value_at(path, place):
    with rasterio.open(path) as dataset:
        return next(dataset.sample([place]))[0]


def picture(page):
    return page.evaluate("document.getElementById('map').toDataURL()")


def test_the_value_under_the_pointer_is_the_rasters(result, visit):
    page, rng = visit(result), np.random.default_rng(0)
    names = [row["name"] for row in result.tables["levels"]]
    for title, path, tolerance in (
        ("Score", result.files["score"], {"rel": 0.005}),
        ("Uncertainty", result.files["uncertainty"], {"abs": 0.0051}),
        ("slope", next(result.folder.glob("factors/*slope.tif")), {"abs": 0.051}),
    ):
        page.select_option("#layer", label=title)
        for across, down in rng.uniform(0.15, 0.85, (6, 2)):
            values, place = point_at(page, across, down)
            assert float(values[title].rstrip("°")) == pytest.approx(value_at(path, place), **tolerance)
            assert values["Susceptibility level"] == names[value_at(result.files["susceptibility"], place) - 1]
        page.click("#zoom-in")
    page.select_option("#layer", label="Cluster")
    values, place = point_at(page, 0.3, 0.6)
    assert values["Cluster"] == f"cluster {value_at(result.files['clusters'], place)}"


def test_the_pointer_is_over_the_cell_that_is_drawn_there(result, visit):
    page = visit(result)
    page.uncheck("#shapes-0")
    _, (x, y) = point_at(page, 0.5, 0.5)
    assert (x, y) == pytest.approx(centres(64.5, 74.5), abs=CELL)
    for _ in range(4):
        page.click("#zoom-in")
    palette, names = np.array(colours.ramp(5), float), [row["name"] for row in result.tables["levels"]]
    image = Image.open(io.BytesIO(page.locator("#map").screenshot()))
    for across, down in np.random.default_rng(1).uniform(0.2, 0.8, (12, 2)).tolist():
        drawn = np.array(image.getpixel((int(across * image.width), int(down * image.height)))[:3])
        hue = np.argmax(palette @ drawn / np.linalg.norm(palette, axis=1))  # The hillshade only darkens.
        assert point_at(page, across, down)[0]["Susceptibility level"] == names[hue]


def test_the_controls_work(result, visit):
    page = visit(result)
    start = picture(page)
    page.uncheck("#shapes-0")
    assert picture(page) != start
    page.check("#shapes-0")
    page.click("#zoom-in")
    _, before = point_at(page, 0.5, 0.5)
    page.mouse.down()
    point_at(page, 0.7, 0.5)
    page.mouse.up()
    assert (
        point_at(page, 0.7, 0.5)[1] == pytest.approx(before, abs=CELL)
        and point_at(page, 0.5, 0.5)[1][0] < before[0] - 300
    )
    page.click("#zoom-reset")
    assert picture(page) == start

    titles, seen = page.locator("#layer option").all_inner_texts(), set()
    assert titles == [
        "Susceptibility level",
        "Reach level",
        "Score",
        "Reach score",
        "Uncertainty",
        "Caution",
        "Cluster",
        *result.study.factors,
        "Hillshade",
    ]
    for title in titles:
        page.select_option("#layer", label=title)
        seen.add(picture(page))
    assert len(seen) == len(titles)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_first_screen_holds_the_verdict_and_the_map(result, visit, width):
    page = visit(result, width)
    assert page.locator("#verdict").inner_text() == result.summary["verdict"]
    assert all(page.locator(part).bounding_box()["y"] < 450 for part in ("#verdict", "#map"))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
    text = page.locator("body").inner_text()
    assert "the reach level" in text and not re.search("hazard|risk|probabilit", text, re.IGNORECASE)


def test_comparisons_predictions_and_tables_have_pages(land, result, visit, tmp_path):
    compared = visit(compare(land.study(output={}, **QUICK), methods=["ensemble", "kmeans", "logistic"]))
    assert all(
        compared.locator(f"#figure-{name}").count() == 1 for name in ("comparison", "roc", "learning_curves", "methods")
    )
    assert "logistic regression" in compared.inner_text("#glossary")
    assert "saved model" in visit(predict(result, land.study(output={}))).locator("#verdict").inner_text()
    np.savetxt(
        tmp_path / "sites.csv", np.random.default_rng(0).random((50, 2)), delimiter=",", header="mud,sand", comments=""
    )
    assert visit(map_susceptibility(Study(table=tmp_path / "sites.csv"))).locator("#figure-signatures").count() == 1


def test_users_text_stays_text_in_the_page(hostile, visit):
    page = visit(hostile)
    assert page.locator("h1").inner_text() == NAMES[0] and page.locator("script").count() == 3
    assert page.locator("#layer option").all_inner_texts()[-4:-1] == NAMES
    page.select_option("#layer", label=NAMES[0])
    assert all(name in page.locator("#legend").inner_text() for name in NAMES)
    assert "<script>" not in hostile._repr_html_() and "data:image" in hostile._repr_html_()
    assert str(hostile.study.dem.path.parent) not in hostile.report.read_text()


def test_users_text_stays_text_in_styles_and_spreadsheets(hostile, tmp_path):
    (style,) = hostile.folder.glob("factors/*script*.qml")
    assert {entry.get("label") for entry in ElementTree.parse(style).iter("paletteEntry")} == set(NAMES)
    (tmp_path / "sites.csv").write_text("=1+1,slope_deg\n" + "\n".join(f"{NAMES[at % 3]},{at}" for at in range(30)))
    table = map_susceptibility(Study(table=tmp_path / "sites.csv", output={"report": False}))
    for path in (*hostile.folder.glob("*.csv"), table.files["susceptibility"]):
        with path.open(encoding="utf-8-sig") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]


def test_dollars_accents_and_chinese_are_drawn_as_typed():
    def pixels(text):
        with drawing.styled(text):
            figure = drawing.sheet(2, 0.4)
            figure.text(0.1, 0.3, text)
            return drawing.rendered(figure, "", "", "").pixels.tobytes()

    assert len({pixels(text) for text in ("$x^$", "$x$", "x", "gres", "grès")}) == 5
    require(list(drawing._fonts_for("坡度")), "no Chinese font")
    assert pixels("坡度") != pixels("岩性")  # Missing glyphs would all be the same box.


def test_figures_are_of_print_quality(result):
    figures = {path.stem: Image.open(path) for path in (result.folder / "figures").iterdir()}
    assert set(figures) >= {"map", "factors", "roc", "confusion", "importance", "responses", "clusters", "signatures"}
    assert all(round(image.info["dpi"][0]) == 300 and image.width > 1200 for image in figures.values())


def test_level_colours_darken_steadily_for_any_eye():
    protanopia = [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]  # Machado and others 2009.
    deuteranopia = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]
    linear = (np.array(colours.ramp(5)) / 255) ** 2.2
    for eye in (np.eye(3), protanopia, deuteranopia):
        lightness = 116 * (linear @ np.transpose(eye) @ [0.2126, 0.7152, 0.0722]) ** (1 / 3)
        assert np.all(np.diff(lightness) < -10)


def test_zones_and_factor_rasters(land, result, tmp_path):
    _, _, wkb, (level, name, area) = pyogrio.raw.read(result.files["zones"])
    assert area == pytest.approx(shapely.area(shapely.from_wkb(wkb)) / 1e6) and area.min() >= 25 * CELL**2 / 1e6 - 1e-9
    assert area.sum() == pytest.approx(land.rock.size * CELL**2 / 1e6) and set(name[level == 5]) == {"very high"}
    assert np.array_equal(read_raster(next(result.folder.glob("factors/*rain.tif"))), land.rain)

    assert slipmap("map", land.dem, "--min-zone", 0, "--no-report", "--out", tmp_path).exit_code == 0
    _, _, _, (level, _, area) = pyogrio.raw.read(tmp_path / "zones.gpkg")
    assert np.bincount(level, area) == pytest.approx(
        np.bincount(read_raster(tmp_path / "susceptibility.tif").ravel()) * CELL**2 / 1e6
    )
    assert not (tmp_path / "report.html").exists() and not (tmp_path / "figures").exists()


def test_gdal_reads_the_attribute_table(result, gdaldem):
    (band,) = json.loads(subprocess.check_output(["gdalinfo", "-json", result.files["susceptibility"]]))["bands"]
    assert band["categories"][1:] == [row["name"] for row in result.tables["levels"]]
    assert (
        "very high"
        in subprocess.check_output(["gdalinfo", result.files["susceptibility"]], text=True).split("<GDALRaster")[1]
    )


QGIS_SCRIPT = """
import json, os, sys
os.environ["QT_QPA_PLATFORM"] = "offscreen"
from qgis.core import *
application = QgsApplication([], False)
application.initQgis()
levels, score = (QgsRasterLayer(f"{sys.argv[1]}/{name}.tif") for name in ("susceptibility", "score"))
zones = QgsVectorLayer(f"{sys.argv[1]}/zones.gpkg")
stretches = QgsVectorLayer(f"{sys.argv[2]}/assessment.gpkg|layername=stretches")
print(json.dumps({
    "levels": [[one.label, one.color.name()] for one in levels.renderer().classes()],
    "score": [one.color.name() for one in score.renderer().shader().rasterShaderFunction().colorRampItemList()],
    "zones": [[one.label(), one.symbol().color().name()] for one in zones.renderer().categories()],
    "stretches": [[one.label(), one.symbol().color().name()] for one in stretches.renderer().categories()],
    "crs": [layer.crs().authid() for layer in (levels, score, zones)],
}), flush=True)
os._exit(0)
"""


def test_qgis_opens_the_outputs_with_their_colours_and_names(result, land, tmp_path):
    python = shutil.which("python3", path="/usr/bin")
    require(python and not subprocess.run([python, "-c", "import qgis.core"]).returncode, "python3-qgis is missing")
    slipmap("assess", result.folder, land.road, "--out", tmp_path)
    found = json.loads(subprocess.check_output([python, "-c", QGIS_SCRIPT, result.folder, tmp_path]))
    expected = [[row["name"], colours.hex_of(colour)] for row, colour in zip(result.tables["levels"], colours.ramp(5))]
    explained = [
        [f"{name}: {row['meaning']}", colour] for (name, colour), row in zip(expected, result.tables["levels"])
    ]
    assert found["levels"] == explained
    assert [[label.partition(":")[0], colour] for label, colour in found["zones"]] == expected
    assert [label for label, _ in found["stretches"]] == [*(f"{name} (reach)" for name, _ in expected), "not known"]
    assert found["score"] == [colour for _, colour in expected] and found["crs"] == ["EPSG:32633"] * 3


def test_no_shadow_makes_a_level_pass_for_another():
    for count in (3, 5, 10):
        palette = np.array(colours.ramp(count), float)
        band = Band("", "", names=tuple("abcdefghij"[:count]), colours=tuple(colours.ramp(count)))
        darkest = palette * (1 - MapLayer("", None, None, band).shade_depth)
        apart = cdist(darkest, palette)
        assert np.all(2 * np.diag(apart) < np.sort(apart, axis=1)[:, 1]) and np.diag(apart).max() > 5


def test_a_footer_is_clean_and_counts_keep_their_totals():
    heights = 'COMPD_CS["x + unknown",{},VERT_CS["unknown",VERT_DATUM["unknown",2005],UNIT["metre",1]]]'
    crs = CRS.from_wkt(heights.format(CRS.from_epsg(32633).to_wkt("WKT1_GDAL")))
    grid = Grid(crs, Affine(1010, 0, 5e5, 0, -1010, 5e6), (9, 9))
    note = "WGS 84 / UTM zone 33N; cells of 1,010 m, shown as the worst of each 2 × 2."
    assert cells_note(Lattice(grid, 2, True)) == note
    assert whole_counts(np.array([[121.5, 53.5], [0.5, 174.5]])).sum(axis=1).tolist() == [175, 175]


def test_the_figures_that_are_drawn_beside_reach_are_those_of_the_finished_result(land, monkeypatch):
    study = land.study(terrain=["slope"], output={"zones": True})
    early = map_susceptibility(study)
    monkeypatch.setattr("slipmap.commands.running._draw_early", lambda *_: None)
    assert early.report.read_bytes() == map_susceptibility(study).report.read_bytes()


@pytest.mark.parametrize(("shape", "turn"), [((7, 11), 0), ((7, 11), 25), ((900, 700), 0)])
def test_cells_are_drawn_where_matplotlib_draws_them(shape, turn):
    cells = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    grid = Grid(None, TRANSFORM * Affine.rotation(turn) * Affine.scale(1, 1.5), shape)

    def pixels(draw):
        draw(axes := place(figure := sheet(2, 2), 0.2, 0.3, 1.5, 1.6))
        axes.set(xlim=grid.bounds[::2], ylim=grid.bounds[1::2], aspect="auto")
        axes.set_axis_off()
        return rendered(figure, "", "", "").pixels

    def by_matplotlib(axes):
        to_map = Affine2D(np.reshape([*grid.transform], (3, 3))) + axes.transData
        axes.imshow(cells, extent=(0, *shape[::-1], 0), transform=to_map, interpolation="nearest")

    ours, theirs = pixels(lambda axes: draw_cells(axes, cells, grid.transform)), pixels(by_matplotlib)
    assert np.mean(np.any(ours != theirs, axis=2)) < 0.02 and np.mean(ours != 255) > 0.2
