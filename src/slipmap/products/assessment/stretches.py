"""Cuts routes into stretches of one start level and one reach level."""

from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from typing import Any

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.tasks import Mapper
from slipmap.products.assessment.corridor import CORRIDOR_LEAVES_THE_MAP, along_edges
from slipmap.products.assessment.routes import Routes
from slipmap.products.assessment.statuses import may_be_reached_from_beyond, statuses_of
from slipmap.products.rasters import NO_SAFETY, MapRasters, Worst


@dataclass(frozen=True, eq=False)
class Stretches:
    """In order along each line, as it was given."""

    owners: Array
    chainage: Array
    """(2, stretches): metres from the start of the line, to the millimetre. A gap between two parts does not count."""
    along: Array
    """The same two ends among the routes' `metres`."""
    geometries: Array
    statuses: Array
    worst: Worst
    weakest: Array
    """The chainage of the least factor of safety."""
    unstable: Array
    """The metres on which it is under 1."""
    raised: float
    """The metres that got a higher level by joining a neighbour."""


def cut_into_stretches(routes: Routes, width: float, least: float, rasters: MapRasters, mapper: Mapper) -> Stretches:
    """`width` is the corridor's, and `least` the length below which a stretch joins another, in metres."""
    pieces, spans = along_edges(*routes.edges_on(rasters.grid), width / 2, rasters, mapper), routes.spans
    vertex = routes.edges[pieces.edges]
    part, lengths = routes.parts[vertex], np.round(spans[1] - spans[0], 3)
    ends = np.round(routes.metres[vertex] + pieces.ends * np.diff(routes.metres)[vertex] - spans[0, part], 3)
    ends = np.where(np.diff(part, append=-1) != 0, lengths[part], np.minimum(ends, lengths[part]))
    sizes = np.where(np.diff(part, prepend=-1) != 0, ends, np.diff(ends, prepend=0))
    kept = np.flatnonzero((sizes > 0) | (lengths[part] == 0))
    part, ends, sizes, is_on_grid = (one[kept] for one in (part, ends, sizes, pieces.is_on_grid))
    worst = pieces.worst[kept]

    statuses = statuses_of(worst, is_on_grid, worst.cautions & CORRIDOR_LEAVES_THE_MAP == 0)
    is_reach_unknown = may_be_reached_from_beyond(worst) & (worst.levels[1] <= (rasters.level_count + 1) / 2)
    states = np.vstack([part, statuses, is_reach_unknown, worst.levels])
    is_first = np.diff(states, prepend=-1).any(axis=0)
    stretch = np.cumsum(is_first) - 1
    is_apart: Any = np.diff(states[:3, is_first], prepend=-1).any(axis=0)
    stretch = merged(np.bincount(stretch, sizes), worst.levels[:, is_first], is_apart, least)[stretch]
    joined, last = worst.by(stretch, stretch[-1] + 1), np.flatnonzero(np.diff(stretch, append=-1))
    raised = float(sizes @ (joined.levels[:, stretch] > worst.levels).any(axis=0))
    unstable = np.bincount(stretch, sizes * (worst.safety < NO_SAFETY))
    weakest = (ends - sizes / 2)[np.lexsort((-worst.safety, stretch))[last]]

    part, ends, is_turned = part[last], ends[last], routes.is_turned[part[last]]
    within = np.array([np.where(np.diff(part, prepend=-1) != 0, 0, np.roll(ends, 1)), ends])
    along = np.where(within == lengths[part], spans[1, part], spans[0, part] + within)
    before = np.cumsum(lengths) - lengths
    before -= before[np.searchsorted(routes.owners, routes.owners)]
    chainage = np.round(before[part] + np.where(is_turned, lengths[part] - within[::-1], within), 3)
    geometries, along = routes.cut(along[0], along[1], is_turned), np.where(is_turned, along[::-1], along)
    order = np.lexsort((chainage[0], part))
    found = chainage[:, order], along[:, order], geometries[order], statuses[last][order], joined[order]
    weakest = before[part] + np.where(is_turned, lengths[part] - weakest, weakest)
    return Stretches(routes.owners[part[order]], *found, weakest[order], unstable[order], raised)


def merged(lengths: Array, levels: Array, is_apart: Array, least: float) -> Array:
    """Which longer stretch each becomes a part of. `is_apart` marks those that may not join the one before.

    From the shortest up, a short stretch joins the lower of the neighbours that are no lower in either level. Two short
    ones that are each higher in one level join too. So a short, high stretch stays, and raises no long one.
    """
    size, state, count = lengths.tolist(), list(zip(*levels.tolist())), len(lengths)
    before = np.where(is_apart, -1, np.arange(count) - 1).tolist()
    after = np.where(np.r_[is_apart[1:], True], -1, np.arange(count) + 1).tolist()
    is_first, waiting = [True] * count, [(round(one, 3), at) for at, one in enumerate(size) if one < least]

    def join(first: int, second: int) -> int:
        size[first], state[first] = size[first] + size[second], tuple(map(max, state[first], state[second]))
        after[first], is_first[second] = after[second], False
        if after[first] >= 0:
            before[after[first]] = first
        return first

    def covers(one: int, other: int) -> bool:
        return state[one][0] >= state[other][0] and state[one][1] >= state[other][1]

    heapify(waiting)
    while waiting:
        length, at = heappop(waiting)
        if not is_first[at] or length != round(size[at], 3):
            continue
        sides = [one for one in (before[at], after[at]) if one >= 0]
        choices = [one for one in sides if covers(one, at)]
        if choices := choices or [one for one in sides if size[one] < least and not covers(at, one)]:
            at = join(*sorted((at, min(choices, key=lambda one: sum(state[one])))))
            if after[at] >= 0 and state[after[at]] == state[at]:
                join(at, after[at])
            if before[at] >= 0 and state[before[at]] == state[at]:
                at = join(before[at], at)
            for one in (before[at], at, after[at]):
                if one >= 0 and size[one] < least:
                    heappush(waiting, (round(size[one], 3), one))
    return np.cumsum(is_first) - 1
