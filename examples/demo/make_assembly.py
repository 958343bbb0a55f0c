"""Write the demo assembly as STEP: a box with openings and a flat plate, bolted to a frame by brackets.

Usage: python make_assembly.py [OUT.step]. All lengths are millimetres.
"""

import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from partsynth.core.errors import PartSynthError, importing

try:
    with importing("OpenCASCADE", "Install PartSynth first."):
        from OCP.BRepAlgoAPI import BRepAlgoAPI_Cut, BRepAlgoAPI_Fuse
        from OCP.BRepBuilderAPI import BRepBuilderAPI_MakeFace, BRepBuilderAPI_MakePolygon
        from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox, BRepPrimAPI_MakeCylinder, BRepPrimAPI_MakePrism
        from OCP.gp import gp_Ax1, gp_Ax2, gp_Dir, gp_Pnt, gp_Trsf, gp_Vec
        from OCP.IFSelect import IFSelect_RetDone
        from OCP.Message import Message
        from OCP.Quantity import Quantity_Color, Quantity_TOC_sRGB
        from OCP.STEPCAFControl import STEPCAFControl_Writer
        from OCP.TCollection import TCollection_ExtendedString
        from OCP.TDataStd import TDataStd_Name
        from OCP.TDocStd import TDocStd_Document
        from OCP.TopAbs import TopAbs_SOLID
        from OCP.TopExp import TopExp_Explorer
        from OCP.TopLoc import TopLoc_Location
        from OCP.XCAFDoc import XCAFDoc_ColorSurf, XCAFDoc_DocumentTool
except PartSynthError as error:
    sys.exit(str(error))

Point = tuple[float, float, float]
X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
STEEL = (0.7, 0.7, 0.72)


def box(low: Point, high: Point) -> Any:
    return BRepPrimAPI_MakeBox(gp_Pnt(*low), gp_Pnt(*high)).Shape()


def cylinder(base: Point, axis: Point, diameter: float, length: float) -> Any:
    return BRepPrimAPI_MakeCylinder(gp_Ax2(gp_Pnt(*base), gp_Dir(*axis)), diameter / 2, length).Shape()


def prism(corners: Iterable[tuple[float, float]], height: float) -> Any:
    polygon = BRepBuilderAPI_MakePolygon()
    for x, y in corners:
        polygon.Add(gp_Pnt(x, y, 0))
    polygon.Close()
    return BRepPrimAPI_MakePrism(BRepBuilderAPI_MakeFace(polygon.Wire()).Face(), gp_Vec(0, 0, height)).Shape()


