"""How visible each target of a view is, from a few hundred rays each, kept up to date as bodies come and go."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ..core.geometry.box import Box
from ..core.geometry.camera import Camera
from ..core.geometry.transforms import Array
from ..core.parts import Placed
from .bodies import Bodies
from .trace import canvas_of, depth_along, tightened

_RAYS = 900
_FEWEST_HITS = 200


class Probes:
    """Rays on the targets' whole silhouettes. `targets` are body indices, and other arrays follow their order.

    Each ray has its pinhole pixel, the depth at which it meets its target, and the position of that `owner`.
    """

    def __init__(self, bodies: Bodies, camera: Camera, camera_from_world: Array, subject: int, most: int) -> None:
        self.camera, self.camera_from_world = camera.pinhole, camera_from_world
        self._canvas = canvas_of(camera)
        boxes, nearest = bodies.windows(self.camera, camera_from_world)
        in_view = np.flatnonzero(_overlap(boxes, np.array(camera.covered)))
        by_nearness = in_view[np.argsort(np.linalg.norm(bodies.centres_m[in_view] - bodies.centres_m[subject], axis=1))]
        rays = {}
        for index in [index for index in by_nearness.tolist() if bodies.placed[index].part.is_target][:most]:
            pixels, depths, px_each = self._on_silhouette(bodies.placed[index], Box(*boxes[index].tolist()))
            if (shown := camera.shows(pixels)).any():
                rays[index] = pixels, depths, shown, px_each
        self.targets = list(rays)
        self.counts = np.array([len(depths) for _, depths, _, _ in rays.values()], int)
        self.px_each = np.array([px_each for *_, px_each in rays.values()], float)
        self.owner = np.repeat(np.arange(len(rays)), self.counts)
        self.pixels, self.depths_m, self.shown = (
            np.concatenate([empty, *(entry[column] for entry in rays.values())])
            for column, empty in enumerate((np.empty((0, 2), int), np.empty(0), np.empty(0, bool)))
        )
        self._blocks = np.where(self.shown, 0, 1)
        self._stopped: dict[int, Array] = {}
        for mesh in bodies.backdrop:
            self._blocks += depth_along(mesh, self.camera, camera_from_world, *self.pixels.T) < self.depths_m
        meets = _overlap(boxes[in_view, None], boxes[self.targets]).any(axis=1)
        for index in in_view[meets & (nearest[in_view] < self.depths_m.max(initial=0))].tolist():
            self._add(index, bodies.placed[index], boxes[index], nearest[index])

    @property
    def clear(self) -> Array:
        """For each ray, whether the camera sees its target there."""
        return self._blocks == 0

    @cached_property
    def fractions(self) -> Array:
        return self.fraction_of(self.clear)

    @cached_property
    def fractions_in_frame(self) -> Array:
        return self.fraction_of(self.shown)

    def fraction_of(self, rays: Array) -> Array:
        return np.bincount(self.owner[rays], minlength=len(self.targets)) / self.counts

    def add(self, index: int, body: Placed) -> None:
        (box,), (nearest,) = Bodies([body]).windows(self.camera, self.camera_from_world)
        self._add(index, body, box, nearest)

    def remove(self, index: int) -> None:
        self._blocks[self._stopped.pop(index, [])] -= 1
        vars(self).pop("fractions", None)

    def worst_blocker(self, position: int, spared: Collection[int]) -> int | None:
        """The body that covers most of a target, if any does."""
        covered = {
            index: np.count_nonzero(self.owner[rays] == position)
            for index, rays in self._stopped.items()
            if index not in spared
        }
        return max(covered, key=covered.__getitem__) if any(covered.values()) else None

    def _add(self, index: int, body: Placed, box: Array, nearest_m: float) -> None:
        (columns, rows), others = self.pixels.T, np.array(self.targets, int)[self.owner] != index
        within = (columns >= box[0]) & (rows >= box[1]) & (columns < box[2]) & (rows < box[3])
        rays = np.flatnonzero(within & others & self.shown & (self.depths_m > nearest_m))
        if len(rays) and body.part.opaque:
            pose = self.camera_from_world @ body.world_from_model
            depths = depth_along(body.part.opaque, self.camera, pose, columns[rays], rows[rays])
            self._stopped[index] = rays[depths < self.depths_m[rays]]
            self._blocks[self._stopped[index]] += 1
            vars(self).pop("fractions", None)

    def _on_silhouette(self, body: Placed, box: Box) -> tuple[Array, Array, float]:
        """A golden-ratio lattice, which no bar or hole of a part lines up with; every pixel, if there are few."""
        pose = self.camera_from_world @ body.world_from_model
        box = tightened(box, body.part, self.camera, pose).within(self._canvas)
        for count in (_RAYS, 6 * _RAYS):
            if box.area <= 1.5 * count:
                pixels = np.indices((box.width, box.height)).reshape(2, -1).T + box[:2]
            else:
                steps = np.arange(count) + 0.5
                lattice = np.stack([steps / count, steps * 0.6180339887 % 1], axis=1)
                pixels = (lattice * (box.width, box.height)).astype(int) + box[:2]
            depths = depth_along(body.part.mesh, self.camera, pose, *pixels.T) if box.area else np.empty(0)
            if (hit := np.isfinite(depths)).sum() >= _FEWEST_HITS or len(pixels) == box.area:
                break
        return pixels[hit], depths[hit], box.area / max(len(pixels), 1)


def _overlap(boxes: Array, others: Array) -> Array:
    return ((boxes[..., :2] < others[..., 2:]) & (boxes[..., 2:] > others[..., :2])).all(axis=-1)
