"""Faces as triangles, with their normals and colours. Lengths are millimetres."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from OCP.Bnd import Bnd_Box
from OCP.BRep import BRep_Builder, BRep_Tool
from OCP.BRepBndLib import BRepBndLib
from OCP.BRepBuilderAPI import BRepBuilderAPI_NurbsConvert
from OCP.BRepLib import BRepLib_ToolTriangulatedShape
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.collections import IndexedDataMap_TopoDS_Shape_XCAFPrs_Style_TopTools_ShapeMapHasher as StyleMap
from OCP.TopAbs import TopAbs_FACE, TopAbs_REVERSED
from OCP.TopExp import TopExp_Explorer
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS, TopoDS_Compound
from OCP.XCAFPrs import XCAFPrs

type Colour = tuple[float, float, float]
type Patch = tuple[Any, Any]  # rows of position and normal, and triangles

DEFLECTION_PER_SIZE = 0.001
DEFLECTION_RAD = 0.4


@dataclass(frozen=True)
class Face:
    """Without a patch it could not be meshed. A painted face has a colour apart from its body's."""

    key: int
    patch: Patch | None
    colour: Colour | None
    is_painted: bool


def tessellate(faces: Sequence[Any]) -> list[Patch | None]:
    if not (deflection := DEFLECTION_PER_SIZE * size_of(faces)):
        return [None] * len(faces)
    BRepMesh_IncrementalMesh(compound_of(faces), deflection, False, DEFLECTION_RAD, True)
    return [face_patch(face) or second_try(face, deflection) for face in faces]


def size_of(faces: Sequence[Any]) -> float:
    """Of faces, and not of a whole shape: datum lines and axes would inflate it."""
    box = Bnd_Box()
    for face in faces:
        BRepBndLib.Add_s(face, box)
    return float(box.SquareExtent() ** 0.5)


def compound_of(shapes: Sequence[Any]) -> Any:
    builder, compound = BRep_Builder(), TopoDS_Compound()
    builder.MakeCompound(compound)
    for shape in shapes:
        builder.Add(compound, shape)
    return compound


def second_try(face: Any, deflection: float) -> Patch | None:
    """The mesher gives up on some cones that it manages as splines."""
    try:
        spline = BRepBuilderAPI_NurbsConvert(face, True).Shape()
    except Exception:  # OpenCASCADE's many errors share no base in Python; the face is then reported as left out
        return None
    BRepMesh_IncrementalMesh(spline, deflection, False, DEFLECTION_RAD)
    return next((face_patch(converted) for converted in faces_of(spline)), None)


def face_patch(face: Any) -> Patch | None:
    location = TopLoc_Location()
    patch = BRep_Tool.Triangulation_s(face, location)
    if patch is None or not patch.NbTriangles():
        return None
    nodes, placement = range(1, patch.NbNodes() + 1), matrix(location)
    points = np.array([patch.Node(node).Coord() for node in nodes]) @ placement[:3, :3].T + placement[:3, 3]
    triangles = np.array([patch.Triangle(index).Get() for index in range(1, patch.NbTriangles() + 1)], np.int32) - 1
    normals = np.zeros_like(points)  # they stay zero where AP242 holds triangles and no surface
    if BRep_Tool.IsGeometric_s(face) and patch.HasUVNodes():
        BRepLib_ToolTriangulatedShape.ComputeNormals_s(face, patch)
        normals = np.array([patch.Normal(node).Coord() for node in nodes]) @ placement[:3, :3].T
    is_reversed = face.Orientation() == TopAbs_REVERSED
    if is_reversed != (np.linalg.det(placement) < 0):
        triangles = triangles[:, ::-1]
    return np.column_stack([points, -normals if is_reversed else normals]), triangles


def face_colours(label: Any) -> dict[int, tuple[Colour, bool]]:
    """By each face's hash: its colour, and whether that was given to the face itself."""
    styles = StyleMap()
    XCAFPrs.CollectStyleSettings_s(label, TopLoc_Location(), styles)
    styled = [(styles.FindKey(index), styles.FindFromIndex(index)) for index in range(1, styles.Extent() + 1)]
    colours: dict[int, tuple[Colour, bool]] = {}
    for shape, style in sorted(styled, key=lambda entry: entry[0].ShapeType().value):  # a face wins over its body
        if style.IsSetColorSurf():
            found = rgb(style.GetColorSurf()), shape.ShapeType() == TopAbs_FACE
            colours |= dict.fromkeys(map(hash, faces_of(shape)), found)
    return colours


def rgb(colour: Any) -> Colour:
    return colour.Red(), colour.Green(), colour.Blue()


def faces_of(shape: Any) -> list[Any]:
    return [TopoDS.Face(face) for face in sub_shapes(shape, TopAbs_FACE)]


def sub_shapes(shape: Any, *kinds: Any) -> list[Any]:
    """Those of the first kind, but not within one of the second."""
    return list(walked(TopExp_Explorer(shape, *kinds)))


def walked(iterator: Any) -> Iterator[Any]:
    while iterator.More():
        yield iterator.Value()
        iterator.Next()


def matrix(location: Any) -> Any:
    value = location.Transformation().Value
    return np.array([*([value(row, column) for column in range(1, 5)] for row in range(1, 4)), [0, 0, 0, 1]])
