"""Write a Classes/Structure folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..core.geometry.mesh import BlendMesh, Mesh
from ..core.geometry.transforms import MM_PER_M, Array, pose
from ..core.parts import Library, Part
from ..core.portable.errors import RefusalError
from ..core.portable.part_folder import PartFolder
from .meshes.mesh_file import encode_ply


@dataclass(frozen=True)
class ExportedPart:
    """An empty category makes it passive. Each instance is a path and a rigid assembly-from-part matrix."""

    name: str
    category: str
    mesh: Mesh
    instances: Sequence[tuple[str, Array]]


def parts_of(library: Library) -> Iterator[ExportedPart]:
    instances: dict[Part, list[tuple[str, Array]]] = {part: [] for part in library.parts}
    for placed in library.assembly:
        instances[placed.part].append((placed.path, placed.world_from_model @ placed.part.model_from_part))
    for part, placements in instances.items():
        in_part_frame = part.mesh.transformed(pose(translation=part.centre_in_part_m))
        yield ExportedPart(part.name, library.class_names.get(part.category_id, ""), in_part_frame, placements)


def write_part_folder(folder: Path, class_names: Sequence[str], parts: Iterable[ExportedPart]) -> None:
    try:
        with PartFolder(folder, class_names) as target:
            for part in parts:
                instances = [(path, (matrix * [1, 1, 1, MM_PER_M])[:3].tolist()) for path, matrix in part.instances]
                target.add(part.name, part.category, encode_ply(part.mesh), instances, _blend_meshes(part.mesh))
    except RefusalError as error:
        raise InputError(str(error)) from None


def _blend_meshes(mesh: Mesh) -> dict[str, object]:
    """Where a snapshot keeps the part's materials."""
    entries = [
        {"mesh": content.name, "materials": content.materials, "matrix": submesh.mesh_from_content.tolist()}
        for submesh in mesh.submeshes
        if isinstance(content := submesh.content, BlendMesh)
    ]
    return {"skins": entries} if entries else {}
