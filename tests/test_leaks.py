"""Ways in which the answer could reach the model, or a test could count what it should not."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

from areas import sample_of
from landscapes import QUICK, centres, checked, quiet_study, refusal, slipmap, write_raster, write_table, write_vector
from slipmap import InputError, load_study, map_susceptibility

pytestmark = pytest.mark.usefixtures("without_resamples")


def test_labels_and_filters_apply_to_the_test_and_stable_files(land, tmp_path):
    x, y = shapely.get_coordinates(land.points).T
    first, second = (
        write_table(
            tmp_path / f"{at}.csv", x=x[part], y=y[part], label=np.arange(100) % 2, type=["a", "a", "b", "b"] * 25
        )
        for at, part in enumerate((slice(100), slice(100, None)))
    )
    inventory = {"path": first, "label": "label", "test": second, "stable": second, "where": {"type": "a"}}
    sample = sample_of(land.study(inventory=inventory))
    assert (sample.landslide_count, sample.test.sum(), sample.stable.sum()) == (25, 25, 50)


def test_a_point_inside_a_learnt_polygon_is_no_test_landslide(land, tmp_path):
    discs = shapely.buffer(land.points[:30], 110)
    inventory = {"path": write_vector(tmp_path / "discs.gpkg", discs), "test": land.slides}
    outside = ~shapely.intersects(shapely.union_all(discs), land.points)
    assert sample_of(land.study(inventory=inventory)).test.sum() == outside.sum()


def test_a_factor_made_from_a_copy_of_the_inventory_is_refused(land, tmp_path):
    copy = write_vector(tmp_path / "copy.shp", land.points[::-1])
    with pytest.raises(InputError, match="made from the landslides themselves"):
        sample_of(land.study(factors={"scars": {"distance_to": copy}}))


def test_a_column_that_is_filled_only_for_landslides_is_refused(tmp_path):
    noise, label = np.random.default_rng(0).random((2, 200)), np.arange(200) % 2
    table = write_table(tmp_path / "a.csv", rain=noise[0], volume=np.where(label, noise[1], np.nan), label=label)
    with pytest.raises(InputError, match="'volume'"):
        sample_of(quiet_study(table=table, inventory={"label": "label"}))


def test_oversampled_rows_do_not_flatter(tmp_path):
    rows = np.r_[np.repeat(np.arange(40), 7), np.arange(40, 340)]
    a, b, c = np.random.default_rng(0).random((3, 340))[:, rows]
    table = write_table(tmp_path / "a.csv", a=a, b=b, c=c, label=(rows < 40).astype(int))
    assert (
        map_susceptibility(quiet_study(table=table, inventory={"label": "label"})).summary["validation"]["has_skill"]
        is False
    )


def test_row_names_odd_coordinates_and_earlier_outputs_are_no_factors(tmp_path):
    x, y, rain = np.random.default_rng(0).random((3, 100))
    columns = {
        "serial": np.arange(100) * 3,
        "rownames": np.arange(100) * 2,
        "coords.x1": x,
        "coords.x2": y,
        "UTM_E": x,
        "UTM_N": y,
    }
    table = write_table(tmp_path / "a.csv", **columns, rain=rain, label=np.arange(100) // 50)
    first = map_susceptibility(quiet_study(table=table, inventory={"label": "label"}))
    again = map_susceptibility(quiet_study(table=first.files["susceptibility"], inventory={"label": "label"}))
    assert list(first.study.factors) == list(again.study.factors) == ["rain"]
    assert first.summary["validation"]["scheme"] == "spatial blocks"


def test_a_field_says_which_polygons_were_surveyed(land, tmp_path):
    halves = [shapely.box(*centres(130, left - 0.5), *centres(-1, left + 74.5)) for left in (0, 75)]
    surveyed = f"{write_vector(tmp_path / 'a.gpkg', halves, seen=[1, 0])}#seen"
    sample = sample_of(land.study(inventory={"path": land.slides, "surveyed": surveyed}))
    assert sample.surveyed.sum() == pytest.approx(sample.area.sum() / 2)


def test_the_preset_guesses_neither_mixed_codes_nor_other_units(tmp_path):
    codes, depth = np.arange(40) % 4 + 1, np.linspace(1, 18, 40)
    for columns, words in (
        ({"liquefaction": codes, "depth": depth}, "class codes or measurements"),
        ({"liquefaction": codes, "depth": codes[::-1], "current": codes}, "codes 1 to 3"),
        ({"current (cm/s)": depth * 5, "depth": depth}, "in m/s"),
        ({"depth": -depth, "erosion": depth / 100}, "are positive"),
    ):
        with pytest.raises(InputError, match=words):
            map_susceptibility(
                quiet_study(table=write_table(tmp_path / "a.csv", **columns), model={"preset": "submarine"})
            )


@pytest.mark.usefixtures("without_figures")
def test_flags_over_a_saved_study(land, tmp_path):
    study = land.study(factors={"rain": {"path": land.rainfall, "quantiles": 4}}, **QUICK)
    saved = map_susceptibility(study).folder / "study.toml"
    assert slipmap("map", saved, "--method", "kmeans", "--factor", f"rain={land.dem}", "--out", tmp_path).exit_code == 0
    changed = load_study(tmp_path / "study.toml")
    assert changed.model.clusters == 64 and changed.factors["rain"].quantiles == 4
    assert "would change nothing" in slipmap("check", saved, "--preset", "ocure-pam").output


RNG = np.random.default_rng(0)
SLOPE, RAIN, EAST, NORTH = RNG.uniform([2, 900, 7e5, 9.55e6], [45, 1500, 7.1e5, 9.56e6], (300, 4)).T
SLID = (RNG.random(300) < SLOPE / 60).astype(int)
SOUND = {"slope_deg": SLOPE, "rain": RAIN, "landslide": SLID}
NO_FACTORS = {
    "a copy of the label": [SLID],
    "its opposite": [1 - SLID],
    "in words": [np.where(SLID, "sí", "estable")],
    "with a few slips": [np.where(np.arange(300) < 3, 1 - SLID, SLID)],
    "the area that slid": [SLID * RNG.uniform(50, 9000, 300)],
    "recorded for only half": [SLID * RNG.uniform(50, 9000, 300) * (RNG.random(300) < 0.5)],
    "the distance to a landslide": [(1 - SLID) * RNG.uniform(50, 900, 300)],
    "another model's answer": [SLID + RNG.uniform(0, 0.4, 300)],
    "who drew it": [np.where(SLID, RNG.choice(["Ana", "Ben"], 300), RNG.choice(["grid", "random"], 300))],
    "row numbers": [np.arange(300) + 1001],
    "row numbers of each kind": [np.where(SLID, np.cumsum(SLID), np.cumsum(1 - SLID))],
    "metres": [EAST, NORTH],
    "degrees": [-79 + (EAST - 7e5) / 111e3, -4 + (NORTH - 9.55e6) / 111e3],
}


@given(
    kind=st.sampled_from(sorted(NO_FACTORS)),
    names=st.lists(
        st.from_regex(r"[A-Za-zé坡][A-Za-z_0-9]{3,9}", fullmatch=True), min_size=2, max_size=2, unique_by=str.casefold
    ),
    seed=st.integers(0, 99),
)
def test_no_name_and_no_order_of_rows_makes_these_factors(tmp_path_factory, kind, names, seed):
    order = np.random.default_rng(seed).permutation(300)
    columns = SOUND | {f"{name}q": values for name, values in zip(names, NO_FACTORS[kind])}
    table = write_table(tmp_path_factory.mktemp("t") / "a.csv", **{name: one[order] for name, one in columns.items()})
    if kind in ("another model's answer", "who drew it"):  # A very strong factor would look the same.
        assert f"--trust {names[0]}q" in refusal(table=table, inventory={"label": "landslide"})
        return
    found, said = checked(table=table, inventory={"label": "landslide"})
    assert [one["factor"] for one in found["factors"]] == ["slope_deg", "rain"] and f"'{names[0]}q'" in said


def test_a_leak_that_is_asked_for_is_refused_and_a_strong_factor_is_not(tmp_path):
    strong = SLID + RNG.normal(0, 0.4, 300)
    table = write_table(tmp_path / "a.csv", **SOUND, copy=SLID, strong=strong, rare=SLID * (np.arange(300) < 12))
    assert "'copy' has one value" in refusal(table=table, inventory={"label": "landslide"}, columns=["rain", "copy"])
    found, _ = checked(table=table, inventory={"label": "landslide"})
    assert [one["factor"] for one in found["factors"]] == ["slope_deg", "rain", "strong", "rare"]


def test_copies_of_coordinates_and_bookkeeping_are_listed(tmp_path):
    extra = {"DN": RNG.integers(1, 240, 300), "X": EAST, "Y": NORTH, "X_1": EAST, "Y_1": NORTH, "UTMX": EAST - 5}
    extra |= {"Shape_Leng": RNG.uniform(99, 9e3, 300), "random": RNG.random(300)}
    sound = {"eastness": np.sin(EAST), "northness": np.cos(NORTH), "slope_x": SLOPE**0.5, "slope_y": RAIN % 40}
    found, said = checked(
        table=write_table(tmp_path / "a.csv", **SOUND, **extra, **sound), inventory={"label": "landslide"}
    )
    assert [one["factor"] for one in found["factors"]] == ["slope_deg", "rain", *sound]
    assert all(f"'{name}'" in said for name in extra.keys() - {"X", "Y"})


def test_the_wenchuan_units_lose_the_two_columns_that_count_their_landslides(data):
    found, said = checked(table=data / "slope-units/wenchuan.csv", inventory={"label": "presence"})
    assert len(found["factors"]) == 17 and "'area_slide' has one value" in said and "'count' has one value" in said


def test_jittered_copies_of_a_row_do_not_flatter(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.r_[np.repeat(np.arange(40), 7), np.arange(40, 340)]
    a, b, c, d = rng.random((4, 340))[:, rows] + rng.normal(0, 0.005, (4, len(rows)))
    table = write_table(tmp_path / "a.csv", a=a, b=b, c=c, d=d, label=(rows < 40).astype(int))
    result = map_susceptibility(quiet_study(table=table, inventory={"label": "label"}))
    slid = result.samples.query("landslide_weight > 0")
    folds = slid.groupby(rows[slid["row"]])["fold"].nunique()
    assert folds.max() == 1 and result.summary["validation"]["has_skill"] is False


def test_a_raster_of_the_scars_is_refused_and_a_class_of_them_is_named(land, tmp_path):
    scars = np.zeros(land.heights.shape, np.uint8)
    x, y = shapely.get_coordinates(land.points).T
    rows, cols = ((5_000_000 - y) // 30).astype(int), ((x - 500_000) // 30).astype(int)
    scars[rows, cols] = 1
    for values in (scars, distance_transform_edt(1 - scars)):
        factors = {"it": write_raster(tmp_path / "it.tif", values)}
        assert "gives the answer away" in refusal(dem=land.dem, inventory=land.slides, factors=factors)
    cover = land.rock.copy()
    cover[rows[:90], cols[:90]] = 40
    factors = {"cover": {"path": write_raster(tmp_path / "cover.tif", cover), "kind": "categorical"}}
    with_it, without = (map_susceptibility(land.study(factors=one)) for one in (factors, {}))
    (warning,) = (one.message for one in with_it.diagnostics if one.code == "scars-as-class")
    assert "'40' of 'cover' holds 45%" in warning
    assert f"AUC is {without.summary['validation']['held_out']['auc']:.2f}, not" in warning


def test_a_terrain_name_is_no_cover_for_a_leak_and_narrow_measurements_are_no_places(tmp_path):
    soil = {"unit_weight": RNG.normal(19, 0.4, 300), "friction": RNG.normal(32, 0.8, 300)}
    table = write_table(tmp_path / "a.csv", **SOUND, elev=SLID * RAIN, **soil)
    sample = sample_of(quiet_study(table=table, inventory={"label": "landslide"}))
    assert [one.name for one in sample.columns] == ["slope_deg", "rain", *soil] and sample.position is None


@pytest.mark.parametrize("form", ["one column differs", "places of their own", "interpolated"])
def test_other_kinds_of_oversampling_do_not_flatter(tmp_path, form):
    rng = np.random.default_rng(0)
    real, rows = rng.random((5, 340)), np.r_[np.repeat(np.arange(40), 7), np.arange(40, 340)]
    columns = dict(zip("abcdf", real[:, rows]))
    if form == "interpolated":
        share = rng.random(280) * (np.arange(280) % 7 > 0)
        for values, one in zip(columns.values(), real):
            values[:280] += share * (one[(rows[:280] + 1) % 40] - values[:280])
    else:
        columns |= {name: rng.random(580) for name in ("g" if form == "one column differs" else ("x", "y"))}
    table = write_table(tmp_path / "a.csv", **columns, label=(rows < 40).astype(int))
    if form == "interpolated":
        assert "--repair a.csv=yes" in refusal(table=table, inventory={"label": "label"})
        assert (
            checked(table={"path": table, "repair": False}, inventory={"label": "label"})[0]["landslides"]["used"]
            == 280
        )
        table = {"path": table, "repair": True}
    summary = map_susceptibility(quiet_study(table=table, inventory={"label": "label"})).summary
    assert summary["validation"]["has_skill"] is False
    # A few made-up rows have both their parents too far away to be seen.
    assert summary["landslides"]["used"] in (range(40, 45) if form == "interpolated" else [280])


def test_large_landslides_beyond_a_small_surveyed_area_do_not_make_every_factor_a_leak(land, tmp_path):
    surveyed = np.tile(np.arange(150) < 22, (130, 1)).astype(np.uint8)
    slides = write_vector(tmp_path / "a.gpkg", shapely.buffer(land.points, 75))
    sample = sample_of(land.study(inventory={"path": slides, "surveyed": write_raster(tmp_path / "s.tif", surveyed)}))
    assert sample.landslide_count >= 10 and 0.05 < sample.slid_share < 0.35
