"""A small scene for the procedure `environment`: a bench with a shelf, a lamp, and an empty named Region.

Usage: python make_bench.py bench.blend
"""

import math
import sys
from pathlib import Path
from typing import Any

import bpy

BOXES = {  # centre, size, colour
    "Floor": ((3, 2, -0.05), (8, 8, 0.1), (0.25, 0.25, 0.24)),
    "Wall": ((3, 2.75, 1.5), (8, 0.1, 3), (0.6, 0.62, 0.6)),
    "Top": ((3, 2, 0.87), (2.2, 1.3, 0.06), (0.42, 0.25, 0.11)),
    "Cabinet": ((3, 2, 0.42), (2, 1.1, 0.84), (0.04, 0.12, 0.3)),
    "Shelf": ((3, 2.5, 1.6), (2.2, 0.4, 0.03), (0.3, 0.3, 0.32)),
    "Crate": ((3.8, 2.4, 1.0), (0.4, 0.3, 0.2), (0.5, 0.04, 0.03)),
    "Mat": ((2.8, 1.9, 0.905), (0.7, 0.5, 0.01), (0.03, 0.16, 0.08)),
}


def make_bench(path: Path, photos: Path | None = None) -> None:
    """With `photos`, also a picture of the empty bench in that folder, as `photo` needs."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    context: Any = bpy.context
    for name, (centre, size, colour) in BOXES.items():
        bpy.ops.mesh.primitive_cube_add(size=1, location=centre)
        material: Any = bpy.data.materials.new(name)
        material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*colour, 1)
        context.object.name, context.object.scale = name, size
        context.object.data.materials.append(material)
    bpy.ops.object.light_add(type="AREA", location=(2.6, 1.4, 2.6))
    context.object.data.energy = 150
    bpy.ops.object.empty_add(type="CUBE", location=(2.9, 1.95, 1.0), rotation=(0, 0, math.radians(10)))
    context.object.name, context.object.scale = "Region", (0.7, 0.4, 0.15)
    bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()))
    if photos:
        bpy.ops.object.camera_add(location=(3, 0.6, 2.4), rotation=(math.radians(42), 0, 0))
        scene = context.scene
        scene.camera, scene.render.engine, scene.cycles.samples = context.object, "CYCLES", 4
        scene.render.resolution_percentage, scene.render.filepath = 30, str(photos / "bench.png")
        bpy.ops.render.render(write_still=True)


if __name__ == "__main__":
    make_bench(Path(sys.argv[1]))
