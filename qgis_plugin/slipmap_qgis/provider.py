"""Adds the algorithms to the toolbox."""

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider

from .algorithms import Command, SetUp
from .environment import DESCRIPTION, PROGRAM_SETTING


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "slipmap"

    def name(self) -> str:
        return "slipmap"

    def load(self) -> bool:
        words = "The slipmap program, if you installed it yourself"
        ProcessingConfig.addSetting(Setting(self.name(), PROGRAM_SETTING, words, "", valuetype=Setting.FILE))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(PROGRAM_SETTING)

    def loadAlgorithms(self) -> None:
        for name in DESCRIPTION["commands"]:
            self.addAlgorithm(Command(name))
        self.addAlgorithm(SetUp())


class Plugin:
    def initProcessing(self) -> None:
        self.provider = Provider()
        QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self.provider)
