"""Mesh files of any format, with their units, placements and materials."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import trimesh

from ...core.colour import to_srgb
from ...core.errors import InputError, PartSynthError
from ...core.geometry.mesh import Mesh
from ...core.geometry.transforms import MM_PER_M
from ...core.suffixes import MESH_SUFFIXES
from .companions import Companions, check_file
from .formats.blender_import import Blender, read_with_blender
from .formats.gltf import read_gltf
from .formats.obj import read_obj
from .formats.ply import read_ply
from .formats.stl import read_stl
from .formats.three_mf import read_3mf
from .formats.urdf import read_urdf
from .model import Model, Node, UnreadableError, scaling
from .tree import part_count, whole_mesh

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "inch": 0.0254}
PLAIN_SUFFIXES = (".ply", ".stl", ".obj", ".glb", ".gltf")


@dataclass(frozen=True, eq=False)
class MeshFile:
    """`root` is in metres. `companions` are the materials, textures, buffers and meshes that it refers to."""

    path: Path
    root: Node
    unit: str
    is_one_thing: bool
    companions: tuple[Path, ...]
    notes: tuple[str, ...]

    @cached_property
    def mesh(self) -> Mesh:
        """All of it, in the file's frame."""
        mesh = whole_mesh(self.root)
        assert mesh
        return mesh


def read_mesh(path: Path, unit: str = "auto") -> MeshFile:
    """A `unit` other than auto holds whatever the file states."""
    with Blender() as blender:
        return _read(path, unit, blender)


def read_meshes(paths: Iterable[Path], unit: str = "auto") -> list[MeshFile]:
    """With one Blender for all. `unit` is for the plain formats, since the others state theirs."""
    with Blender() as blender:
        return [_read(path, unit if path.suffix.lower() in PLAIN_SUFFIXES else "auto", blender) for path in paths]


def _read(path: Path, unit: str, blender: Blender, top: Path | None = None, usual_unit: str = "mm") -> MeshFile:
    """Where a format states no unit, CAD systems write millimetres. Companions must lie in or below `top`."""
    check_file(path)
    companions = Companions(path, top)
    try:
        model = _model(path, companions, blender) if path.stat().st_size else Model([])
        if unit == "auto" and model.metres_per_unit is not None:
            metres = model.metres_per_unit
            names = (name for name, size in METRES_PER_UNIT.items() if np.isclose(size, metres))
            unit = next(names, f"units of {metres:g} m")
        else:
            metres = METRES_PER_UNIT[unit := usual_unit if unit == "auto" else unit]
        if not metres > 0:
            raise UnreadableError(f"is damaged: it states a unit of {metres:g} m.")
        root = Node("", None, model.nodes, scaling(metres))
    except UnreadableError as error:
        raise InputError(f"{path} {error}") from None
    except (PartSynthError, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # parsers raise whatever the damage happens to cause
        raise InputError(f"{path} is not a readable mesh: it may be cut short ({str(error)[:300]}).") from None
    if not part_count(root):
        raise InputError(f"{path} has no surface: it is empty, cut short, of zero size, or only points or lines.")
    notes = tuple(f"{path.name} {note}" for note in companions.notes)
    return MeshFile(path, root, unit, model.is_one_thing, tuple(companions.found), notes)


def _model(path: Path, companions: Companions, blender: Blender) -> Model:
    def link_mesh(file: Path, package: Path | None) -> Mesh:
        if file.suffix.lower() not in set(MESH_SUFFIXES) - {".urdf"}:
            raise UnreadableError(f"refers to {file.name}, whose format is not read. Convert that to STL.")
        read = _read(file, "auto", blender, package, usual_unit="m")
        companions.found |= dict.fromkeys(read.companions)
        companions.notes |= {f"uses {file.name}. {note}": None for note in read.notes}
        return read.mesh

    match path.suffix.lower():
        case ".ply":
            return read_ply(path, companions)
        case ".stl":
            return read_stl(path)
        case ".obj":
            return read_obj(path, companions)
        case ".glb" | ".gltf":
            return read_gltf(path, companions, blender)
        case ".3mf":
            return read_3mf(path, companions)
        case ".urdf":
            return read_urdf(path, companions, link_mesh)
        case ".dae":
            from .formats.dae import read_dae  # pycollada loads slowly

            return read_dae(path, companions)
        case _:
            return read_with_blender(path, companions, blender)


def encode_ply(mesh: Mesh) -> bytes:
    """Binary, in millimetres, with vertex normals and any colours."""
    colours = None if mesh.colours is None else np.rint(255 * to_srgb(mesh.colours)).astype(np.uint8)
    exported = trimesh.Trimesh(
        mesh.vertices_m * MM_PER_M, mesh.faces, vertex_normals=mesh.normals, vertex_colors=colours, process=False
    )
    return trimesh.exchange.ply.export_ply(exported, vertex_normal=True)
