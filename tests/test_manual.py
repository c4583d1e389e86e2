"""The examples in the docstrings and the manual run, and the reference says what the code does."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import landscapes
import slipmap
import write_api
from slipmap.commands.demo import land

pytestmark = pytest.mark.usefixtures("without_resamples", "without_charts", "without_learning_curves")

ROOT = Path(__file__).parents[1]
PUBLIC = write_api.public_names()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    land.write_inputs(folder)
    for path in folder.glob("simulated_*"):
        path.rename(folder / path.name.removeprefix("simulated_"))
    study = 'dem = "dem.tif"\ninventory = "landslides.geojson"\nfactors.geology = "geology.geojson#rock"'
    (folder / "study.toml").write_text(study)
    slipmap.map_susceptibility(folder / "study.toml", folder / "result")
    return folder


@pytest.mark.usefixtures("without_figures")
@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_describes_its_parameters_and_has_an_example_that_runs(name, demo, monkeypatch):
    monkeypatch.chdir(demo)
    value = PUBLIC[name]
    text = inspect.getdoc(value)
    if inspect.isfunction(value) or "estimators" in name or value is slipmap.Study:
        described = {one.name.lstrip("*") for one in NumpyDocString(text)["Parameters"] if one.type or one.desc}
        assert described == set(inspect.signature(value).parameters) - {"self", "format", "is_prediction"}
    failed, tried = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {"slipmap": slipmap}, name, "", 0)
    )
    assert tried and not failed


def test_the_reference_is_up_to_date_and_dir_lists_it():
    assert write_api.PAGE.read_text(encoding="utf-8") == write_api.page(), "Run: python docs/write_api.py"
    assert {name.split(".")[1] for name in PUBLIC} == set(dir(slipmap)) - {"__version__"}


def python_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))


@pytest.mark.usefixtures("without_figures")
def test_the_python_guide_runs(demo, monkeypatch):
    monkeypatch.chdir(demo)
    names = {}
    exec(python_in("docs/python.md"), names)
    assert names["score"].shape == names["dem"].shape[1:] and len(names["comparison"]) == 3


def test_the_readmes_example_passes_mypy_and_mistakes_do_not(tmp_path):
    mistakes = ['result.summary["verdikt"]', 'slipmap.Study(dme="a.tif")', "slipmap.make_map", "result.verdict + 1"]
    lines = [*python_in("README.md").splitlines(), *mistakes]
    (tmp_path / "example.py").write_text("\n".join(lines))
    run = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert {lines[int(at) - 1] for at in re.findall(r"example.py:(\d+): error", run.stdout)} == set(mistakes), (
        run.stdout
    )


def test_the_tutorial_runs_and_says_what_happens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, printed = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        else:
            run = landscapes.slipmap(*arguments)
            assert run.exit_code == 0, run.output
            printed += run.output
    assert "Start level 2, low" in printed and "Reach level 4, high" in printed and "to the west" in printed
    exec(python_in("docs/tutorial.md"), names := {})
    stretches = names["road"].table
    high = stretches[stretches["reach_level"] > 3]
    assert 0.2 < high["length_m"].sum() / stretches["length_m"].sum() < 0.3
    assert high.query("19e3 < from_m < 25e3")["length_m"].sum() > high["length_m"].sum() / 2
    assert (names["house"]["level_name"], names["house"]["reach_level_name"]) == ("low", "high")


def test_every_link_in_the_manual_leads_somewhere():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (
                    page.name,
                    anchor,
                )
