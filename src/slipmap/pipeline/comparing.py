"""Tests several methods on the same factors, folds and samples."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slipmap.cluster.indices import INDICES
from slipmap.core.codes import Code
from slipmap.core.columns import TableRows
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report, report_unused
from slipmap.core.errors import InputError, listing
from slipmap.core.sample import Sample
from slipmap.evaluate import comparison
from slipmap.evaluate.comparison import Candidate, MethodRun
from slipmap.evaluate.evaluation import figures_of_test, validation_figures
from slipmap.evaluate.figures import Validation, no_validation, quoted_auc
from slipmap.evaluate.reference import agreement
from slipmap.evaluate.signatures import common_indices
from slipmap.evaluate.validation import FEWEST_LANDSLIDES, Folds, testable_folds
from slipmap.evaluate.verdict import describe_surface_type, why_no_skill
from slipmap.evaluate.warnings import report_on_scars, report_on_validation
from slipmap.models.clustering.learner import SingleClustering
from slipmap.models.methods import METHODS, contenders, make_learner, method_of
from slipmap.pipeline.choice import check_methods, choose_method
from slipmap.pipeline.class_table import ClassCounter
from slipmap.pipeline.findings import Exhibits, Findings
from slipmap.pipeline.input_facts import describe_input
from slipmap.pipeline.prepare import Prepared, prepare
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.runner import Runner
from slipmap.pipeline.sample_table import held_out_columns, sample_table
from slipmap.pipeline.saved_study import saved_study
from slipmap.pipeline.tiles.outputs import level_band
from slipmap.pipeline.tiles.previews import Preview, previewed_levels
from slipmap.pipeline.tiles.scoring import score_area
from slipmap.pipeline.workspace import Workspace
from slipmap.results.samples import SampleTable
from slipmap.results.summary import new_summary
from slipmap.study.in_memory import InMemory
from slipmap.study.sections import ModelSettings

_MEASURES = ("accuracy", "sensitivity", "specificity", "kappa")
_CLUSTERS_WITHOUT_FOLDS = 10
_SMALL_MAP_CELLS = 30_000


def compare_methods(asked: dict[str, str | InMemory], inputs: Inputs, workspace: Workspace) -> Findings:
    """With nothing `asked` for, every method that the study allows."""
    prepared, runner = prepare(inputs), workspace.runner
    study, sample = prepared.study, prepared.sample
    folds = testable_folds(sample, study.validation, study.seed)
    methods = _runnable(asked, prepared, folds)
    candidates = list(runner.mapper("Clustering")(partial(_candidate, prepared, folds), list(methods.items())))
    runs = list(runner.mapper("Fitting")(comparison.run, candidates))
    if folds:
        runs = [comparison.tested(one, folds, runner.mapper(f"Testing {one.candidate.name}")) for one in runs]
    rows = [_row(one, prepared) for one in runs]
    validations: dict[str, Validation] = {}
    if folds:
        rows, validations = _scored(runs, rows, prepared, folds)
    best = validations.get(rows[0]["method"], no_validation())
    report_on_validation(best, sample)
    report_on_scars(sample, None, {})

    summary = new_summary(
        "compare",
        _verdict(rows, best, sample.is_traced) + describe_surface_type(inputs.study.is_seabed),
        describe_input(inputs),
    )
    summary["seed"], summary["comparison"] = study.seed, rows
    summary["validation"] = best
    best["method"] = rows[0]["method"]
    summary["indices"] = {name: rows[0][name] for name in INDICES}
    summary["rate_curves"] = {name: one["held_out"]["rate_curve"] for name, one in validations.items()}
    tested = {name: one["held_out"] for name, one in validations.items() if "roc_stable" in one["held_out"]}
    summary["stable_curves"] = {name: one["roc_stable"] for name, one in tested.items()}
    ranked = [one for one in runs if one.candidate.learner.is_ranked]
    summary["agreement"] = comparison.agreements(ranked, sample)
    if folds:
        learning = [one for one in candidates if method_of(one.learner.settings, sample).learns]
        mapper = runner.mapper("Learning curves")
        summary["learning_curves"] = comparison.learning_curves(
            learning, sample, folds, study.validation.splits == "random", study.seed, mapper
        )
    tables = {"comparison": rows, "agreement": summary["agreement"], "learning_curves": summary["learning_curves"]}
    ranked.sort(key=lambda one: [row["method"] for row in rows].index(one.candidate.name))
    counts, previews = score_area(None, inputs, workspace, counter := ClassCounter.of(prepared))
    tables["classes"] = summary["classes"] = counter.rows(counts["classes"], sample) if counter else []
    exhibits = _exhibits(ranked, prepared, previews, runner)
    return Findings(saved_study(inputs, prepared.factors), summary, tables, _samples(ranked, inputs, folds), exhibits)


def _runnable(asked: dict[str, str | InMemory], prepared: Prepared, folds: Folds | None) -> dict[str, ModelSettings]:
    """The settings of each method to compare. It is an error if one that was asked for cannot run."""
    study, sample = prepared.study, prepared.sample
    if sample.landslide_count and folds is None:
        message = "The landslides are too few, or too close together, to test on. Only clusterings are compared."
        report(Code.NO_FAIR_TEST, message)
    own = {study.model.method.type_name: study.model.method} if isinstance(study.model.method, InMemory) else {}
    methods = {}
    for name, method in (asked or {name: name for name in METHODS} | own).items():
        clusters = None if method == "ensemble" else study.model.given_clusters
        settings = study.model.model_copy(update={"method": method, "cluster_levels": None, "clusters": clusters})
        if _can_be_compared(settings, sample, folds):
            methods[name] = settings
    if lacking := [name for name in asked if name not in methods]:
        raise InputError(
            f"{listing(lacking)} cannot run here. Classifiers and the ensemble need {FEWEST_LANDSLIDES} well-spread "
            f"landslides (there are {sample.landslide_count}), 'slope' a slope, 'prior' an expected effect, "
            "and 'safety' [stability].",
            Code.CONFLICTING_SETTINGS,
            "methods",
        )
    check_methods(prepared, list(methods.values()))
    if given := [name for name, method in asked.items() if isinstance(method, InMemory)]:
        report(Code.IN_MEMORY, f"{listing(given)}: given in memory, so the saved study.toml does not hold it.")
    for_a_map = {"output.factors": study.output.factors, "model.cluster_levels": bool(study.model.cluster_levels)}
    for_a_map |= {"reach.angle": bool(study.reach.angle)}
    for_a_map |= {"model.sweep": study.model.sweep and not study.model.defaults.model.get("sweep")}
    for key in (key for key, is_set in for_a_map.items() if is_set):
        report_unused(key, "a comparison makes no map")
    return methods


def _can_be_compared(settings: ModelSettings, sample: Sample, folds: Folds | None) -> bool:
    if contenders(settings):
        return True
    method = method_of(settings, sample)
    # Without folds a classifier cannot be judged, and the ensemble would be the prior over again.
    needs_folds = settings.method == "ensemble" or method.needs == "landslides"
    return method.can_run(sample) and not (needs_folds and folds is None)


def _candidate(prepared: Prepared, folds: Folds | None, named: tuple[str, ModelSettings]) -> Candidate:
    start = time.perf_counter()
    settings, _ = choose_method(prepared, named[1], map)
    # The indices can be compared only at one count of clusters.
    count = None if folds else settings.defaults.clusters or _CLUSTERS_WITHOUT_FOLDS
    learner = make_learner(prepared.sample, settings, prepared.study.seed, count)
    return Candidate(named[0], learner, time.perf_counter() - start)


def _samples(runs: list[MethodRun], inputs: Inputs, folds: Folds | None) -> SampleTable:
    """The usual columns are the first run's."""
    columns = {"score": runs[0].fit.scores} | held_out_columns(runs[0].held_out, folds) if runs else {}
    each = {f"held_out_score_{one.candidate.name}": one.held_out.scores[0] for one in runs if one.held_out}
    return sample_table(inputs, columns | each)


