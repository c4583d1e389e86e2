"""Lists the kernels of a default map for cli/compiling_ahead.py: python benchmarks/write_usual_kernels.py."""

import os
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    os.environ["NUMBA_CACHE_DIR"] = folder

    from numba.core import event

    import slipmap
    from reference_job import write_job
    from slipmap.cli.compiling_ahead import USUAL_KERNELS

    def compiled_by(study):
        """The kernels that Python calls, latest first. Those that they call are compiled with them."""
        with event.install_recorder("numba:compile") as recorder:
            slipmap.map_susceptibility(study)
        depth, lines = 0, []
        for _, one in recorder.buffer:
            function, arguments = one.data["dispatcher"].py_func, one.data["args"]
            if one.is_start and not depth:
                lines.append(f"{function.__module__} {function.__name__} {arguments!r}\n")
            depth += 1 if one.is_start else -1
        return lines[::-1]

    write_job(job := Path(folder) / "job", 1000)
    factors = {name: {"path": job / f"{name}.tif", "kind": "categorical"} for name in ("geology", "landcover")}
    whole = slipmap.Study(dem=job / "dem.tif", factors=factors, inventory=job / "landslides.csv", run={"workers": 1})
    start_map = whole.with_changes(output={"report": False, "reach": False})
    USUAL_KERNELS.write_text("".join(compiled_by(start_map) + compiled_by(whole)))
