"""A view's labels, from one ray through each pixel's centre."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np

from ..core.frame import Labels, Target
from ..core.geometry.box import Box
from ..core.geometry.camera import Camera
from ..core.geometry.mesh import Mesh
from ..core.geometry.rays import distances, hit_normals
from ..core.geometry.transforms import Array, apply, unit
from ..core.parts import Part
from ..recipe.settings import IgnoreRegionSettings
from .bodies import Bodies
from .clear_parts import ClearBody, merge_clear

_RAYS_AT_ONCE = 1 << 20


def trace(
    bodies: Bodies,
    camera: Camera,
    camera_from_world: Array,
    slivers: IgnoreRegionSettings,
    hidden: Collection[int] = (),
) -> Labels:
    """Each body is cast alone within its window and merged by depth, which yields whole silhouettes too."""
    picture, pinhole, covered = Box(0, 0, camera.width, camera.height), camera.pinhole, camera.covered
    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    instance_map = np.zeros(depth.shape, np.int32)
    for mesh in bodies.backdrop:
        np.minimum(depth, _depth_in(picture, mesh, camera, camera_from_world), out=depth)

    boxes, nearest = bodies.windows(pinhole, camera_from_world)
    touching = np.flatnonzero((boxes[:, :2] < covered[2:]).all(axis=1) & (boxes[:, 2:] > covered[:2]).all(axis=1))
    targets, clear, extent = [], [], Box(0, 0, 0, 0)
    for index in touching[np.argsort(nearest[touching], kind="stable")].tolist():
        if index in hidden:
            continue
        part, camera_from_model = bodies.placed[index].part, camera_from_world @ bodies.placed[index].world_from_model
        reach = tightened(Box(*boxes[index].tolist()), part, pinhole, camera_from_model)
        extent, window = extent.joined(reach.within(covered)), camera.window_for(reach)
        if not window.area:
            continue
        if part.is_target or part.opaque is not part.mesh:
            body_depth = _depth_in(window, part.mesh, camera, camera_from_model)
            if part.is_target and (silhouette := np.isfinite(body_depth)).any():
                box, count = _on_canvas(part.mesh, camera, camera_from_model, reach, silhouette)
                masks = window, silhouette, silhouette
                targets.append(Target(index + 1, part, camera_from_model, *masks, box, count, ignored=False))
        else:  # only where nothing nearer than its box has been found
            body_depth = np.full((window.height, window.width), np.inf, np.float32)
            rows, columns = np.nonzero(depth[window.slices] > nearest[index])
            pixels = columns + window.left, rows + window.top
            body_depth[rows, columns] = depth_along(part.mesh, camera, camera_from_model, *pixels)
        if part.opaque is not part.mesh:
            clear.append(ClearBody(index + 1, window, body_depth))
            if not part.opaque:
                continue
            body_depth = _depth_in(window, part.opaque, camera, camera_from_model)
        in_front = body_depth < depth[window.slices]
        np.copyto(depth[window.slices], body_depth, where=in_front)
        instance_map[window.slices][in_front] = index + 1

    masks_by_id = merge_clear(clear, [target.instance_id for target in targets], depth, instance_map)
    depth[np.isinf(depth)] = 0
    targets = [_with_visibility(t, masks_by_id.get(t.instance_id), instance_map, slivers) for t in targets]
    targets.sort(key=lambda target: target.instance_id)
    seen = {*np.flatnonzero(np.bincount(instance_map.ravel())).tolist(), *(t.instance_id for t in targets)} - {0}
    instances = {number: bodies.placed[number - 1].part for number in sorted(seen)}
    return Labels(camera, camera_from_world, depth, instance_map, instances, tuple(targets), extent)


def surface_normals(bodies: Bodies, labels: Labels) -> Array:
    """Unit normals in the camera's axes, turned to face it; zero where nothing is hit."""
    normals = np.zeros((*labels.depth_m.shape, 3), np.float32)
    surfaces = [(0, mesh, np.eye(4)) for mesh in bodies.backdrop]
    surfaces += [(n, part.mesh, bodies.placed[n - 1].world_from_model) for n, part in labels.instances.items()]
    for number, mesh, world_from_model in surfaces:
        camera_from_model = labels.camera_from_world @ world_from_model
        rows, columns = np.nonzero(labels.instance_map == number)
        origins, directions = np.broadcast_arrays(*labels.camera.rays(columns, rows, camera_from_model))
        hit = distances(mesh, origins, directions) == labels.depth_m[rows, columns]
        found = unit(hit_normals(mesh, origins[hit], directions[hit]))
        found[np.sum(found * directions[hit], axis=1) > 0] *= -1
        normals[rows[hit], columns[hit]] = found @ camera_from_model[:3, :3].T
    return normals


