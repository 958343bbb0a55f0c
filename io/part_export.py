"""Write a Classes/Structure folder."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scipy.spatial.transform import Rotation

from ..core.geometry import MM_PER_M, Array
from ..core.mesh import BlendMesh, Mesh
from ..freecad.partsynth_tables import FileNames
from .files import write_bytes, write_json
from .meshes import encode_ply
from .part_folders import POSE_KEYS


@dataclass(frozen=True)
class ExportedPart:
    """An empty category makes it passive. Each instance is a path and a rigid assembly-from-part matrix."""

    name: str
    category: str
    mesh: Mesh
    instances: Sequence[tuple[str, Array]]


def write_part_folder(folder: Path, parts: Iterable[ExportedPart]) -> None:
    names = FileNames()
    for kind in ("Classes", "Structure"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for part in parts:
        stem = f"{'Classes' if part.category else 'Structure'}/{names.stem_for(part.name)}"
        side = {
            "name": part.name,
            "category": part.category,
            "instances": [{"path": path, **_pose_fields(matrix)} for path, matrix in part.instances],
        }
        if skins := [skin for skin in part.mesh.skins if isinstance(skin.content, BlendMesh)]:
            side["skins"] = [{"mesh": s.content.name, "matrix": s.mesh_from_content.tolist()} for s in skins]  # type: ignore[union-attr]
        write_bytes(folder / f"{stem}.ply", encode_ply(part.mesh))
        write_json(folder / f"{stem}.json", side, indent=1)


def _pose_fields(matrix: Array) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):  # at a pitch of 90 degrees, any of the equal answers will do
        angles = Rotation.from_matrix(matrix[:3, :3]).as_euler("xyz", degrees=True)
    return dict(zip(POSE_KEYS, map(float, [*matrix[:3, 3] * MM_PER_M, *angles]), strict=True))
