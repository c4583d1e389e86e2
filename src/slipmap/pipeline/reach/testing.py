"""Tests reach on the toes of landslides that neither the start map nor the angles have seen."""

from dataclasses import replace
from functools import partial

import numpy as np

from slipmap.core.columns import Values
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells, Window
from slipmap.core.sample import Sample
from slipmap.core.tasks import Mapper
from slipmap.evaluate.evaluation import Evaluation
from slipmap.evaluate.figures import ReachFigures
from slipmap.evaluate.metrics import area_ranks, auc
from slipmap.evaluate.validation import FEWEST_LANDSLIDES, Folds, interval_of, resampled_aucs
from slipmap.models.classes import classify
from slipmap.models.levels import Levels
from slipmap.models.model import Model
from slipmap.models.reach import fit_reach, reach_breaks
from slipmap.models.scorer import Scorer
from slipmap.pipeline.reach.flux import passing
from slipmap.pipeline.reach.terrain import ReachTerrain
from slipmap.pipeline.read.inputs import Inputs

_SIDE, _HALO = 1200, 200
"""In blocks. A larger area is tested on the square that has most toes, since every fold needs a map of its own."""


def held_out_reach(
    terrain: ReachTerrain, model: Model, sample: Sample, evaluation: Evaluation, inputs: Inputs, mapper: Mapper
) -> ReachFigures | None:
    """None without enough landslides that have outlines."""
    if sample.toes is None or sample.reach_angles is None or not (evaluation.folds and evaluation.held_out):
        return None
    assert sample.cells is not None and model.levels is not None
    places = np.array(np.divmod(sample.cells, inputs.source.shape[1])) // terrain.step
    core = _densest(places, sample.toes, sample.surveyed + sample.toes > 0)
    is_inside = core.holds(*places)
    tested = replace(sample, landslides=sample.toes * is_inside, surveyed=sample.surveyed * is_inside)
    if tested.landslide_count < FEWEST_LANDSLIDES or not tested.surveyed.any():
        return None

    window = terrain.around(core, _HALO)
    sources = _sources_by_fold(terrain, window, [fit.scorer for _, fit in evaluation.fits], model, inputs, mapper)
    paths, at = terrain.paths(window), tuple(np.where(is_inside, places - np.array(window[:2])[:, None], 0))

    angles = sample.reach_angles

    def scores_of(fold: int) -> Array:
        test, fit = evaluation.fits[fold]
        is_unseen = np.isin(np.arange(len(angles)), sample.landslide_id[test])
        reach = fit_reach(inputs.study.reach.angle, np.where(is_unseen, np.nan, angles))
        return fit.scores + passing(terrain, paths, sources[fold], reach)[at]

    ranks, levels = np.empty((1, len(sample))), evaluation.held_out.levels[0].copy()
    for (test, _), scores in zip(evaluation.fits, mapper(scores_of, list(range(len(sources))))):
        ranks[0, test] = area_ranks(scores, tested.surveyed)[test]
        breaks = reach_breaks(model.levels, inputs.study.model, scores, sample.area * is_inside, tested.surveyed)
        levels[test] = np.maximum(levels, Levels(breaks).of(scores))[test]
    folds = Folds(evaluation.folds.blocks[:1], evaluation.folds.numbers[:1])
    found = ReachFigures(
        landslides=tested.landslide_count,
        auc=auc(ranks[0], tested.landslides, tested.surveyed) or 0.0,
        auc_interval=interval_of(resampled_aucs(ranks, tested, folds, inputs.study.seed)) or [0.0, 1.0],
        start_auc=auc(evaluation.held_out.ranks[0], tested.landslides, tested.surveyed) or 0.0,
    )
    if not model.levels.scale:  # Whose levels do not come from these scores.
        held = np.bincount(levels, tested.landslides, model.levels.count + 1)[1:]
        found["level_shares"] = (held / held.sum()).tolist()
    return found


def _densest(places: Array, toes: Array, is_used: Array) -> Window:
    """The window round the used places or, if that is too large, the square in it with the most toes."""
    start, extent = places[:, is_used].min(axis=1), np.ptp(places[:, is_used], axis=1) + 1
    whole = Window(*start.tolist(), *extent.tolist())
    if extent.prod() <= _SIDE**2:
        return whole
    rows = np.flatnonzero(toes)
    corners = np.unique((places[:, rows] - start[:, None]) // (_SIDE // 2) * (_SIDE // 2), axis=1) + start[:, None]
    squares = [Window(row, col, _SIDE, _SIDE).shifted(-_SIDE // 4, -_SIDE // 4) for row, col in corners.T.tolist()]
    return max(squares, key=lambda one: one.holds(*places[:, rows]) @ toes[rows]).overlap(whole) or whole


def _sources_by_fold(
    terrain: ReachTerrain, window: Window, scorers: list[Scorer], model: Model, inputs: Inputs, mapper: Mapper
) -> Array:
    """Each fold's score in the middle cell of every block."""
    sources, pieces = np.full((len(scorers), *window.shape), np.nan, np.float32), terrain.pieces(window)
    for piece, scores in zip(pieces, mapper(partial(_score_piece, terrain, scorers, model, inputs), pieces)):
        sources[:, *piece.shifted(-window.row, -window.col).slices] = scores
    return sources


def _score_piece(terrain: ReachTerrain, scorers: list[Scorer], model: Model, inputs: Inputs, piece: Window) -> Array:
    step = terrain.step
    window = Window(*(one * step for one in piece)).overlap(terrain.dem.grid.window)
    assert window is not None
    rows, cols = (
        np.minimum(np.arange(blocks) * step + step // 2, cells - 1) for blocks, cells in zip(piece.shape, window.shape)
    )
    middles = (rows[:, None] * window.width + cols).ravel()
    is_ground = ~np.isnan(terrain.dem.heights(window).ravel()[middles])
    scores = np.full((len(scorers), len(middles)), np.nan, np.float32)
    if is_ground.any():
        values: Values = classify(model.classes, inputs.source.values(Cells(window, middles[is_ground])))
        scores[:, is_ground] = [scorer.scores(values) for scorer in scorers]
    return scores.reshape(len(scorers), *piece.shape)