def _exhibits(runs: list[MethodRun], prepared: Prepared, previews: tuple[Preview, ...], runner: Runner) -> Exhibits:
    """The first run's map, and all of them side by side."""
    if not runs:
        return Exhibits(prepared.sample, previews=previews)
    band = level_band(max((one.levels for one in runs), key=lambda levels: levels.count))

    def levels_of(run: MethodRun, factors: Preview) -> Array:
        """A method with fewer levels is spread over the same colours."""
        found = previewed_levels(run.fit.scorer, run.levels, prepared.classes, factors)
        return np.round(1 + (found - 1) * (len(band.values) - 1) / max(run.levels.count - 1, 1))

    exhibits = Exhibits(prepared.sample, {"level": band}, {"level": runs[0].fitted.levels[0]}, previews)
    if not previews:
        return exhibits
    coarse = previews[1].thinned(_SMALL_MAP_CELLS)
    small = runner.threads.map(partial(levels_of, factors=coarse), runs)
    alternatives = {one.candidate.name: (coarse.lattice, levels) for one, levels in zip(runs, small)}
    return replace(exhibits, alternatives=alternatives, best=levels_of(runs[0], previews[1]))


def _row(run: MethodRun, prepared: Prepared) -> dict[str, Any]:
    sample, learner, correlation = prepared.sample, run.candidate.learner, None
    clusters = learner.labels if isinstance(learner, SingleClustering) else None
    if prepared.reference and learner.is_ranked:
        levels = run.fitted.levels[0]
        correlation = agreement(*prepared.reference, levels, ("",) * levels.max(), sample.area)["rank_correlation"]
    indices = (
        dict.fromkeys(INDICES) if clusters is None else common_indices(sample, prepared.study.model.scaling, clusters)
    )
    count = None if clusters is None else int(clusters.max()) + 1
    return {
        "method": run.candidate.name,
        "auc": None,
        "clusters": count,
        **indices,
        "reference_correlation": correlation,
        "seconds": run.seconds,
    }


