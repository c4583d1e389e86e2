"""Fits a model, scores the whole area with it, and finds how far it can be trusted."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report, report_unused
from slipmap.core.errors import InputError
from slipmap.evaluate.evaluation import Evaluation, evaluate_model
from slipmap.evaluate.reclustering import Reclustering
from slipmap.evaluate.reference import Agreement, agreement
from slipmap.evaluate.signatures import model_indices
from slipmap.evaluate.verdict import describe_surface_type, verdict
from slipmap.evaluate.warnings import (
    report_if_untested,
    report_on_factors,
    report_on_levels,
    report_on_prior,
    report_on_scars,
    report_on_validation,
)
from slipmap.factors.flow import routed_factors
from slipmap.models.clustering.algorithms import ALGORITHMS
from slipmap.models.clustering.learner import SingleClustering
from slipmap.models.learner import Learner
from slipmap.models.methods import contenders, make_learner
from slipmap.models.model import Model
from slipmap.pipeline.choice import check_methods, choose_method
from slipmap.pipeline.class_table import ClassCounter
from slipmap.pipeline.findings import Exhibits, Findings
from slipmap.pipeline.input_facts import describe_input
from slipmap.pipeline.listings import write_listings
from slipmap.pipeline.prepare import Prepared, prepare
from slipmap.pipeline.reach.mapping import plan_reach, with_reach
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.resolve.unused import report_unused_without_levels
from slipmap.pipeline.rivals import Rivals, agreement_shares
from slipmap.pipeline.runner import Runner
from slipmap.pipeline.sample_table import held_out_columns, sample_table
from slipmap.pipeline.saved_study import saved_study, with_counts
from slipmap.pipeline.site_table import with_sites
from slipmap.pipeline.tables import caution_shares, level_rule, map_tables, report_on_cautions
from slipmap.pipeline.tiles.outputs import DISAGREEMENT
from slipmap.pipeline.tiles.scoring import score_area, with_legends
from slipmap.pipeline.workspace import Workspace
from slipmap.results.samples import SampleTable
from slipmap.results.summary import Summary, new_summary
from slipmap.study.schema import Study
from slipmap.study.sections import ModelSettings


def map_area(inputs: Inputs, workspace: Workspace) -> Findings:
    prepared, runner = prepare(inputs), workspace.runner
    study, sample = prepared.study, prepared.sample
    check_methods(prepared, [study.model])
    if study.validation.splits != "spatial":
        report_unused("validation.splits", "it is for the learning curves of `compare`")
    plan = plan_reach(inputs, runner)
    settings, models = choose_method(prepared, study.model, runner.mapper("Choosing a method"))
    runner.announce("Clustering")
    learner = make_learner(sample, settings, study.seed)
    cell_size = inputs.grid.cell_size if inputs.grid else None
    model = replace(learner.model(runner.mapper("Fitting")), classes=prepared.classes, cell_size=cell_size)
    model = replace(model, routing=2) if routed_factors(study) else model
    _check_levels(model, study)
    sweep = _sweep(learner, study.model, runner)
    rivals = Rivals.of(prepared, learner, model, models)
    # Validation is mostly Python and mapping mostly compiled, so side by side they keep every core busy.
    with ThreadPoolExecutor(1) as aside:
        evaluating = aside.submit(_evaluate, inputs, learner, model, runner)
        areas, previews = score_area(model, inputs, workspace, counter := ClassCounter.of(prepared), rivals)
        runner.announce("Validating")
        fitted, evaluation, samples = evaluating.result()

    tables = map_tables(model, sample, fitted, areas, evaluation.held_out, learner)
    tables["classes"] = counter.rows(areas["classes"], sample) if counter else []
    tables |= {"responses": evaluation.responses, "sweep": sweep, "models": rivals.rows if rivals else models}
    summary = _summarise(inputs, learner, model, evaluation, tables)
    summary["caution"] = caution_shares(areas)
    summary["collinearity"] = [
        {"factor": name, "vif": vif, "tolerance": 1 / vif} for name, vif in prepared.inflation.items()
    ]
    if inputs.grid and "surveyed score" in areas and learner.gives_densities and not sample.learns_by_area:
        summary["landslides_per_km2"] = sample.landslide_count / areas["surveyed score"][0]
    summary["reference"] = _reference(prepared, model, fitted)
    summary["indices"] = model_indices(model, sample, fitted)
    summary["listings"] = write_listings(sample, model, fitted, evaluation.held_out, inputs, workspace)
    report_on_cautions(areas)
    bands = with_legends(model, summary["levels"], areas, inputs, workspace)
    if rivals:
        bands["disagreement"], summary["models_agree"] = DISAGREEMENT, agreement_shares(areas["disagreement"][0])
    exhibits = Exhibits(sample, bands, fitted, previews, rivals.previews(previews[1]) if rivals and previews else {})
    saved = saved_study(inputs, prepared.factors, model=with_counts(study.model, learner, model))
    findings = with_reach(
        Findings(saved, summary, tables, samples, exhibits, model, learner), plan, inputs, workspace, evaluation
    )
    return with_sites(findings, inputs, workspace)


def _evaluate(inputs: Inputs, learner: Learner, model: Model, runner: Runner) -> tuple[Values, Evaluation, SampleTable]:
    """The model's outputs for the sample, how good they are, and both as a table."""
    fitted = model.predict(learner.sample.measured.values)
    evaluation = evaluate_model(learner, model, fitted, inputs.study.validation, runner.threads.map)
    scores = {"score": fitted["score"]} if model.levels else {}
    return fitted, evaluation, sample_table(inputs, scores | held_out_columns(evaluation.held_out, evaluation.folds))


