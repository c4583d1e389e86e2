"""Finds the slipmap program, or sets it up. QGIS's own Python and GDAL must never meet its libraries."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsApplication, QgsProcessingException

HERE = Path(__file__).parent
DESCRIPTION = json.loads((HERE / "description.json").read_text(encoding="utf-8"))
PROGRAM_SETTING = "SLIPMAP_PROGRAM"
_OF_QGIS = ("PYTHONHOME", "PYTHONPATH", "PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH", "LD_LIBRARY_PATH")


def process_options() -> dict[str, Any]:
    variables = {name: value for name, value in os.environ.items() if name not in _OF_QGIS}
    return {
        "env": variables | {"PYTHONIOENCODING": "utf-8"},
        "stdin": subprocess.DEVNULL,
        "encoding": "utf-8",
        "errors": "replace",
        "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0),
    }


def own_folder() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "slipmap"


def own_program(name: str) -> Path:
    return own_folder() / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


def answer(*command: object) -> str:
    """What a quick command prints, or nothing if it fails."""
    with suppress(OSError, subprocess.SubprocessError):
        arguments = [str(one) for one in command]
        return subprocess.run(
            arguments, capture_output=True, check=True, timeout=60, **process_options()
        ).stdout.strip()
    return ""


def find_program() -> str:
    """It must be of the plugin's own version, since the parameters were made from that."""
    wanted = f"slipmap {DESCRIPTION['version']}"
    if chosen := os.environ.get(PROGRAM_SETTING) or ProcessingConfig.getSetting(PROGRAM_SETTING):
        if (found := answer(chosen, "--version")) == wanted:
            return str(chosen)
        raise QgsProcessingException(
            f"This plugin needs {wanted}, and {chosen} is {found or 'not slipmap'}. Change or clear that path under "
            "Settings > Options > Processing > Providers > slipmap."
        )
    for program in (own_program("slipmap"), shutil.which("slipmap")):
        if program and answer(program, "--version") == wanted:
            return str(program)
    raise QgsProcessingException(f"{wanted} is not installed yet. Run 'Set up slipmap' in the toolbox first.")


def find_python() -> list[str]:
    least = tuple(DESCRIPTION["least_python"])
    for command in _pythons(f"{least[0]}.{least[1]}"):
        if answer(*command, "-c", f"import sys, ensurepip; print(sys.version_info >= {least})") == "True":
            return command
    raise QgsProcessingException(
        f"slipmap needs Python {least[0]}.{least[1]} or later, and none was found. Install it from python.org, or on "
        "Linux from your distribution with its venv package, and run this again."
    )


def _pythons(version: str) -> Iterator[list[str]]:
    """On Windows and macOS, sys.executable is QGIS itself, and QGIS may not have the shell's path."""
    yield from ([str(Path(sys.prefix) / name)] for name in ("python.exe", "bin/python3"))
    yield from (["py", "-3"], ["python"])
    for folder in ("", "/opt/homebrew/bin/", "/usr/local/bin/", f"{Path.home()}/.local/bin/"):
        yield from ([f"{folder}python3"], [f"{folder}python{version}"])


def set_up_commands() -> list[list[str]]:
    (wheel,) = HERE.glob("slipmap-*.whl")
    install = "-m", "pip", "install", "--only-binary", ":all:", "--progress-bar", "off", str(wheel)
    return [[*find_python(), "-m", "venv", "--clear", str(own_folder())], [str(own_program("python")), *install]]
