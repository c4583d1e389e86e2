"""Units belong to the quantity: a slope gives the same map in any of them, or an error."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landscapes import CRS, TRANSFORM, checked, factor_maps, quiet_study, refusal, write_raster, write_table
from slipmap import InputError, map_susceptibility, predict

pytestmark = pytest.mark.usefixtures("without_resamples")

FROM_DEGREES = {
    "degrees": lambda angle: angle,
    "%": lambda angle: 100 * np.tan(np.radians(angle)),
    "radians": np.radians,
    "m/m": lambda angle: np.tan(np.radians(angle)),
}
RNG = np.random.default_rng(0)
SLOPE = np.r_[RNG.uniform(0, 3, 300), RNG.uniform(8, 50, 300)]
LABELS = np.r_[np.zeros(300, int), RNG.random(300) < 0.4]
RAIN = RNG.uniform(900, 1500, 600)


def table_map(folder, name, values, **changes):
    table = write_table(folder / "a.csv", **{name: values}, rain=RAIN, label=LABELS)
    return map_susceptibility(quiet_study(table=table, inventory={"label": "label"}, **changes))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    result = table_map(tmp_path_factory.mktemp("clean"), "slope", SLOPE)
    assert result.summary["validation"]["has_skill"] is False  # All its seeming skill is the plain.
    return result


@settings(max_examples=20)
@given(
    unit=st.sampled_from(sorted(FROM_DEGREES)),
    name=st.sampled_from(["slope", "Slope_mean", "SLOPE", "slopeAvg", "Pendiente"]),
    told=st.sampled_from(["not", "in the study", "in the name"]),
)
def test_any_unit_of_slope_gives_the_clean_map_or_an_error(tmp_path_factory, clean, unit, name, told):
    name = f"{name} ({unit})" if told == "in the name" else name
    factors = {name: {"units": unit}} if told == "in the study" else {}
    try:
        result = table_map(tmp_path_factory.mktemp("t"), name, FROM_DEGREES[unit](SLOPE), factors=factors)
    except InputError as error:
        assert told == "not" and unit in ("radians", "m/m") and "--units" in str(error)
        return
    assert result.table("susceptibility")["score"].values == pytest.approx(clean.table("susceptibility")["score"], 1e-3)
    assert result.summary["validation"]["has_skill"] is False


@pytest.mark.parametrize("unit", FROM_DEGREES)
@pytest.mark.parametrize("relief", [0.3, 1])
def test_the_dem_shows_the_units_of_a_slope_layer(land, unit, relief):
    dem = (land.heights * np.float32(relief), TRANSFORM, CRS)
    own = factor_maps(dem=dem)[0]["slope"]
    layer = {"path": (FROM_DEGREES[unit](own), TRANSFORM, CRS)}
    assert factor_maps(dem=dem, factors={"slope": layer})[0]["slope"] == pytest.approx(own, abs=1e-3)
    wrong = "radians" if unit == "degrees" else "degrees"
    assert f"cannot be {wrong}" in refusal(dem=dem, factors={"slope": layer | {"units": wrong}})


def test_a_row_of_units_counts_and_breaks_stay_in_the_users_units(tmp_path):
    percent = FROM_DEGREES["%"](SLOPE * 0.8)
    table = write_table(tmp_path / "a.csv", slope=["%", *percent], rain=["-", *RAIN])
    assert checked(table=table)[0]["factors"][0]["highest"] == pytest.approx(0.8 * SLOPE.max(), 1e-4)
    result = map_susceptibility(quiet_study(table=table, factors={"slope": {"breaks": [10, 50]}}))
    assert result.samples.sort_values("row")["slope"].values == pytest.approx(percent, 1e-4)


def test_a_prediction_converts_slopes_and_notices_other_scales(tmp_path, clean):
    def predicted(slope, rain=RAIN, **more):
        table = write_table(tmp_path / "b.csv", slope=slope, rain=rain)
        return predict(clean.folder, quiet_study(table=table, **more))

    with pytest.raises(InputError, match="radians"):
        predicted(np.radians(SLOPE))
    again = predicted(np.radians(SLOPE), factors={"slope": {"units": "rad"}})
    assert again.table("susceptibility")["level"].equals(clean.table("susceptibility")["level"])
    assert "spread" not in " ".join(again.warnings + predicted(SLOPE, RAIN * 1.3).warnings)
    for rain, word in ((RAIN / 25.4, "collapsed"), (RAIN * 10, "exploded")):
        with pytest.raises(InputError, match="--extrapolate rain"):
            predicted(SLOPE, rain)
        assert f"'rain' has {word}" in " ".join(
            predicted(SLOPE, rain, factors={"rain": {"extrapolate": True}}).warnings
        )


def test_a_prediction_refuses_a_factor_that_is_declared_in_other_units(tmp_path):
    learnt = table_map(tmp_path, "slope", SLOPE, factors={"rain": {"units": "mm"}})

    def predicted(rain, units):
        table = write_table(tmp_path / "b.csv", slope=SLOPE, rain=rain)
        return predict(learnt, quiet_study(table=table, factors={"rain": {"units": units}})).table("susceptibility")

    with pytest.raises(InputError, match="'rain' is in in, but the model learnt it in mm"):
        predicted(RAIN / 25.4, "in")
    assert predicted(RAIN, "Millimetres")["score"].equals(learnt.table("susceptibility")["score"])


def test_zonal_means_are_their_quantities_and_spreads_are_not(tmp_path):
    columns = {"Slope_mean": SLOPE, "Slope_std": SLOPE**0.5, "Asp_mean": RNG.uniform(0, 360, 600), "slope length": RAIN}
    result = map_susceptibility(
        quiet_study(table=write_table(tmp_path / "a.csv", **columns), factors={"Slope_mean": {"units": "°"}})
    )
    assert [(one.quantity, one.kind) for one in result.model.columns] == [
        ("slope", "numeric"),
        ("", "numeric"),
        ("aspect", "circular"),
        ("", "numeric"),
    ]


@given(
    stray=st.sampled_from(["12,13", "1,5", "3.400,2", "1.234.567"]),
    at=st.integers(0, 39),
    rest=st.sampled_from(["", "ok"]),
)
def test_a_stray_remark_does_not_change_another_columns_decimal_mark(tmp_path_factory, stray, at, rest):
    remarks = [stray if row == at else rest for row in range(40)]
    table = write_table(
        tmp_path_factory.mktemp("t") / "a.csv", photos=remarks, dip=[f"{33.752 + row:.3f}" for row in range(40)]
    )
    assert checked(table=table)[0]["factors"][-1]["lowest"] == 33.752


def test_a_stray_comma_in_the_column_itself_is_asked_about(tmp_path):
    table = write_table(
        tmp_path / "a.csv", dip=["12,13", *(f"{33.752 + row:.3f}" for row in range(40))], a=RAIN[:41].round()
    )
    assert "decimal comma or a thousands separator" in refusal(table=table)


def test_class_names_are_the_same_however_unicode_spells_them(tmp_path):
    names = ["Grès", unicodedata.normalize("NFD", "Grès"), "Gr\u200bès", "\uff21\uff11", "A1"]
    found, _ = checked(table=write_table(tmp_path / "a.csv", rock=names * 12, rain=RAIN[:60]))
    assert len(found["factors"][0]["classes"]) == 2


@pytest.mark.parametrize("learnt_as", [{"units": "%"}, {"units": "", "quantity": ""}])
def test_a_model_that_learnt_a_percentage_keeps_its_scores(tmp_path, learnt_as):
    """As 0.1 saved them: unconverted, and under a name such as Slope_mean not even known as a slope."""
    percent = FROM_DEGREES["%"](SLOPE)
    result = table_map(tmp_path, "Slope_mean", percent, factors={"Slope_mean": {"units": "relative"}})
    model = replace(result.model, columns=(replace(result.model.columns[0], **learnt_as), result.model.columns[1]))
    study = quiet_study(table=write_table(tmp_path / "b.csv", Slope_mean=percent, rain=RAIN))
    again = predict(replace(result, model=model), study)
    assert again.table("susceptibility")["score"].equals(result.table("susceptibility")["score"])


def test_a_null_among_slopes_does_not_hide_their_units(tmp_path):
    result = table_map(tmp_path, "gradient", np.r_[-1, FROM_DEGREES["%"](SLOPE[1:])])
    slopes = result.samples.groupby("row")["gradient"].first().values
    assert np.isnan(slopes[0]) and slopes[1:] == pytest.approx(SLOPE[1:], abs=1e-3)
    assert result.summary["validation"]["has_skill"] is False


def test_a_model_that_took_a_percentage_for_degrees_keeps_its_scores_on_that_layer(land, tmp_path):
    """As 0.1 did with any slope that stayed under 90. Without a DEM, this release does too."""
    percent = FROM_DEGREES["%"](factor_maps(dem=land.dem)[0]["slope"] * 0.6)
    dem = write_raster(tmp_path / "dem.tif", land.heights * np.float32(0.57))
    factors = {"slope": write_raster(tmp_path / "slope.tif", percent)}
    learnt = map_susceptibility(land.study(dem=None, factors=factors))
    assert checked(dem=dem, factors=factors)[0]["factors"][-1]["highest"] < 0.7 * percent.max()
    assert np.array_equal(
        predict(learnt.folder, quiet_study(dem=dem, factors=factors)).raster("score"), learnt.raster("score")
    )


def test_two_tables_in_different_units_are_not_joined(tmp_path):
    first = write_table(tmp_path / "a.csv", slope=["deg", *SLOPE[300:400]], rain=["mm", *RAIN[:100]])
    for slope, rain in ((np.radians(SLOPE), RAIN), (FROM_DEGREES["%"](SLOPE), RAIN), (["deg", *SLOPE], ["in", *RAIN])):
        second = write_table(tmp_path / "b.csv", slope=slope, rain=rain)
        assert "cannot be joined" in refusal(table=first, inventory={"stable": second})
