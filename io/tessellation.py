"""OpenCASCADE shapes as triangles, with the exact surface's normals and the file's colours."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from OCP.Bnd import Bnd_Box
from OCP.BRep import BRep_Tool
from OCP.BRepBndLib import BRepBndLib
from OCP.BRepLib import BRepLib_ToolTriangulatedShape
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.collections import IndexedDataMap_TopoDS_Shape_XCAFPrs_Style_TopTools_ShapeMapHasher as StyleMap
from OCP.TopAbs import TopAbs_FACE, TopAbs_REVERSED
from OCP.TopExp import TopExp_Explorer
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS
from OCP.XCAFDoc import XCAFDoc_ShapeTool
from OCP.XCAFPrs import XCAFPrs

from ..core.colour import Rgb
from ..core.geometry import MM_PER_M, Array
from ..core.mesh import Mesh, area_vectors, join

DEFLECTION_PER_SIZE = 0.001
DEFLECTION_RAD = 0.4


def tessellate(label: Any) -> tuple[Mesh | None, int]:
    """The label's shape as one mesh (None if it has no face), and how many faces could not be meshed."""
    shape = XCAFDoc_ShapeTool.GetShape_s(label)
    faces = [] if shape.IsNull() else list(_faces(shape))
    if not faces:
        return None, 0
    box = Bnd_Box()
    for face in faces:  # not the whole shape: datum lines and axes would inflate it
        BRepBndLib.Add_s(face, box)
    BRepMesh_IncrementalMesh(shape, DEFLECTION_PER_SIZE * box.SquareExtent() ** 0.5, False, DEFLECTION_RAD, True)
    colours = _face_colours(label)
    meshes = [mesh for face in faces if (mesh := _face_mesh(face, colours.get(hash(face))))]
    return join(meshes) if meshes else None, len(faces) - len(meshes)


def matrix_m(location: Any) -> Array:
    transform = location.Transformation()
    matrix = np.array(
        [*([transform.Value(row, column) for column in range(1, 5)] for row in range(1, 4)), [0, 0, 0, 1]]
    )
    matrix[:3, 3] /= MM_PER_M
    return matrix


def _faces(shape: Any) -> Iterator[Any]:
    explorer = TopExp_Explorer(shape, TopAbs_FACE)
    while explorer.More():
        yield TopoDS.Face(explorer.Current())
        explorer.Next()


def _face_colours(label: Any) -> dict[int, Rgb]:
    styles = StyleMap()
    XCAFPrs.CollectStyleSettings_s(label, TopLoc_Location(), styles)
    styled = [(styles.FindKey(index), styles.FindFromIndex(index)) for index in range(1, styles.Extent() + 1)]
    colours = {}
    for shape, style in sorted(styled, key=lambda entry: entry[0].ShapeType().value):  # a face's own colour wins
        if style.IsSetColorSurf():
            colour = style.GetColorSurf()
            colours.update({hash(face): (colour.Red(), colour.Green(), colour.Blue()) for face in _faces(shape)})
    return colours


def _face_mesh(face: Any, colour: Rgb | None) -> Mesh | None:
    location = TopLoc_Location()
    patch = BRep_Tool.Triangulation_s(face, location)
    if patch is None or not patch.NbTriangles():
        return None
    BRepLib_ToolTriangulatedShape.ComputeNormals_s(face, patch)
    nodes = range(1, patch.NbNodes() + 1)
    vertices = np.array([patch.Node(node).Coord() for node in nodes]) / MM_PER_M
    normals = np.array([patch.Normal(node).Coord() for node in nodes])
    faces = np.array([patch.Triangle(index).Get() for index in range(1, patch.NbTriangles() + 1)]) - 1
    if face.Orientation() == TopAbs_REVERSED:
        faces, normals = faces[:, ::-1], -normals
    faces = faces[area_vectors(vertices[faces]).any(axis=1)]
    if not len(faces):
        return None
    used, faces = np.unique(faces, return_inverse=True)
    colours = None if colour is None else np.tile(colour, (len(used), 1))
    return Mesh(vertices[used], faces.reshape(-1, 3), normals[used], colours).transformed(matrix_m(location))
