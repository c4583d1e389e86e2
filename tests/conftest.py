import gc
import os
import shutil

# The tests already keep every core busy, and these libraries' idle threads would spin against them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pytest
from hypothesis import settings

from areas import DATA
from landscapes import Landscape

os.environ["SLIPMAP_DEBUG"] = "1"  # A fault of slipmap's own must fail a test with its traceback.
gc.set_threshold(100_000)  # As the command line does: the libraries' objects would be walked again and again.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def require(is_there, reason):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    require(DATA.is_dir(), f"the public data is not at {DATA}; set SLIPMAP_DATA")
    return DATA


@pytest.fixture(scope="session")
def gdaldem():
    require(shutil.which("gdaldem"), "gdaldem is not installed")
    return "gdaldem"


@pytest.fixture(scope="session")
def land(tmp_path_factory):
    """A simulated area that tests must not change."""
    return Landscape(tmp_path_factory.mktemp("land"))


@pytest.fixture(scope="session")
def browser():
    """Chromium; or Firefox with SLIPMAP_BROWSER=firefox, which Playwright drives by WebDriver BiDi."""
    is_firefox = os.environ.get("SLIPMAP_BROWSER") == "firefox"
    names = ("firefox", "firefox-esr") if is_firefox else ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    require(path, f"{names[0]} is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if is_firefox:
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser):
    """Opens a result's page, and fails the test on any error, dialog or request."""
    faults, pages = [], []

    def opened(result, width=1280, height=900, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": height}, **options))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append("a dialog"), dialog.dismiss()))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url)
        )
        page.goto(result.report.as_uri())
        if page.locator("#map").count():
            page.wait_for_selector("#map[data-ready]")
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def without_charts():
    """Pages get their map and their sheets, and none of the figures that take most of their time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slipmap.report.page._START_MAP_FIGURES", ())
        yield


@pytest.fixture
def without_figures(monkeypatch):
    """For a test that runs a command at its defaults, and looks at no picture."""
    monkeypatch.setattr("slipmap.report.page._START_MAP_FIGURES", ())
    monkeypatch.setattr("slipmap.report.page._SHEETS", ())


@pytest.fixture
def without_learning_curves(monkeypatch):
    """They take four fifths of a comparison's fits."""
    monkeypatch.setattr("slipmap.evaluate.comparison._SHARE_DRAWS", 0)
    monkeypatch.setattr("slipmap.evaluate.comparison._COUNTS", ())


@pytest.fixture(scope="class")  # For one test, and Hypothesis refuses the scope of a function.
def without_resamples():
    """The 15 refits give a model its uncertainty and nothing else, and take a quarter of a small run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slipmap.models.curves.learner.LANES", 1)
        yield
