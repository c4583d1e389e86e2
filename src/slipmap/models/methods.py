"""The table of methods: what each name of study/method_names.py stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Literal

from slipmap.core.codes import Code
from slipmap.core.errors import InputError
from slipmap.core.sample import Sample
from slipmap.models.baselines.bivariate import BivariateLearner
from slipmap.models.baselines.fixed import prior_learner, safety_learner, slope_factor, slope_learner
from slipmap.models.baselines.learner import Chances, ClassifierLearner, Training
from slipmap.models.clustering.algorithms import ALGORITHMS, CONTENDERS, quick_kmeans
from slipmap.models.clustering.learner import SingleClustering
from slipmap.models.ensemble.learner import Ensemble
from slipmap.models.learner import Learner
from slipmap.models.level_rules import rule_of
from slipmap.models.prior import fit_prior, sets_fixed_scale
from slipmap.study.in_memory import InMemory
from slipmap.study.sections import ModelSettings
lazy from slipmap.models.baselines.own_classifier import train_classifier

_CLUSTERING = ("clusters", "scaling", "density", "cluster_sample_size", "adaptive_weights", "cluster_levels")
_EXPECTED_EFFECTS = ("effect", "effect_range", "scores", "weight")
_ODDS = "the odds of a landslide, with landslides and surveyed ground weighted equally"


@dataclass(frozen=True)
class Method:
    description: str
    """For the report's paragraph on methods."""
    learner: Callable[[Sample, ModelSettings, int], Learner]
    settings: tuple[str, ...] = ()
    """The keys of [model] and of [factors.NAME] that it reads. Keys that every method reads are not listed."""
    needs: Literal["landslides", "a slope", "an expected effect", "[stability]"] | None = None
    scores: str | None = None
    """What its scores are, unless they are a relative density of landslides."""
    learns: bool = True
    algorithm: str | None = None
    """For a single clustering, its key in ALGORITHMS."""

    def can_run(self, sample: Sample) -> bool:
        match self.needs:
            case "landslides":
                return sample.landslide_count > 0
            case "a slope":
                return slope_factor(sample) is not None
            case "an expected effect":
                return bool(fit_prior(sample))
            case "[stability]":
                own = [one for one in sample.columns if one.name == "safety" and one.quantity != "safety"]
                return "safety" in sample.values and not own
        return True


def _ensemble(sample: Sample, settings: ModelSettings, seed: int) -> Learner:
    members = quick_kmeans if settings.members == "kmeans" else partial(ALGORITHMS[settings.members].cluster, settings)
    return Ensemble(sample, settings, seed, members)


def _clustering(name: str) -> Method:
    algorithm = ALGORITHMS[name]
    settings = (*_CLUSTERING, *_EXPECTED_EFFECTS, "distance_weight", *algorithm.settings)
    learner = partial(SingleClustering, algorithm=name)
    return Method(algorithm.description, learner, settings + ("sweep",) * bool(algorithm.options), algorithm=name)


def _classifier(description: str, train: Callable[[Training], Chances], uses_scale: bool = True) -> Method:
    settings = ("distance_weight",) if uses_scale else ()
    return Method(description, partial(ClassifierLearner, train=train), settings, "landslides", _ODDS)


def _built_in(name: str) -> Callable[[Training], Chances]:
    """scikit-learn is slow to import, so that waits until a classifier is trained."""
    return lambda training: getattr(import_module("slipmap.models.baselines.classifiers"), name)(training)


METHODS = {
    "ensemble": Method(
        "a smooth response curve for each factor, starting from a physical prior, and an ensemble of small "
        "clusterings of three factors each",
        _ensemble,
        ("clusters", "members", *_EXPECTED_EFFECTS),
    ),
    **{name: _clustering(name) for name in ALGORITHMS},
    "tree": _classifier("a decision tree", _built_in("tree"), uses_scale=False),
    "dtu": _classifier(
        "a reconstruction of the uncertain decision tree (DTU)", _built_in("uncertain_tree"), uses_scale=False
    ),
    "svm": _classifier("a support vector machine", _built_in("svm")),
    "logistic": _classifier("logistic regression", _built_in("logistic")),
    "forest": _classifier("a random forest", _built_in("forest"), uses_scale=False),
    "weights-of-evidence": Method(
        "weights of evidence",
        partial(BivariateLearner, is_evidence=True),
        needs="landslides",
        scores="only an order, by the sum of each factor's positive weight",
    ),
    "frequency-ratio": Method(
        "the frequency ratio",
        partial(BivariateLearner, is_evidence=False),
        needs="landslides",
        scores="only an order, by the mean of each factor's ratio",
    ),
    "slope": Method("slope alone", slope_learner, (), "a slope", "only an order, by slope", learns=False),
    "prior": Method(
        "a weighted overlay of the factors' expected effects",
        prior_learner,
        _EXPECTED_EFFECTS,
        "an expected effect",
        "only an order, by those effects",
        learns=False,
    ),
    "safety": Method(
        "the factor of safety", safety_learner, (), "[stability]", "1 over the factor of safety", learns=False
    ),
}


