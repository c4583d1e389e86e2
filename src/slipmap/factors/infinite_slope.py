"""The infinite slope: a layer of even depth on a plane, with the slip surface and the water table parallel to it."""

from functools import cache

import numpy as np
lazy from scipy.stats import qmc

from slipmap.core.compiled import Array, inlined, kernel

PROPERTIES = ("strength", "friction", "strength_ratio", "depth", "weight", "wetness", "transmissivity", "seismic")
"""The rows of the arrays here. In kPa, radians, a ratio, m, kN/m³, a share or m a day, m² a day, and g."""
STRENGTH, FRICTION, RATIO, DEPTH, WEIGHT, WETNESS, TRANSMISSIVITY, SEISMIC = range(len(PROPERTIES))
SLOPE, SUPPLY, PRESSURE, WAVE_NUMBER = range(4)
"""The rows of a cell's setting: radians; catchment in m over sin(slope), or 1; the waves' kPa at the bed; and 1/m."""
SAFEST = 1000.0
"""What stands for the infinite factor of level ground."""
_PARTS = 1 << 16
"""Shares are summed as whole numbers of these, which can be vectorised."""
_DRAWS = 1024
_DIMENSIONS = [0, 2, 0, 0, 5, 3, 4, 1]
"""Each property's among Sobol's, in the order that erred least. The strengths are integrated, and use none."""


@cache
def even_draws() -> Array:
    """(properties, draws) from -1 to 1. Every cell gets the same, so there is no noise."""
    points = qmc.Sobol(max(_DIMENSIONS) + 1, scramble=False).random(_DRAWS) + 0.5 / _DRAWS
    return np.ascontiguousarray(2 * points.T[_DIMENSIONS] - 1, np.float32)


@inlined
def _stresses(
    soil: tuple[np.float32, ...], sine: np.float32, cosine: np.float32, site: tuple[np.float32, ...]
) -> tuple[np.float32, np.float32]:
    """The strength and the shear stress on the slip surface. `soil` has the friction as a tangent."""
    strength, friction, ratio, depth, weight, wetness, transmissivity, seismic = soil
    supply, pressure, wave_number, water, buoyancy = site
    one, buoyant, shaking = np.float32(1), (weight - buoyancy) * depth, seismic * weight * depth
    pore_pressure = min(wetness * supply / transmissivity, one) * water * depth
    normal = max(cosine * ((buoyant - pore_pressure) * cosine - shaking * sine), np.float32(0))
    shear = cosine * (buoyant * sine + shaking * cosine)
    if pressure > 0:
        # exp(-x) as the 16th power of a cubic, which is within 0.1% for as long as it matters, and can be vectorised.
        x = wave_number * depth * np.float32(1 / 16)
        decay = one / (one + x * (one + x * (np.float32(1 / 2) + x * np.float32(1 / 6))))
        for _ in range(4):
            decay *= decay
        shear += pressure * wave_number * depth * decay
    return strength + normal * friction + ratio * buoyant, shear


@kernel
def safety(middles: Array, setting: Array, water: np.float32, buoyancy: np.float32) -> Array:
    """The factor of safety, and the seismic coefficient that brings it to 1, as (2, cells).

    `water` is its unit weight on land, and `buoyancy` the same on the seabed; the other is 0.
    """
    out, zero = np.empty((2, setting.shape[1]), np.float32), np.float32(0)
    for cell in range(setting.shape[1]):
        m, sine, cosine = middles[:, cell], np.sin(setting[SLOPE, cell]), np.cos(setting[SLOPE, cell])
        site = setting[SUPPLY, cell], setting[PRESSURE, cell], setting[WAVE_NUMBER, cell], water, buoyancy
        friction = np.tan(m[FRICTION])
        strength, shear = _stresses((m[0], friction, m[2], m[3], m[4], m[5], m[6], m[7]), sine, cosine, site)
        out[0, cell] = SAFEST if strength >= SAFEST * shear else strength / shear
        strength, shear = _stresses((m[0], friction, m[2], m[3], m[4], m[5], m[6], zero), sine, cosine, site)
        out[1, cell] = max((strength - shear) / (m[WEIGHT] * m[DEPTH] * cosine * (cosine + sine * friction)), zero)
        if np.isnan(m.sum() + setting[:, cell].sum()):
            out[:, cell] = np.nan
    return out


@kernel
def failure_probability(
    middles: Array, halves: Array, setting: Array, water: np.float32, buoyancy: np.float32, draws: Array
) -> Array:
    """The chance of a factor under 1. Each property runs `halves` to either side of its middle."""
    out, one = np.empty(setting.shape[1], np.float32), np.float32(1)
    u1, u3, u4, u5, u6, u7 = draws[1], draws[3], draws[4], draws[5], draws[6], draws[7]
    for cell in range(setting.shape[1]):
        m0, m1, m2, m3, m4, m5, m6, m7 = middles[:, cell]
        h0, h1, h2, h3, h4, h5, h6, h7 = halves[:, cell]
        sine, cosine, tangent, corners = np.sin(setting[SLOPE, cell]), np.cos(setting[SLOPE, cell]), np.tan(m1), 0
        site = setting[SUPPLY, cell], setting[PRESSURE, cell], setting[WAVE_NUMBER, cell], water, buoyancy
        # Without waves the margin is straight in each property, so these corners show a cell that is sure either way.
        for corner in range(8):
            way, deep, heavy = (
                np.float32(corner // 4 * 2 - 1),
                np.float32(corner % 2 * 2 - 1),
                np.float32(corner // 2 % 2 * 2 - 1),
            )
            soil = m0 + way * h0, np.tan(m1 + way * h1), m2 + way * h2, m3 + deep * h3, m4 + heavy * h4
            rest = m5 - way * h5, m6 + way * h6, m7 - way * h7
            strength, shear = _stresses(soil + rest, sine, cosine, site)
            corners += strength < shear
        is_sure = corners in (0, 8) and not site[1] * h3 > 0
        failing = np.int32(corners // 8 * len(u1) * is_sure * _PARTS)
        for at in range(0 if is_sure else len(u1)):
            turn = h1 * u1[at]  # The tangent of a sum, with a series for that of the small angle.
            turn *= one + turn * turn * (np.float32(1 / 3) + turn * turn * np.float32(2 / 15))
            friction = (tangent + turn) / (one - tangent * turn)
            soil = m0, friction, m2, m3 + h3 * u3[at], m4 + h4 * u4[at]
            rest = m5 + h5 * u5[at], m6 + h6 * u6[at], m7 + h7 * u7[at]
            strength, shear = _stresses(soil + rest, sine, cosine, site)
            spread = h0 + h2 * (soil[4] - buoyancy) * soil[3] + np.float32(1e-9)
            share = min(
                max((shear - strength) / spread, -one), one
            )  # Of the strength's range that fails, from -1 to 1.
            failing = np.int32(failing + np.int32((share + one) * np.float32(_PARTS / 2)))
        out[cell] = np.nan if np.isnan(middles[:, cell].sum() + setting[:, cell].sum()) else failing / len(u1) / _PARTS
    return out
