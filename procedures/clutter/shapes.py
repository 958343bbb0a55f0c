"""Random shapes. They are irregular on purpose: a box or a cylinder could be an unlabelled copy of a target."""

from functools import cache

import numpy as np

from ...core.geometry.shading import shaded_mesh
from ...core.geometry.transforms import even_directions, unit
from ...core.parts import Part
from ...core.seeds import Random
from .composites import composite
from .solids import ROUND, Solid, around_sphere, circle, tube, wire

NAME = "clutter"
COMPOSITE_FRACTION = 0.7
_OF_EACH_KIND, _COMPOSITES = 48, 400


def random_shape(rng: Random, compact: bool = False, composite_fraction: float = COMPOSITE_FRACTION) -> Part:
    """It spans -1 to 1 along each axis, to be stretched to any size. A compact one is no cable."""
    if rng.random() < composite_fraction:
        return _distractor(_KINDS.index(composite), int(rng.integers(_COMPOSITES)))
    return _distractor(int(rng.integers(3 if compact else 4)), int(rng.integers(_OF_EACH_KIND)))


@cache
def _distractor(kind: int, number: int) -> Part:
    points, faces, *colours = _KINDS[kind](np.random.default_rng([kind, number]))
    return Part.centred(NAME, shaded_mesh(2 * points / np.ptp(points, axis=0), faces, *colours))


def _rock(rng: Random) -> Solid:
    points = unit(rng.standard_normal((rng.integers(10, 24), 3)))
    return points, around_sphere(points)


def _blob(rng: Random) -> Solid:
    directions = even_directions(240)
    waves = np.sin(directions @ rng.normal(0, 1.6, (3, 5)) + rng.uniform(0, 2 * np.pi, 5))
    return directions * (1 + 0.11 * waves.sum(axis=1, keepdims=True)), around_sphere(directions)


def _vessel(rng: Random) -> Solid:
    """Stepped and bent, like a dented bottle or a tool's housing."""
    along = np.sort(rng.uniform(-1, 1, 10))
    radii = np.repeat(rng.uniform(0.3, 1, 5), 2) * rng.uniform(0.9, 1.1, 10)
    spine = np.stack([along, 0.25 * np.sin(2 * along + rng.uniform(0, 6)), 0 * along], axis=1)
    return tube(spine, np.tile([1.0, 0, 0], (10, 1)), radii, circle(int(rng.choice([4, 5, ROUND]))))


def _cable(rng: Random) -> Solid:
    along = np.linspace(-1, 1, 40)
    spine = np.sin(along[:, None] * rng.uniform(1.5, 5, 3) + rng.uniform(0, 2 * np.pi, 3))
    spine[:, 0] = 0.4 * spine[:, 0] + along
    return wire(spine, rng.uniform(0.04, 0.12))


_KINDS = (_rock, _blob, _vessel, _cable, composite)
