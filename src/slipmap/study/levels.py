"""The keys of [model] that say how scores become levels, and what the levels look like."""

import re
from itertools import accumulate, pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator
lazy from PIL import ImageColor

from slipmap.core.errors import listing
from slipmap.study.layers import AnyCase, Finite, Name, Section

MOST_LEVELS = 10
_ORDER = ("very low", "low", "moderate", "medium", "high", "very high")


def _hex_colour(colour: str) -> str:
    if (
        re.fullmatch(r"[\d ,/]+", colour)
        and len(parts := re.findall(r"\d+", colour)) == 3
        and max(map(int, parts)) < 256
    ):
        return "#{:02x}{:02x}{:02x}".format(*map(int, parts))
    is_bare_hex = len(colour := colour.strip()) == 6 and set(colour.lower()) <= set("0123456789abcdef")
    try:
        return "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb("#" * is_bare_hex + colour.replace(" ", "")))
    except ValueError:
        raise ValueError(f'\'{colour}\' is no colour. Write it as "#d7191c", "215 25 28" or "red"') from None


def _shown(numbers: tuple[float, ...]) -> str:
    return ",".join(f"{one:g}" for one in numbers)


class LevelSettings(Section):
    """Breaks, names and colours all run from the lowest level to the highest."""

    levels: Annotated[int, Field(ge=2, le=MOST_LEVELS)] | None = None
    levels_by: Annotated[Literal["landslides", "area", "score", "pam", "fixed"] | None, AnyCase] = None
    level_breaks: tuple[Finite, ...] | None = None
    level_names: tuple[Annotated[Name, StringConstraints(strip_whitespace=True, min_length=1)], ...] | None = None
    level_colours: tuple[Annotated[str, AfterValidator(_hex_colour)], ...] | None = None
    level_scale: Annotated[Literal["log", "raw"] | None, AnyCase] = None
    """What PAM groups. To give it is to ask for PAM, as every study that slipmap 0.1 saved does."""
    weak_ground: bool = False

    @property
    def given_levels(self) -> int | None:
        """The count of levels, if any key gives it."""
        return next(iter(self._counts.values()), None)

    @property
    def break_shares(self) -> tuple[float, ...] | None:
        """The breaks as shares from 0 to 1. They were given in percent, unless none is over 1."""
        breaks = self.level_breaks
        return breaks and tuple(one / (100 if max(breaks) > 1 else 1) for one in breaks)

    @property
    def _counts(self) -> dict[str, int]:
        counts = {} if self.level_breaks is None else {"level_breaks": len(self.level_breaks) + 1}
        lists = {"level_names": self.level_names, "level_colours": self.level_colours}
        counts |= {key: len(one) for key, one in lists.items() if one is not None}
        return counts | ({"levels": self.levels} if self.levels else {})

    @model_validator(mode="after")
    def _has_sound_breaks(self) -> Self:
        rule, breaks = self.levels_by, self.level_breaks
        if not breaks:
            if rule == "score":
                raise ValueError("levels by score need 'level_breaks' (--level-breaks), such as 0.25,0.5,1,2")
            return self
        if rule in (None, "pam"):
            raise ValueError(
                f"the breaks {_shown(breaks)} need a rule that says what they are. Give 'levels_by' (--levels-by) as "
                "landslides, area, score or fixed"
            )
        if rule in ("landslides", "area"):
            self._check_shares(breaks)
        if any(low >= high for low, high in pairwise(breaks)):
            raise ValueError(f"the breaks {_shown(breaks)} are out of order. List them from lowest to highest")
        most = {"score": float("inf"), "fixed": 90}.get(rule, 100)
        if breaks[0] <= 0 or breaks[-1] >= most or (most == 100 and breaks[-1] == 1):
            kind = (
                "scores" if rule == "score" else f"degrees under {most}" if rule == "fixed" else "percentages under 100"
            )
            raise ValueError(f"the breaks {_shown(breaks)} must be {kind}, and above 0. Give only those between levels")
        return self

    def _check_shares(self, breaks: tuple[float, ...]) -> None:
        """People also write each level's own share, or count from the top. Either would be a wrong map in silence."""
        whole = 100 if max(breaks) > 1 else 1
        is_rising = all(low < high for low, high in pairwise(breaks))
        rule = "A break is the share that lies below it, counted from the lowest level"
        has_one_each = len(breaks) in [count for key, count in self._counts.items() if key != "level_breaks"] or (
            len(self._counts) == 1 and (len(breaks) == 5 or not is_rising)
        )
        if abs(sum(breaks) - whole) < 1e-9 and has_one_each:
            upwards = sorted(breaks) if self.levels_by == "landslides" else breaks
            meant = _shown(tuple(accumulate(upwards))[:-1])
            raise ValueError(f"{_shown(breaks)} seem to be the levels' own shares. {rule}, so write {meant}")
        if (
            self.levels_by == "landslides"
            and is_rising
            and 0.6 * whole < sum(breaks) / len(breaks)
            and breaks[-1] < whole
        ):
            meant = _shown(tuple(whole - one for one in reversed(breaks)))
            raise ValueError(
                f"the breaks {_shown(breaks)} would leave most landslides in the lower levels. {rule}, so write {meant}"
            )

    @model_validator(mode="after")
    def _has_one_count(self) -> Self:
        counts = set(self._counts.values())
        if len(counts) > 1 or not counts <= set(range(2, MOST_LEVELS + 1)):
            given = ", ".join(f"'{key}' makes {count}" for key, count in self._counts.items())
            raise ValueError(
                f"there must be one count of levels, from 2 to {MOST_LEVELS}, but {given}. Give a name and a colour "
                "for each level, and one break fewer"
            )
        if len({name.casefold() for name in self.level_names or ()}) < len(self.level_names or ()):
            raise ValueError(f"a level is named twice among {listing(self.level_names or ())}. Name each once")
        known = [_ORDER.index(name.casefold()) for name in self.level_names or () if name.casefold() in _ORDER]
        if known != sorted(known):
            raise ValueError(
                f"the names {listing(self.level_names or ())} are out of order. List them from the lowest level"
            )
        return self
