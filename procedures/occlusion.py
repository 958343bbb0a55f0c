"""Bring each target of a view into a band of visibility: take away what hides too much, and add what is lacking."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from ..core.geometry import Array, inverse, looking_along, pose, unit
from ..core.memo import while_alive
from ..core.parts import Part, Placed
from ..core.seeds import Random
from ..labels.probes import Probes
from ..labels.rays import distances
from ..recipe.realism import OcclusionSettings
from ..recipe.structured import Band
from .floating import Space
from .likeness import is_shaped_like_a_target
from .oddments import GADGET_SHARE, random_oddment

_MARGIN = 0.02  # for the probes' sampling error
_TRIES_PER_TARGET = 7
_TRIES_WITH_GADGETS = 4  # the last ones are with solid shapes, which fit a gap better
_MASK_SIDE = 24
_SHIFTS = 64
_STEP_NEARER, _NEAREST = 0.88, 0.3


def drawn_bands(rng: Random, bands: Sequence[Band], number: int) -> Array:
    """Rows of low and high, lowest first. They are dealt evenly, so that even one view follows the weights."""
    table = np.array(sorted(bands))
    running = np.cumsum(table[:, 2])
    return table[np.searchsorted(running, (np.arange(number) + rng.random()) / number * running[-1], "right"), :2]


class Staging:
    """One view's changes to its scene: the bodies that are `hidden`, and the `occluders` that are added.

    Only the clutter, from `first_loose` on, can be taken away, unless all floats: parts hold each other up.
    """

    def __init__(
        self, probes: Probes, space: Space, first_loose: int, has_floor: bool, hidden: set[int], subject: int
    ) -> None:
        self._probes, self._space, self._first_loose, self._has_floor = probes, space, first_loose, has_floor
        self._subject, self._first_occluder = subject, len(space)
        self.hidden, self.occluders = hidden, list[Placed]()
        self._limits = np.tile([0.0, 1.0], (len(probes.targets), 1))

    def aim(self, rng: Random, settings: OcclusionSettings, everything_loose: bool, targets: Sequence[Part]) -> None:
        probes = self._probes
        self._first_loose *= not everything_loose
        bands = drawn_bands(rng, settings.visible, len(probes.targets))
        # The most hidden target gets the lowest band, so that the least has to be changed.
        bands = bands[np.argsort(np.lexsort((rng.random(len(bands)), probes.shares.round(1))))]
        margins = np.minimum(_MARGIN, np.diff(bands) / 4) * ((bands > 0) & (bands < 1))
        self._limits = bands + margins * [1, -1]
        nearest = [probes.depths_m[probes.owner == position].min() for position in range(len(bands))]
        order = sorted(range(len(bands)), key=lambda at: (probes.targets[at] != self._subject, nearest[at]))
        self._uncover(order, settings.most_cut)
        for position in sorted(order, key=nearest.__getitem__):
            low, high = self._limits[position]
            wanted = low + (high - low) * rng.uniform(0.15, 0.85)
            for attempt in range(_TRIES_PER_TARGET):
                if probes.targets[position] in self.hidden or probes.shares[position] <= high:
                    break
                self._cover(rng, position, wanted, attempt, targets)

    def clear_subject(self, least_share: float) -> None:
        if self._subject in self._probes.targets:
            self._free(self._probes.targets.index(self._subject), least_share, set(range(self._first_loose)))

    def _uncover(self, order: Sequence[int], most_cut: float) -> None:
        probes, spared = self._probes, set(range(self._first_loose))
        in_frame = probes.share_of(probes.shown)
        for index in set(probes.grazing) - spared:
            self._hide(index)
        for position in order:
            index, low = probes.targets[position], self._limits[position, 0]
            stays = index < self._first_loose or index == self._subject
            if index in self.hidden or (not stays and in_frame[position] < max(low, 1 - most_cut)):
                self._hide(index)
            elif self._free(position, min(low, in_frame[position]), spared) or stays:
                spared.add(index)
            else:
                self._hide(index)

    def _free(self, position: int, least_share: float, spared: set[int]) -> bool:
        while self._probes.shares[position] < least_share:
            if (blocker := self._probes.worst_blocker(position, spared)) is None:
                return False
            self._hide(blocker)
        return True

    def _hide(self, index: int) -> None:
        self.hidden.add(index)
        self._probes.remove(index)
        if index in self._probes.targets:
            self._limits[self._probes.targets.index(index)] = 0, 1

    def _misses(self, shares: Array) -> Array:
        """Too much cover costs more than too little, since only that cannot be mended."""
        low, high = self._limits.T
        return np.sum(
            4 * np.maximum(low - shares, 0) + (shares < low - _MARGIN / 2) + np.maximum(shares - high, 0), axis=-1
        )

    def _cover(self, rng: Random, position: int, wanted: float, attempt: int, targets: Sequence[Part]) -> None:
        """Tries one shape at many places, by its outline, and keeps the best if the true rays agree."""
        probes = self._probes
        shape = random_oddment(rng, compact=True, gadget_share=GADGET_SHARE * (attempt < _TRIES_WITH_GADGETS))
        clear = probes.clear
        rays = np.stack([*probes.camera.slopes(*probes.pixels[clear].T), np.ones(clear.sum())], axis=1)
        owners = probes.owner[clear]
        facing = looking_along(rays[owners == position].mean(axis=0))
        slopes = (local := rays @ facing)[:, :2] / np.maximum(local[:, 2:], 1e-3)
        own, shares = slopes[owners == position], probes.shares
        variances, axes = np.linalg.eigh(own.T @ own / len(own) + np.eye(2) / probes.camera.fx**2)
        spreads = 2 * np.sqrt(np.maximum(variances, 0.08 * variances[1]))
        axes *= np.sign(np.linalg.det(axes)) ** np.arange(2)
        size = np.sqrt((1 - wanted / shares[position]) / _outline(shape).mean()) * rng.uniform(0.9, 1.15) * 0.9**attempt
        halves = spreads * size * rng.uniform(0.85, 1.15, 2)

        angles = rng.uniform(0, 2 * np.pi, _SHIFTS)
        offsets = np.stack([np.cos(angles), np.sin(angles)], axis=1) * rng.uniform(0.1, 1.2, (_SHIFTS, 1)) * spreads
        near = (np.abs(slopes @ axes) < 1.2 * spreads + halves).all(axis=1)
        cells = ((slopes[near] @ axes - offsets[:, None]) / halves + 1) * (_MASK_SIDE / 2) + 1
        cells = np.clip(cells, 0, _MASK_SIDE + 1).astype(int)
        lost = _outline(shape)[cells[..., 0], cells[..., 1]] @ (owners[near, None] == np.arange(len(shares)))
        after = shares - lost / probes.counts
        best = np.argmin(self._misses(after) + 0.5 * np.abs(after[:, position] - wanted))

        forward = unit(facing @ np.array([*axes @ offsets[best], 1]))
        across = unit(np.cross(facing[:, :2] @ axes[:, 1], forward))
        turn = np.stack([across, np.cross(forward, across), forward], axis=1)
        depth_m = probes.depths_m[probes.owner == position].min() / forward[2]
        if body := self._placed(shape, turn, np.array([*halves, rng.uniform(0.5, 1) * halves.min()]), depth_m):
            probes.add(index := self._first_occluder + len(self.occluders), body)
            if self._misses(probes.shares) < self._misses(shares) and not is_shaped_like_a_target(body.part, targets):
                self.occluders.append(body)
                self._space.add(body)
            else:
                probes.remove(index)

    def _placed(self, shape: Part, camera_from_shape: Array, halves: Array, depth_m: float) -> Placed | None:
        """As near to the target as there is room. Coming nearer the camera it shrinks, and so covers the same."""
        world_from_camera = inverse(self._probes.camera_from_world)
        for step in count():
            if (share := _STEP_NEARER**step) < _NEAREST:
                break
            distance = share * depth_m / (1 + halves[2])
            matrix = world_from_camera @ pose(camera_from_shape, distance * camera_from_shape[:, 2])
            if self._space.has_room(matrix, distance * halves, self._has_floor, self.hidden):
                return Placed(shape.scaled(distance * halves), matrix)
        return None


@while_alive
def _outline(shape: Part) -> Array:
    """1 where the shape is, seen along z, within a border of 0."""
    grid = (np.arange(_MASK_SIDE) + 0.5) * 2 / _MASK_SIDE - 1
    starts = np.stack(np.meshgrid(grid, grid, [-2.0], indexing="ij"), axis=-1)[:, :, 0]
    hit = np.isfinite(distances(shape.mesh, starts, np.broadcast_to([0.0, 0, 1], starts.shape)))
    return np.pad(hit, 1).astype(np.float32)
