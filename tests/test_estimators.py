import kmedoids
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from slipmap import estimators
from slipmap.estimators import OCURE, PAM, EnsembleClassifier

CLUSTERERS = [
    getattr(estimators, name)
    for name in ("OCURE", "CURE", "PAM", "Chameleon", "WeightedSpectral", "WeightedHierarchical")
]


@parametrize_with_checks([getattr(estimators, name)() for name in estimators.__all__])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_clusterers_work_in_a_pipeline_and_a_grid_search(clusterer):
    rows, truth = make_blobs(600, centers=[[0, 0], [0, 12], [12, 0]], random_state=0)
    pipeline = make_pipeline(StandardScaler(), clusterer())
    counts = {f"{clusterer.__name__.lower()}__n_clusters": [2, 3, 5]}
    search = GridSearchCV(pipeline, counts, scoring="adjusted_rand_score", cv=3).fit(
        pd.DataFrame(rows, columns=["a", "b"]), truth
    )
    assert search.best_score_ > 0.98


def test_pam_finds_the_medoids_of_the_kmedoids_package_far_from_the_origin():
    rows = make_blobs(300, centers=5, random_state=1)[0] + 5e6
    theirs = rows[kmedoids.pam(cdist(rows, rows), 5, init="build").medoids]
    assert np.sort(PAM(5).fit(rows).cluster_centers_, axis=0) == pytest.approx(np.sort(theirs, axis=0), abs=1e-4)


def test_ocure_takes_intervals_by_name():
    rng, is_wide = np.random.default_rng(0), np.arange(200) % 2
    middle, radius = rng.normal(50, 1, 200), 1 + 20 * is_wide
    frame = pd.DataFrame({"wet": middle + radius, "slope": rng.random(200), "dry": middle - radius})
    assert adjusted_rand_score(OCURE(2, intervals=[("dry", "wet")]).fit_predict(frame), is_wide) == 1
    with pytest.raises(ValueError, match="low end exceeds"):
        OCURE(2, intervals=[("wet", "dry")]).fit(frame)


def test_the_ensemble_takes_a_frame_with_text_and_gaps(data):
    frame = pd.read_csv(data / "ecuador/lsl.csv").drop(columns=["x", "y"])
    slid = frame.pop("lslpts")
    frame["belt"] = pd.cut(frame.pop("elev"), 5, labels=list("abcde")).astype(str)
    frame.loc[::7, "cplan"] = np.nan
    model = EnsembleClassifier(effects={"cplan": "decreases"})
    assert cross_val_score(model, frame, slid, scoring="roc_auc").mean() > 0.8
    assert model.fit(frame, slid).predict_proba(frame)[:, 1].mean() == pytest.approx(slid.mean(), abs=0.01)
    assert np.isfinite(model.predict_proba(frame.assign(belt="new"))).all()
