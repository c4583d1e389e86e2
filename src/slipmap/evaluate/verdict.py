"""What the figures mean, in plain words."""

import numpy as np

from slipmap.core.errors import listing
from slipmap.core.sample import MappingUnit, Sample
from slipmap.evaluate.figures import Figures, Headline, ReachFigures, UnitFigures, Validation, quoted_auc
from slipmap.evaluate.validation import FEWEST_LANDSLIDES
from slipmap.models.levels import Levels, share_text

_DISAGREES, _AUC_DISAGREES = 0.1, 0.05
"""From these gaps on, the high levels' share and the AUC say something else by area than by count."""
_FLATTERED = 0.02
"""Where flat ground adds this much to the AUC, the figure for sloping ground is the one to quote."""


def headline(held_out: Figures) -> Headline:
    """The key of the AUC to quote."""
    whole, sloping = held_out["auc"], held_out["auc_sloping"]
    return "auc_sloping" if whole is not None and sloping is not None and whole - sloping > _FLATTERED else "auc"


def has_skill(held_out: Figures) -> bool:
    """Whether the held-out AUC is clearly above chance."""
    auc, low, _ = quoted_auc(held_out, headline(held_out))
    # The interval misses two sources of luck: folds share their training landslides, and a clump can straddle two
    # blocks. On random landslides it alone would claim skill in up to a quarter of the draws, so it is doubled.
    return auc - 2 * (auc - low) > 0.5


def judgement(auc: float, by_slope: float | None) -> str:
    """What a map with skill does, to follow "The map"."""
    auc = round(auc, 2)  # As it is shown.
    words = f"ranks the ground {'well' if auc >= 0.8 else 'fairly well' if auc >= 0.7 else 'only weakly'}"
    if by_slope is None or auc > round(by_slope, 2) + 0.005:
        return words
    how = "worse" if auc < by_slope - 0.03 else "no better"
    return f"{words}, {'but' if auc >= 0.7 else 'and'} {how} than slope alone"


def why_no_skill(validation: Validation) -> str:
    """A sentence without its capital. It must agree with the interval that is shown beside it."""
    auc, low, high = quoted_auc(validation["held_out"], validation["headline"])
    words = f"the AUC on unseen landslides is {auc:.2f}, with an interval of {low:.2f} to {high:.2f}"
    if round(high, 2) < 0.5:
        return f"{words}, and a map drawn at random would get 0.5."
    if round(low, 2) <= 0.5:
        return f"{words}, which includes the 0.5 of a map drawn at random."
    return (
        f"{words}. That is above the 0.5 of a map drawn at random, but by too little to be sure: with an interval so "
        f"wide, it takes {min(np.ceil(100 * (0.5 + 2 * (auc - low)) + 0.5) / 100, 1):.2f}."
    )


