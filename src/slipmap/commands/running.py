"""The steps round every command that writes a result folder."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path

from slipmap.core.codes import Code
from slipmap.core.diagnostics import Diagnostic, collecting, ranked, report
from slipmap.core.errors import listing
from slipmap.core.tasks import Progress
from slipmap.io.table.writer import plain
from slipmap.models.saving import can_be_saved
from slipmap.pipeline.findings import Findings
from slipmap.pipeline.read.inputs import Inputs, read_inputs
from slipmap.pipeline.read.slopes import ModelSlope
from slipmap.pipeline.workspace import Workspace, open_workspace
from slipmap.products.catalogue import check_products, make_products
from slipmap.results.folder import map_files, write_result
from slipmap.results.result import Result
from slipmap.results.summary import set_diagnostics
from slipmap.study.schema import Study
lazy from slipmap.report.page import Drawn, draw_start_map_figures, write_report


def run_command(
    study: Study,
    work: Callable[[Inputs, Workspace], Findings],
    out: str | Path | None,
    overwrite: bool,
    executor: Executor | str | None,
    progress: Progress | None,
    known: Iterable[Diagnostic] = (),
    irrelevant: Collection[Code] = (),
    model_slopes: Mapping[str, ModelSlope] | None = None,
) -> Result:
    """Read the inputs, do the command's own `work`, then make the products and the report, and publish.

    `known` are diagnostics from before the run, and `irrelevant` the codes that do not apply to this command.
    """
    with (
        collecting() as found,
        open_workspace(study, out, overwrite, executor, progress) as workspace,
        read_inputs(study, workspace.runner, partial(check_products, study), model_slopes=model_slopes) as inputs,
    ):
        early: Drawn = {}
        if study.output.report:
            workspace = replace(workspace, meanwhile=partial(_draw_early, early, inputs, workspace))
        findings = work(inputs, workspace)
        make_products(findings, inputs, workspace)
        _report_on_saving(findings)
        dropped = [code.text for code in irrelevant]
        diagnostics = ranked(one for one in (*own_diagnostics(study), *known, *found) if one.code not in dropped)
        result = _result(findings, diagnostics, workspace)
        write_result(result, findings.samples, workspace.staging, study.file.path)
        if study.output.report:
            workspace.runner.announce("Drawing the report")
            write_report(result, findings.exhibits, inputs, workspace, early)
    return result.pinned()


def _draw_early(drawn: Drawn, inputs: Inputs, workspace: Workspace, findings: Findings) -> None:
    drawn |= draw_start_map_figures(_result(findings, (), workspace), findings.exhibits, inputs, workspace)


def own_diagnostics(study: Study) -> list[Diagnostic]:
    """What the study itself, and its file, have to say."""
    return [*([Diagnostic.of(Code.CAVEAT, study.caveat, "caveat")] if study.caveat else []), *study.file.notes]


def _report_on_saving(findings: Findings) -> None:
    if objects := findings.study.objects:
        report(
            Code.IN_MEMORY,
            f"{listing(one.key for one in objects)}: given in memory, so the saved study.toml cannot rerun without "
            f"{'it' if len(objects) == 1 else 'them'}.",
        )
    if findings.model and not can_be_saved(findings.model):
        report(
            Code.MODEL_NOT_SAVED,
            "Only the ensemble and the clusterings are saved as models, since a model holds no pickle. So there is no "
            "model.npz, and `predict` can apply this one only from its Result, in the same Python process.",
        )


def _result(findings: Findings, diagnostics: Sequence[Diagnostic], workspace: Workspace) -> Result:
    summary, tables = findings.summary, {name: rows for name, rows in findings.tables.items() if rows}
    set_diagnostics(summary, diagnostics)
    summary["maps"] = [name for name in map_files(workspace.staging) if name[:-4] not in summary["listings"]]
    summary["tables"] = list(tables)
    return Result(findings.study, findings.model, plain(summary), plain(tables), workspace.folder)
