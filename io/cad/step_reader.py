"""A script that reads a STEP file with OpenCASCADE, and saves its products and their meshes as .npz.

Usage: step_reader.py LIBRARIES IN.step OUT.npz. Status 2 means bad input, and standard error says why.
It is a process of its own because OpenCASCADE crashes on some damaged files, which must not end the user's Blender.
"""

import ctypes
import json
import mmap
import re
import signal
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: a long read must not outlive its parent

import numpy as np
from OCP.Bnd import Bnd_Box
from OCP.BRep import BRep_Tool
from OCP.BRepBndLib import BRepBndLib
from OCP.BRepBuilderAPI import BRepBuilderAPI_NurbsConvert
from OCP.BRepLib import BRepLib_ToolTriangulatedShape
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.collections import IndexedDataMap_TopoDS_Shape_XCAFPrs_Style_TopTools_ShapeMapHasher as StyleMap
from OCP.collections import Sequence_TDF_Label
from OCP.GeomToStep import GeomToStep_MakeCartesianPoint, GeomToStep_MakeDirection
from OCP.gp import gp_Dir, gp_Pnt
from OCP.IFSelect import IFSelect_RetDone
from OCP.Message import Message
from OCP.STEPCAFControl import STEPCAFControl_Reader
from OCP.StepGeom import StepGeom_CartesianTransformationOperator3d
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDF import TDF_Label
from OCP.TDocStd import TDocStd_Document
from OCP.TopAbs import TopAbs_FACE, TopAbs_REVERSED
from OCP.TopExp import TopExp_Explorer
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS
from OCP.XCAFDoc import XCAFDoc_DocumentTool, XCAFDoc_ShapeTool
from OCP.XCAFPrs import XCAFPrs

DEFLECTION_PER_SIZE = 0.001
DEFLECTION_RAD = 0.4
NO_COLOUR = (-1.0, -1.0, -1.0)
# XCAF splits a part that mixes kinds of geometry into pieces that it names like this. They are not products.
_PIECE = re.compile("COMPOUND|COMPSOLID|SOLID|SHELL|FACE|WIRE|EDGE|VERTEX|")


def refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def transfer(path: str, document: Any) -> dict[str, bool]:
    """Read the file into the document. Returns the files that it refers to, and whether each could be read."""
    Message.DefaultMessenger_s().ChangePrinters().Clear()
    reader = STEPCAFControl_Reader()
    if reader.ReadFile(path) != IFSelect_RetDone:
        refuse("is not a readable STEP file: it is empty, cut short, or in another format.")
    syntax = reader.Reader().WS().Model().GlobalCheck(True)
    if syntax.NbFails():  # transferring a model with dangling references crashes OpenCASCADE
        refuse(f"is damaged ({syntax.CFail(1)}). Export it again.")
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if text.find(b"CARTESIAN_TRANSFORMATION_OPERATOR_3D") >= 0:  # walking the model is slow
            keep_mirrors(reader.Reader().WS().Model())
    reader.Transfer(document)
    return {file.GetName().ToCString(): file.GetTransferStatus() for file in reader.ExternFiles()}


def keep_mirrors(model: Any) -> None:
    """OpenCASCADE reads a mirror only as a negative scale, and would take left-handed axes for a plain turn."""
    for item in (model.Value(number) for number in range(1, model.NbEntities() + 1)):
        if isinstance(item, StepGeom_CartesianTransformationOperator3d) and item.HasAxis2():
            x = ratios(item.Axis1()) if item.HasAxis1() else np.array([1.0, 0, 0])
            z = ratios(item.Axis3()) if item.HasAxis3() else np.array([0.0, 0, 1])
            if np.linalg.det([x, ratios(item.Axis2()), z]) < 0:
                origin = [-item.LocalOrigin().CoordinatesValue(axis) for axis in (1, 2, 3)]
                item.SetAxis1(GeomToStep_MakeDirection(gp_Dir(*-x)).Value())
                item.SetAxis3(GeomToStep_MakeDirection(gp_Dir(*-z)).Value())
                item.SetLocalOrigin(GeomToStep_MakeCartesianPoint(gp_Pnt(*origin), 1.0).Value())
                item.SetScale(-item.Scale() if item.HasScale() else -1.0)


def ratios(direction: Any) -> Any:
    return np.array([direction.DirectionRatiosValue(axis) for axis in (1, 2, 3)])


