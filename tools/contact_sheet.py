"""Draw a dataset's COCO labels on its pictures, and tile them into one sheet.

Usage: python tools/contact_sheet.py OUT sheet.jpg [--procedure NAME] [--columns N] [--count N] [--step N] [--plain]
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pycocotools import mask as coco_mask
from scipy.ndimage import binary_erosion

COLOURS = [(255, 214, 10), (0, 230, 255), (255, 80, 200), (110, 255, 90), (255, 130, 40), (170, 140, 255)]


def labelled(picture: Image.Image, annotations: list[Any], names: dict[int, str], caption: str) -> Image.Image:
    pixels = np.array(picture)
    for entry in annotations:
        mask = coco_mask.decode(entry["segmentation"]) > 0
        pixels[mask & ~binary_erosion(mask, border_value=1)] = COLOURS[(entry["category_id"] - 1) % len(COLOURS)]
    picture = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(picture.width // 36)
    for entry in annotations:
        x, y, width, height = entry["bbox"]
        colour = COLOURS[(entry["category_id"] - 1) % len(COLOURS)]
        pen.rectangle((x - 1, y - 1, x + width, y + height), outline=colour, width=2)
        pen.text((x + 3, y + 1), names[entry["category_id"]], colour, font, stroke_width=2, stroke_fill="black")
    pen.text((6, picture.height - 6), caption, "white", font, "ld", stroke_width=2, stroke_fill="black")
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--procedure")
    parser.add_argument("--columns", type=int, default=5)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--step", type=int, default=1, help="take every Nth image")
    parser.add_argument("--width", type=int, default=2000)
    parser.add_argument("--plain", action="store_true", help="draw no labels")
    arguments = parser.parse_args()

    files = [json.loads(path.read_bytes()) for path in arguments.dataset.glob("annotations/*.json")]
    names = {category["id"]: category["name"] for category in files[0]["categories"]}
    images = sorted((image for file in files for image in file["images"]), key=lambda image: image["id"])
    images = [image for image in images if arguments.procedure in (None, image["procedure"])]
    images = images[:: arguments.step][: arguments.count]
    drawn = [entry for file in files for entry in file["annotations"] if not (entry["iscrowd"] or arguments.plain)]
    width = arguments.width // arguments.columns
    height = width * images[0]["height"] // images[0]["width"]
    sheet = Image.new("RGB", (arguments.width, height * -(-len(images) // arguments.columns)))
    for index, image in enumerate(images):
        own = [entry for entry in drawn if entry["image_id"] == image["id"]]
        tile = labelled(Image.open(arguments.dataset / image["file_name"]), own, names, image["procedure"])
        row, column = divmod(index, arguments.columns)
        sheet.paste(tile.resize((width, height), Image.Resampling.LANCZOS), (column * width, row * height))
    sheet.save(arguments.sheet, quality=85)


if __name__ == "__main__":
    main()
