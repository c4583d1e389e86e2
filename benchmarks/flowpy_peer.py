"""Runs AvaFrame's com4FlowPy twice, and prints the seconds of the second run: flowpy_peer.py DEM RELEASE FOLDER."""

import sys
import time
from pathlib import Path

from avaframe import runCom4FlowPy
from avaframe.com4FlowPy import com4FlowPy
from avaframe.in3Utils import cfgUtils

if __name__ == "__main__":
    dem, release, folder = sys.argv[1:]
    for turn in ("first", "second"):
        (work := Path(folder) / turn).mkdir()
        settings = cfgUtils.getModuleConfig(com4FlowPy, toPrint=False)
        settings["GENERAL"].update(alpha="25", engine="numba", maxChunks="8")  # It runs out of memory at its default.
        settings["PATHS"].update(useCustomPaths="True", workDir=str(work), demPath=dem, releasePath=release)
        start = time.perf_counter()
        assert runCom4FlowPy.main(cfg=settings)["simulationPerformed"]
    print(time.perf_counter() - start)
