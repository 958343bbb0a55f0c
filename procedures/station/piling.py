"""Parts poured into a region. What the simulation gives is held against the parts' true triangles."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from ...core.geometry.transforms import pose, random_rotation
from ...core.parts import Part, Placed
from ...core.seeds import Random
from ...shapes.overlap import bounds_m, cut_depth_m, near, surfaces_cross
from ..context import Context
from ..placement.bench import lying_rotation
from .laying import within_region
from .setup import Station, grid_in

# Lengths are in units of a part's size.
_DEEPEST_CUT, _WIDEST_GAP = 0.008, 0.008
_CLEARANCE = 0.03
_SIZE_RATIO = 3  # within one simulation, which suits one size only
_MOST_AT_ONCE = 60
_POURS, _SPOTS, _TRIES = 12, 3, 20


def piled(context: Context, station: Station, parts: Sequence[Part]) -> list[Placed]:
    """`parts` are largest first. One that rests badly or outside the region is poured again, and at last left out."""
    assert context.settle
    rng, pile = context.stream("pouring"), list[Placed]()
    for waiting in _batches(rng, parts):
        loosened: list[Placed] = []
        for _ in range(_POURS):
            if not (starts := loosened + _released(rng, station, waiting, [*pile, *loosened])):
                break
            rests = dict(context.settle(starts, pile, station.scenery, station.floor_m))
            around, moving = [*pile, *rests], [body for body, is_still in rests.items() if not is_still]
            faulty = [body for body in rests if body not in moving and not _rests_well(station, body, around)]
            others = [body for body in rests if body not in faulty and body not in moving]
            loosened = moving + _carried_by(faulty + moving, others)
            pile += [body for body in rests if body not in faulty and body not in loosened]
            waiting = [body.part for body in faulty]
    return pile


def _batches(rng: Random, parts: Sequence[Part]) -> Iterator[list[Part]]:
    """Of like size, and mixed."""
    while parts:
        alike = [part for part in parts if _SIZE_RATIO * part.size_m >= parts[0].size_m]
        parts, batches = parts[len(alike) :], -(-len(alike) // _MOST_AT_ONCE)
        for indices in batched(rng.permutation(len(alike)), -(-len(alike) // batches), strict=False):
            yield [alike[index] for index in indices]


def _released(rng: Random, station: Station, parts: Sequence[Part], lying: Sequence[Placed]) -> list[Placed]:
    """Each in a random rotation, with its box just above those of the others, at the lowest of a few spots."""
    boxes, starts = np.reshape([bounds_m(body) for body in lying], (-1, 2, 3)), []
    for part in parts:
        found = []
        for attempt in range(_TRIES):
            rotation = random_rotation(rng) if attempt < _TRIES // 2 else lying_rotation(rng, part)
            if body := within_region(rng, station, part, rotation):
                box = bounds_m(body)
                beneath = ((boxes[:, 0] < box[1]) & (boxes[:, 1] > box[0]))[:, :2].all(axis=1)
                top_m = boxes[beneath, 1, 2].max(initial=station.heights_m(grid_in(box, 5)).max())
                found.append(_raised(body, top_m + _CLEARANCE * part.size_m - box[0, 2]))
            if len(found) == _SPOTS:
                break
        if found:
            start = min(found, key=lambda body: body.centre_m[2])
            while any(surfaces_cross(start, other) for other in near(start, station.scenery)):  # such as a divider
                start = _raised(start, part.size_m / 2)
            starts.append(start)
            boxes = np.concatenate([boxes, [bounds_m(start)]])
    return starts


def _raised(body: Placed, height_m: float) -> Placed:
    return body.moved(pose(translation=(0, 0, height_m)))


def _rests_well(station: Station, body: Placed, parts: Sequence[Placed]) -> bool:
    """In the region, cutting into nothing, and with something close beneath it."""
    (low, high), size_m = station.box_m, body.part.size_m
    if not ((body.centre_m > low - [0, 0, size_m / 2]).all() and (body.centre_m < high)[:2].all()):
        return False
    height_m = bounds_m(body)[0, 2] - station.floor_m
    others = near(body, [*station.scenery, *parts], _WIDEST_GAP * size_m)
    if height_m < -_DEEPEST_CUT * size_m or any(_cuts(body, other) for other in others):
        return False
    beneath = sorted(others, key=lambda other: other.centre_m[2])
    return height_m < _WIDEST_GAP * size_m or any(_rests_on(body, other) for other in beneath)


def _cuts(body: Placed, other: Placed) -> bool:
    return cut_depth_m(body, other) > _DEEPEST_CUT * min(body.part.size_m, other.part.size_m)


def _rests_on(body: Placed, other: Placed) -> bool:
    return surfaces_cross(_raised(body, -_WIDEST_GAP * body.part.size_m), other)


def _carried_by(removed: Sequence[Placed], others: Sequence[Placed]) -> list[Placed]:
    """Those that rest on the removed ones, or on those in turn."""
    gone = list(removed)
    for support in gone:
        touching = near(support, [body for body in others if body not in gone], _WIDEST_GAP * support.part.size_m)
        gone += [body for body in touching if _rests_on(body, support)]
    return gone[len(removed) :]
