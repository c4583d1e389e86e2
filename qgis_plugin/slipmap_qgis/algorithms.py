"""One algorithm for each of slipmap's commands, and one that sets it up."""

import html
from pathlib import Path
from typing import Any

from qgis import core

from . import environment
from .command_line import arguments_for, hints_for
from .inputs import Inputs
from .outputs import load_layers
from .parameters import Values, definition
from .running import run

_ANSWERED_IN_WORDS = ("check", "validate")
_MAPPING = ("map", "predict", "demo")
_RASTERS = {"SUSCEPTIBILITY": "Start levels", "REACH": "Reach levels", "SCORE": "Score"}


class Command(core.QgsProcessingAlgorithm):
    def __init__(self, command: str) -> None:
        super().__init__()
        self._command, self._described = command, environment.DESCRIPTION["commands"][command]

    def createInstance(self) -> "Command":
        return Command(self._command)

    def name(self) -> str:
        return self._command

    def displayName(self) -> str:
        return self._described["title"]

    def shortHelpString(self) -> str:
        return html.escape(self._described["help"], quote=False)

    def initAlgorithm(self, config: Any = None) -> None:
        for entry in self._described["parameters"]:
            self.addParameter(definition(entry))
        if self._command in _ANSWERED_IN_WORDS:
            self.addOutput(core.QgsProcessingOutputString("TEXT", "What slipmap found"))
        if self._command != "check":
            words = "A folder of its own for the assessment" if self._command == "assess" else "Folder for the result"
            self.addParameter(core.QgsProcessingParameterFolderDestination("OUT", words))
        if self._command in _MAPPING:
            self.addOutput(core.QgsProcessingOutputHtml("REPORT", "Report"))
        if self._command == "assess":
            self.addOutput(core.QgsProcessingOutputHtml("REPORT", "Page to hand over"))
            self.addOutput(core.QgsProcessingOutputFile("ASSESSMENT", "Assessment"))
        for name, words in _RASTERS.items() if self._command in _MAPPING else ():
            self.addOutput(core.QgsProcessingOutputRasterLayer(name, words))

    def prepareAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> bool:
        """This runs on QGIS's own thread, the only one that may read the project's layers."""
        self._program = environment.find_program()
        out = self.parameterAsFileOutput(parameters, "OUT", context) if self._command != "check" else ""
        self._out = Path(out or core.QgsProcessingUtils.generateTempFilename("check")).absolute()
        self._inputs = Inputs(self._out, context, feedback)
        # slipmap mends invalid polygons, and QGIS would refuse or drop them.
        usual = context.invalidGeometryCheck()
        context.setInvalidGeometryCheck(core.QgsFeatureRequest.GeometryNoCheck)
        try:
            values, entries = Values(self, parameters, context, self._inputs), self._described["parameters"]
            self._arguments = arguments_for(entries, {entry["name"]: values.of(entry) for entry in entries})
        except BaseException:
            self._inputs.discard()
            raise
        finally:
            context.setInvalidGeometryCheck(usual)
        return True

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        out = [f"--out={self._out}"] * (self._command != "check")
        try:
            command = [self._program, self._command, *self._arguments, *out, "--progress=json"]
            text = run(command, feedback, hints_for(self._described["parameters"]))
        except BaseException:
            self._inputs.discard()
            raise
        found = {"TEXT": text} if self._command in _ANSWERED_IN_WORDS else {}
        return found | ({"OUT": str(self._out), **load_layers(self._out, self._command, context)} if out else {})


class SetUp(core.QgsProcessingAlgorithm):
    def createInstance(self) -> "SetUp":
        return SetUp()

    def name(self) -> str:
        return "setup"

    def displayName(self) -> str:
        return "Set up slipmap"

    def shortHelpString(self) -> str:
        return html.escape(
            f"Installs slipmap, which this plugin carries, into {environment.own_folder()}. Its libraries "
            "are downloaded from the Python Package Index, and take about 1 GB. QGIS's own Python is not changed. To "
            "remove it all, delete that folder."
        )

    def initAlgorithm(self, config: Any = None) -> None:
        words = "I agree to download slipmap's libraries, and to install them in my QGIS profile"
        self.addParameter(core.QgsProcessingParameterBoolean("AGREE", words, False))
        self.addOutput(core.QgsProcessingOutputString("PROGRAM", "The slipmap program"))

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        if not self.parameterAsBoolean(parameters, "AGREE", context):
            raise core.QgsProcessingException("Nothing was installed. Tick the box if you agree.")
        for command in environment.set_up_commands():
            run(command, feedback)
        feedback.pushInfo("slipmap is ready. Its first map takes some seconds longer, to compile.")
        return {"PROGRAM": str(environment.own_program("slipmap"))}
