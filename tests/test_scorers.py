"""What every model promises, and classifiers that users bring."""

import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from areas import sample_of
from landscapes import QUICK, quiet_study, slipmap, write_raster
from slipmap import InputError, compare, map_susceptibility, open_result, predict
from slipmap.core.columns import select_rows
from slipmap.models.methods import METHODS, make_learner
from slipmap.study.sections import ModelSettings

pytestmark = pytest.mark.usefixtures("without_resamples")


@pytest.fixture(scope="module")
def gappy(land, tmp_path_factory):
    rain = write_raster(tmp_path_factory.mktemp("gappy") / "rain.tif", np.where(land.rock == 20, np.nan, land.rain))
    return land.study(model={"sample_size": 1500}).with_changes(factors={"rain": rain})


@pytest.mark.parametrize("method", METHODS)
def test_a_rows_score_is_its_own_and_its_contributions_give_it(gappy, method):
    clay = {"undrained_strength": 20, "soil_depth": 2, "unit_weight": 18}
    sample = sample_of(gappy.with_changes(stability=clay) if method == "safety" else gappy)
    scorer = make_learner(sample, ModelSettings(method=method), 0).model().scorer
    scores = scorer.scores(sample.values)
    batch = np.flatnonzero(~(sample.values["rain"] < np.nanpercentile(sample.values["rain"], 90)))
    values = select_rows(sample.values, batch)  # Only the wettest rows, and those without rain.
    assert pickle.loads(pickle.dumps(scorer)).scores(values) == pytest.approx(scores[batch], rel=1e-4)
    baseline, terms = scorer.contributions(values)
    assert np.exp(baseline + sum(terms.values())) == pytest.approx(scores[batch], rel=1e-4)


@pytest.mark.parametrize("is_table", [False, True])
def test_contributions_find_the_planted_causes(land, is_table):
    result = map_susceptibility(land.full_study())
    if is_table:
        rows = result.samples.query("landslide_weight > 0 or index % 50 == 0")
        table = rows[["slope", "geology", "rain"]].assign(label=rows["landslide_weight"] > 0)
        result = map_susceptibility(
            quiet_study(table=table, inventory={"label": "label"}, factors={"geology": {"kind": "categorical"}})
        )
    sample = sample_of(result.study)
    baseline, terms = result.model.contributions(sample.values)
    assert np.exp(baseline + sum(terms.values())) == pytest.approx(result.model.predict(sample.values)["score"], 1e-4)
    is_bad = sample.values["geology"] == 2
    assert terms["geology"][is_bad].mean() > terms["geology"][~is_bad].mean() + 0.4
    assert terms["slope"].std() > 2 * terms["rain"].std()


def test_a_classifiers_map_does_not_depend_on_the_tiles(gappy):
    study = gappy.with_changes(**QUICK).with_changes(model={"method": "forest"})
    whole, tiled = (map_susceptibility(study.with_changes(run={"tile_size": size})) for size in (256, 32))
    assert whole.raster("score").equals(tiled.raster("score"))


@pytest.mark.usefixtures("without_learning_curves")
def test_own_classifiers_get_the_folds_and_the_rows_of_the_built_in_ones(land):
    own = {
        "my forest": RandomForestClassifier(100, min_samples_leaf=10),
        "my pipeline": make_pipeline(FunctionTransformer(), LogisticRegression(max_iter=1000)),
        "margins": LinearSVC(),
        "neighbours": KNeighborsClassifier(60),
    }
    study = land.study(model={"sample_size": 1500}, validation={"folds": 3, "repeats": 1})
    result = compare(study, methods=["forest", "logistic", own])
    rows = result.table("comparison").set_index("method").drop(columns=["seconds", "against_best"])
    assert rows.loc["my forest"].equals(rows.loc["forest"]) and rows.loc["my pipeline"].equals(rows.loc["logistic"])
    assert (
        rows["auc"].min() > 0.68 and not hasattr(own["my forest"], "classes_") and own["my forest"].random_state is None
    )
    assert [one.message[:11] for one in result.diagnostics if one.code == "unweighted-classifier"] == ["<neighbours"]
    assert result.samples["held_out_score_my forest"].equals(result.samples["held_out_score_forest"])
    alone = compare(study, methods={"$x^$ <b>": own["margins"], "steep": "slope"}).table("comparison")
    assert alone["method"].tolist() == ["$x^$ <b>", "steep"] and alone["auc"][0] == rows["auc"]["margins"]


@pytest.mark.usefixtures("without_figures")
def test_a_map_from_an_own_classifier_is_validated_and_holds_no_pickle(land, tmp_path):
    classifier = HistGradientBoostingClassifier(max_iter=20, max_depth=2, max_bins=16)
    result = map_susceptibility(land.study(model={"method": classifier}, output={}))
    compared = compare(land.study(), methods={"own": classifier})
    assert result.summary["validation"]["held_out"]["auc"] == compared.tables["comparison"][0]["auc"] > 0.7
    assert compared.tables["learning_curves"][-1]["auc"] > 0.65
    assert (
        set(result.files) == {"score", "susceptibility", "caution", "reach", "reach_score"}
        and not (result.folder / "model.npz").exists()
    )
    assert {"model-not-saved", "in-memory"} <= {one.code for one in result.diagnostics}
    assert "own classifier (HistGradientBoostingClassifier)" in result.report.read_text()
    assert predict(result, land.study()).raster("score").equals(result.raster("score"))
    with pytest.raises(InputError, match="no model"):
        predict(open_result(result.folder), land.study())
    assert "was an object in memory" in slipmap("map", result.folder / "study.toml", "--out", tmp_path).output


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), np.nan)


def test_what_is_no_usable_classifier_is_refused(land):
    for methods, words in (
        ({"mine": LinearRegression()}, "predict_proba or decision_function"),
        ({"mine": LogisticRegression}, "an instance"),
        ({"mine": 3}, "an instance"),
        ([LogisticRegression()], "Give each classifier a name"),
        ({"forest": LogisticRegression()}, "'forest' is taken"),
        ({"mine": LogisticRegression(C=-1)}, "failed with InvalidParameterError"),
        ({"mine": Broken()}, "not between 0 and 1"),
    ):
        with pytest.raises(InputError, match=words):
            compare(land.study(), methods=methods)
    with pytest.raises(InputError, match="needs landslides"):
        map_susceptibility(land.study(inventory=None, model={"method": LogisticRegression()}))
    with pytest.raises(InputError, match="Give an instance"):
        land.study(model={"method": LogisticRegression})
