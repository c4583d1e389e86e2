"""The study that a result keeps: the resolved one, with what the run found out written in, so that it reruns alike."""

from typing import Any

from slipmap.models.learner import Learner
from slipmap.models.model import Model
from slipmap.pipeline.read.inputs import Inputs
from slipmap.study.factors import Factor
from slipmap.study.schema import Study
from slipmap.study.sections import ModelSettings


def saved_study(inputs: Inputs, factors: dict[str, Factor] | None = None, **changes: Any) -> Study:
    """`factors` replace the study's own, and `changes` other keys."""
    study, declared = inputs.study, factors or inputs.study.factors
    kinds = {one.name: declared[one.name].model_copy(update={"kind": one.kind}) for one in inputs.source.columns}
    # Every key counts as given, as it does in the file, so that `with_changes` treats the two alike.
    model = ModelSettings.model_construct(**dict(changes.pop("model", study.model)))
    return Study.assembled(study, factors=kinds, model=model, **changes)


def with_counts(settings: ModelSettings, learner: Learner, model: Model) -> ModelSettings:
    """Default counts shrink to fit the data, and may differ in another release, so the ones used are recorded."""
    counts = {"clusters": learner.clusters, "levels": model.levels.count if model.levels else None}
    if settings.merge_distance:  # The count is then an outcome, and asking for it would change the map.
        del counts["clusters"]
    filled: dict[str, Any] = {name: count for name, count in counts.items() if count and count > 1}
    if "clusters" in filled and not settings.given_clusters:
        filled["default_clusters"] = {settings.method: filled["clusters"]}
    return settings.model_copy(update=filled)
