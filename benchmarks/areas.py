"""The public data on which slipmap is tested and measured, as studies. docs/accuracy.md credits each set."""

import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from slipmap.core.diagnostics import collecting
from slipmap.models.methods import make_learner
from slipmap.pipeline.read.inputs import read_inputs
from slipmap.pipeline.runner import running
from slipmap.study.files import build_study
from slipmap.study.sections import ModelSettings

DATA = Path(os.environ.get("SLIPMAP_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()

# So that all releases face one test, outlines count whole, and so does Arenosa's basin, though part of it is empty.
AREAS = {
    "ecuador": {"dem": "dem.tif", "inventory": {"path": "landslides.gpkg", "surveyed": "study_mask.gpkg"}},
    "balakot": {
        "dem": "AW3D30.tif",
        "inventory": {"path": "landslides.shp", "learn_from": "whole"},
        "factors": {
            "geology": {"path": "Geology.tif", "kind": "categorical"},
            "land_cover": {"path": "Landcover.tif", "kind": "categorical"},
        },
    },
    "arenosa": {
        "dem": "DEM_Arenosa.tif",
        "inventory": {"path": "Fuentes_Arenosa.tif", "surveyed": "all", "learn_from": "whole"},
    },
    "korea": {"dem": "tingrid.tif", "inventory": {"path": "Landslides_updated.shp", "surveyed": "surveyed.gpkg"}},
    "olivares": {
        "dem": "srtm3.tif",
        "inventory": {"path": "debris_flow_source_points.shp", "surveyed": "surveyed.gpkg"},
    },
    "wenchuan": {"dem": "nasadem.tif", "inventory": {"path": "inventory.tif", "learn_from": "whole"}},
    "hongkong/dem": {"dem": "dem.tif", "inventory": {"path": "landslides.csv"}},
    "vietnam": {
        "inventory": {"path": "all_slides_singlep.shp", "surveyed": "Viewshed.tif"},
        "factors": {
            "lithology": {"path": "Lithologie.tif", "kind": "categorical"},
            "soil": {"path": "Boden.tif", "kind": "categorical"},
            "plan_curvature": {"path": "Kruemmung_planar.tif", "kind": "categorical"},
            "rain_class": {"path": "Niederschlag.tif", "kind": "ordinal"},
            "streams": {"path": "Abstand_Gewaesser.tif", "kind": "ordinal"},
            "roads": {"path": "Abstand_Strassen.tif", "kind": "ordinal"},
            "rainfall": {"gauges": "rain_annual.csv", "field": "rain_mm", "effect": "increases"},
        },
    },
    "salish": {"bathymetry": "bathy500.tif", "inventory": {"path": "landslides.csv", "surveyed": "surveyed.geojson"}},
    "german-bight": {
        "bathymetry": "depth.tif",
        "model": {"preset": "submarine"},
        "factors": {
            "depth": {"quantiles": 4},
            "mud": {"path": "mud.tif", "breaks": [5, 20, 50], "units": "%", "effect": "increases"},
            "grain_size": {"path": "mgs.tif", "breaks": [63, 125, 250, 500], "units": "µm"},
            "wave_stress": {"path": "ssWav.tif", "effect": "increases", "weight": 2},
            "current_stress": {"path": "ssCav.tif", "effect": "increases"},
        },
    },
    "petrel": {
        "bathymetry": "bathy.tif",
        "model": {"preset": "submarine"},
        "factors": {
            "mud": {"path": "sediment_samples.csv#mud", "interpolation": "kriging", "effect": "increases"},
            "folk": {part: f"sediment_samples.csv#{part}" for part in ("mud", "sand", "gravel")},
        },
    },
    "slope-units": {"table": "wenchuan.csv", "inventory": {"label": "presence"}, "without": ["area_slide", "count"]},
    "hongkong": {
        "table": "samples_HK_noTS.csv",
        "inventory": {"label": "label"},
        "factors": {"land use": {"kind": "categorical"}, "lithology": {"kind": "categorical"}},
    },
}

TEXTBOOK_SOIL = {
    "cohesion": [2, 10],
    "friction_angle": [28, 38],
    "soil_depth": [0.7, 1.5],
    "unit_weight": [16, 19],
    "recharge": [20, 80],
    "transmissivity": [20, 60],
}
"""Usual ranges for a residual soil in a wet season. They were not measured at any of these areas."""

WITH_A_DEM = ("ecuador", "balakot", "arenosa", "korea", "olivares", "wenchuan", "hongkong/dem")


def study_of(area, **changes):
    """An area's study, with some top-level keys replaced."""
    return build_study(AREAS[area] | {"output": {"report": False, "reach": False}} | changes, DATA / area.split("/")[0])


@contextmanager
def opened(study):
    with collecting(), running(study.run, None, None) as runner, read_inputs(study, runner) as found:
        yield found


def sample_of(study):
    with opened(study) as found:
        return found.sample


def interval_agreement(name, settings, seed=0):
    """The adjusted Rand index of a method on one of the interval sets, at its true count of classes."""
    path = DATA / "clustering" / "interval" / f"{name}.csv"
    truth = np.unique(pd.read_csv(path)["label"], return_inverse=True)[1]
    sample = sample_of(build_study({"table": path, "seed": seed}))
    learner = make_learner(sample, ModelSettings(**settings, clusters=truth.max() + 1), seed)
    return adjusted_rand_score(truth[sample.cells], learner.labels)