class Products:
    """Each product once, however often it is used, and after all that it uses. Lengths are millimetres."""

    def __init__(self) -> None:
        self.listed: list[dict[str, Any]] = []
        self.patches: list[tuple[Any, Any]] = []
        self._numbers: dict[int, int] = {}

    def use(self, label: Any) -> tuple[int, list[list[float]]]:
        product = referred(label)
        if product.Tag() not in self._numbers:
            self._numbers[product.Tag()] = self._define(product)
        location = XCAFDoc_ShapeTool.GetLocation_s(label) if product is not label else TopLoc_Location()
        return self._numbers[product.Tag()], matrix(location).tolist()

    def _define(self, label: Any) -> int:
        children = Sequence_TDF_Label()
        XCAFDoc_ShapeTool.GetComponents_s(label, children)
        pieces, uses = [], []
        for child in children:
            if name(child).startswith("=>") and _PIECE.fullmatch(name(referred(child))):
                pieces.append(child)
            else:
                uses.append(self.use(child))
        if not uses:
            return self._add_part(name(label), [label])
        if any(faces_of(XCAFDoc_ShapeTool.GetShape_s(piece)) for piece in pieces):  # drafted in the assembly itself
            uses.append((self._add_part(f"{name(label)} body", pieces), np.eye(4).tolist()))
        self.listed.append({"name": name(label), "uses": uses})
        return len(self.listed) - 1

    def _add_part(self, own_name: str, labels: list[Any]) -> int:
        found = [patch for label in labels for patch in tessellate(label)]
        patches = [patch for patch in found if patch]
        starts = np.cumsum([0, *(len(points) for points, _ in patches)])
        sizes = {"vertices": int(starts[-1]), "faces": sum(len(faces) for _, faces in patches)}
        self.patches += [(points, faces + start) for (points, faces), start in zip(patches, starts, strict=False)]
        self.listed.append({"name": own_name, "uses": [], "failed_faces": len(found) - len(patches), **sizes})
        return len(self.listed) - 1


def tessellate(label: Any) -> Iterator[tuple[Any, Any] | None]:
    """For each face: rows of position, normal and colour, and triangles. None for a face that cannot be meshed."""
    shape = XCAFDoc_ShapeTool.GetShape_s(label)
    faces, box = faces_of(shape), Bnd_Box()
    for face in faces:  # not the whole shape: datum lines and axes would inflate it
        BRepBndLib.Add_s(face, box)
    if box.SquareExtent():
        deflection = DEFLECTION_PER_SIZE * box.SquareExtent() ** 0.5
        BRepMesh_IncrementalMesh(shape, deflection, False, DEFLECTION_RAD, True)
        colours = face_colours(label)
        for face in faces:
            colour = colours.get(hash(face), NO_COLOUR)
            yield face_patch(face, colour) or second_try(face, colour, deflection)


def second_try(face: Any, colour: tuple[float, ...], deflection: float) -> tuple[Any, Any] | None:
    """The mesher gives up on some cones that it manages as splines."""
    try:
        spline = BRepBuilderAPI_NurbsConvert(face, True).Shape()
    except Exception:  # OpenCASCADE's many errors share no base in Python; the face is then reported as left out
        return None
    BRepMesh_IncrementalMesh(spline, deflection, False, DEFLECTION_RAD)
    return next((face_patch(converted, colour) for converted in faces_of(spline)), None)


def face_patch(face: Any, colour: tuple[float, ...]) -> tuple[Any, Any] | None:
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
    return np.column_stack([points, -normals if is_reversed else normals, np.tile(colour, (len(points), 1))]), triangles


def face_colours(label: Any) -> dict[int, tuple[float, ...]]:
    styles = StyleMap()
    XCAFPrs.CollectStyleSettings_s(label, TopLoc_Location(), styles)
    styled = [(styles.FindKey(index), styles.FindFromIndex(index)) for index in range(1, styles.Extent() + 1)]
    colours: dict[int, tuple[float, ...]] = {}
    for shape, style in sorted(styled, key=lambda entry: entry[0].ShapeType().value):  # a face's own colour wins
        if style.IsSetColorSurf():
            colour = style.GetColorSurf()
            colours.update({hash(face): (colour.Red(), colour.Green(), colour.Blue()) for face in faces_of(shape)})
    return colours


def faces_of(shape: Any) -> list[Any]:
    explorer, faces = TopExp_Explorer(shape, TopAbs_FACE), []
    while explorer.More():
        faces.append(TopoDS.Face(explorer.Current()))
        explorer.Next()
    return faces


def matrix(location: Any) -> Any:
    value = location.Transformation().Value
    return np.array([*([value(row, column) for column in range(1, 5)] for row in range(1, 4)), [0, 0, 0, 1]])


def referred(label: Any) -> Any:
    product = TDF_Label()
    return product if XCAFDoc_ShapeTool.GetReferredShape_s(label, product) else label


def name(label: Any) -> str:
    attribute = TDataStd_Name()
    text = attribute.Get().ToExtString() if label.FindAttribute(TDataStd_Name.GetID_s(), attribute) else ""
    return " ".join(text.split())


def main(path: str, out: str) -> None:
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    references, labels, products = transfer(path, document), Sequence_TDF_Label(), Products()
    XCAFDoc_DocumentTool.ShapeTool_s(document.Main()).GetFreeShapes(labels)
    roots = [products.use(label) for label in labels] if all(references.values()) else []
    tree = json.dumps({"products": products.listed, "roots": roots, "references": references})
    points = np.concatenate([np.empty((0, 9)), *(points for points, _ in products.patches)])
    faces = np.concatenate([np.empty((0, 3), np.int32), *(faces for _, faces in products.patches)])
    with open(out, "wb") as file:
        np.savez(
            file,
            tree=np.bytes_(tree),
            vertices=points[:, :3],
            shading=points[:, 3:].astype(np.float32),
            faces=faces.astype(np.int32),
        )


if __name__ == "__main__":
    main(*sys.argv[2:])
