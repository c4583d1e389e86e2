"""Lines, against Shapely's distances and pyproj's lengths."""

from itertools import pairwise

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st

from landscapes import CELL, CRS, NORTH, PLAIN_TERRAIN, WEST, centres, write_raster, write_table
from slipmap import InputError, assess, map_susceptibility
from slipmap.io.raster.bands import Band
from slipmap.products.assessment.stretches import merged
from slipmap.report.assessment.strips import worst_in_each

pytestmark = pytest.mark.usefixtures("without_resamples")

# Half of the vertices lie on the lines of the grid, or in the middle of a cell, and some are off the map.
steps = st.integers(-20, 280).map(lambda half: half / 2) | st.floats(-10, 140, width=32)
lines = st.lists(st.tuples(steps, steps), min_size=2, max_size=5).map(
    lambda places: shapely.LineString([(WEST + col * CELL, NORTH - row * CELL) for row, col in places])
)
HOLE = shapely.box(WEST + 60 * CELL, NORTH - 52 * CELL, WEST + 75 * CELL, NORTH - 40 * CELL)
widths, least_lengths = st.sampled_from([0, 20, 75, 260]), st.sampled_from([0, 50, 200])


@pytest.fixture(scope="module")
def result(land, tmp_path_factory):
    heights = land.heights.copy()
    heights[40:52, 60:75] = np.nan
    return map_susceptibility(
        land.study(
            dem=write_raster(tmp_path_factory.mktemp("holed") / "dem.tif", heights),
            terrain=PLAIN_TERRAIN,
            reach={"whole_catchment": True},
        )
    )


@pytest.fixture(scope="module")
def cells(result):
    """Every mapped cell as a box, with its two levels."""
    levels = np.array([result.raster(name).values for name in ("susceptibility", "reach")])
    rows, cols = np.nonzero(~np.isnan(levels[0]))
    x, y = centres(rows, cols)
    return shapely.STRtree(shapely.box(x - CELL / 2, y - CELL / 2, x + CELL / 2, y + CELL / 2)), levels[:, rows, cols]


def along(result, *shapes, crs=CRS, out=None, **settings):
    return assess(result, geopandas.GeoSeries(shapes, crs=crs), out, **settings).table


@given(lines, widths, least_lengths)
def test_stretches_tile_their_line_and_its_reverse_mirrors_them(result, line, width, least):
    assume(line.length > 1)
    ahead, back = (along(result, one, width=width, min_length=least) for one in (line, line.reverse()))
    assert ahead.from_m.iloc[0] == 0 and ahead.to_m.iloc[-1] == pytest.approx(line.length, abs=1e-3)
    assert list(ahead.from_m[1:]) == list(ahead.to_m[:-1]) and (ahead.length_m > 0).all()
    if line.equals_exact(line.reverse(), 0):  # There and back again, which is its own mirror but for ties.
        return
    assert ahead.to_m.iloc[-1] - back.to_m[::-1].values == pytest.approx(ahead.from_m.values, abs=1e-6)
    same = ["status", "level", "reach_level", "score", "caution", "why", "length_m"]
    pd.testing.assert_frame_equal(ahead[same], back[same][::-1].reset_index(drop=True))


