"""A fitted model, which scores any cell."""

from dataclasses import dataclass, fields

import numpy as np

from slipmap.core.columns import Column, Values, count_rows
from slipmap.core.compiled import Array
from slipmap.models.caution import TrainingRange, cautions
from slipmap.models.classes import Classes, classify
from slipmap.models.levels import Levels
from slipmap.models.reach import Reach
from slipmap.models.scorer import Contributions, Scorer


@dataclass(frozen=True, eq=False)
class Model:
    columns: tuple[Column, ...]
    """The factors that it needs, as they are measured."""
    scorer: Scorer
    levels: Levels | None
    """None where nothing ranks the clusters."""
    training_ranges: tuple[TrainingRange, ...]
    landslides: int
    """How many it learnt from."""
    classes: tuple[Classes, ...] = ()
    cell_size: float | None = None
    """In metres, of the grid that it learnt from."""
    reach: Reach | None = None
    routing: int = 1
    """2 if it has factors from flow, and these were routed as slipmap has done since 0.3."""

    @property
    def cluster_count(self) -> int | None:
        return self.scorer.cluster_count

    @property
    def output_names(self) -> list[str]:
        wanted = {
            "cluster": self.cluster_count,
            "score": self.levels,
            "level": self.levels,
            "uncertainty": self.scorer.has_uncertainty and self.landslides > 1,
            "caution": True,
        }
        return [name for name, is_wanted in wanted.items() if is_wanted]

    def predict(self, values: Values) -> dict[str, Array]:
        """Each row's outputs by name. Clusters and levels count from 1, with 0 for none.

        "uncertainty" is the standard deviation of the natural log of "score" over draws from the posterior.
        """
        scored, judged = self._matched(values)
        outputs = self.scorer.outputs(scored := classify(self.classes, scored))
        outputs["caution"] = cautions(self.training_ranges, judged)
        if self.levels:
            outputs["level"] = self.levels.of(outputs["score"], scored)
        return {name: outputs[name] for name in self.output_names}

    def contributions(self, values: Values) -> Contributions:
        """How much each of the model's factors raises or lowers each row's score."""
        scored = classify(self.classes, self._matched(values)[0])
        return self.scorer.contributions({column.name: scored[column.name] for column in self.columns})

    def equivalent_slopes(self, values: Values) -> Array | None:
        """In degrees, if the levels stand on them and not on the score."""
        scale = self.levels.scale if self.levels else None
        return scale.degrees(classify(self.classes, self._matched(values)[0])) if scale else None

    def for_columns(self, columns: tuple[Column, ...]) -> Model:
        """This model, for values of other layers: matched by name, and their categories by label."""
        offered = tuple(one for one in columns if one.role != "none")
        return _MatchedModel(**{field.name: getattr(self, field.name) for field in fields(Model)}, offered=offered)

    def _matched(self, values: Values) -> tuple[Values, Values]:
        """The values to score, and those to compare with the training ranges."""
        return values, values


@dataclass(frozen=True, eq=False)
class _MatchedModel(Model):
    offered: tuple[Column, ...] = ()

    def _matched(self, values: Values) -> tuple[Values, Values]:
        offered = {column.name.casefold(): column for column in self.offered}
        scored, judged = {}, {}
        for column in self.columns:
            name, other = column.name, offered.get(column.name.casefold())
            if other is None:
                shape = (2, count_rows(values)) if column.kind == "interval" else (count_rows(values),)
                scored[name] = judged[name] = np.full(shape, np.nan, np.float32)
            elif column.kind == "categorical":
                # A class that the model has never met goes after its last label, and is scored as missing.
                new = len(column.labels)
                positions = np.array([new if at is None else at for at in column.positions_of(other)] + [np.nan], "f4")
                judged[name] = positions[np.fmin(values[other.name], len(other.labels)).astype(np.int64)]
                scored[name] = np.where(judged[name] == new, np.float32(np.nan), judged[name])
            else:
                scored[name] = judged[name] = values[other.name]
        return scored, judged
