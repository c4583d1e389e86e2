"""An assessment, for a terminal."""

from typing import Any

from slipmap.cli.terminal import console, show_diagnostics, show_table
lazy from slipmap.results.assessment import Assessment


def show_assessment(found: Assessment, is_of_typed_places: bool) -> None:
    out = console()
    if is_of_typed_places and "from_m" not in found.tables["assessment"]:
        reasons = {row["feature"]: row for row in _rows(found.tables["why"])}
        for row in _rows(found.tables["assessment"]):
            _show_place(row, reasons.get(row["feature"]))
    else:
        out.print("\n".join(found.findings) + "\n", style="bold", soft_wrap=True)
    out.print(found.verdict, soft_wrap=True)
    show_diagnostics(found.diagnostics)
    if found.folder:
        out.print(f"\nWrote {found.folder}. Start with assessment.html.", soft_wrap=True)


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row)) for row in zip(*(one.tolist() for one in columns.values()))]


def _show_place(row: dict[str, Any], reasons: dict[str, Any] | None) -> None:
    out = console()
    out.print(f"{row['place']}, at {row['read_as']}", style="bold", soft_wrap=True)
    if row["level"] is None:
        out.print(f"Its level is not known: {row['status']}.\n")
        return
    out.print(f"Start level {row['level']}, {row['level_name']}; score {row['score']:.3g}.", soft_wrap=True)
    if row["reach_level"]:
        out.print(f"Reach level {row['reach_level']}, {row['reach_level_name']}; reach score {row['reach_score']:.3g}.")
    elif row["reach_level_name"].startswith("not known;"):
        out.print(f"Reach level {row['reach_level_name']}.")
    if row.get("reach_why", "").startswith("from"):
        out.print(
            f"Landslides come {row['reach_why']}, around x {row['source_x']}, y {row['source_y']}.", soft_wrap=True
        )
    if row.get("safety", -1) >= 0:
        out.print(f"Factor of safety {row['safety']:.2f}.")
    if row["caution"]:
        out.print(f"Caution: {row['caution']}.", style="yellow", soft_wrap=True)
    out.print(f"Why: {row['why']}.\n", soft_wrap=True)
    if reasons:
        names = [key.removesuffix("_multiple") for key in reasons if key.endswith("_multiple")]
        multiples = {name: reasons[f"{name}_multiple"] for name in names}
        names.sort(key=lambda name: -multiples[name])
        rows = [[name, _value(reasons, name), f"× {multiples[name]:#.4g}"] for name in names]
        rows = [
            ["(baseline)", "", f"  {reasons['baseline']:#.4g}"],
            *rows,
            ["(score)", "", f"= {reasons['score']:#.4g}"],
        ]
        show_table(["Factor", "Value", "Multiple"], rows)


def _value(reasons: dict[str, Any], name: str) -> str:
    ends = [reasons[name]] if name in reasons else [reasons[f"{name}_low"], reasons[f"{name}_high"]]
    return " to ".join(
        "none" if one != one or one == "" else one if isinstance(one, str) else f"{one:g}" for one in ends
    )
