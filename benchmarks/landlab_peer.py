"""Landlab's LandslideProbability on slopes from a file. It prints its seconds."""

import sys
import time

import numpy as np
from landlab import RasterModelGrid
from landlab.components import LandslideProbability

slopes = np.load(sys.argv[1])
grid = RasterModelGrid((slopes.shape[0] + 2, slopes.shape[1] + 2), 10.0)
fields = {
    "topographic__slope": np.tan(np.radians(np.pad(slopes, 1, "edge"))).ravel(),
    "topographic__specific_contributing_area": 100,
    "soil__transmissivity": 40,
    "soil__saturated_hydraulic_conductivity": 40,
    "soil__minimum_total_cohesion": 2000,
    "soil__mode_total_cohesion": 6000,
    "soil__maximum_total_cohesion": 10_000,
    "soil__internal_friction_angle": 35,
    "soil__density": 1800,
    "soil__thickness": 1.2,
}
for name, values in fields.items():
    grid.add_field(name, np.ones(grid.number_of_nodes) * values, at="node")
component = LandslideProbability(grid, number_of_iterations=250)
start = time.perf_counter()
component.calculate_landslide_probability()
print(time.perf_counter() - start)
