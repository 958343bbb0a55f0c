"""The rigid motions that lay one surface on another. Mirror images do not count."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.geometry.transforms import Array, apply, inverse, looking_along, pose, unit
from .surface import Surface

_CLEAR_AXIS = 0.03  # the relative gap between spreads from which a principal axis can be trusted
_SPINS = 720
_SEARCH_PROBES, _FIT_PROBES = 48, 400
_REACH = 0.04
_MOST_POLES, _MOST_FITS = 64, 1200


def fits(one: Surface, other: Surface, other_from_one: Array, tolerance: float) -> bool:
    for source, target, matrix in ((one, other, other_from_one), (other, one, inverse(other_from_one))):
        points, normals, faceting = source.probes
        for batch in (slice(100), slice(100, None)):  # a few first: most wrong motions fail at once
            moved = apply(matrix, points[batch]), normals[batch] @ matrix[:3, :3].T
            if not target.holds(*moved, faceting[batch], tolerance):
                return False
    return True


def main_axis(surface: Surface) -> int | None:
    """Which principal axis stands apart from the other two, if any does."""
    low, high = np.diff(surface.spreads_m) / surface.spreads_m[2]
    return None if max(low, high) < _CLEAR_AXIS else 0 if low > high else 2


def turns_about(axis: Array, angles_rad: Array) -> Array:
    return Rotation.from_rotvec(np.outer(angles_rad, axis)).as_matrix()


def alignments(one: Surface, other: Surface, tolerance: float, shift: bool) -> Iterator[Array]:
    """Best first, and perhaps with repeats. Without `shift`, only turns about the centroid are tried.

    One direction of the first surface is laid on each direction of the second that it could be, and the surface is
    spun about it. Every angle that fits better than its neighbours is refined, and then tested on all probes.
    """
    pole, images = _poles(one, other, tolerance)
    telling = _telling_probes(one, pole)
    points, normals = (array[telling[:_SEARCH_PROBES]] for array in one.probes[:2])
    steps = _SPINS if len(images) <= 12 else _SPINS // 4
    spins = turns_about(pole, np.arange(steps) * 2 * np.pi / steps)
    starts: list[tuple[float, Array]] = []
    for image in images:
        rotations = looking_along(image) @ looking_along(pole).T @ spins
        turned = points @ rotations.transpose(0, 2, 1), normals @ rotations.transpose(0, 2, 1)
        misfit = _misfits(other, *turned).mean(axis=1)
        lowest = (misfit <= np.roll(misfit, 1)) & (misfit < np.roll(misfit, -1)) | (np.arange(steps) == misfit.argmin())
        promising = lowest & (misfit < 0.4 * _REACH + tolerance)
        starts += zip(misfit[promising], rotations[promising], strict=True)
    fitted = np.concatenate([telling[: _FIT_PROBES // 2], np.arange(_FIT_PROBES // 2)])
    for _, rotation in sorted(starts, key=lambda start: start[0])[:_MOST_FITS]:
        for motion in (_refined(one, other, pose(rotation), fitted, shift), pose(rotation)):
            if fits(one, other, motion, tolerance):
                yield motion
                break


def _poles(one: Surface, other: Surface, tolerance: float) -> tuple[Array, Array]:
    if (axis := main_axis(one)) is not None:
        return one.axes[:, axis], np.stack([other.axes[:, axis], -other.axes[:, axis]])
    # As in a cube, no axis stands apart. But a farthest point must go to a farthest point.
    one_radii, radii = (np.linalg.norm(surface.mesh.vertices_m, axis=1) for surface in (one, other))
    order = np.argsort(-radii, kind="stable")
    left = unit(other.mesh.vertices_m[order[radii[order] >= radii.max() - tolerance - 0.002]])
    images: list[Array] = []
    while len(left) and len(images) < _MOST_POLES:
        images.append(left[0])
        left = left[left @ left[0] < np.cos(0.1)]
    return unit(one.mesh.vertices_m[one_radii.argmax()]), np.array(images)


def _misfits(surface: Surface, points: Array, normals: Array) -> Array:
    return np.nan_to_num(np.abs(surface.offsets(points, normals, _REACH)[0]), nan=_REACH)


def _telling_probes(surface: Surface, pole: Array) -> Array:
    """Probes in an order that begins with those that a spin about the pole takes off the surface: a keyway, say."""
    points, normals, _ = surface.probes
    turns = turns_about(pole, np.array([0.9, 2.3, 4.1])).transpose(0, 2, 1)
    misfit = _misfits(surface, points @ turns, normals @ turns).mean(axis=0)
    return np.argsort(misfit < 0.3 * misfit.max(), kind="stable")


def _refined(one: Surface, other: Surface, motion: Array, probes: Array, shift: bool) -> Array:
    """Point-to-plane least squares, trusting the probes that are nearest."""
    for _ in range(10):
        points, normals = apply(motion, one.probes[0][probes]), one.probes[1][probes] @ motion[:3, :3].T
        offsets = other.offsets(points, normals, _REACH)[0]
        near = np.isfinite(offsets)
        if near.sum() < 12:
            break
        near &= np.abs(offsets) <= 4 * np.quantile(np.abs(offsets[near]), 0.8) + 1e-6
        slopes = np.column_stack([np.cross(points, normals), normals * shift])
        step = np.linalg.lstsq(slopes[near], offsets[near], rcond=1e-3)[0]
        motion = pose(Rotation.from_rotvec(step[:3]).as_matrix(), step[3:]) @ motion
        if np.abs(step).max() < 1e-6:
            break
    return motion
