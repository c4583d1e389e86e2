"""The page's map, in a real browser, against the rasters."""

import io
import re
import shlex
from datetime import date

import numpy as np
import pytest
import shapely
from PIL import Image
from pyproj import Transformer

from areas import study_of
from landscapes import CELL, CRS, NORTH, QUICK, WEST, centres, hills, slipmap, write_raster, write_table, write_vector
from slipmap import InputError, Study, assess, map_susceptibility, open_result
from slipmap.io import colours

pytestmark = pytest.mark.usefixtures("without_charts")

_PIN = """place => {
    document.getElementById("place").value = place;
    document.getElementById("go").requestSubmit();
    if (document.getElementById("pin").hidden) return {fault: document.getElementById("place-fault").textContent};
    const names = [...document.querySelectorAll("#pin dt")];
    return Object.fromEntries(names.map(one => [one.textContent, one.nextSibling.textContent]));
}"""


def pin(page, place):
    return page.evaluate(_PIN, place if isinstance(place, str) else "{}, {}".format(*place))


def pinned_place(page):
    return [float(one) for one in page.inner_text("#pin dt:text-is('x, y') + dd").split(",")]


def random_cells(result, count=100):
    levels = result.raster("susceptibility")
    cells = np.random.default_rng(0).choice(np.flatnonzero(levels.values > 0), count)
    rows, cols = np.divmod(cells, levels.shape[1])
    return rows, cols, np.column_stack([levels.x.values[cols], levels.y.values[rows]])


def level_names(result):
    return np.array(["no data", *(row["name"] for row in result.tables["levels"])])