@given(lines, widths, least_lengths)
def test_a_stretch_has_the_worst_levels_in_its_corridor(result, cells, line, width, least):
    assume(line.length > 1)
    (tree, levels), table = cells, along(result, line, width=width, min_length=least)
    metres = np.random.default_rng(0).uniform(0, line.length - 1e-3, 150)
    points, rows = shapely.line_interpolate_point(line, metres), table.iloc[np.searchsorted(table.to_m, metres)]

    def worst(radius, sign=1):
        found, (point, cell) = np.full((len(points), 2), min(9 * sign, 0.0)), tree.query(points, "dwithin", radius)
        np.maximum.at(found, point, sign * levels.T[cell])
        return found

    given = rows[["level", "reach_level"]].values
    ground = shapely.box(WEST, NORTH - 130 * CELL, WEST + 150 * CELL, NORTH).difference(HOLE)
    depth = shapely.distance(points, ground.boundary) * np.where(shapely.contains(ground, points), 1, -1)
    assert (rows.status[depth > width / 2 + 0.01] == "mapped").all()
    assert (rows.status[depth < width / 2 - 0.01] != "mapped").all()
    assert (rows.status[np.abs(depth) < width / 2 - 0.01] == "partly mapped").all()
    assert not (given[(rows.status != "mapped").values] <= 3).any()
    # A point on the very edge of a cell is in only one of the two.
    least_level = worst(width / 2 - 0.01) if width else worst(0) * (worst(0) == -worst(0.01, -1))
    assert (np.nan_to_num(given, nan=3) >= least_level).all() and not np.isnan(given[depth > width / 2 + 0.01]).any()
    if not least:
        assert not (given > worst(width / 2 + 0.01)).any()


@given(st.lists(st.tuples(st.integers(1, 120), st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=40))
def test_merging_raises_only_short_stretches_and_leaves_none_that_could_join(stretches):
    lengths, *levels = np.array(stretches).T
    levels = np.array(levels)
    kept = np.diff(levels, prepend=0).any(axis=0)
    lengths, levels = lengths[kept].astype(float), levels[:, kept]
    which = merged(lengths, levels, np.arange(len(lengths)) == 0, 50)
    sizes, joined = (
        np.bincount(which, lengths),
        np.array([levels[:, which == one].max(axis=1) for one in np.unique(which)]),
    )
    assert (joined[which] == levels.T)[lengths >= 50].all()
    for one, other in pairwise(range(len(sizes))):
        assert not (sizes[one] < 50 and (joined[other] >= joined[one]).all())
        assert not (sizes[other] < 50 and (joined[one] >= joined[other]).all())


def test_the_geopackage_has_each_stretch_where_its_chainage_says(result, tmp_path):
    line = shapely.LineString(np.column_stack(centres([140, 45, 45, 10], [5, 50, 90, 20])))
    table = along(result, line, out=tmp_path, start="12+500")
    written = geopandas.read_file(tmp_path / "assessment.gpkg", layer="stretches")
    assert table.from_m[0] == 12_500 and {"mapped", "partly mapped", "no data", "off the map"} == set(table.status)
    assert written.length.values == pytest.approx(table.length_m.values, abs=2e-3)
    starts = shapely.line_interpolate_point(line, table.from_m - 12_500)
    assert shapely.distance(shapely.get_point(written.geometry.values, 0), starts).max() < 2e-3
    totals = pd.read_csv(tmp_path / "totals.csv").iloc[0]
    assert totals.reach_5 == pytest.approx(table.length_m[table.reach_level == 5].sum())
    assert totals.level_not_known == pytest.approx(table.length_m[table.level.isna()].sum())
    ranked = table.dropna(subset="rank").sort_values("rank")
    assert ranked.reach_level.is_monotonic_decreasing and len(ranked) == table.reach_level.count()


@pytest.mark.parametrize("crs", [4326, 3857, 32634, "+proj=utm +zone=33 +datum=WGS84 +units=us-ft"])
def test_lengths_are_true_in_any_crs(result, crs):
    line = geopandas.GeoSeries([shapely.LineString(np.column_stack(centres([5, 120], [5, 40])))], crs=CRS)
    table, own = along(result, line.to_crs(crs)[0], crs=crs, min_length=0), along(result, line[0], min_length=0)
    assert table.to_m.max() == pytest.approx(pyproj.Geod(ellps="WGS84").geometry_length(line.to_crs(4326)[0]), 1e-3)
    assert np.bincount(table.level, table.length_m) == pytest.approx(np.bincount(own.level, own.length_m), abs=25)


def test_a_cable_round_half_the_globe_keeps_its_chainage(result):
    lon, lat = pyproj.Transformer.from_crs(CRS, 4326, always_xy=True).transform(*centres(20, 20))
    table = along(result, shapely.LineString([(-170, -lat), (lon, -lat), (lon, lat), (lon, 80)]), crs=4326, width=0)
    geod, on_the_map = pyproj.Geod(ellps="WGS84"), table[table.status != "off the map"]
    parallel = geod.line_length(np.linspace(-170, lon, 2000), np.full(2000, -lat))
    before = parallel + geod.line_length([lon, lon], [-lat, lat]) - 109.5 * CELL
    assert on_the_map.from_m.min() == pytest.approx(before, abs=10)
    assert on_the_map.length_m.sum() == pytest.approx(130 * CELL, 1e-3) and len(table) == len(on_the_map) + 2


def test_parts_that_join_up_are_one_line_and_others_leave_out_their_gap(result):
    a, b, c, d = np.column_stack(centres([5, 30, 30, 90], [5, 10, 50, 55]))
    whole = along(result, shapely.LineString([a, b, c, d]))
    pd.testing.assert_frame_equal(whole, along(result, shapely.MultiLineString([[b, c], [d, c], [a, b]])))
    broken = shapely.MultiLineString([[a, b], [d, c]])
    found = assess(result, geopandas.GeoSeries([broken], crs=CRS))
    assert found.table.to_m.max() == pytest.approx(broken.length, abs=2e-3)
    assert any("do not join up" in one.message for one in found.diagnostics)


def test_a_route_position_list_is_one_line_and_a_field_gives_its_start(result, tmp_path):
    x, y = centres([5, 30, 30], [5, 10, 50])
    listed = write_table(tmp_path / "rpl.csv", x=x, y=y, cable=["A"] * 3, KP_start=[1.5] * 3, KP_m=[12_500] * 3)
    table = assess(result, listed, as_line=True, start="kp_start").table
    assert assess(result, listed, as_line=True, start="KP_m").table.from_m[0] == 12_500
    assert set(table.cable) == {"A"} and table.from_m[0] == 1500
    assert table.to_m.max() == pytest.approx(1500 + shapely.linestrings(x, y).length, abs=2e-3)


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"width": -1}, "from 0 up"), ({"width": 1e6}, "over the limit"), ({"start": "soon"}, "no field 'soon'")],
)
def test_a_senseless_setting_is_refused(result, land, settings, words):
    with pytest.raises(InputError, match=words):
        assess(result, land.road, **settings)


