"""The built-in classifiers. Each trains on rows of encoded factors, and gives a picklable function of such rows."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from slipmap.core.compiled import Array
from slipmap.models.baselines.learner import Chances, Training
from slipmap.models.baselines.uncertain_tree import Node, grow

_TREE_DEPTH, _LEAF_SHARE = 8, 0.02
_SVM_ROWS_PER_CLASS = 1500


def _by_scikit_learn(classifier: Any, rows: Array) -> Array:
    return classifier.predict_proba(rows)[:, 1]


def _fitted(classifier: Any, training: Training) -> Chances:
    return partial(_by_scikit_learn, classifier.fit(training.rows, training.is_landslide, training.weights))


def logistic(training: Training) -> Chances:
    return _fitted(LogisticRegression(max_iter=1000), training)


def forest(training: Training) -> Chances:
    return _fitted(RandomForestClassifier(100, min_samples_leaf=10, random_state=training.seed), training)


def tree(training: Training) -> Chances:
    options = {"max_depth": _TREE_DEPTH, "min_weight_fraction_leaf": _LEAF_SHARE, "random_state": training.seed}
    return _fitted(DecisionTreeClassifier(criterion="entropy", **options), training)


def uncertain_tree(training: Training) -> Chances:
    weights = np.eye(2)[training.is_landslide.astype(int)] * training.weights[:, None]
    root = grow(*_interval_ends(training.rows, training.radii), weights, _TREE_DEPTH, _LEAF_SHARE * weights.sum())
    return partial(_by_uncertain_tree, root, training.radii)


def _by_uncertain_tree(root: Node, radii: list[int], rows: Array) -> Array:
    return root.predict(*_interval_ends(rows, radii))[:, 1]


def _interval_ends(rows: Array, radii: list[int]) -> tuple[Array, Array]:
    widths = np.zeros(rows.shape)
    widths[:, np.array(radii, int) - 1] = rows[:, radii]
    return np.delete(rows - widths, radii, axis=1), np.delete(rows + widths, radii, axis=1)


def svm(training: Training) -> Chances:
    """An RBF machine on a draw of the rows, since its cost grows with their square."""
    rng, drawn, weights = np.random.default_rng(training.seed), [], []
    for members in (np.flatnonzero(training.is_landslide), np.flatnonzero(~training.is_landslide)):
        drawn.append(rng.permutation(members)[:_SVM_ROWS_PER_CLASS])
        weights.append(training.weights[drawn[-1]] / training.weights[drawn[-1]].sum())
    rows, total = np.concatenate(drawn), min(training.weights.sum() / 2, _SVM_ROWS_PER_CLASS)
    gamma = 1 / float(training.rows[rows].var(axis=0).sum() or 1)
    machine = SVC(gamma=gamma).fit(training.rows[rows], training.is_landslide[rows], total * np.concatenate(weights))
    vectors, duals = machine.support_vectors_.astype(np.float32), machine.dual_coef_[0].astype(np.float32)
    return partial(_by_svm, vectors, duals, gamma, machine.intercept_)


def _by_svm(vectors: Array, duals: Array, gamma: float, intercept: Array, rows: Array) -> Array:
    """The margin, through a sigmoid. As a product of matrices it is far quicker than libsvm's own."""
    # As |x - v|² = |x|² - 2 x·v + |v|², two more columns put the whole exponent into one product.
    own = np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows))]).astype(np.float32)
    theirs = (gamma * np.vstack([2 * vectors.T, -np.ones(len(vectors)), -(vectors**2).sum(axis=1)])).astype(np.float32)
    margins = [np.exp(part @ theirs) @ duals for part in np.array_split(own, len(rows) // 100 + 1)]
    return expit(2 * (np.concatenate(margins) + intercept))