def hexagon(across_flats: float, height: float, x: float = 0, y: float = 0) -> Any:
    radius, angles = across_flats / math.sqrt(3), [step * math.pi / 3 for step in range(6)]
    return prism([(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles], height)


def solid(base: Any, add: Iterable[Any] = (), cut: Iterable[Any] = ()) -> Any:
    for operation, shapes in ((BRepAlgoAPI_Fuse, add), (BRepAlgoAPI_Cut, cut)):
        for shape in shapes:
            base = operation(base, shape).Shape()
    return TopExp_Explorer(base, TopAbs_SOLID).Current()


def at(x: float, y: float, z: float, *turns: tuple[Point, float]) -> Any:
    """A placement: the turns (axis, degrees) in order, then the shift."""
    placement = gp_Trsf()
    for axis, degrees in turns:
        turn = gp_Trsf()
        turn.SetRotation(gp_Ax1(gp_Pnt(), gp_Dir(*axis)), math.radians(degrees))
        placement.PreMultiply(turn)
    placement.SetTranslationPart(gp_Vec(x, y, z))
    return TopLoc_Location(placement)


class Document:
    def __init__(self) -> None:
        self._document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
        self._shapes = XCAFDoc_DocumentTool.ShapeTool_s(self._document.Main())

    def part(self, name: str, shape: Any, colour: Point | None = None) -> Any:
        label = self._named(self._shapes.AddShape(shape, False), name)
        if colour:
            colours = XCAFDoc_DocumentTool.ColorTool_s(self._document.Main())
            colours.SetColor(label, Quantity_Color(*colour, Quantity_TOC_sRGB), XCAFDoc_ColorSurf)
        return label

    def assembly(self, name: str, uses: Iterable[tuple[Any, Any]]) -> Any:
        label = self._named(self._shapes.NewShape(), name)
        for product, placement in uses:
            self._shapes.AddComponent(label, product, placement)
        return label

    def write(self, path: Path) -> None:
        Message.DefaultMessenger_s().ChangePrinters().Clear()
        self._shapes.UpdateAssemblies()
        writer = STEPCAFControl_Writer()
        if not writer.Transfer(self._document) or writer.Write(str(path)) != IFSelect_RetDone:
            raise OSError(f"Cannot write {path}")

    def _named(self, label: Any, name: str) -> Any:
        TDataStd_Name.Set_s(label, TCollection_ExtendedString(name, True))
        return label


def manhole_box() -> Any:
    """A different opening in each of its six sides, so that every pose can be told apart."""
    openings = [
        box((-116, -86, 4), (116, 86, 146)),
        cylinder((20, 0, 140), Z, 120, 30),
        box((-60, -45, -1), (40, 45, 5)),
        cylinder((110, 0, 75), X, 90, 20),
        box((-121, -50, 50), (-110, 50, 115)),
        *(cylinder((x, 80, 90), Y, 48, 20) for x in (-70, 0, 70)),
        box((-85, -91, 55), (10, -80, 120)),
        cylinder((65, -95, 85), Y, 60, 20),
    ]
    return solid(
        box((-120, -90, 0), (120, 90, 150)),
        add=[cylinder((20, 0, 149), Z, 136, 13)],
        cut=openings,
    )


def geometric_plate() -> Any:
    outline = prism([(-140, -95), (140, -95), (140, 50), (95, 95), (-140, 95)], 6)
    cut_outs = [
        cylinder((-80, 35, 0), Z, 64, 6),
        hexagon(56, 6, 10, 40),
        prism([(65, 10), (120, 10), (75, 65)], 6),
        box((-95, -60, 0), (-15, -20, 6)),
        box((25, -52, 0), (85, -28, 6)),
        *(cylinder((x, -40, 0), Z, 24, 6) for x in (25, 85)),
        *(cylinder((x, -75, 0), Z, 9, 6) for x in (-120, 120)),
    ]
    return solid(outline, cut=cut_outs)


def tube(length: float) -> Any:
    return solid(box((-length / 2, -20, -40), (length / 2, 20, 0)), cut=[box((-length, -17, -37), (length, 17, -3))])


def build(document: Document) -> None:
    bolt = document.part("bolt", solid(hexagon(13, 5.5), add=[cylinder((0, 0, -60), Z, 8, 60)]), STEEL)
    washer = document.part(
        "washer", solid(cylinder((0, 0, 0), Z, 17, 1.6), cut=[cylinder((0, 0, 0), Z, 8.4, 2)]), STEEL
    )
    nut = document.part("nut", solid(hexagon(13, 6.5), cut=[cylinder((0, 0, 0), Z, 8, 7)]), STEEL)
    fastener = document.assembly("fastener", [(bolt, at(0, 0, 1.6)), (washer, at(0, 0, 0)), (nut, at(0, 0, -52.5))])

    angle = solid(
        box((0, -20, 0), (50, 20, 6)),
        add=[box((0, -20, 0), (6, 20, 45))],
        cut=[cylinder((30, 0, 0), Z, 9, 6), cylinder((0, 0, 28), X, 9, 6)],
    )
    bracket = document.part("bracket", angle, (0.85, 0.65, 0.1))
    mount = document.assembly("mount", [(bracket, at(0, 0, 0)), (fastener, at(30, 0, 6))])

    rail = document.part("rail", tube(760), (0.25, 0.27, 0.3))
    crossbar = document.part("crossbar", tube(110), (0.25, 0.27, 0.3))
    foot = document.part("foot", solid(cylinder((0, 0, -70), Z, 16, 70), add=[cylinder((0, 0, -82), Z, 60, 12)]))
    frame = document.assembly(
        "frame",
        [
            *((rail, at(0, y, 0)) for y in (-75, 75)),
            *((crossbar, at(x, 0, 0, (Z, 90))) for x in (-355, 0, 355)),
            *((foot, at(x, y, -40)) for x in (-355, 355) for y in (-75, 75)),
        ],
    )

    housing = document.part("manhole-box", manhole_box(), (0.15, 0.35, 0.65))
    plate = document.part("geometric-plate", geometric_plate(), (0.75, 0.2, 0.15))
    document.assembly(
        "demo",
        [
            (frame, at(0, 0, 0)),
            (housing, at(-170, 0, 0)),
            *((mount, at(-170 + side * 120, y, 0, (Z, 90 - side * 90))) for side in (-1, 1) for y in (-70, 70)),
            (plate, at(185, 0, 0)),
            *((fastener, at(185 + x, -75, 6)) for x in (-120, 120)),
        ],
    )


if __name__ == "__main__":
    demo = Document()
    build(demo)
    demo.write(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("demo.step"))
