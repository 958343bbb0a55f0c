"""A user's Blender scene, as a backdrop. The very triangles that labels are cast on are rendered."""

import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ..core.errors import InputError, suggestion
from ..core.geometry.mesh import BlendMesh, Mesh, Submesh, area_vectors
from ..core.geometry.rays import distances
from ..core.geometry.shading import shaded_mesh
from ..core.geometry.transforms import UNIT_BOX_CORNERS, Array, apply, pose, unit
from ..core.parts import Part
from ..core.plan import Environment, EnvironmentFile, Ground
from ..process.parent import Parent
from .blend_files import appending
from .meshes import triangles_of

_PROBES = 16


class LoadedEnvironment(NamedTuple):
    environment: Environment
    collection: Any
    world: Any


@cache
def loaded_environment(file: EnvironmentFile) -> LoadedEnvironment:
    """It stays in the open file for as long as the process lives."""
    scenes: list[Any]
    with appending(file.path) as (available, wanted):
        wanted.scenes, names = list(available.scenes), list(available.objects)
        wanted.objects = [file.region] if file.region in names else []
    scenes, (region,) = wanted.scenes, wanted.objects or [None]
    scene = next((scene for scene in scenes if region in set(scene.objects)), None)
    if not scene:
        hint = suggestion(file.region, names) if names else ""
        raise InputError(f"environment.region: {file.path.name} has no object '{file.region}' in a scene. {hint}")
    depsgraph, metres = _as_rendered(scene, region), np.diag([*[scene.unit_settings.scale_length] * 3, 1])
    corners = UNIT_BOX_CORNERS * region.empty_display_size if region.type == "EMPTY" else np.array(region.bound_box)
    world_from_region = metres @ np.array(region.evaluated_get(depsgraph).matrix_world)
    copies = _copies(depsgraph, region, metres)
    _remove_physics(scenes)

    mesh = _joined([(data, matrix) for _, data, matrix in copies if isinstance(data, bpy.types.Mesh)])
    origin, axes, reach = _region(file, mesh, apply(world_from_region, corners), world_from_region[:2, 0])
    environment_from_world, collection = pose(translation=-origin), bpy.data.collections.new("PartSynth environment")
    for _, data, matrix in copies:
        instance: Any = bpy.data.objects.new("Environment", data)
        instance.matrix_world = Matrix((environment_from_world @ matrix).tolist())
        instance.visible_camera = instance.type == "MESH"  # a lamp is in no label, so it must be in no picture
        collection.objects.link(instance)
    mesh = mesh.transformed(environment_from_world)
    triangles, limit = mesh.triangles_m, 2 * np.linalg.norm(reach)
    near = ((triangles.min(axis=1) < limit) & (triangles.max(axis=1) > -limit)).all(axis=1)
    ground = Ground(Part.centred("ground", _soup(triangles[near])).as_drawn, reach, axes)
    return LoadedEnvironment(Environment(file, mesh, ground), collection, scene.world)


class RenderedMesh(NamedTuple):
    name: str
    data: Any
    world_from_data: Array


@cache
def rendered_meshes(path: Path) -> list[RenderedMesh]:
    """What the file's first scene renders, with modifiers and instances applied, in metres."""
    with appending(path) as (available, wanted):
        wanted.scenes = list(available.scenes)
    scenes: list[Any] = wanted.scenes
    if not (scene := next((scene for scene in scenes if any(item.type == "MESH" for item in scene.objects)), None)):
        raise InputError(f"{path.name} has no scene with a mesh.")
    copies = _copies(_as_rendered(scene, None), None, np.diag([*[scene.unit_settings.scale_length] * 3, 1]))
    _remove_physics(scenes)
    return [copy for copy in copies if isinstance(copy.data, bpy.types.Mesh)]


def export_scenery(parent: Parent) -> None:
    """The task of a child Blender: it saves a .blend's meshes as bodies, for a process that has no bpy."""

    def save(path: Path, out: Path) -> None:
        bodies = []
        for number, (name, data, matrix) in enumerate(rendered_meshes(path)):
            vertices, faces = triangles_of(data)
            if area_vectors(vertices[faces]).any():
                look = Submesh(BlendMesh(path, str(number), name, evaluated=True), np.eye(4))
                mesh = replace(shaded_mesh(vertices, faces), submeshes=(look,)).transformed(matrix)
                bodies.append(replace(Part.centred(name, mesh).as_drawn, path=name))
        out.write_bytes(pickle.dumps(bodies))

    parent.answer_orders(save)


