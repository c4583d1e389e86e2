"""A scikit-learn classifier that the user gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError
from slipmap.models.baselines.learner import Chances, Training
from slipmap.study.in_memory import InMemory

_RANKINGS = ("predict_proba", "decision_function")


def check_classifier(given: InMemory) -> None:
    classifier = given.content
    if not (hasattr(classifier, "get_params") and any(hasattr(classifier, name) for name in _RANKINGS)):
        raise InputError(
            f"{given} must be a scikit-learn classifier with predict_proba or decision_function, since a map needs "
            "graded scores. Give one that has either.",
            Code.INVALID_SETTING,
            given.key,
        )
    if _weight_argument(classifier) is None:
        report(
            Code.UNWEIGHTED_CLASSIFIER,
            f"{given} takes no sample weights. It learnt from one cell of each landslide, and its odds were then "
            "scaled to classes of equal weight.",
        )


def train_classifier(given: InMemory, training: Training) -> Chances:
    """A clone is fitted, so the user's own object stays as it was."""
    with _calling(str(given)):
        classifier = clone(given.content)
        unseeded = [key for key, one in classifier.get_params().items() if key.endswith("random_state") and one is None]
        classifier.set_params(**dict.fromkeys(unseeded, training.seed))
        labels = training.is_landslide.astype(np.int64)
        if argument := _weight_argument(classifier):
            classifier.fit(training.rows, labels, **{argument: training.weights})
            return partial(_chances, str(given), classifier, 1.0)
        _, first = np.unique(training.landslide_id[training.is_landslide], return_index=True)
        rows = np.r_[np.flatnonzero(labels)[first], np.flatnonzero(labels == 0)]
        classifier.fit(training.rows[rows], labels[rows])
        return partial(_chances, str(given), classifier, len(rows) / len(first) - 1)


def _chances(name: str, classifier: Any, ground_per_landslide: float, rows: Array) -> Array:
    """Chances as if the two classes had been equally common: the usual correction for the class prior."""
    with _calling(name):
        if hasattr(classifier, "predict_proba"):
            chance = np.asarray(classifier.predict_proba(rows), float)[:, 1]
        else:
            chance = expit(np.asarray(classifier.decision_function(rows), float))
        if not np.all((chance >= 0) & (chance <= 1)):
            raise ValueError("it gave chances that are not between 0 and 1")
    return chance * ground_per_landslide / (1 + chance * (ground_per_landslide - 1))


def _weight_argument(classifier: Any) -> str | None:
    if isinstance(classifier, Pipeline):
        name, last = classifier.steps[-1]
        return (inner := _weight_argument(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(classifier, "sample_weight") else None


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _calling(name: str) -> Iterator[None]:
    """Folds and tiles already fill every core, so a classifier's own OpenMP threads would only get in their way."""
    try:
        with _thread_pools().limit(limits=1, user_api="openmp"):
            yield
    except Exception as error:
        raise InputError(
            f"{name} failed with {type(error).__name__}: {str(error).strip().rstrip('.')}. It gets a NumPy array of "
            "standardised factors, and the labels 0 and 1.",
            Code.CLASSIFIER_FAILED,
        ) from error
