"""Every kind of error, warning and note, with its severity. Scripts may rely on these codes."""

from enum import Enum, StrEnum


class Severity(StrEnum):
    """How much a diagnostic matters: ``"error"``, ``"warning"`` or ``"note"``.

    An error stops the run. A warning changes how the map may be used. A note says what was assumed or left out.

    Examples
    --------
    >>> slipmap.Severity.WARNING == "warning"
    True
    """

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


ERROR, WARNING, NOTE = Severity


class Code(Enum):
    """A severity and a meaning. Warnings are listed, and so shown, from the gravest down."""

    INVALID_INPUT = ERROR, "The input is at fault in a way that has no code of its own."
    INVALID_SETTING = ERROR, "A key is unknown, or its value is not allowed."
    CONFLICTING_SETTINGS = ERROR, "Two settings, or a setting and its layer, do not go together."
    MISSING_SETTING = ERROR, "Something that the run needs is not given."
    UNKNOWN_NAME = ERROR, "A factor, field, band, class or method of that name does not exist."
    MISSING_FILE = ERROR, "A file or a folder does not exist."
    MISSING_OBJECT = ERROR, "A saved study names an object that was in memory."
    UNREADABLE_INPUT = ERROR, "A file or an object cannot be read as what it is meant to be."
    UNASKED_NETWORK = ERROR, "A file points to the network, and that has not been allowed."
    NEWER_FORMAT = ERROR, "A later release of slipmap wrote the file."
    AMBIGUOUS_INPUT = ERROR, "A layer can be read in more than one way, and a setting must choose."
    INVALID_VALUE = ERROR, "A value in a table or a layer is not what its column should hold."
    IMPLAUSIBLE_VALUES = ERROR, "A layer's values cannot be what it is given as."
    WRONG_GEOMETRY = ERROR, "A layer holds the wrong shapes, or too few of them."
    EMPTY_INPUT = ERROR, "A layer has no data where it is needed."
    BAD_CRS = ERROR, "A layer's position or CRS is missing, unknown or impossible."
    OFF_THE_MAP = ERROR, "A layer does not overlap the map."
    UNUSABLE_INVENTORY = ERROR, "The landslides leave nothing to learn from or to test on."
    TARGET_LEAK = ERROR, "A factor gives the landslides away."
    TOO_LITTLE_VARIETY = ERROR, "The data cannot fill the clusters or the levels that were asked for."
    OVER_LIMIT = ERROR, "The input is beyond a stated limit."
    MODEL_MISMATCH = ERROR, "The layers do not suit the saved model."
    CLASSIFIER_FAILED = ERROR, "Your own classifier raised an error."
    NOT_IN_RESULT = ERROR, "The result does not hold what was asked for."
    CANNOT_WRITE = ERROR, "The result cannot be written to that folder."
    CLUSTER_FAILED = ERROR, "The Dask cluster cannot do the work."

    CAVEAT = WARNING, "The study's own caveat."
    NO_SKILL = WARNING, "On landslides that it had not seen, the map has not been shown to beat chance."
    SLOPE_IS_BETTER = WARNING, "Slope alone predicts unseen landslides better than the map."
    NO_FAIR_TEST = WARNING, "The landslides are too few or too close together to test on."
    LANDSLIDES_LOST = WARNING, "Most of the landslides could not be used."
    PART_NOT_SURVEYED = WARNING, "A wide region has no landslides at all, so it may never have been searched."
    MISSES_LARGE_LANDSLIDES = WARNING, "The map finds the area of landslides much less well than their number."
    MAP_SEEMS_REVERSED = WARNING, "Landslides favour the low values of the map that was tested."
    LEAK_LEFT_OUT = WARNING, "A column gave the landslides away, and was left out."
    SCARS_AS_CLASS = WARNING, "A class may be the scars themselves, which flatters the figures."
    DOMINANT_FACTOR = WARNING, "One factor alone gives most of the skill, so it may be a bias of the inventory."
    FLATTERED_FIGURE = WARNING, "A figure is probably higher than the map deserves."
    SLIGHT_SLOPES = WARNING, "No ground is steep, so even the highest level may be harmless."
    RELATIVE_LEVELS = WARNING, "A declared effect has no fixed scale, so the levels are relative to the area."
    WEAK_GROUND = WARNING, "Most known landslides lie below the high levels of the fixed scale."
    WAVES_LEFT_OUT = WARNING, "The seabed is shallow, and its levels go by slope without regard to storm waves."
    PRESET_ADAPTED = WARNING, "The area is unlike the preset's own, so some of its classes were replaced."
    METHODS_DISAGREE = WARNING, "The preset's three clusterings give much of the area different levels."
    UNSTABLE_BUT_LOW = WARNING, "The factor of safety is under 1 on ground whose level is not high."
    TOO_WEAK_TO_STAND = WARNING, "So much ground fails without any trigger that the strengths are probably too low."
    OUT_OF_RANGE = WARNING, "A factor lies wholly beyond its effect range, perhaps because the units differ."
    LOPSIDED_LEVELS = WARNING, "Nearly all of the area is in one level."
    UNLIKE_TRAINING = WARNING, "Some ground, or some layer, is unlike what the model learnt from."
    UPSLOPE_MISSING = (
        WARNING,
        "Much of the map could be reached from slopes that the DEM leaves out, so its reach may be too low.",
    )
    COARSE_CELLS = WARNING, "The cells are too large to judge a site or a route."
    STEPPED_HEIGHTS = WARNING, "Heights in whole metres put bands into the slope."
    RESAMPLED = WARNING, "A raster had been resampled in a way that harms it, which was undone as far as it can be."
    BELOW_SEA_LEVEL = WARNING, "In a result from before 0.6: ground well below sea level was mapped as dry land."
    SEA_LEFT_OUT = WARNING, "A DEM holds the seabed as well as land, and only the land was mapped."
    UNKNOWN_DATUM_SHIFT = WARNING, "A layer's datum has no known shift to the map's, so the layer may be misplaced."
    COARSE_LOCATIONS = WARNING, "Most landslides are placed less exactly than the map's cells need."
    NO_CRS = WARNING, "The map has no CRS, and its units were taken as metres."
    POOR_INTERPOLATION = WARNING, "A factor is poorly known between its points."
    FACTOR_GAPS = WARNING, "Some of the map is scored without a factor."
    SITES_OFF_THE_MAP = WARNING, "Some sites are off the map or on no data, and have no level."
    NO_REACH = WARNING, "The result has no reach, so an assessment leaves out landslides that come from above."
    NO_REASONS = WARNING, "The layers or the model behind a result are not at hand, so it cannot say why."
    RARE_CLASS = WARNING, "A scenario's change rests on a class that was learnt from very little ground."
    SCREENING_ESTIMATE = WARNING, "A factor rests on a rough formula."
    UNCODED = WARNING, "A warning from a result folder that was written before there were codes."

    UNUSED_SETTING = NOTE, "A setting has no effect in this study."
    IN_MEMORY = NOTE, "Some inputs were objects in memory, so study.toml cannot rerun without them."
    MODEL_NOT_SAVED = NOTE, "The model cannot be stored without a pickle, so there is no model.npz."
    ENCODING = NOTE, "Text was not UTF-8, and its encoding was detected."
    ASSUMED_CRS = NOTE, "A layer's CRS, or the order of its coordinates, was assumed."
    ASSUMED_UNITS = NOTE, "A layer's units or its sign were assumed."
    ASSUMED_KIND = NOTE, "Numbers were taken for class codes, or for amounts."
    ASSUMED_NODATA = NOTE, "A value was taken to mean no data."
    ASSUMED_PART = NOTE, "One part of a file, such as a band or a layer, was the only one that made sense."
    ASSUMED_LABELS = NOTE, "What marks a landslide, or what makes one landslide, was assumed."
    ROWS_LEFT_OUT = NOTE, "Some rows, records or landslides were not used."
    FACTOR_LEFT_OUT = NOTE, "A column or a layer was not used as a factor."
    FEW_LANDSLIDES = NOTE, "The landslides are too few to set the levels by."
    WEAK_FACTOR = NOTE, "A factor does little or nothing to rank the ground."
    DEFAULT_CLASSES = NOTE, "A factor was given default classes or scores."
    COLLINEAR = NOTE, "Other factors largely repeat a factor."
    HARDER_TEST = NOTE, "A figure is probably lower than the map deserves."
    FINDS_LARGE_LANDSLIDES = NOTE, "The map finds the area of landslides much better than their number."
    UNWEIGHTED_CLASSIFIER = NOTE, "Your own classifier takes no sample weights."
    COARSER_REACH = NOTE, "Reach was worked out on a coarser grid than the map's."
    GENERALISED = NOTE, "Some ground was given another level, to make zones or stretches of a usable size."
    OUTSIDE_UNITS = NOTE, "Some ground is in no mapping unit, or some units have no level."
    METHODS_AGREE = NOTE, "The preset's three clusterings give most of the area the same level."
    COST = NOTE, "What a long step will need."

    def __init__(self, severity: Severity, meaning: str) -> None:
        self.severity, self.meaning = severity, meaning

    @property
    def text(self) -> str:
        """As users see it, such as "missing-file"."""
        return self.name.lower().replace("_", "-")
