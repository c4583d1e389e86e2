"""Builds the plugin, with slipmap's wheel in it: python qgis_plugin/build.py [ZIP]."""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from describe import description

HERE = Path(__file__).resolve().parent
_METADATA = """[general]
name=slipmap
version={version}
qgisMinimumVersion=3.22
description=Landslide susceptibility on land and on the seabed, with an account of how far to trust it
about=Maps where landslides start and go, and assesses roads, cables and sites. It is in the Processing toolbox.
author=The slipmap authors
category=Analysis
hasProcessingProvider=yes
"""


def build(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    described = description()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        wheel = Path(next(WheelBuilder(str(HERE.parent)).build(directory=folder, versions=["standard"])))
        for path in (*sorted((HERE / "slipmap_qgis").glob("*.py")), HERE.parent / "LICENSE", wheel):
            archive.write(path, f"slipmap_qgis/{path.name}")
        archive.writestr("slipmap_qgis/description.json", json.dumps(described, indent=1))
        archive.writestr("slipmap_qgis/metadata.txt", _METADATA.format(**described))
    return target


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE.parent / "dist/slipmap-qgis.zip"))
