"""Draw a dataset's COCO labels on its pictures, and tile them into one sheet.

Usage: python tools/contact_sheet.py OUT sheet.jpg [--procedure NAME] [--columns N] [--count N] [--step N] [--plain]
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pycocotools import mask as coco_mask

from partsynth.io.overlays import with_labels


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
        own = [(e["category_id"], coco_mask.decode(e["segmentation"])) for e in drawn if e["image_id"] == image["id"]]
        tile = Image.fromarray(with_labels(np.asarray(Image.open(arguments.dataset / image["file_name"])), own, names))
        font = ImageFont.load_default(tile.width // 28)
        ImageDraw.Draw(tile).text(
            (6, tile.height - 6), image["procedure"], "white", font, "ld", stroke_width=2, stroke_fill="black"
        )
        row, column = divmod(index, arguments.columns)
        sheet.paste(tile.resize((width, height), Image.Resampling.LANCZOS), (column * width, row * height))
    sheet.save(arguments.sheet, quality=85)


if __name__ == "__main__":
    main()
