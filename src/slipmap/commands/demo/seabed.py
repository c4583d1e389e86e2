"""The seabed demo: raw surveys of a simulated delta, after the submarine paper's description of its own."""

from pathlib import Path

import numpy as np
import shapely

from slipmap.commands.demo.files import write_features
from slipmap.core.compiled import Array
from slipmap.io.table.writer import write_rows

_CORNER, _SIZE = np.array([118.75, 38.15]), np.array([0.2, 0.13])

_STUDY = """\
title = "Submarine landslide susceptibility: simulated delta"
caveat = "Demo: every layer is SIMULATED. It shows the workflow, and is no evidence about any real seabed or paper."

bathymetry = {path = "simulated_soundings.xyz", positive = "down"}
reference = "liquefaction"

[grid]                            # 41 by 27 sites
crs = "EPSG:4326"
bounds = [118.75, 38.15, 118.95, 38.28]
spacing = 0.005

[model]
preset = "submarine"
method = "best"

[waves]                           # gives the factor "liquefaction"
height_is = "maximum"
period = 8
cyclic_resistance = [0.10, 0.15]

[factors.sediment]
path = "simulated_boreholes.csv"
field = "sediment"

[factors.soil_strength]
path = "simulated_boreholes.csv"
field = "strength_kpa"
units = "kPa"
interpolation = "kriging"

[factors.wave_height]
path = "simulated_moorings.csv"
field = "wave_height_m"
units = "m"
interpolation = "kriging"

[factors.current]
path = "simulated_moorings.csv"
field = "current_m_s"
units = "m/s"

[factors.erosion]
path = "simulated_repeat_survey.csv"
field = "erosion_m_year"
units = "m a year"
interpolation = "linear"

[factors.engineering]
distance_to = "simulated_structures.geojson"
width = 300
"""


def write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(3)

    def survey(count: int) -> tuple[Array, Array, Array]:
        """Longitudes, latitudes and depths of points spread evenly over the area and a little beyond it."""
        spread = (np.arange(count)[:, None] * [0.7548777, 0.5698403] + rng.random(2)) % 1
        east, north = spread.T * 1.2 - 0.1
        lon, lat = (_CORNER + _SIZE * np.column_stack([east, north])).T.round(5)
        return lon, lat, _depth(east, north)

    lon, lat, depth = survey(6000)
    np.savetxt(
        folder / "simulated_soundings.xyz", np.column_stack([lon, lat, depth + rng.normal(0, 0.03, 6000)]), "%.5f"
    )

    lon, lat, depth = survey(140)
    sediment = np.array(["silty sand", "silt", "silty clay", "clay"])[
        np.digitize(depth + rng.normal(0, 0.3, 140), [2.5, 13.5, 15])
    ]
    strength = 120 - 75 * np.exp(-(((depth - 9) / 4.5) ** 2)) - 1.2 * depth + rng.normal(0, 6, 140)
    _write(folder / "simulated_boreholes.csv", lon=lon, lat=lat, sediment=sediment, strength_kpa=strength.round())

    lon, lat, depth = survey(70)
    waves = 0.5 + 4.3 * np.tanh(depth / 6) + rng.normal(0, 0.1, 70)
    current = 0.2 + 0.065 * depth + rng.normal(0, 0.05, 70)
    _write(
        folder / "simulated_moorings.csv", lon=lon, lat=lat, wave_height_m=waves.round(2), current_m_s=current.round(2)
    )

    lon, lat, depth = survey(500)
    erosion = np.abs(0.13 * np.exp(-(((depth - 6.5) / 4.5) ** 2)) + rng.normal(0, 0.008, 500))
    _write(folder / "simulated_repeat_survey.csv", lon=lon, lat=lat, erosion_m_year=erosion.round(3))

    platforms = _CORNER + _SIZE * np.array([[0.3, 0.62], [0.48, 0.45], [0.62, 0.6], [0.75, 0.3]])
    pipelines = [shapely.linestrings([_CORNER + _SIZE * [0.15, 0.1], platforms[1], end]) for end in platforms[[0, 2]]]
    write_features(folder / "simulated_structures.geojson", [*shapely.points(platforms), *pipelines])
    (folder / "study.toml").write_text(_STUDY, encoding="utf-8")


def _depth(east: Array, north: Array) -> Array:
    """Metres: a lobed delta front that falls to 18 m towards the north-east. Positions run from 0 to 1."""
    offshore = 0.45 * east + 0.55 * north + 0.05 * np.sin(7 * (east - north)) + 0.015 * np.sin(17 * east)
    return 0.2 + 17.9 / (1 + np.exp(-(offshore - 0.47) * 7.5))


def _write(path: Path, **columns: Array) -> None:
    write_rows(path, [dict(zip(columns, row)) for row in zip(*(column.tolist() for column in columns.values()))])