@pytest.fixture(scope="module")
def small(land, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    scars = write_vector(folder / "scars.gpkg", shapely.buffer(land.points[:60], 50))
    x, y = centres([20, 100], [30, 120])
    villages = write_table(folder / "villages.csv", x=x, y=y, name=["<b>Upper</b>", "$Lower$"])
    units = write_raster(folder / "units.tif", (np.indices(land.rock.shape)[1] // 5 + 1).astype(np.int16))
    (folder / "study.toml").write_text(f'caveat = "A first warning."\ndem = "{land.dem.as_posix()}"')
    flags = ["--inventory", scars, "--categorical", units, "--overlay", f"{villages}#name", "--overlay", land.road]
    run = slipmap("map", folder / "study.toml", *flags, "--author", "A. <i>Geologist</i>", "--out", folder / "out")
    assert run.exit_code == 0, run.output
    return open_result(folder / "out")


def test_a_million_cells_are_held_in_full_with_their_reasons(data, visit):
    result = map_susceptibility(study_of("hongkong/dem", output={}, **QUICK | {"terrain": None}))
    page, (rows, cols, places), names = visit(result), random_cells(result), level_names(result)
    assert result.summary["input"]["cells_mapped"] > 1e6 and result.report.stat().st_size < 12.5e6
    why, crs = assess(result, at=[f"x {x}, y {y}" for x, y in places]).why, result.raster("score").rio.crs
    start, reach = (result.raster(name).values[rows, cols].astype(int) for name in ("susceptibility", "reach"))
    for at, place in enumerate(places):
        shown = pin(page, place)
        assert [shown["Susceptibility level"], shown["Reach level"]] == names[[start[at], reach[at]]].tolist()
        assert float(shown["slope"].rstrip("°")) == pytest.approx(why["slope"][at], abs=0.056)
        degrees = Transformer.from_crs(crs, 4326).transform(*place[:: -1 if crs.to_epsg() == 2326 else 1])
        assert [float(one) for one in shown["Latitude, longitude"].split(",")] == pytest.approx(degrees, abs=2e-6)
        multiples = {key[:-9]: why[key][at] for key in why if key.endswith("_multiple")}
        reasons = {
            name: (float(multiple), side)
            for side in ("raised", "lowered")
            for name, multiple in re.findall(r"(?:^|, )(\w+)[^(]*\(×([\d.]+)\)", shown.get(f"Score {side} by", ""))
        }
        assert max(multiples, key=lambda name: abs(np.log(multiples[name]))) in reasons
        for name, (multiple, side) in reasons.items():
            assert multiple == pytest.approx(multiples[name], rel=0.1) and (multiples[name] > 1) == (side == "raised")


def test_a_reduced_map_gives_the_worst_of_each_square_and_no_other_cells_value(tmp_path, visit):
    shape = 2600, 2610
    dem = write_raster(tmp_path / "dem.tif", np.tile(hills((520, 522)), (5, 5)))
    result = map_susceptibility(Study(dem=dem, terrain=["slope"], output={"reach": False}))
    page, (rows, cols, places), names = visit(result), random_cells(result), level_names(result)
    levels = result.raster("susceptibility").values.astype(int)
    worst = levels.reshape(shape[0] // 2, 2, -1, 2).max(axis=(1, 3))[rows // 2, cols // 2]
    assert "worst of its 2 × 2" in page.inner_text("#reduced") and result.report.stat().st_size < 12e6
    assert np.any(worst > levels[rows, cols]) and "unvalidated" in page.inner_text("#verdict")
    assert page.locator("#warnings li, #notes li").count() == len(result.warnings)
    page.select_option("#layer", label="slope")
    for place, level in zip(places, worst):
        shown = pin(page, place)
        assert shown["Susceptibility level"] == f"{names[level]} (the worst of 2 × 2 cells)"
        assert shown["slope"] == "not held in this page" and "Score raised by" not in shown
    command = [result.folder if word == "." else word for word in shlex.split(page.inner_text("#pin-code"))[1:]]
    assert f"Start level {levels[rows[-1], cols[-1]]}," in slipmap(*command).output


def test_no_lone_high_cell_is_lost_from_the_screen_or_the_sheet(tmp_path, visit):
    slopes = np.ones((40, 4000), np.float32)
    slopes[20, 50::100] = 45
    factors = {"slope": {"path": write_raster(tmp_path / "slope.tif", slopes), "units": "degrees"}}
    result = map_susceptibility(Study(factors=factors))
    page, darkest = visit(result), list(colours.ramp(5)[-1])
    drawn = page.evaluate(
        "() => { const map = document.getElementById('map');"
        "return [...map.getContext('2d').getImageData(0, 0, map.width, map.height).data]; }"
    )
    assert np.all(np.reshape(drawn, (-1, 4))[:, :3] == darkest, axis=1).sum() == 40
    sheet = np.asarray(Image.open(result.folder / "figures/map.png"))[:, :1620]
    assert np.count_nonzero(np.diff(np.all(sheet == darkest, axis=2).any(axis=0) * 1) == 1) == 40


def test_places_are_taken_as_people_type_them(small, visit):
    page, (x, y) = visit(small), centres(40, 70)
    lat, lon = Transformer.from_crs(CRS, 4326).transform(x, y)
    (d1, m1, s1), (d2, m2, s2) = ((int(one), int(one % 1 * 60), f"{one * 3600 % 60:.2f}") for one in (lat, lon))
    for text in (
        f"{x} {y}",
        f"{x:,.0f}, {y:,.0f}",
        f"y {y}, x {x}",
        f"({lat:.6f},{lon:.6f})",
        f"{lon:.6f} {lat:.6f}",
        f"{lat:.6f}; {lon:.6f}".replace(".", ","),
        f"{lat:.6f}° N, {lon:.6f}° E",
        f"{d1}°{m1}'{s1}\"N {d2}°{m2}'{s2}\"E",
        f"E {d2} {m2} {s2} N {d1} {m1} {s1}",
    ):
        assert pin(page, text).get("x, y") == f"{x:.0f}, {y:.0f}", text
    for text in (f"{-lat}, {lon}", f"{-lat}, {lon - 180}", f"{lat} S, {lon} E", f"{WEST - 1}, {NORTH}"):
        assert "off the map" in pin(page, text)["fault"]
    assert "not a place" in pin(page, "Balakot")["fault"]


def test_the_keyboard_does_it_all(small, visit):
    page, keys = visit(small), lambda *names: [page.keyboard.press(one) for one in names]
    page.focus("#zoom-reset")
    keys("Tab", "Enter")
    x, y = pinned_place(page)
    keys("ArrowRight", "ArrowRight", "ArrowUp", "+")
    assert pinned_place(page) == [x + 2 * CELL, y + CELL] and page.evaluate("scrollY") == 0
    keys(*["Shift+ArrowLeft"] * 15)
    assert pinned_place(page)[0] == WEST + CELL / 2 and "Score lowered by" in page.inner_text("#pin")
    keys("Escape")
    assert page.is_hidden("#pin")
    page.focus("#place")
    page.keyboard.type(f"{x}, {y}\n")
    assert pinned_place(page) == [x, y]


def test_the_menu_the_map_and_the_readout_stay_in_step(small, visit):
    page = visit(small)
    page.click("#map")
    page.select_option("#layer", label="slope")
    assert page.inner_text("#readout").startswith("slope: ")
    page.select_option("#layer", label="Uncertainty")
    assert page.inner_text("#readout").startswith("Uncertainty: ") and "slope" not in page.inner_text("#readout")
    assert "many more landslides" in page.inner_text("#about")
    page.goto(small.folder.joinpath("figures/map.png").as_uri())
    page.evaluate("history.back()")
    page.wait_for_timeout(1500)  # Playwright cannot wait on a page that Firefox brings back from its cache.
    drawn, chosen = page.evaluate("[window.map.ariaLabel, window.layer.selectedOptions[0].text]")
    assert drawn == f"Map: {chosen}"


def test_the_wheel_scrolls_the_page_and_zooms_only_with_ctrl(small, visit):
    page, picture = visit(small), "document.getElementById('map').toDataURL()"
    page.click("#zoom-in")
    before = page.evaluate(picture)
    page.hover("#map")
    page.mouse.wheel(0, 100)
    page.wait_for_function("() => scrollY > 0")
    assert page.evaluate(picture) == before
    page.dispatch_event("#map", "wheel", {"deltaY": -100, "ctrlKey": True, "clientX": 300, "clientY": 300})
    page.wait_for_timeout(200)
    assert page.evaluate(picture) != before


def test_legends_name_every_class_and_mark_the_whole_score(small, visit):
    page = visit(small)
    page.select_option("#layer", label="units")
    assert page.locator("#legend .swatch").count() == 30
    page.select_option("#layer", label="Score")
    ticks = [float(one.lstrip("≤≥ ")) for one in page.locator(".ticks span").all_inner_texts()]
    assert len(ticks) >= 5 and ticks[-1] > small.raster("score").max() / 1.6 and "not even" in page.inner_text("#about")
    assert page.locator("#shapes label").all_inner_texts() == ["known landslides", "villages", "road"]
    assert page.locator("#shapes .outline").count() == 1
    assert page.inner_text("#byline").startswith(f"Made by A. <i>Geologist</i> on {date.today().year}")


def test_an_overlay_is_drawn_where_it_lies(small, visit):
    page = visit(small)

    def middle():
        image = Image.open(io.BytesIO(page.locator("#map").screenshot()))
        return image.getpixel((image.width // 2, image.height // 2))[:3]

    pin(page, centres(100, 120))
    page.click("#zoom-in")
    page.click("#unpin")
    assert middle() == colours.from_hex(colours.OVERLAYS[0])
    page.uncheck("#shapes-1")
    assert middle() != colours.from_hex(colours.OVERLAYS[0])
    sheet = np.asarray(Image.open(small.folder / "figures/map.png"))[:, :1620]
    assert np.all(sheet == colours.from_hex(colours.OVERLAYS[1]), axis=2).any(axis=1).mean() > 0.5
    assert small.study.overlays.keys() == {"villages", "road"}


def test_an_overlay_that_cannot_be_drawn_is_refused(land, tmp_path):
    far = write_vector(tmp_path / "far.gpkg", shapely.points([[WEST - 9000, NORTH]]))
    for layer, words in ((far, "far.gpkg"), (land.rainfall, "is a raster")):
        with pytest.raises(InputError, match=words):
            map_susceptibility(Study(dem=land.dem, overlays={"it": layer}))


def test_a_phone_shows_the_first_warning_the_readout_and_the_legend(small, visit):
    page = visit(small, 390, 750)
    page.click("#map")
    boxes = [page.locator(part).bounding_box() for part in ("#first-warning", "#map", "#readout", "#legend")]
    assert all(0 <= box["y"] < box["y"] + box["height"] <= 750 for box in boxes) and page.evaluate("scrollY") == 0
    assert "A first warning." in page.inner_text("#first-warning") and "Reach level" in page.inner_text("#readout")
    page.click("#zoom-in")
    assert page.evaluate("getComputedStyle(document.getElementById('map')).touchAction") == "pan-y"


def test_print_has_its_own_styles(small, visit):
    page = visit(small, 690)  # The width of A4 within its margins, at which a screen is a phone's.
    page.evaluate(
        """() => { for (const rule of document.styleSheets[0].cssRules) {
            const media = rule.media ?? {mediaText: ""};
            media.mediaText = media.mediaText.replace("screen", "speech").replace("print", "all");
        } }"""
    )
    hints = page.evaluate(
        "[...document.querySelectorAll('figcaption span')].map(one => getComputedStyle(one, '::after').content)"
    )
    assert (
        set(hints) == {"none"} and page.is_hidden("#layer") and page.inner_text("#layer-name") == "Susceptibility level"
    )
    assert page.is_visible("#layer-name") and page.locator("#figure-map img").bounding_box()["width"] > 660
    assert page.locator("table").count() == page.locator("thead").count() > 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 690


@pytest.mark.usefixtures("without_figures")
def test_small_values_of_a_skewed_factor_and_labels_that_look_like_numbers_stay_as_they_are(land, tmp_path, visit):
    tail, names = np.exp((land.rain - 1000) / 25), ["007", "1.10", "12E3"]
    plots = write_vector(tmp_path / "plots.gpkg", land.points[:3], name=names)
    settings = {"factors": {"tail": write_raster(tmp_path / "tail.tif", tail)}, "overlays": {"plots": f"{plots}#name"}}
    result = map_susceptibility(Study(dem=land.dem, terrain=["slope"], **settings))
    page, (rows, cols, places) = visit(result), random_cells(result, 30)
    assert [float(pin(page, one)["tail"]) for one in places] == pytest.approx(tail[rows, cols], rel=0.05)
    assert all(f'"{name}"]' in result.report.read_text(encoding="utf-8") for name in names)
