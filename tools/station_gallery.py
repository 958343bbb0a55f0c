"""Render the manual's pictures of machine-vision lights and of named materials into docs/images.

python tools/station_gallery.py [group ...]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import trimesh
from PIL import Image, ImageDraw, ImageFont

from partsynth import api

ROOT = Path(__file__).resolve().parents[1]
SIZE, FONT = (320, 240), ImageFont.load_default(15)
OUTLINES_MM: dict[str, list[tuple[float, float]]] = {
    "ring": [(5, 0), (10, 0), (10, 2.2), (9.2, 3), (5.8, 3), (5, 2.2), (5, 0)],
    "screw": [(0, -20), (2.4, -20), (3, -19.4), (3, 0), (5, 0), (5, 5.4), (4.4, 6), (0, 6)],
    "vial": [(0, 0), (7, 0), (8, 1), (8, 24), (5, 28), (5, 33), (4, 33), (4, 27.6), (7, 23.6), (7, 1.5), (0, 1.5)],
}
LYING = [0, 90, 0]
PLACES = [
    {"class": "ring", "position_mm": [-22, 13, 0]},
    {"class": "screw", "position_mm": [-13, -13, 5], "rotation_deg": LYING},
    {"class": "board", "position_mm": [16, 13, 0.8]},
    {"class": "vial", "position_mm": [0, -13, 8], "rotation_deg": LYING},
    {"class": "ball", "position_mm": [12, -13, 6]},
]
MATERIALS = {"ring": "stainless", "screw": "zinc-plated", "board": "PCB", "vial": "glass", "ball": "steel"}
ABOVE = {"projection": "telecentric", "field_mm": 74, "mount_m": [0, 0, 0.3]}
ASLANT = {"fx": 1250, "mount_m": [0, -0.2, 0.22]}


def station(camera: dict[str, Any], places: list[Any], light: Any = None, **materials: Any) -> dict[str, Any]:
    return {
        "classes": [place["class"] for place in places],
        "images": 1,
        "procedures": "station",
        "station": {"feed": "placed", "places": places, "random_share": 0},
        "camera": {"width": SIZE[0], "height": SIZE[1], **camera},
        "light": light,
        "materials": {"by_class": MATERIALS, "threads": ["screw"], "surface": "grey paper"} | materials,
        "render": {"quality": "standard"},
        "files": {"picture": "png", "report": False},
        "outputs": ["coco"],
    }


def groups() -> dict[str, dict[str, Any]]:
    lights: dict[str, Any] = {rig: {"rigs": rig} for rig in ("backlight", "dark_field", "dome", "coaxial", "bar")}
    lights |= {
        "one low bar": {"bars": [{"position_mm": [-200, 0, 70]}]},
        "red dome": {"rigs": "dome", "colour": "red"},
        "blue dome": {"rigs": "dome", "colour": "blue"},
    }
    pair = [PLACES[0] | {"position_mm": [-7, 8, 0]}, PLACES[1] | {"position_mm": [9, -9, 5]}]
    close = ASLANT | {"fx": 2200}
    names = ["steel", "stainless", "aluminium", "brass", "copper", "zinc-plated", "black oxide", "red anodised"]
    named = {name: station(close, pair, by_class={"ring": name, "screw": name}) for name in names}
    top = {"ring": {"face_at_mm": [7.5, 0, 3], "material": "brass"}}
    lens = {"ring": "clear plastic", "screw": {"family": "glass", "refract": True}}
    return {
        "vision_lights": {caption: station(ABOVE, PLACES, light) for caption, light in lights.items()},
        "named_materials": named
        | {
            "by_face": station(close, pair, by_class={"ring": "black plastic", "screw": "steel"}, by_face=top),
            "clear plastic; refract": station(close, pair, by_class=lens, threads=[], surface="wood"),
            "on brushed stainless": station(ASLANT, PLACES, {"rigs": "bar"}, surface="brushed stainless"),
            "on polished steel": station(ASLANT, PLACES, surface="polished steel"),
        },
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shapes = {name: trimesh.creation.revolve(outline, sections=64) for name, outline in OUTLINES_MM.items()}
        shapes |= {"board": trimesh.creation.box((30, 20, 1.6)), "ball": trimesh.creation.icosphere(3, 5)}
        for name, shape in shapes.items():
            shape.export(Path(folder, f"{name}.stl"))
        for name, tiles in groups().items():
            if name not in (sys.argv[1:] or [name]):
                continue
            sheet = Image.new("RGB", (4 * SIZE[0], len(tiles) // 4 * SIZE[1]))
            for index, (caption, recipe) in enumerate(tiles.items()):
                with tempfile.TemporaryDirectory() as out:
                    api.generate(recipe | {"source": folder}, out)
                    tile = Image.open(Path(out, "images/train/000000.png")).convert("RGB")
                ImageDraw.Draw(tile).text((6, 4), caption, "white", FONT, stroke_width=2, stroke_fill="black")
                sheet.paste(tile, (index % 4 * SIZE[0], index // 4 * SIZE[1]))
            sheet.save(ROOT / f"docs/images/{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