def method_of(settings: ModelSettings, sample: Sample) -> Method:
    """With nothing to rank by, an ensemble would have nothing to show, so k-means stands in for it."""
    if isinstance(given := settings.method, InMemory):
        return _classifier(f"the user's own classifier ({given.type_name})", partial(train_classifier, given))
    is_blind = given == "ensemble" and not (sample.landslide_count or fit_prior(sample))
    return METHODS["kmeans" if is_blind else given]


def contenders(settings: ModelSettings) -> tuple[str, ...]:
    """The methods to choose among: none, unless the choice is left to slipmap."""
    return CONTENDERS if settings.method == "best" else ()


def settings_read(settings: ModelSettings, sample: Sample) -> set[str]:
    """Which of the keys that depend on the method have an effect with these settings and this sample."""
    methods = [METHODS[name] for name in contenders(settings)] or [method_of(settings, sample)]
    keys = {key for method in methods for key in method.settings}
    if "members" in keys and sample.landslide_count:
        keys |= set(ALGORITHMS[settings.members].settings)
    elif not sample.landslide_count:  # An ensemble then has no members, and a cluster no density.
        keys -= {"density", *(("members", "clusters") if "members" in keys else ())}
    rule, has_slope = rule_of(settings, sample), any(map(sets_fixed_scale, sample.mapped_columns))
    if rule == "fixed" and has_slope:
        keys |= {*_EXPECTED_EFFECTS, *(() if settings.level_breaks else ("weak_ground",))}
    keys |= {"level_scale"} if rule == "pam" or settings.level_scale == "log" or settings.preset else set()
    if settings.level_scale == "raw" and not settings.preset and methods[0].scores == _ODDS:
        keys -= {"level_scale"}
    return keys - ({"gamma"} if settings.graph == "neighbours" else set())


def check_method(settings: ModelSettings, sample: Sample) -> None:
    if contenders(settings):
        return check_method(settings.model_copy(update={"method": CONTENDERS[0]}), sample)
    if not (method := method_of(settings, sample)).can_run(sample):
        message = f"The method '{settings.method}' needs {method.needs}, which the study lacks. Choose another."
        raise InputError(message, Code.CONFLICTING_SETTINGS, "model.method")
    _check_rule(settings, method, sample)
    if settings.cluster_levels and (sample.landslide_count or not method.algorithm):
        raise InputError(
            "'cluster_levels' ranks the clusters of one clustering where there are no landslides to rank them. "
            "Remove it, or choose a method such as spectral and leave out the inventory.",
            Code.CONFLICTING_SETTINGS,
            "model.cluster_levels",
        )


def _check_rule(settings: ModelSettings, method: Method, sample: Sample) -> None:
    if settings.levels_by == "landslides" and not sample.landslide_count:
        fault = "Levels by landslides need known landslides. Give --inventory, or choose another rule."
    elif settings.levels_by == "fixed" and method.algorithm:
        fault = "A fixed scale grades each cell, and a single clustering gives a whole cluster one level. Keep one."
    elif settings.levels_by == "fixed" and not any(map(sets_fixed_scale, sample.mapped_columns)):
        fault = "A fixed scale needs a slope in degrees, not in classes. Give a DEM, or choose another rule."
    else:
        return
    raise InputError(fault, Code.CONFLICTING_SETTINGS, "model.levels_by")


def make_learner(sample: Sample, settings: ModelSettings, seed: int, clusters: int | None = None) -> Learner:
    """`clusters` replaces a single clustering's default count. It is lowered if the data cannot fill it."""
    method = method_of(settings, sample)
    if method.algorithm and clusters:
        return SingleClustering(sample, settings, seed, method.algorithm, clusters)
    return method.learner(sample, settings, seed)
