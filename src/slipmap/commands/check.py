"""`slipmap check`."""

from functools import partial
from pathlib import Path

from slipmap.commands.running import own_diagnostics
from slipmap.core.codes import Code
from slipmap.core.diagnostics import collecting, ranked
from slipmap.core.errors import Problems
from slipmap.core.tasks import Progress
from slipmap.io.table.writer import plain
from slipmap.pipeline.choice import check_methods
from slipmap.pipeline.input_facts import describe_input
from slipmap.pipeline.prepare import prepare
from slipmap.pipeline.read.inputs import read_inputs
from slipmap.pipeline.runner import running
from slipmap.products.catalogue import check_products
from slipmap.results.check import Check
from slipmap.study.files import as_study
from slipmap.study.schema import Study


def check(study: Study | str | Path, progress: Progress | None = None) -> Check:
    """Read a study's layers as a map would, and gather every problem. Nothing is mapped or written.

    Parameters
    ----------
    study : Study, str or Path
        A study, or the path of a study file.
    progress : callable, optional
        It is called with a step's name, the parts of it that are done, and its parts in all.

    Returns
    -------
    Check
        What each layer was read as, and the errors, warnings and notes. Faults in the layers are not raised.

    Raises
    ------
    InputError
        If a study file cannot be read or is not valid.

    Examples
    --------
    >>> found = slipmap.check(slipmap.Study(dem="dem.tif", inventory="landslides.geojson"))
    >>> found.problems, found.found["landslides"]["used"]
    ([], 250)
    """
    study, problems, facts, early = as_study(study), Problems(), None, []
    with (
        collecting() as found,
        problems.noting(),
        running(study.run, None, progress) as runner,
        read_inputs(study, runner, partial(check_products, study), problems) as inputs,
    ):
        facts, early = plain(describe_input(inputs)), list(found)
        check_methods(prepare(inputs), [inputs.study.model])
    if problems.found:  # A setting may be idle only because its layer could not be read.
        found = [one for one in found if one.code != Code.UNUSED_SETTING.text or one in early]
    return Check(ranked([*problems.found, *own_diagnostics(study), *found]), facts)
