"""Writes api.md from the docstrings and the table of codes: python docs/write_api.py"""

import inspect
import re
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

import slipmap
from slipmap.core.codes import Code

PAGE = Path(__file__).with_name("api.md")
HEAD = """\
# API reference

[Python](python.md) is the guide to these names. `docs/write_api.py` makes this page from their docstrings, and the
tests run every example. The examples use the land demo's layers and its map in `result`, with the "simulated_" of each
name dropped.
"""


def public_names():
    """Everything that users call, by its full name."""
    found = {}
    for module in (slipmap, slipmap.estimators):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                found[f"{module.__name__}.{name}"] = value
    methods = {"slipmap.Study": ["with_changes"], "slipmap.Result": ["raster", "table"]}
    order = ["slipmap.Study", "slipmap.map_susceptibility", "slipmap.Result"]
    named = {}
    for name in sorted(found, key=lambda name: (order.index(name) if name in order else 3, "estimators" in name)):
        named[name] = found[name]
        named |= {f"{name}.{method}": getattr(found[name], method) for method in methods.get(name, ())}
    return named


def section(name, value):
    doc = NumpyDocString(inspect.getdoc(value))
    lines = [f"## `{name}`", "", *doc["Summary"], "", *doc["Extended Summary"], ""]
    for title in ("Parameters", "Attributes", "Returns", "Raises"):
        if doc[title]:
            lines += [f"| {title} | Type | Meaning |", "|---|---|---|"]
            lines += [f"| {one.name and f'`{one.name}`'} | {one.type} | {' '.join(one.desc)} |" for one in doc[title]]
            lines.append("")
    for block in "\n".join(doc["Examples"]).split("\n\n"):
        lines += ["```pycon", block, "```", ""] if block.startswith(">>>") else [block, ""]
    return re.sub(r"(?<!`)``(?!`)", "`", "\n".join(lines))


def page():
    codes = [f"| `{code.text}` | {code.severity} | {code.meaning} |" for code in Code]
    parts = [HEAD, *(section(*named) for named in public_names().items()), "## Codes\n"]
    parts += ["| Code | Severity | Meaning |", "|---|---|---|", *codes, ""]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
