"""Checks that a study's methods can run, and chooses one where it leaves that to slipmap."""

from collections.abc import Sequence

from slipmap.core.columns import TableRows
from slipmap.core.tasks import Mapper
from slipmap.evaluate.reclustering import Reclustering
from slipmap.models.clustering.algorithms import ALGORITHMS, default_count
from slipmap.models.methods import check_method, contenders
from slipmap.pipeline.prepare import Prepared
from slipmap.pipeline.resolve.unused import report_unused_in_methods
from slipmap.study.in_memory import InMemory
from slipmap.study.sections import ModelSettings
lazy from slipmap.models.baselines.own_classifier import check_classifier


def check_methods(prepared: Prepared, methods: Sequence[ModelSettings]) -> None:
    for settings in methods:
        if isinstance(settings.method, InMemory):
            check_classifier(settings.method)
        check_method(settings, prepared.sample)
    report_unused_in_methods(prepared.study, methods, prepared.sample)


def choose_method(prepared: Prepared, settings: ModelSettings, mapper: Mapper) -> tuple[ModelSettings, TableRows]:
    """The settings as they are or, for "best", those of the winner with a table of all the contenders."""
    if not (methods := contenders(settings)):
        return settings, []
    count = settings.clusters or default_count(ALGORITHMS[methods[0]], settings, prepared.sample)
    reference = prepared.reference[1] if prepared.reference else None
    reclustering = Reclustering(prepared.sample, settings, prepared.study.seed)
    changes, rows = reclustering.choose_best(methods, count, reference, mapper)
    return settings.model_copy(update=changes | {"clusters": settings.clusters}), rows
