"""The submarine paper's three clusterings side by side. Where they disagree, no one of them can be trusted."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.evaluate.reclustering import Reclustering
from slipmap.models.clustering.algorithms import CONTENDERS
from slipmap.models.learner import Learner
from slipmap.models.methods import make_learner
from slipmap.models.model import Model
from slipmap.pipeline.prepare import Prepared
from slipmap.pipeline.tiles.previews import Lattice, Preview, previewed_levels

_ENOUGH = 0.8


@dataclass(frozen=True, eq=False)
class Rivals:
    rows: TableRows
    """models.csv."""
    models: dict[str, Model]
    level_count: int

    @classmethod
    def of(cls, prepared: Prepared, learner: Learner, model: Model, rows: TableRows) -> Rivals | None:
        """`rows` are those of a choice of the best, if one was made."""
        study, sample, count = prepared.study, prepared.sample, learner.clusters
        is_wanted = rows or (study.model.preset == "submarine" and study.model.method in CONTENDERS)
        if len(sample.mapped_columns) < 2 and not rows:  # On one factor's classes they cannot but agree.
            return None
        if not (is_wanted and count and model.levels and learner.is_ranked):
            return None
        rows, models = rows or Reclustering(sample, study.model, study.seed).side_by_side(CONTENDERS, count), {}
        for row in rows:
            options = {key: row[key] for key in ("method", "gamma", "linkage", "metric") if row[key]}
            other = make_learner(
                sample, study.model.model_copy(update=options | {"cluster_levels": None}), study.seed, count
            )
            fit = other.fit(np.ones(len(sample), bool))
            own = Model(model.columns, fit.scorer, other.levels(fit.scores), (), 0, prepared.classes)
            models[row["method"]] = model if row["chosen"] else own
        return cls(rows, models, model.levels.count)

    def disagreement(self, values: Values) -> Array:
        """0 where they give one level, 1 where they differ by one, and 2 for more."""
        levels = [self._on_one_scale(one, one.predict(values)["level"]) for one in self.models.values()]
        return np.minimum(np.ptp(levels, axis=0), 2).astype(np.uint8)

    def previews(self, factors: Preview) -> dict[str, tuple[Lattice, Array]]:
        return {
            name: (
                factors.lattice,
                self._on_one_scale(one, previewed_levels(one.scorer, one.levels, one.classes, factors)),
            )
            for name, one in self.models.items()
            if one.levels
        }

    def _on_one_scale(self, model: Model, levels: Array) -> Array:
        assert model.levels is not None
        return np.round(1 + (levels - 1.0) * (self.level_count - 1) / max(model.levels.count - 1, 1))


def agreement_shares(areas: Array) -> dict[str, float]:
    """From the area of each value of the disagreement. It also gives the warning."""
    same, near, far = (areas / areas.sum()).tolist()
    report(
        Code.METHODS_DISAGREE if same < _ENOUGH else Code.METHODS_AGREE,
        f"k-means, spectral and hierarchical clustering give the same level on {same:.0%} of the area, and differ by "
        f"two levels or more on {far:.0%}. The disagreement output shows where. Trust a level only where they agree.",
    )
    return {"same_level": same, "within_one_level": same + near}
