"""Runs in FreeCAD: saves a document with every kind of structure, and where FreeCAD itself puts each part."""

import json
import os

import Draft
import FreeCAD
import Part
from FreeCAD import Placement, Rotation, Vector

document = FreeCAD.newDocument("machine")


def add(kind, name, parent=None, at=(0, 0, 0), turn=(0, 0, 0), **properties):
    item = document.addObject(kind, name)
    for key, value in properties.items():
        setattr(item, key, value)
    item.Placement = Placement(Vector(*at), Rotation(*turn))
    if parent:
        parent.addObject(item)
    return item


top = add("App::Part", "top", at=(5, 6, 7), turn=(10, 0, 0))
unit = add("App::Part", "unit", top, (100, 0, 0), (30, 20, 10))
body = add("PartDesign::Body", "block", unit, (0, 10, 0), (0, 90, 0))
body.newObject("PartDesign::AdditiveBox", "Box").Length = 25
base, tool = add("Part::Box", "base", unit, Length=40), add("Part::Cylinder", "tool", unit, (20, 5, 0))
add("Part::Cut", "plate", unit, (0, 0, 30), Base=base, Tool=tool)
add("App::Link", "unit_link", top, (0, 200, 0), (0, 0, 45), LinkedObject=unit)
pin = add("Part::Cone", "pin", at=(999, 0, 0), Visibility=False)
add("App::Link", "pin_link", top, (0, 0, 80), LinkedObject=pin)
add("App::Link", "mirrored", top, (0, 0, 120), (20, 0, 0), LinkedObject=body, ScaleVector=Vector(-1, 1, 1))
for name, shown in (("pins", True), ("more_pins", False)):
    array = add("App::Link", name, top, (0, -50 - 50 * shown, 0), LinkedObject=pin, ShowElement=False, ElementCount=3)
    array.PlacementList = [Placement(Vector(20 * n, 0, 0), Rotation(0, 15 * n, 0)) for n in range(3)]
    array.ShowElement = shown
ball = add("Part::Sphere", "ball")
top.addObject(ring := Draft.make_polar_array(ball, number=4, center=Vector(30, 0, 0), use_link=True))
ring.Label = "ring"
add("Part::Torus", "spare", top, Visibility=False)
if FreeCAD.GuiUp:  # only then is there a look to save
    red, blue = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
    document.recompute()
    body.ViewObject.ShapeAppearance = [FreeCAD.Material(DiffuseColor=red)]
    pin.ViewObject.ShapeAppearance = [FreeCAD.Material(DiffuseColor=colour) for colour in (red, blue, blue)]
    document.pin_link.ViewObject.OverrideMaterial = True
    document.pin_link.ViewObject.ShapeMaterial = FreeCAD.Material(DiffuseColor=(0.0, 1.0, 0.0))
document.recompute()

uses = ["unit.block.", "unit.plate.", "unit_link.block.", "unit_link.plate.", "pin_link.", "mirrored."]
uses += [f"{name}.{n}." for name in ("pins", "more_pins") for n in range(3)] + [f"{ring.Name}.{n}." for n in range(4)]
boxes = [Part.getShape(top, name).optimalBoundingBox(False) for name in uses]
folder = os.environ["PARTSYNTH_FOLDER"]
with open(os.path.join(folder, "boxes.json"), "w") as file:
    json.dump([[b.XMin, b.YMin, b.ZMin, b.XMax, b.YMax, b.ZMax] for b in boxes], file)
document.saveAs(os.path.join(folder, "machine.FCStd"))
