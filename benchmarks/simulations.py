"""Simulated landslides on a real sample, to see what a model does when the truth is known."""

from dataclasses import replace

import numpy as np

from slipmap.core.columns import select_rows


def with_landslides(sample, density, count, seed):
    """The sample's ground, with `count` landslides placed in proportion to each row's `density`."""
    chances = sample.surveyed * density
    slid = np.random.default_rng(seed).choice(len(sample), count, p=chances / chances.sum())
    ground = np.flatnonzero(sample.area + sample.surveyed)
    rows, is_ground = np.r_[ground, slid], np.r_[np.ones(len(ground)), np.zeros(count)]
    return replace(
        sample,
        values=select_rows(sample.values, rows),
        area=sample.area[rows] * is_ground,
        surveyed=sample.surveyed[rows] * is_ground,
        landslides=1 - is_ground,
        landslide_id=np.r_[np.full(len(ground), -1), np.arange(count)],
        stable=np.zeros(len(rows)),
        position=sample.position[:, rows],
    )


def clumps(sample, count, metres, seed):
    """A density that is high around `count` random places, whatever the ground there is like."""
    places = np.random.default_rng([seed, 99]).choice(np.flatnonzero(sample.surveyed), count)
    apart = sample.position[:, :, None] - sample.position[:, None, places]
    return np.exp(-(apart**2).sum(axis=0) / (2 * metres**2)).sum(axis=1)
