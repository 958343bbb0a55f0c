"""Objects of the open file as parts: their evaluated geometry, and a snapshot of it for the workers."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from scipy.linalg import polar

from ..core.errors import InputError
from ..core.geometry.mesh import BlendMesh, Mesh, Submesh, area_vectors, join
from ..core.geometry.shading import shaded_mesh
from ..core.geometry.transforms import Array, apply, pose
from ..core.parts import Part
from ..scene.meshes import triangles_of, vertices_of


@dataclass(frozen=True)
class Shape:
    """Objects that are one part: the same evaluated geometry, scale and materials."""

    mesh: Mesh
    placements: list[tuple[Any, Array]]


def _rough(numbers: Array) -> bytes:
    """Equal for numbers that differ only by rounding."""
    largest = np.abs(numbers).max()
    return (np.round(numbers / largest, 5) + 0.0).tobytes() + f"{largest:.5g}".encode()


def is_flat(root: Any) -> bool:
    items = [root] if root.type == "MESH" else [item for item in root.children_recursive if item.type == "MESH"]
    depsgraph = bpy.context.evaluated_depsgraph_get()
    clouds = [apply(np.array(item.matrix_world), vertices_of(item.evaluated_get(depsgraph).data)) for item in items]
    points = np.concatenate([np.empty((0, 3)), *clouds])
    return len(points) > 2 and Part.centred("", Mesh(points, np.empty((0, 3), int), points)).is_flat


@dataclass(frozen=True)
class _Piece:
    digest: bytes
    mesh: Mesh


class _Evaluated:
    """Copies of evaluated meshes, one for each that differs. They exist in the user's file only until `close`."""

    def __init__(self, blend: Path) -> None:
        self._blend = blend
        self._by_address: dict[object, _Piece | None] = {}
        self._by_digest: dict[bytes, _Piece] = {}
        self.copies: list[Any] = []

    def piece(self, item: Any) -> _Piece | None:
        materials = tuple(slot.material and slot.material.original for slot in item.material_slots)
        key = item.data.as_pointer(), materials
        if key not in self._by_address:
            self._by_address[key] = self._read(item.data, materials)
        return self._by_address[key]

    def _read(self, data: Any, materials: tuple[Any, ...]) -> _Piece | None:
        vertices, faces = triangles_of(data)
        if not area_vectors(vertices[faces]).any():
            return None
        names = repr([material and material.name_full for material in materials]).encode()
        area = np.linalg.norm(area_vectors(vertices[faces]), axis=1).sum()  # equal meshes can order their faces apart
        digest = hashlib.sha256(_rough(vertices) + _rough(np.array([area])) + names).digest()
        if digest not in self._by_digest:
            mesh = shaded_mesh(vertices, faces)
            if any(materials):
                self.copies.append(copy := data.copy())
                copy.name = f"PartSynth {digest.hex()[:16]}"
                for slot, material in enumerate(materials[: len(copy.materials)]):
                    copy.materials[slot] = material
                mesh = replace(mesh, submeshes=(Submesh(BlendMesh(self._blend, copy.name, names.decode()), np.eye(4)),))
            self._by_digest[digest] = _Piece(digest, mesh)
        return self._by_digest[digest]


@contextmanager
def evaluated_shapes(
    scene: Any, objects: Sequence[Any], blend: Path = Path()
) -> Iterator[tuple[list[Shape], list[Any]]]:
    """The objects' shapes in metres, with modifiers and instances, and the meshes that their submeshes name."""
    layer = bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]
    with bpy.context.temp_override(scene=scene, view_layer=layer):
        depsgraph: Any = bpy.context.evaluated_depsgraph_get()
    evaluated, wanted = _Evaluated(blend), set(objects)
    pieces: dict[Any, list[tuple[_Piece, Array]]] = defaultdict(list)
    metres = np.diag([*[scene.unit_settings.scale_length] * 3, 1])
    try:
        for instance in depsgraph.object_instances:
            owner = (instance.parent if instance.is_instance else instance.object).original
            if owner in wanted and instance.object.type == "MESH" and (piece := evaluated.piece(instance.object)):
                pieces[owner].append((piece, metres @ np.array(instance.matrix_world)))
        placed = {item: metres @ np.array(item.matrix_world) for item in objects if item in pieces}
        yield _shapes(pieces, placed), evaluated.copies
    finally:
        bpy.data.batch_remove(evaluated.copies)


def _shapes(pieces: Mapping[Any, Sequence[tuple[_Piece, Array]]], placed: Mapping[Any, Array]) -> list[Shape]:
    shapes: dict[object, Shape] = {}
    for item, matrix in placed.items():
        if not all(np.isfinite(piece.mesh.vertices_m).all() and abs(np.linalg.det(m)) > 0 for piece, m in pieces[item]):
            raise InputError(f"'{item.name}' has a scale of 0, or vertices that are not numbers.")
        rotation = polar(matrix[:3, :3])[0]
        rigid = pose(rotation @ np.diag([np.sign(np.linalg.det(rotation)), 1, 1]), matrix[:3, 3])
        # Scale and mirror stay in the shape.
        local = [(piece, np.linalg.inv(rigid) @ placement) for piece, placement in pieces[item]]
        key = tuple((piece.digest, _rough(placement[:3])) for piece, placement in local)
        if key not in shapes:
            shapes[key] = Shape(join([piece.mesh.transformed(placement) for piece, placement in local]), [])
        shapes[key].placements.append((item, rigid))
    return list(shapes.values())
