"""The colours of levels and clusters, the same everywhere."""

import colorsys
from collections.abc import Sequence

import numpy as np

type Colour = tuple[int, int, int]

# Lightness falls steadily along each ramp, so that its order survives colour blindness and grey print.
_LEVELS = ((255, 250, 214), (252, 207, 116), (250, 146, 58), (208, 52, 35), (112, 8, 38))
AMOUNT = ((247, 252, 222), (170, 222, 183), (65, 176, 196), (34, 99, 170), (14, 32, 96))
UNCERTAINTY = ((250, 248, 253), (203, 198, 226), (148, 140, 195), (106, 72, 160), (63, 0, 125))
COMPASS = ((60, 45, 75), (95, 135, 190), (226, 220, 226), (185, 95, 80), (60, 45, 75))
CAUTION = ((240, 240, 240), (166, 219, 160), (153, 112, 171), (64, 0, 75))
BEYOND = ((253, 184, 99), (224, 130, 20), (179, 88, 6), (110, 50, 5))
CHANGE = ((33, 102, 172), (146, 197, 222), (247, 247, 247), (244, 165, 130), (178, 24, 43))
SLIDES = "#35c4ff"
OVERLAYS = ("#111111", "#1240d8", "#00703c", "#b0179b", "#5f6b76", "#007c89")
NOT_KNOWN = (120, 150, 175)
WITHIN_REACH = (96, 70, 190)
SURVEYED = ((120, 130, 145), (245, 245, 240))
# Paul Tol's muted scheme, made for colour-blind readers, and three more.
_MUTED = (
    (136, 204, 238),
    (221, 204, 119),
    (68, 170, 153),
    (204, 102, 119),
    (51, 34, 136),
    (153, 153, 51),
    (17, 119, 51),
    (170, 68, 153),
    (136, 34, 85),
    (221, 221, 221),
    (238, 136, 102),
    (102, 102, 102),
)


def ramp(count: int) -> list[Colour]:
    """Colours from the lowest level to the highest."""
    return blend(_LEVELS, count)


def blend(colours: Sequence[Colour], count: int) -> list[Colour]:
    stops = np.linspace(0, len(colours) - 1, count)
    red, green, blue = (
        np.interp(stops, range(len(colours)), channel).round().astype(int).tolist() for channel in zip(*colours)
    )
    return list(zip(red, green, blue))


def hex_of(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def from_hex(text: str) -> Colour:
    red, green, blue = bytes.fromhex(text.removeprefix("#"))
    return red, green, blue


def distinct(count: int) -> list[Colour]:
    """Colours without an order, for clusters and categories. Beyond a dozen, hues go round by the golden angle."""
    colours = (colorsys.hls_to_rgb(0.58 + at * 0.381966, (0.45, 0.72, 0.58)[at % 3], 0.42) for at in range(count))
    more = [(round(255 * red), round(255 * green), round(255 * blue)) for red, green, blue in colours]
    return [*_MUTED, *more][:count]