def depth_along(mesh: Mesh, camera: Camera, camera_from_model: Array, columns: Array, rows: Array) -> Array:
    """The mesh's depth at these pixels, infinite where it is not. Columns and rows broadcast."""
    depth = distances(mesh, *camera.rays(columns, rows, camera_from_model))
    if camera.blind is not None:
        depth[camera.blind[rows, columns]] = np.inf
    return depth


def _depth_in(window: Box, mesh: Mesh, camera: Camera, camera_from_model: Array) -> Array:
    columns, step = np.arange(window.left, window.right), max(1, _RAYS_AT_ONCE // window.width)
    bands = (np.arange(top, min(top + step, window.bottom)) for top in range(window.top, window.bottom, step))
    return np.concatenate([depth_along(mesh, camera, camera_from_model, columns, r[:, None]) for r in bands])


def tightened(box: Box, part: Part, camera: Camera, camera_from_model: Array) -> Box:
    points = apply(camera_from_model, part.hull[0])
    if points[:, 2].min() <= 1e-6 * part.size_m:
        return box
    pixels = camera.project(points)
    return box.within(Box(*map(int, np.floor(pixels.min(axis=0))), *map(int, np.ceil(pixels.max(axis=0)) + 1)))


def canvas_of(camera: Camera) -> Box:
    return Box(-camera.width, -camera.height, 2 * camera.width, 2 * camera.height).joined(camera.covered)


def _on_canvas(mesh: Mesh, camera: Camera, camera_from_model: Array, reach: Box, silhouette: Array) -> tuple[Box, int]:
    """The box and the pixels of a silhouette, with what the frame cuts off."""
    window = camera.window_for(reach)
    box, count = Box.around(silhouette, window.left, window.top), int(np.count_nonzero(silhouette))
    if camera.distorts:  # a lens is known only within its picture, so the fraction that is cut off is a pinhole's
        whole = reach.within(canvas_of(camera))
        rows, columns = np.nonzero(np.isfinite(_depth_in(whole, mesh, camera.pinhole, camera_from_model)))
        pixels = np.column_stack([columns, rows]) + whole[:2]
        areas = camera.areas(pixels)
        return box, round(count * (areas.sum() or 1) / (areas[camera.shows(pixels)].sum() or areas.min(initial=1)))
    width, height = camera.width, camera.height
    for across, down in product((-width, 0, width), (-height, 0, height)):  # the canvas's eight other tiles
        if (across or down) and (outside := reach.within(camera.covered.shifted(across, down))).area:
            mask = np.isfinite(_depth_in(outside, mesh, camera, camera_from_model))
            box, count = box.joined(Box.around(mask, outside.left, outside.top)), count + int(np.count_nonzero(mask))
    return box, count


def _with_visibility(target: Target, mask: Array | None, instance_map: Array, slivers: IgnoreRegionSettings) -> Target:
    visible = instance_map[target.window.slices] == target.instance_id if mask is None else mask
    pixels = int(np.count_nonzero(visible))
    is_ignored = slivers.is_ignored(pixels, pixels / target.canvas_px, instance_map.size)
    return replace(target, visible=visible, ignored=is_ignored)
