"""Bring a scene's targets into their bands of visibility: take away what hides too much, and add occluders.

The scene is the same in all its views, as multi-view methods need. So each change is judged in all of them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.geometry.camera import Camera
from ...core.geometry.rays import distances
from ...core.geometry.transforms import Array, inverse, looking_along, pose, unit
from ...core.memo import while_alive
from ...core.parts import Part, Placed
from ...core.seeds import Random
from ...labels.probes import Probes
from ...recipe.realism import OcclusionSettings
from ...recipe.structured import Band
from ...shapes.similarity import is_shaped_like_a_target
from ..camera.viewpoints import RigPositions
from ..placement.floating import Space
from .shapes import COMPOSITE_FRACTION, random_shape

_MARGIN = 0.02  # for the probes' sampling error
_TRIES_PER_TARGET = 12
_TRIES_WITH_COMPOSITES = 4  # the last ones are with solid shapes, which fit a gap better
_MASK_SIDE = 24
_SHIFTS = 64
_NEARER = 0.82 ** np.arange(10)
_TOLERATED_MISSES = 0.04


def drawn_bands(offset: float, bands: Sequence[Band], number: int) -> Array:
    """Rows of low and high, lowest first. From a random `offset`, so evenly that even a few follow the weights."""
    table = np.array(sorted(bands))
    running = np.cumsum(table[:, 2])
    return table[np.searchsorted(running, (np.arange(number) + offset) / max(number, 1) * running[-1], "right"), :2]


class OcclusionSolver:
    """The changes to a scene: the bodies that are `hidden`, and the `occluders` that are added.

    Only bodies from `first_loose` on can be taken away: parts that rest hold each other up.
    """

    def __init__(self, bodies: list[Placed], views: list[Probes], cameras: RigPositions, first_loose: int) -> None:
        self._views, self._cameras, self._space, self._first_occluder = views, cameras, Space(bodies), len(bodies)
        self._fixed = {*range(first_loose), *cameras.subjects}
        self._loose_targets = {index for index, body in enumerate(bodies) if body.part.is_target} - self._fixed
        self._limits = [np.tile([0.0, 1.0], (len(probes.targets), 1)) for probes in self._views]
        self.hidden, self.occluders = set[int](), list[Placed]()

    def add_clutter(self, index: int, body: Placed) -> None:
        if self._cameras.is_filled_by(body):
            self.hidden.add(index)
        else:
            for probes in self._views:
                probes.add(index, body)

    def _hide(self, index: int) -> None:
        self.hidden.add(index)
        for probes in self._views:
            probes.remove(index)

    def clear_subjects(self, least_fraction: float) -> None:
        for probes, subject in zip(self._views, self._cameras.subjects, strict=False):
            if subject in probes.targets:
                self._uncover(probes, probes.targets.index(subject), least_fraction)

    def aim(self, rng: Random, settings: OcclusionSettings, has_floor: bool, targets: Sequence[Part]) -> None:
        self._thin_out(rng.random(), settings)
        for view, (probes, limits) in enumerate(zip(self._views, self._limits, strict=True)):
            nearest = [probes.depths_m[probes.owner == position].min() for position in range(len(limits))]
            for position in np.argsort(nearest, kind="stable").tolist():
                low, high = limits[position]
                wanted = low + (high - low) * rng.uniform(0.15, 0.85)
                for attempt in range(_TRIES_PER_TARGET):
                    if probes.fractions[position] <= high:
                        break
                    composite_fraction = COMPOSITE_FRACTION * (attempt < _TRIES_WITH_COMPOSITES)
                    shape = random_shape(rng, compact=True, composite_fraction=composite_fraction)
                    turn, halves = _fitted(rng, shape, probes, limits, position, wanted, 0.9 ** (attempt % 6))
                    if not is_shaped_like_a_target(shape.scaled(halves), targets):
                        self._add_first_useful(self._places(view, shape, turn, halves, nearest[position], has_floor))

    def _thin_out(self, offset: float, settings: OcclusionSettings) -> None:
        """Other things go first. Then loose targets do, until few are more hidden than their bands allow."""
        while True:
            sightings, blame, misses = self._assign_bands(offset, settings.visible), Counter[int](), 0
            for view, position in sightings:
                probes, low = self._views[view], self._limits[view][position, 0]
                in_frame = probes.fractions_in_frame[position]
                self._uncover(probes, position, min(low, in_frame))
                if in_frame < max(low, 1 - settings.most_cut) or probes.fractions[position] < low:
                    misses += 1
                    blocker = probes.worst_blocker(position, self._fixed) if in_frame >= low else None
                    blame.update(sorted(self._loose_targets & {probes.targets[position], blocker}))
            if not blame or misses <= _TOLERATED_MISSES * len(sightings):
                return
            for index, _ in blame.most_common(1 + len(blame) // 10):
                self._hide(index)

    def _assign_bands(self, offset: float, bands: Sequence[Band]) -> list[tuple[int, int]]:
        """To each target in each view. The most hidden gets the lowest band, so that the least has to be changed."""
        sightings = []
        for view, probes in enumerate(self._views):
            self._limits[view][:] = 0, 1
            fractions = enumerate(probes.fractions)
            sightings += [(fraction, view, at) for at, fraction in fractions if probes.targets[at] not in self.hidden]
        sightings.sort(key=lambda sighting: round(sighting[0], 1))
        drawn = drawn_bands(offset, bands, len(sightings))
        margins = np.minimum(_MARGIN, np.diff(drawn) / 4) * ((drawn > 0) & (drawn < 1))
        for (_, view, position), limits in zip(sightings, drawn + margins * [1, -1], strict=True):
            self._limits[view][position] = limits
        return [(view, position) for _, view, position in sightings]

    def _uncover(self, probes: Probes, position: int, least_fraction: float) -> None:
        while probes.fractions[position] < least_fraction:
            if (blocker := probes.worst_blocker(position, self._fixed | self._loose_targets)) is None:
                return
            self._hide(blocker)

    def _places(
        self, view: int, shape: Part, camera_from_shape: Array, halves: Array, depth_m: float, has_floor: bool
    ) -> Iterator[Placed]:
        """From the target towards the camera, where there is room. It shrinks on the way, and so covers the same."""
        world_from_camera, forward = inverse(self._views[view].camera_from_world), camera_from_shape[:, 2]
        for distance in _NEARER * depth_m / forward[2] / (1 + halves[2]):
            stretch = self._views[view].camera.scales(distance * forward[2:]) / (distance * forward[2])
            matrix = world_from_camera @ pose(camera_from_shape, distance * forward * [*stretch, 1])
            halves_m = distance * halves * np.sqrt(stretch.prod())  # among parallel rays it keeps its size
            if self._space.has_room(matrix, halves_m, has_floor, self.hidden):
                body = Placed(shape.scaled(halves_m), matrix)
                if not self._cameras.is_filled_by(body, but_for=view):
                    yield body

    def _add_first_useful(self, places: Iterator[Placed]) -> None:
        """Useful by the true rays: it helps its view, and harms no other."""
        index, before = self._first_occluder + len(self.occluders), self._total_misses()
        for body in places:
            for probes in self._views:
                probes.add(index, body)
            if (after := self._total_misses()).sum() < before.sum() and (after <= before + _MARGIN).all():
                self.occluders.append(body)
                self._space.add(body)
                return
            for probes in self._views:
                probes.remove(index)
            if (after >= before).all():  # it is of no use to the view that it is for, wherever it is
                return

    def _total_misses(self) -> Array:
        pairs = zip(self._views, self._limits, strict=True)
        return np.array([_misses(view.fractions, limits) for view, limits in pairs])


def _misses(fractions: Array, limits: Array) -> Array:
    """Too much cover costs more than too little, since only that cannot be mended."""
    low, high = limits.T
    too_hidden = 4 * np.maximum(low - fractions, 0) + (fractions < low - _MARGIN / 2)
    return np.sum(too_hidden + np.maximum(fractions - high, 0), axis=-1)


def _fitted(
    rng: Random, shape: Part, probes: Probes, limits: Array, position: int, wanted: float, scale: float
) -> tuple[Array, Array]:
    """Tries the shape's outline at many places over one target. Returns its axes and half extents, one metre away."""
    clear = probes.clear
    rays = np.stack([*Camera.slopes(probes.camera, *probes.pixels[clear].T), np.ones(clear.sum())], axis=1)
    owners = probes.owner[clear]
    facing = looking_along(rays[owners == position].mean(axis=0))
    slopes = (local := rays @ facing)[:, :2] / np.maximum(local[:, 2:], 1e-3)
    covered, fractions = slopes[owners == position], probes.fractions
    variances, axes = np.linalg.eigh(covered.T @ covered / len(covered) + np.eye(2) / probes.camera.fx**2)
    spreads = 2 * np.sqrt(np.maximum(variances, 0.08 * variances[1]))
    axes *= np.sign(np.linalg.det(axes)) ** np.arange(2)
    size = np.sqrt((1 - wanted / fractions[position]) / _outline(shape).mean()) * rng.uniform(0.9, 1.15) * scale
    halves = spreads * size * rng.uniform(0.85, 1.15, 2)

    angles = rng.uniform(0, 2 * np.pi, _SHIFTS)
    offsets = np.stack([np.cos(angles), np.sin(angles)], axis=1) * rng.uniform(0.1, 1.2, (_SHIFTS, 1)) * spreads
    near = (np.abs(slopes @ axes) < 1.2 * spreads + halves).all(axis=1)
    cells = ((slopes[near] @ axes - offsets[:, None]) / halves + 1) * (_MASK_SIDE / 2) + 1
    cells = np.clip(cells, 0, _MASK_SIDE + 1).astype(int)
    lost = _outline(shape)[cells[..., 0], cells[..., 1]] @ (owners[near, None] == np.arange(len(fractions)))
    after = fractions - lost / probes.counts
    best = np.argmin(_misses(after, limits) + 0.5 * np.abs(after[:, position] - wanted))

    forward = unit(facing @ np.array([*axes @ offsets[best], 1]))
    across = unit(np.cross(facing[:, :2] @ axes[:, 1], forward))
    turn = np.stack([across, np.cross(forward, across), forward], axis=1)
    return turn, np.array([*halves, rng.uniform(0.5, 1) * halves.min()])


@while_alive
def _outline(shape: Part) -> Array:
    """1 where the shape is, seen along z, within a border of 0."""
    grid = (np.arange(_MASK_SIDE) + 0.5) * 2 / _MASK_SIDE - 1
    starts = np.stack(np.meshgrid(grid, grid, [-2.0], indexing="ij"), axis=-1)[:, :, 0]
    hit = np.isfinite(distances(shape.mesh, starts, np.broadcast_to([0.0, 0, 1], starts.shape)))
    return np.pad(hit, 1).astype(np.float32)