def _remove_physics(scenes: list[Any]) -> None:
    """Blender takes a deleted body out of every physics world, and so would corrupt these."""
    for scene in scenes:
        if scene.rigidbody_world:
            with bpy.context.temp_override(scene=scene):
                bpy.ops.rigidbody.world_remove()


def _as_rendered(scene: Any, region: Any) -> Any:
    """Only the viewport's state can be evaluated, so it is made the same as the render's."""
    for item in (*scene.objects, *scene.collection.children_recursive):
        item.hide_viewport = item.hide_render and item != region and region not in set(getattr(item, "all_objects", ()))
        for modifier in getattr(item, "modifiers", ()):
            modifier.show_viewport = modifier.show_render
            if hasattr(modifier, "render_levels"):
                modifier.levels = modifier.render_levels
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        return bpy.context.evaluated_depsgraph_get()


def _copies(depsgraph: Any, region: Any, metres: Array) -> list[RenderedMesh]:
    made: dict[object, Any] = {}
    copies = []
    for instance in depsgraph.object_instances:
        item, matrix = instance.object, metres @ np.array(instance.matrix_world)
        shows = item.type == "LIGHT" or (item.type == "MESH" and item.visible_camera and len(item.data.polygons))
        if not shows or item.original == region or item.is_holdout or not abs(np.linalg.det(matrix)) > 0:
            continue
        materials = tuple(slot.material and slot.material.original for slot in item.material_slots)
        if (key := (item.data.as_pointer(), materials)) not in made:
            made[key] = data = item.data.copy()
            for slot, material in enumerate(materials[: len(getattr(data, "materials", ()))]):
                data.materials[slot] = material
            if item.type == "LIGHT" and data.type != "SUN":
                data.energy *= metres[0, 0] ** 2
        copies.append(RenderedMesh(item.original.name, made[key], matrix))
    return copies


def _joined(placed: list[tuple[Any, Array]]) -> Mesh:
    shapes = {data: triangles_of(data) for data in {data for data, _ in placed}}
    triangles = (apply(matrix, shapes[data][0])[shapes[data][1]] for data, matrix in placed)
    return _soup(np.concatenate([np.empty((0, 3, 3)), *triangles]))


def _soup(triangles: Array) -> Mesh:
    """With three vertices for each triangle, so that its normals are flat."""
    normals = unit(area_vectors(triangles))
    return Mesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3), normals.repeat(3, axis=0))


def _region(file: EnvironmentFile, mesh: Mesh, corners: Array, along: Array) -> tuple[Array, Array, Array]:
    """Its origin, its two level axes, and its reach from there. It may hover over its surface, or be flat."""
    x, y = unit(along) if along.any() else (1, 0)
    axes = np.array([[x, -y], [y, x]])
    middle, halves = corners[:, :2].mean(axis=0), np.ptp(corners[:, :2] @ axes, axis=0) / 2
    top, bottom = corners[:, 2].max() + 0.02 * halves.max(), corners[:, 2].min() - 0.5 * halves.max()
    grid = (np.indices((_PROBES, _PROBES)).reshape(2, -1).T + 0.5) * 2 / _PROBES - 1
    starts = np.column_stack([middle + grid * halves @ axes.T, np.full(len(grid), top)])
    down = np.broadcast_to([0, 0, -1.0], starts.shape)
    heights = top - distances(mesh, starts, down) if len(mesh.faces) else grid[:0]
    if not (halves.all() and (heights > bottom).any()):
        raise InputError(f"environment.region: '{file.region}' has no area, or no surface in it or just beneath it.")
    lowest = heights[heights > bottom].min()
    return np.array([*middle, lowest]), axes, np.array([*halves, top - lowest])


def environment_of(file: EnvironmentFile) -> Environment:
    return loaded_environment(file).environment
