"""Simulated inputs that have nothing wrong with them, for the benchmark of the input rules.

Each generator takes a random generator and gives the values that slipmap must read. None is meant to suit a rule: they
are the kinds of ground, layer, table and inventory that resemble a damaged input in some way.
"""

import numpy as np
import shapely
from scipy.interpolate import griddata
from scipy.ndimage import distance_transform_edt, gaussian_filter
from scipy.spatial import KDTree

SIZE = 120
ROWS, COLS = np.indices((SIZE, SIZE))


def generate_field(rng, beta=3.6):
    """Return fractal noise with a mean of 0 and a standard deviation of 1."""
    frequencies = np.hypot(*np.meshgrid(np.fft.rfftfreq(2 * SIZE), np.fft.fftfreq(2 * SIZE)))
    frequencies[0, 0] = np.inf
    spectrum = np.fft.rfft2(rng.normal(size=(2 * SIZE, 2 * SIZE))) * frequencies ** (-beta / 2)
    field = np.fft.irfft2(spectrum)[:SIZE, :SIZE]
    return (field - field.mean()) / field.std()


def generate_terrain(rng, cell_size=30.0, gradient=None):
    """Return heights from 0 up, with a mean `gradient`."""
    field = generate_field(rng, rng.uniform(3.3, 4.3))
    field *= (gradient or rng.uniform(0.1, 0.7)) / np.hypot(*np.gradient(field, cell_size)).mean()
    return field - field.min()


def generate_radius(rng):
    """Return a winding distance in cells from near the centre."""
    row, col = rng.uniform(0.4, 0.6, 2) * SIZE
    return np.hypot(ROWS - row, COLS - col) + 5 * generate_field(rng)


def generate_patches(rng, count):
    """Return each cell's index among `count` polygons."""
    return KDTree(rng.uniform(0, SIZE, (count, 2))).query(np.dstack([ROWS, COLS]))[1]


def generate_river_distance(rng):
    is_river = np.abs(ROWS - SIZE / 2 - rng.uniform(-0.5, 0.5) * (COLS - 60) - 6 * np.sin(COLS / 9)) < 0.8
    return 30 * distance_transform_edt(~is_river)


def fill_to_quantile(heights, share):
    return np.maximum(heights, np.quantile(heights, share).round())


def generate_tin(rng, cell_size):
    rows, cols = np.c_[rng.integers(0, SIZE, (2, 150)), [[0, 0, SIZE - 1, SIZE - 1], [0, SIZE - 1, 0, SIZE - 1]]]
    contours = (generate_terrain(rng, cell_size)[rows, cols] / 10).round() * 10
    return griddata((rows, cols), contours, (ROWS, COLS)) + 200