def _scored(
    runs: list[MethodRun], rows: TableRows, prepared: Prepared, folds: Folds
) -> tuple[TableRows, dict[str, Validation]]:
    """The rows with their figures, best first, and each method's validation."""
    sample, settings, seed = prepared.sample, prepared.study.validation, prepared.study.seed
    validations = {}
    for run in runs:
        assert run.held_out is not None
        validations[run.candidate.name] = found = validation_figures(
            sample, run.held_out, run.fitted, folds, settings, seed
        )
        if sample.test is not None:
            found["test"] = figures_of_test(sample, run.fitted, settings, seed)
    aucs = {name: quoted_auc(one["held_out"], "auc") for name, one in validations.items()}
    ranked = sorted(zip(runs, rows), key=lambda pair: -aucs[pair[0].candidate.name][0])
    intervals = comparison.differences_from_best([one for one, _ in ranked], sample, folds, seed, True)
    scored: TableRows = []
    for (run, row), (low, high) in zip(ranked, intervals):
        validation, auc = validations[row["method"]], aucs[row["method"]]
        assert run.held_out is not None
        held_out, fit = dict(validation["held_out"]), dict(validation["fit"])
        unseen, seen = (comparison.confusion_of(one, run.candidate.learner) for one in (run.held_out, run.fitted))
        figures: dict[str, Any] = {
            "method": row["method"],
            **dict(zip(("auc", "auc_low", "auc_high"), auc)),
            "auc_sloping": held_out["auc_sloping"],
            "difference": auc[0] - max(aucs.values())[0],
            "difference_low": low,
            "difference_high": high,
            "against_best": "best" if not scored else "tie" if high >= 0 else "worse",
            **{name: getattr(unseen, name) for name in (*_MEASURES, "tp", "fn", "tn", "fp")},
            **{name: held_out[name] for name in ("auc_by_area", "auc_stable") if name in held_out},
            **{f"{name}_by_levels": held_out[name] for name in _MEASURES},
            "auc_fit": fit["auc"],
            **{f"{name}_fit": getattr(seen, name) for name in _MEASURES},
            **({"auc_test": validation["test"]["auc"]} if "test" in validation else {}),
        }
        scored.append(figures | {name: value for name, value in row.items() if name not in figures})
    return scored, validations


def _verdict(rows: TableRows, best: Validation, is_traced: bool) -> str:
    if is_traced:
        return "No method is validated: these figures are on cells that were traced up from toes, not on seen sources."
    if rows[0]["auc"] is None:
        return (
            "No method is validated, for want of landslides to test on. The indices say how compact and distinct "
            "each method's clusters are, not whether its map is right."
        )
    if not best["has_skill"]:
        return f"No method has shown skill. For the best, '{rows[0]['method']}', {why_no_skill(best)}"
    tied = [row["method"] for row in rows if row["against_best"] == "tie"]
    words = f"On unseen landslides, '{rows[0]['method']}' does best, with an AUC of {rows[0]['auc']:.2f}."
    if tied:
        return f"{words} The test cannot tell it from {listing(tied)}."
    return f"{words} It is clearly ahead of every other." if len(rows) > 1 else words
