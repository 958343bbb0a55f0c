"""Things that look made: a body with knobs, rods, wheels and handles, as tools, fixtures and containers have.

A detector that has seen only rocks and blobs beside its targets takes anything with edges and holes for one of them.
"""

from collections.abc import Iterator

import numpy as np

from ...core.geometry.transforms import Array
from ...core.seeds import Random, log_uniform
from .solids import ROUND, Solid, circle, turned, wire

_ROUNDED_SQUARE = np.sign(circle(16).round(9)) * np.abs(circle(16)) ** 0.25


def composite(rng: Random) -> tuple[Array, Array, Array]:
    """Points, triangles, and for each point which of three colours it has, as a row of the unit matrix."""
    points, faces = (_block, _block, _knob, _cup, _wheel)[rng.integers(5)](rng)
    points = np.roll(points, rng.integers(3), axis=1)
    pieces = [(points, faces, 0)]
    for _ in range(rng.integers(3, 7)):
        points, faces = (_block, _knob, _cup, _wheel, _rod, _handle)[rng.integers(6)](rng)
        colour = int(rng.choice(3, p=(0.5, 0.3, 0.2)))
        pieces += [(placed, faces, colour) for placed in _attached(rng, points, pieces[0][0])]
    starts = np.cumsum([0, *(len(points) for points, _, _ in pieces)])
    return (
        np.concatenate([points for points, _, _ in pieces]),
        np.concatenate([faces + start for (_, faces, _), start in zip(pieces, starts, strict=False)]),
        np.eye(3)[np.repeat([colour for _, _, colour in pieces], np.diff(starts))],
    )


def _attached(rng: Random, points: Array, body: Array) -> Iterator[Array]:
    """Half sunk into the body, along one of its axes; often with a copy on the other side."""
    spot = body[rng.integers(len(body), size=2)].mean(axis=0) + rng.normal(0, 0.01, 3)
    outwards = np.argmax(np.abs(spot) / np.abs(body).max(axis=0))
    spot[outwards] = np.sign(spot[outwards]) * np.abs(body[:, outwards]).max() * rng.uniform(0.85, 1)
    placed = np.roll(points * log_uniform(rng, 0.25, 0.7), rng.integers(3), axis=1) + spot
    yield placed
    if rng.random() < 0.5:
        yield placed * np.roll([1, -1, -1], rng.integers(3))


def _block(rng: Random) -> Solid:
    bevel = log_uniform(rng, 0.04, 0.5)
    along = np.array([-1, 0.3 * bevel - 1, bevel - 1, 1 - bevel, 1 - 0.3 * bevel, 1])
    radii = (1 - bevel * np.array([1, 0.3, 0, 0, 0.3, 1])) * np.interp(along, (-1, 1), (1, rng.uniform(0.6, 1.1)))
    return turned(along, radii, _ROUNDED_SQUARE * rng.uniform(0.5, 1, 2))


def _knob(rng: Random) -> Solid:
    along = np.array([-1, *np.sort(rng.uniform(-1, 1, 6)), 1])
    return turned(along, np.repeat(rng.uniform(0.35, 1, 4), 2), circle(ROUND))


def _cup(rng: Random) -> Solid:
    up, wall = np.linspace(0, 1, 4), rng.uniform(0.06, 0.2)
    outer = np.interp(up ** rng.uniform(0.4, 1), (0, 1), (rng.uniform(0.45, 1), 1))
    along = np.concatenate([2 * up - 1, 1 - (2 - wall) * up])
    return turned(along, np.concatenate([outer, outer[::-1] - wall]), circle(ROUND))


def _wheel(rng: Random) -> Solid:
    """A rim and a hub, with a thin web between them."""
    hub, rim, web = rng.uniform(0.15, 0.35), rng.uniform(0.6, 0.85), rng.uniform(0.1, 0.4)
    along, radii = np.array([[1.3, hub], [web, hub], [web, rim], [1, rim], [1, 1]]).T
    return turned(rng.uniform(0.2, 0.5) * np.append(-along, along[::-1]), np.append(radii, radii[::-1]), circle(ROUND))


def _rod(rng: Random) -> Solid:
    return turned(rng.uniform(1.5, 3) * np.array([-1, 1]), np.full(2, rng.uniform(0.12, 0.35)), circle(12))


def _handle(rng: Random) -> Solid:
    return wire(np.pad(circle(12)[: rng.integers(8, 13)] * rng.uniform(1, 1.6, 2), ((0, 0), (0, 1))), 0.18)