def generate_terraces(rng, cell_size):
    steps = generate_terrain(rng, cell_size, 0.15) / cell_size
    return cell_size * (steps // 1 + np.clip(5 * (steps % 1) - 4, 0, 1)) + 300


def generate_coast(rng, cell_size, cliff):
    heights = generate_terrain(rng, cell_size) + 0.3 * cell_size * COLS
    heights -= np.quantile(heights, 0.3)
    return np.where(heights > 0, heights + cliff * np.tanh(heights / (0.5 * cell_size)), np.nan)


TERRAINS = {
    "mountains": lambda rng, cell: generate_terrain(rng, cell) + rng.uniform(0, 3000),
    "whole metres": lambda rng, cell: (generate_terrain(rng, cell, 12 / cell**0.5 / 5) + 300).round(),
    "decimetres": lambda rng, cell: (generate_terrain(rng, cell) + 300).round(1),
    "local datum at 0": lambda rng, cell: generate_terrain(rng, cell),
    "lowland": lambda rng, cell: generate_terrain(rng, cell, 0.02) + 1,
    "lake": lambda rng, cell: fill_to_quantile(generate_terrain(rng, cell) + 372, rng.uniform(0.1, 0.4)),
    "reservoir in a canyon": lambda rng, cell: fill_to_quantile(generate_terrain(rng, cell, 0.9) + 1100, 0.2),
    "lake in whole metres": lambda rng, cell: fill_to_quantile(generate_terrain(rng, cell, 0.5) + 800, 0.3).round(),
    "mesa": lambda rng, cell: np.minimum(
        heights := generate_terrain(rng, cell) + 400, np.quantile(heights, 0.7).round()
    ),
    "volcano": lambda rng, cell: 500 + 50 * cell * np.exp(-np.abs(generate_radius(rng)) / 40),
    "quarry": lambda rng, cell: (
        600 + cell * np.clip(generate_radius(rng) // 4, 2, 11) + generate_terrain(rng, cell, 0.05)
    ),
    "terraces": generate_terraces,
    "from contours": generate_tin,
    "polder": lambda rng, cell: np.maximum(generate_terrain(rng, cell, 0.1) * 0.5 - 12, -5.5),
    "catchment": lambda rng, cell: np.where(generate_radius(rng) < 45, generate_terrain(rng, cell) + 900, np.nan),
    "coast": lambda rng, cell: generate_coast(rng, cell, 0),
    "coast in whole metres": lambda rng, cell: (generate_coast(rng, cell, 0) / 100).round(),
    "sea cliffs": lambda rng, cell: generate_coast(rng, cell, 3 * cell),
    "voids": lambda rng, cell: np.where(generate_field(rng, 2.5) > 2, np.nan, generate_terrain(rng, cell) + 2000),
}
"""Heights in metres, from a random generator and the cell size."""

MEASUREMENTS = {
    "rain": lambda rng: 1500 + 200 * generate_field(rng, 5),
    "rain in coarse cells": lambda rng: (
        (1500 + 300 * generate_field(rng)[::15, ::15]).round().repeat(15, 0).repeat(15, 1)
    ),
    "NDVI with water": lambda rng: np.where(generate_field(rng) > 1.3, -0.2, 0.55 + 0.1 * generate_field(rng, 2)),
    "distance": generate_river_distance,
    "capped distance": lambda rng: np.minimum(generate_river_distance(rng), rng.choice([250, 500, 1000])),
    "burns": lambda rng: np.maximum(generate_field(rng, 2.8) - 0.5, 0) * 400,
    "forest cover": lambda rng: np.where(generate_field(rng, 2.6) > 0, 70 + 8 * generate_field(rng, 2), 0),
    "snow": lambda rng: np.maximum(40 - generate_radius(rng), 0) / 20,
    "capped soil": lambda rng: np.minimum(1.8 + 0.6 * generate_field(rng), 2),
    "default soil round a survey": lambda rng: np.where(
        generate_radius(rng) < 35, 0.9 + 0.2 * generate_field(rng), 1.5
    ),
    "soil by polygon": lambda rng: rng.choice([0.5, 1, 1.5, 2, 3], 20)[generate_patches(rng, 20)],
    "strength by polygon": lambda rng: rng.choice([0, 5, 8, 12, 250], 60)[generate_patches(rng, 60)],
    "catchment area": lambda rng: (900 * np.exp(2 * generate_field(rng, 1.5))).round(),
    "population": lambda rng: np.where(generate_field(rng, 2.5) > 1, np.exp(3 + generate_field(rng, 1)), 0).round(),
    "curvature": lambda rng: rng.standard_t(2, (SIZE, SIZE)) / 50,
    "shaking": lambda rng: 0.8 * np.exp(-generate_radius(rng).clip(5) / 50),
    "temperature": lambda rng: 3 - 0.0065 * generate_terrain(rng),
    "percent": lambda rng: np.clip(50 + 45 * generate_field(rng), 0, 100).round(),
    "subsidence": lambda rng: -np.maximum(30 - generate_radius(rng), 0),
}

CLASSES = {
    "formations": lambda rng: generate_patches(rng, rng.integers(3, 30)) + 1,
    "formations from 0": lambda rng: generate_patches(rng, rng.integers(5, 30)),
    "intrusion": lambda rng: np.where(
        generate_radius(rng) < 40, 2 + generate_patches(rng, 8) % 4, rng.choice([1, 9, 301])
    ),
    "dipping beds": lambda rng: (COLS + 0.4 * ROWS + 6 * generate_field(rng)).clip(0) // 18 + 1,
    "thin beds": lambda rng: np.digitize(gaussian_filter(generate_field(rng), 3), np.linspace(-2, 2, 14)) + 1,
    "buffers": lambda rng: np.digitize(generate_river_distance(rng), [100, 200, 500, 1000]) + 1,
    "land cover": lambda rng: np.array([10, 20, 30, 40, 50, 80])[
        np.digitize(generate_field(rng, 2), [0, 0.5, 1, 1.5, 2])
    ],
    "land cover with sea": lambda rng: np.where(
        COLS + 15 * generate_field(rng) < 30, 523, 311 + generate_patches(rng, 9) % 3
    ),
    "dykes": lambda rng: np.where((COLS + 2 * ROWS) % 37 == 0, rng.integers(5, 9), 1 + generate_patches(rng, 4)),
    "presence": lambda rng: 1 * (generate_radius(rng) < 30),
}


def generate_table(rng, make_columns):
    """Return the columns of a table of samples, whose landslides favour steep rows."""
    slope = rng.uniform(2, 55, rng.choice([150, 600, 3000]))
    is_landslide = rng.random(len(slope)) < 1 / (1 + np.exp((rng.uniform(25, 45) - slope) / 8))
    return {"slope_deg": slope} | make_columns(rng, slope, is_landslide) | {"label": is_landslide.astype(int)}


TABLES = {
    "independent": lambda rng, slope, _: {name: rng.normal(size=len(slope)) for name in ("twi", "spi", "ndvi")},
    "lapse rate": lambda rng, slope, _: {
        "elevation": (z := rng.normal(1000, 300, len(slope))),
        "heat": 25 - 0.0065 * z,
    },
    "functions of slope": lambda rng, slope, _: {
        "relief": 20 * np.tan(np.radians(slope)),
        "roughness": 1 / np.cos(np.radians(slope)),
    },
    "noisy copy": lambda rng, slope, _: {"relief": slope * rng.normal(1, 0.02, len(slope))},
    "heavy tails": lambda rng, slope, _: {
        "area": (900 * rng.pareto(0.8, len(slope))).round(),
        "curvature": rng.standard_t(1.5, len(slope)),
    },
    "rounded": lambda rng, slope, _: {
        "rain": rng.normal(1500, 200, len(slope)).round(-1),
        "dist_road": rng.exponential(300, len(slope)).round().clip(max=1000),
    },
    "many zeros": lambda rng, slope, _: {"burn": rng.random(len(slope)) * (rng.random(len(slope)) < 0.2)},
    "strong factor": lambda rng, slope, is_landslide: {"wetness": 2.5 * is_landslide + rng.normal(size=len(slope))},
    "rock codes": lambda rng, slope, _: {"rock": rng.choice(["Na", "Qa", "Tr", "Km", "Pz"], len(slope))},
    "negative values": lambda rng, slope, _: {"settlement": -rng.exponential(30, len(slope)).round()},
    "with coordinates": lambda rng, slope, _: {
        "x": rng.uniform(5e5, 5.1e5, len(slope)),
        "y": rng.uniform(4e6, 4.01e6, len(slope)),
        "rain": rng.normal(1500, 200, len(slope)),
    },
}


def generate_uniform_points(rng, count):
    return rng.uniform(2, SIZE - 2, (count, 2))


def generate_clusters(rng, parent_count, size, spread):
    positions = generate_uniform_points(rng, parent_count).repeat(size, 0) + rng.normal(
        0, spread, (parent_count * size, 2)
    )
    return shapely.points(positions[((positions > 0) & (positions < SIZE)).all(axis=1)])


def generate_road_points(rng):
    cols = rng.uniform(1, SIZE - 1, 200)
    return shapely.points(cols, 10 + 20 * rng.integers(0, 6, 200) + 4 * np.sin(cols / 7) + rng.normal(0, 0.3, 200))


INVENTORIES = {
    "few": lambda rng: shapely.points(generate_uniform_points(rng, rng.integers(1, 12))),
    "scattered": lambda rng: shapely.points(generate_uniform_points(rng, 200)),
    "dense": lambda rng: shapely.points(generate_uniform_points(rng, 5000)),
    "snapped to cells": lambda rng: shapely.points(
        np.unique(generate_uniform_points(rng, rng.integers(300, 5000)) // 1 + 0.5, axis=0)
    ),
    "storm clusters": lambda rng: generate_clusters(rng, 40, 25, rng.uniform(2, 6)),
    "along roads": generate_road_points,
    "outlines": lambda rng: shapely.buffer(
        shapely.points(generate_uniform_points(rng, 120)), rng.lognormal(0, 0.6, 120)
    ),
    "paths": lambda rng: shapely.linestrings(
        generate_uniform_points(rng, 80)[:, None] + rng.normal(0, 0.5, (80, 5, 2)).cumsum(axis=1)
    ),
}
"""Geometries in cells, as (column, row)."""
