"""The page's tables, as rows that are ready to show."""

from collections.abc import Mapping
from typing import Any

from slipmap.core.columns import SLOPES
from slipmap.core.errors import listing
from slipmap.io.colours import hex_of
from slipmap.models.methods import METHODS
from slipmap.report.data import ReportData
from slipmap.report.templating import number
from slipmap.report.words import planning_lines
from slipmap.results.summary import Extent, with_reach_shares

type Row = dict[str, Any]
_MOST_CLUSTERS = 12
_TESTS = {"held_out": "Held out", "test": "Kept aside", "slope_only": "Slope alone", "fit": "Fitted (flatters)"}
_SETTINGS = ("method", "preset", "clusters", "levels", "scaling", "density", "sample_size")


def page_rows(data: ReportData) -> Row:
    summary, settings = data.result.summary, data.result.study.model.model_dump()
    validation: Mapping[str, Any] = summary["validation"]
    return {
        "levels": [_level(row, data) for row in reversed(with_reach_shares(summary))],
        "reach_levels": [_level(row, data) for row in reversed(summary["reach_levels"])],
        "unit_levels": [_level(row, data) | {"planning": None} for row in reversed(summary["unit_levels"])],
        "stability_columns": [
            (f"level_{row['level']}_km2", row["name"], "number") for row in reversed(summary["levels"])
        ],
        "tests": [
            found | {"name": name, "interval": "{:.2f} to {:.2f}".format(*found["auc_interval"])}
            for key, name in _TESTS.items()
            if (found := validation.get(key)) and found["auc"] is not None
        ],
        **_clusters(data),
        "factors": [_factor(row, summary["input"]) for row in summary["factors"]],
        "unseen_column": ("share_of_landslide_area_held_out", "Area of unseen landslides", "percent")
        if data.exhibits.sample.learns_by_area
        else ("share_of_landslides_held_out", "Unseen landslides", "percent"),
        "slope_heading": "Slope" if data.exhibits.sample.degrees(*SLOPES) is None else "Slope, degrees",
        "glossary": {
            row["method"]: METHODS[row["method"]].description
            for row in summary["comparison"]
            if row["method"] in METHODS
        },
        "landslides": _landslides(summary["landslides"]),
        "settings": settings | {"method": summary["method"]},
        "setting_columns": [(key, key.replace("_", " ").capitalize(), "number") for key in _SETTINGS],
    }


def _level(row: Row, data: ReportData) -> Row:
    return row | {
        "colour": hex_of(data.exhibits.bands["level"].colours[row["level"]]),
        "landslides": round(row["landslides"]) if "landslides" in row else None,
        "planning": advice[row["level"] - 1] if (advice := planning_lines(data.result)) else None,
        **{
            f"{name}s": f"{number(round(row[f'{name}_from'], 3), 2)} to {number(row[f'{name}_to'], 2)}"
            for name in ("slope", "depth")
            if row.get(f"{name}_from") is not None
        },
    }


def _clusters(data: ReportData) -> Row:
    rows = sorted(data.result.tables.get("clusters", []), key=lambda row: -row.get("score", 0))[:_MOST_CLUSTERS]
    if "level" in data.exhibits.bands:
        band = data.exhibits.bands["level"]
        rows = [row | {"level": band.names[row["level"]], "colour": hex_of(band.colours[row["level"]])} for row in rows]
    columns = [
        ("cluster", "Cluster", "number"),
        ("level", "Level", "level"),
        (
            "share_of_area",
            "Share of rows" if data.result.summary["input"]["kind"] == "table" else "Share of map",
            "percent",
        ),
    ]
    if data.exhibits.sample.landslide_count:
        columns += [("landslides", "Landslides", "number"), ("score", "Score", "number")]
    elif rows and "reason" in rows[0]:
        return {"clusters": rows, "cluster_columns": [*columns, ("reason", "Why", "long")]}
    ranked = [row["factor"] for row in data.result.summary["importance"]] or [
        one.name for one in data.exhibits.sample.columns
    ]
    for name in ranked[:6]:
        keys = [key for key in (f"factor_{name}", name, f"{name}_low", f"{name}_high") if rows and key in rows[0]]
        columns += [(key, key, "number") for key in (keys[:1] if f"factor_{name}" in keys else keys)]
    return {"clusters": rows, "cluster_columns": columns}


def _factor(row: Row, given: Extent) -> Row:
    if "classes" in row:
        extent = f"{len(row['classes'])}: {listing(row['classes'], 6)}"
    else:
        extent = f"{number(row['lowest'])} to {number(row['highest'])} {row['units']}"
    return row | {
        "range": extent,
        "lost": round((1 - row["coverage"]) * given.get("cells_mapped", given.get("rows_mapped", 0))),
    }


def _landslides(counts: dict[str, int] | None) -> str:
    if not counts:
        return ""
    lost = [
        f"{count:,} {cause.replace('_', ' ')}"
        for cause, count in counts.items()
        if count and cause not in ("read", "used")
    ]
    return f"{counts['used']:,} of {counts['read']:,} landslides were used" + (
        f" ({', '.join(lost)})." if lost else "."
    )
