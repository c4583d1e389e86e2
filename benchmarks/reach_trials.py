"""How well reach finds the toes of landslides. benchmarks/quality runs these."""

import numpy as np

import slipmap
from areas import DATA, sample_of, study_of
from level_trials import print_table
from slipmap.evaluate.metrics import area_ranks, auc
from slipmap.models.methods import make_learner

AREAS = ("olivares", "balakot", "wenchuan")


def with_outlines(area, **inventory):
    """At the defaults."""
    path = {"path": DATA / "olivares/debris_flow_runout_polygons.shp"} if area == "olivares" else {}
    return study_of(area).with_changes(inventory=path | {"learn_from": None} | inventory, output={"reach": True})


def without_an_inventory(area):
    """The AUC on the toes of reach, and of the start map."""
    study = with_outlines(area)
    sample, result = sample_of(study), slipmap.map_susceptibility(study.with_changes(inventory=None))
    maps = (result.raster(name).values.ravel()[sample.cells] for name in ("reach_score", "score"))
    return [auc(scores, sample.toes, sample.surveyed) for scores in maps]


def compute_held_out_auc(training, test, settings, seed):
    """Return the AUC on the landslides of the sample `test`, of models that learnt from `training` in other blocks.

    A landslide is left out of the training if any cell of its start lies in the tested blocks.
    """
    rng = np.random.default_rng(seed)
    ground = test.position[:, test.surveyed > 0]
    block_size = np.ptp(ground, axis=1).prod() ** 0.5 / 5
    origin = ground.min(axis=1, keepdims=True) - block_size * rng.random((2, 1))
    fold_by_block = rng.permutation(400).reshape(20, 20) % 10
    training_folds, test_folds = (
        fold_by_block[*((sample.position - origin) // block_size).astype(int) % 20] for sample in (training, test)
    )
    learner, ranks = make_learner(training, settings, seed), np.zeros(len(test))
    for fold in range(10):
        is_tested = training_folds == fold
        is_tested |= np.isin(training.landslide_id, training.landslide_id[is_tested & (training.landslides > 0)])
        scores = learner.fit(~is_tested).scorer.scores(test.values)
        ranks[test_folds == fold] = area_ranks(scores, test.surveyed)[test_folds == fold]
    return auc(ranks, test.landslides, test.surveyed)


def measure_crown_auc(area):
    """The start map's held-out AUC on crowns, learnt from those and from whole outlines."""
    crowns, whole = (sample_of(with_outlines(area, learn_from=part)) for part in ("upper", "whole"))
    settings = with_outlines(area).model
    return [
        np.mean([compute_held_out_auc(sample, crowns, settings, seed) for seed in range(3)])
        for sample in (crowns, whole)
    ]


def on_toes():
    rows = {}
    for area in AREAS:
        runs = [slipmap.map_susceptibility(with_outlines(area).with_changes(seed=seed)).summary for seed in range(5)]
        found = [one["reach"]["held_out"] for one in runs]
        rows[area] = [
            *np.mean([[one["auc"], one["start_auc"], sum(one["level_shares"][3:])] for one in found], axis=0),
            *without_an_inventory(area),
        ]
    headings = ["reach", "start map", "toes in the high levels", "reach, no inventory", "start map, no inventory"]
    print_table("Toes of unseen landslides (mean of 5 seeds)", headings, rows)
    rows = {area: measure_crown_auc(area) for area in AREAS}
    print_table("The start map on crowns", ["learnt from crowns", "from whole outlines"], rows)
