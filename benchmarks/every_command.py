"""The commands on a small and a large real area, in all three interfaces: python every_command.py FOLDER.

$QGIS_PROCESS can name a qgis_process whose profile has the plugin enabled.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import slipmap
from areas import DATA
from timing import in_turns

AREAS = {"ecuador": ("dem.tif", "landslides.gpkg"), "hongkong": ("dem.tif", "landslides.csv")}
METHODS = ["ensemble", "logistic", "slope"]


def commands_on(dem, inventory, folder):
    """By command: its arguments, the plugin's, and the same as a call."""
    study, made = slipmap.Study(dem=dem, inventory=inventory), folder / "made"
    score = slipmap.map_susceptibility(study, made, overwrite=True).files["score"]
    given, boxes = [dem, "--inventory", inventory], [f"DEM={dem}", f"INVENTORY={inventory}"]

    def writing(name, arguments, parameters, *call):
        out = folder / name
        parameters = [*parameters, f"OUT={out}", "OVERWRITE=1"]
        return [*arguments, "--out", out, "--overwrite"], parameters, partial(*call, out=out, overwrite=True)

    saved = f"RESULT={made}"
    return {
        "check": (given, boxes, partial(slipmap.check, study)),
        "map": writing("map", given, boxes, slipmap.map_susceptibility, study),
        "predict": writing("predict", [made, dem], [saved, boxes[0]], slipmap.predict, made, slipmap.Study(dem=dem)),
        "assess": writing(
            "assess", [made, inventory], [saved, f"FEATURES={inventory}"], slipmap.assess, made, inventory
        ),
        "validate": writing(
            "validate", [score, *given[1:]], [f"MAP={score}", boxes[1]], slipmap.validate, score, inventory
        ),
        "compare": writing(
            "compare", [*given, "--method", ",".join(METHODS)], [], partial(slipmap.compare, methods=METHODS), study
        ),
    }


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


print("| Area | Command | Command line | Python | QGIS |\n|---|---|---|---|---|")
for area, names in AREAS.items():
    files = [DATA / area / name for name in names]
    for name, (arguments, parameters, call) in commands_on(*files, Path(sys.argv[1]) / area).items():
        processes = [(sys.executable, "-m", "slipmap", name, *arguments)]
        if (qgis := os.environ.get("QGIS_PROCESS")) and name != "compare":  # The plugin has no such tool.
            processes.append((qgis, "run", f"slipmap:{name}", "--", *parameters))
        line, *plugin = (f"{seconds:.2g} s" for seconds, _ in in_turns(processes, 1))
        print(f"| {area} | `{name}` | {line} | {seconds_of(call):.2g} s | {''.join(plugin)} |", flush=True)
for name in ("land", "seabed"):
    ((seconds, _),) = in_turns(
        [(sys.executable, "-m", "slipmap", "demo", name, "--out", Path(sys.argv[1]) / name, "--overwrite")], 1
    )
    print(f"`demo {name}`: {seconds:.2g} s")
