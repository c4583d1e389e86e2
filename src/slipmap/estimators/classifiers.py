"""Classifiers: the uncertain decision tree, and slipmap's default model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from slipmap.core.columns import Column, Values, midpoints, quantity_named, select_rows, units_named
from slipmap.core.compiled import Array
from slipmap.core.sample import Design, MappingUnit, Sample
from slipmap.core.steepness import steepness_unit
from slipmap.estimators.inputs import Intervals, ends_of, generator, position_of, weights_of
from slipmap.models.baselines.uncertain_tree import grow
from slipmap.models.methods import make_learner
from slipmap.study.sections import ModelSettings


class _Classifier(ClassifierMixin, BaseEstimator):
    def predict(self, X: Any) -> Array:
        """Give rows their likeliest class.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The factors.

        Returns
        -------
        numpy.ndarray
            One of ``classes_`` for each row.
        """
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]


class UncertainTree(_Classifier):
    """A gain-ratio tree in which an interval goes down both branches in proportion (DTU).

    Parameters
    ----------
    intervals : list of pairs, optional
        The columns, by position or name, that hold each interval's low and high ends.
    max_depth : int, default 8
        The most splits on the way to a leaf.
    min_weight_fraction_leaf : float, default 0.02
        The least share of the total weight in a leaf.

    Examples
    --------
    >>> from slipmap.estimators import UncertainTree
    >>> tree = UncertainTree(intervals=[(0, 1)]).fit([[0, 1], [1, 2], [8, 9], [9, 10]], [0, 0, 1, 1])
    >>> tree.predict([[0, 2], [8, 10]]).tolist()
    [0, 1]
    """

    def __init__(
        self, *, intervals: Intervals = None, max_depth: int = 8, min_weight_fraction_leaf: float = 0.02
    ) -> None:
        self.intervals, self.max_depth, self.min_weight_fraction_leaf = intervals, max_depth, min_weight_fraction_leaf

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The factors.
        y : array-like of shape (rows,)
            Each row's class.
        sample_weight : array-like of shape (rows,), optional
            How many rows each one stands for.

        Returns
        -------
        self
            The fitted classifier.
        """
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, which = np.unique(y, return_inverse=True)
        weights = weights_of(sample_weight, X)
        by_class = (np.eye(len(self.classes_))[which] * weights[:, None])[weights > 0]
        low, high, _ = ends_of(self, X[weights > 0])
        self.tree_ = grow(low, high, by_class, self.max_depth, self.min_weight_fraction_leaf * weights.sum())
        return self

    def predict_proba(self, X: Any) -> Array:
        """Give the chance of each class.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The factors.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            In the order of ``classes_``.
        """
        check_is_fitted(self)
        return self.tree_.predict(*ends_of(self, validate_data(self, X, dtype=np.float64, reset=False))[:2])