def verdict(validation: Validation, sample: Sample, expected: list[str], levels: Levels | None) -> str:
    """It opens with a plain judgement. `expected` names the factors whose effects were assumed."""
    if levels is None:
        could_be_soundings = (
            sample.unit is MappingUnit.SITE and len(sample.columns) == 1 and sample.position is not None
        )
        return (
            "The ground is divided into clusters, but nothing ranks them, so there are no levels. Add known landslides "
            "(--inventory), a DEM, or a factor's expected effect (--increases, --decreases)."
        ) + " If the rows are soundings, add --bathymetry." * could_be_soundings
    if sample.landslide_count == 0:
        basis = f"the assumed effect of {listing(expected, 5)}" if expected else "levels that were given by hand"
        rule = levels.basis.replace("this area", "these sites" if sample.unit is MappingUnit.SITE else "this area")
        return f"This map is unvalidated: no landslides were given. Its scores rest on {basis}. {rule}"
    if sample.is_traced:
        return (
            f"This map's starts are unvalidated: they were traced up from {sample.landslide_count:,} toes, and no "
            "source was seen. The traced cells were chosen partly for their slope, so the figures on them flatter the "
            "map. Only reach can be tested on the toes themselves."
        )
    held_out, by_slope, key = validation["held_out"], validation["slope_only"], validation["headline"]
    if held_out["auc"] is None and sample.landslide_count >= FEWEST_LANDSLIDES:
        return (
            "This map is unvalidated: the landslides lie too close together, or on too little surveyed ground, "
            "for some to be held out from the others."
        )
    if held_out["auc"] is None:
        return (
            f"This map is unvalidated: a test needs at least {FEWEST_LANDSLIDES} landslides, and there "
            f"{'is 1' if sample.landslide_count == 1 else f'are {sample.landslide_count}'}."
        )
    if not validation["has_skill"]:
        return f"This map has no shown skill, so do not rely on it: {why_no_skill(validation)}"
    ground = "rows" if sample.has_absences else "surveyed area"
    subject = "This map's score, which its levels do not use," if levels.scale else "This map"
    is_by_area = "sensitivity_by_area" in held_out and (sample.learns_by_area or gain_by_area(held_out))
    words = (
        f"{subject} {judgement(quoted_auc(held_out, key)[0], by_slope.get(key))}. "
        f"{'The' if levels.scale else 'Its'} high levels "
        f"cover {held_out['high_share_of_area']:.0%} of the {ground} and hold "
        f"{held_out['sensitivity']:.0%} of the landslides that the model had not seen"
    )
    words += f", with {held_out['sensitivity_by_area']:.0%} of their area." if is_by_area else "."
    if by_slope["auc"] is not None:
        words += f" The same share of the steepest ground holds {by_slope['sensitivity']:.0%} of them."
    if not sample.has_absences and (share := sample.surveyed.sum() / sample.area.sum()) < 0.8:
        words += f" Only {share_text(share)} of the map counts as surveyed, and the rest is untested."
    return words


def describe_surface_type(is_seabed: bool) -> str:
    """Return the sentence that closes a map's verdict. The seabed fails on slopes that are safe on land."""
    return f" The ground was mapped as {'seabed' if is_seabed else 'land'}."


def reach_verdict(held_out: ReachFigures | None, is_prediction: bool) -> str:
    if is_prediction:
        return "Reach has not been tested on this ground."
    if held_out is None:
        return "Reach is unvalidated: a test needs 10 landslides whose outlines hold their paths and cover 6 cells."
    auc, (low, high) = held_out["auc"], held_out["auc_interval"]
    opening = f"Reach {judgement(auc, None)}" if auc - 2 * (auc - low) > 0.5 else "Reach is not shown to work"
    return (
        f"{opening}: on the toes of {held_out['landslides']:,} unseen landslides its AUC is {auc:.2f} "
        f"({low:.2f} to {high:.2f}), and the start map's is {held_out['start_auc']:.2f}."
    )


def gain_by_area(found: Figures) -> int:
    """1 or -1 if the map finds the area of landslides clearly better or worse than their number, and otherwise 0."""
    if (by_area := found.get("auc_by_area")) is None or found["auc"] is None:
        return 0
    gains = (
        (by_area - found["auc"]) / _AUC_DISAGREES,
        (found["sensitivity_by_area"] - found["sensitivity"]) / _DISAGREES,
    )
    return -1 if min(gains) < -1 else 1 if max(gains) > 1 else 0


def units_verdict(held_out: UnitFigures | None) -> str:
    if held_out is None:
        return "The units are unvalidated: a test needs 25 surveyed units, and 10 landslides that are spread over them."
    low, high = held_out["auc_of_density_interval"]
    words = f"On {held_out['units']:,} units that the model had not seen, "
    if held_out["auc"] is not None:
        words += (
            f"the AUC for which of them have landslides is {held_out['auc']:.2f}, and their size alone gives "
            f"{held_out['auc_of_size']:.2f}. Area for area, it"
        )
    else:
        words += "the AUC, area for area,"
    words += f" is {held_out['auc_of_density']:.2f} ({low:.2f} to {high:.2f})"
    return words + ("." if low > 0.5 else ", so they have not been shown to beat chance.")