def _summarise(
    inputs: Inputs, learner: Learner, model: Model, evaluation: Evaluation, tables: dict[str, TableRows]
) -> Summary:
    """The verdict and the figures behind it. It also reports the warnings that they lead to."""
    sample, validation = learner.sample, evaluation.validation
    words = verdict(validation, sample, learner.assumed, model.levels)
    words += describe_surface_type(inputs.study.is_seabed) if model.levels else ""
    summary = new_summary("map", words, describe_input(inputs))
    summary["method"], summary["preset"] = str(learner.settings.method), learner.settings.preset
    summary["seed"], summary["clusters"] = learner.seed, model.cluster_count
    summary["validation"], summary["importance"] = validation, evaluation.importance
    summary["levels"], summary["responses"] = tables.get("levels", []), tables["responses"]
    summary["level_rule"], summary["classes"] = level_rule(model, False), tables["classes"]
    summary["sweep"], summary["models"] = tables["sweep"], tables["models"]
    report_if_untested(validation, sample)
    report_on_validation(validation, sample)
    report_on_factors(validation, evaluation.importance, sample)
    report_on_scars(sample, validation["held_out"]["auc"], evaluation.without_scars)
    report_on_prior(sample, learner.assumed, model.levels)
    report_on_levels(summary["levels"], model.cluster_count is not None)
    return summary


def _sweep(learner: Learner, asked: ModelSettings, runner: Runner) -> TableRows:
    if not (asked.sweep and isinstance(learner, SingleClustering) and ALGORITHMS[learner.algorithm].options):
        return []
    reclustering = Reclustering(learner.sample, learner.settings, learner.seed)
    return reclustering.sweep(contenders(asked) or (learner.algorithm,), learner.clusters, runner.mapper("Sweeping"))


def _reference(prepared: Prepared, model: Model, fitted: dict[str, Array]) -> Agreement | None:
    if prepared.reference is None or model.levels is None:
        return None
    (column, values), study = prepared.reference, prepared.study
    found = agreement(column, values, fitted["level"], model.levels.names, prepared.sample.area)
    used = [layer for name, factor in study.factors.items() if name != column.name for layer in factor.layers]
    used += [layer for layer in (study.surface, *(study.inventory.sources if study.inventory else ())) if layer]
    sources = {(layer.source, layer.field) for layer in study.factors[column.name].layers}
    is_input = column.name in prepared.sample.values or any((layer.source, layer.field) in sources for layer in used)
    if is_input:
        report(
            Code.FLATTERED_FIGURE,
            f"The reference, '{column.name}', also shapes the map, so their agreement is no independent test.",
            "reference",
        )
    elif contenders(study.model):
        report(
            Code.FLATTERED_FIGURE,
            f"The reference, '{column.name}', helped to choose the method, which flatters their agreement.",
            "reference",
        )
    found["is_independent"] = not is_input and not contenders(study.model)
    return found


def _check_levels(model: Model, study: Study) -> None:
    settings = study.model
    if model.levels is None:
        report_unused_without_levels(study)
    if model.levels and settings.given_levels and model.levels.count < settings.given_levels:
        raise InputError(
            f"{settings.given_levels} levels were asked for, but the map has only {model.levels.count} distinct "
            "scores. Ask for fewer levels or more clusters.",
            Code.TOO_LITTLE_VARIETY,
            "model.levels",
        )