class EnsembleClassifier(_Classifier):
    """slipmap's default model, for two classes, of which the second is the landslides.

    Values may be NaN. A frame's columns called slope, aspect or elevation are treated as in a study.

    Parameters
    ----------
    categorical : list, optional
        The columns, by position or name, whose numbers are class codes. A frame's text columns need no mention.
    intervals : list of pairs, optional
        The columns, by position or name, that hold each interval's low and high ends.
    effects : dict, optional
        For some columns, what higher values are expected to do: ``"increases"``, ``"decreases"`` or ``"none"``.
    member_clusters : int, default 32
        The clusters in each member of the ensemble.
    random_state : int, RandomState or None, default 0
        The seed.

    Examples
    --------
    >>> from slipmap.estimators import EnsembleClassifier
    >>> import pandas as pd
    >>> sites = pd.DataFrame({"slope": range(60), "rock": ["shale", "granite"] * 30})
    >>> model = EnsembleClassifier().fit(sites, sites["slope"] > 30)
    >>> model.predict(pd.DataFrame({"slope": [5, 50], "rock": ["shale", "shale"]})).tolist()
    [False, True]
    """

    def __init__(
        self,
        *,
        categorical: Sequence[int | str] | None = None,
        intervals: Intervals = None,
        effects: dict[int | str, str] | None = None,
        member_clusters: int = 32,
        random_state: Any = 0,
    ) -> None:
        self.categorical, self.intervals, self.effects = categorical, intervals, effects
        self.member_clusters, self.random_state = member_clusters, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.allow_nan = False, True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the curves and the members.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The factors.
        y : array-like of shape (rows,)
            Each row's class.

        Returns
        -------
        self
            The fitted classifier.
        """
        is_frame = isinstance(X, pd.DataFrame)
        texts = [at for at, kind in enumerate(X.dtypes) if not pd.api.types.is_numeric_dtype(kind)] if is_frame else []
        self._categories = {at: pd.Index(X.iloc[:, at].dropna().unique().tolist()) for at in texts}
        X, y = validate_data(self, self._coded(X), y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, is_landslide = np.unique(y, return_inverse=True)
        if len(self.classes_) == 1:
            raise ValueError("There is only one class, and both landslides and other rows are needed.")
        if (target := type_of_target(y)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {target}.")
        coded = {position_of(self, column) for column in self.categorical or ()} | set(texts)
        self._codes = {at: pd.Index(np.unique(X[~np.isnan(X[:, at]), at])) for at in coded}
        self._columns = self._describe(X)

        rng = generator(self.random_state)
        order = rng.permutation(len(X))
        slid = is_landslide[order].astype(float)
        landslide_id = np.where(slid, np.cumsum(slid) - 1, -1).astype(np.int64)
        values, columns = select_rows(self._values(X), order), tuple(self._columns.values())
        sample = Sample(
            columns,
            values,
            np.ones(len(X)),
            1 - slid,
            slid,
            landslide_id,
            1 - slid,
            None,
            MappingUnit.SITE,
            Design.PRESENCE_ABSENCE,
        )
        learner = make_learner(sample, ModelSettings(clusters=self.member_clusters), int(rng.integers(2**31)))
        self.scorer_, self._share = learner.fit(np.ones(len(X), bool)).scorer, slid.mean()
        return self

    def predict_proba(self, X: Any) -> Array:
        """Give the chance of each class.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The factors.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            In the order of ``classes_``.
        """
        check_is_fitted(self)
        X = validate_data(self, self._coded(X), dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        chance = np.clip(self.scorer_.scores(self._values(X)).astype(float) * self._share, 0, 1)
        return np.column_stack([1 - chance, chance])

    def _coded(self, X: Any) -> Any:
        """A frame with numbers in place of text. A category that was not met in `fit` is missing."""
        if not (self._categories and isinstance(X, pd.DataFrame)):
            return X
        X = X.copy()
        for at, known in self._categories.items():
            X.isetitem(at, _positions(known, X.iloc[:, at]))
        return X

    def _describe(self, X: Array) -> dict[tuple[int, ...], Column]:
        """Each factor, by the columns that hold it."""
        names = [str(name) for name in getattr(self, "feature_names_in_", range(X.shape[1]))]
        effects = {position_of(self, column): effect for column, effect in (self.effects or {}).items()}
        if strange := set(effects.values()) - {"increases", "decreases", "none"}:
            raise ValueError(f"An effect cannot be {strange.pop()!r}. Use 'increases', 'decreases' or 'none'.")
        ends_of(self, X)
        pairs = [tuple(position_of(self, end) for end in pair) for pair in self.intervals or ()]
        columns = {pair: Column(names[pair[0]], "interval", effect=effects.get(pair[0])) for pair in pairs}
        for at in (at for at in range(len(names)) if not any(at in pair for pair in pairs)):
            column = Column(
                names[at], units=units_named(names[at]), quantity=quantity_named(names[at]), effect=effects.get(at)
            )
            if at in self._codes:
                column = Column(names[at], "categorical", labels=tuple(map(str, self._codes[at])) or ("",))
            elif column.quantity == "aspect" and np.nanmax(X[:, at]) > 17:
                column = replace(column, kind="circular")
            columns[at,] = _with_steepness_units(column, midpoints(X[:, at]))
        return columns

    def _values(self, X: Array) -> Values:
        X = X.copy()
        for at, known in self._codes.items():
            X[:, at] = _positions(known, X[:, at])
        return {
            one.name: X.T[list(at) if len(at) > 1 else at[0]].astype(np.float32) for at, one in self._columns.items()
        }


def _positions(known: pd.Index, values: Any) -> Array:
    found = known.get_indexer(values)
    return np.where(found < 0, np.nan, found)


def _with_steepness_units(column: Column, values: Array) -> Column:
    """A slope is in degrees if its name or its range says so. Otherwise the prior uses only its order."""
    fits = column.quantity == "slope" and not column.units and np.nanmin(values) >= 0 and 12 < np.nanmax(values) <= 90
    is_in_degrees = column.quantity == "slope" and (fits or steepness_unit(column.units) == "degrees")
    return replace(column, units="degrees") if is_in_degrees else column
