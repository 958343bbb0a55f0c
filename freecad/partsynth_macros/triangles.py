"""A FreeCAD object's surface as triangles, and those as PLY."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import FreeCAD
import MeshPart
import Part

DEFLECTION_PER_SIZE = 0.001

DEFLECTION_RAD = 0.4


class Triangles(NamedTuple):
    """`by_face` lists the triangles of each of the shape's faces."""

    points: list[Any]
    faces: list[tuple[int, ...]]
    by_face: Sequence[Sequence[int]] = ()


def triangles_of(item: Any) -> Triangles | None:
    """In its part frame: without the object's placement."""
    if item.isDerivedFrom("Mesh::Feature"):
        mesh = item.Mesh.copy()
        mesh.Placement = FreeCAD.Placement()
    else:
        shape = Part.getShape(item, transform=False)
        if shape.isNull() or not shape.Faces:
            return None
        faces = Part.makeCompound(shape.Faces).cleaned()
        deflection = DEFLECTION_PER_SIZE * faces.BoundBox.DiagonalLength
        mesh = MeshPart.meshFromShape(
            Shape=faces, LinearDeflection=deflection, AngularDeflection=DEFLECTION_RAD, Segments=True
        )
    points, corners = mesh.Topology
    return Triangles(points, corners, [mesh.getSegment(n) for n in range(mesh.countSegments())]) if corners else None


def ply_bytes(triangles: Triangles) -> bytes:
    points, faces, _ = triangles
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = [*(struct.pack("<3f", *point) for point in points), *(struct.pack("<B3i", 3, *face) for face in faces)]
    return header.encode() + b"".join(rows)