def test_a_strip_never_hides_a_short_bad_stretch_or_a_gap():
    levels, ends = np.array([1, 5, 1, 0, 2, 0, 4]), np.array([0, 14, 14.1, 25, 25.1, 38, 38.1, 40])
    shown = worst_in_each(levels, ends, np.arange(0, 41, 10), Band("", "", names=tuple(" abcde")))
    assert shown.tolist() == [1, 5, 0, 4]


def test_a_short_part_that_was_drawn_backwards_does_not_turn_the_road_round(result):
    a, b, c, d = np.column_stack(centres([5, 8, 30, 90], [5, 6, 50, 55]))
    found = assess(result, geopandas.GeoSeries([shapely.MultiLineString([[b, a], [c + 0.01, d], [b, c]])], crs=CRS))
    assert found.table.level.equals(along(result, shapely.LineString([a, b, c + 0.01, d])).level)
    assert any("were drawn both ways" in one.message for one in found.diagnostics)


def test_a_list_of_two_routes_gives_two_lines(result, tmp_path):
    x, y = centres([5, 5, 5, 60, 60], [5, 10, 25, 5, 15])
    listed = write_table(tmp_path / "rpl.csv", x=x, y=y, cable=list("AAABB"), KP=[1, 1.15, 1.6, 7, 7.3])
    found = assess(result, f"{listed}#cable", as_line=True, start="KP")
    ends = found.table.groupby("cable").agg({"from_m": "min", "to_m": "max"})
    assert ends.values.tolist() == [[1000, 1600], [7000, 7300]]
    assert any("'cable' change" in one.message for one in assess(result, listed, as_line=True).diagnostics)
